"""`inspect plc` and `inspect doctor`. `make proof` runs the proofs over 5,000 parts."""

import csv
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from stations import eventually
from support import DISC, INSPECT, ROOT, inspect, needs, recipe_text, rows, write

PARTS = 5000 if os.environ.get("PASSLINE_PROOF") else 0


def table(name):
    with Path("plc", name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_register_table_is_the_contracts():
    assert inspect("plc", "export", DISC).returncode == 0
    registers = {(row["written by"], row["name"]): row for row in table("registers.csv")}
    addresses = {name: (row["wire address"], row["4xxxx address"]) for name, row in registers.items()}
    assert addresses["PLC", "TriggerId"] == ("4", "40005")
    assert addresses["station", "PassId"] == ("108", "40109")
    assert addresses["station", "BeatAgain"] == ("148", "40149")
    assert "recipe 0: area" in registers["station", "Measurement2"]["holds"]
    codes = {(row["word"], row["code"]): row["meaning"] for row in table("codes.csv")}
    assert (codes["Reason", "1"], codes["Reason", "30003"]) == ("needs count == 1", "the deadline passed")


def test_export_follows_the_station_and_overwrites_no_edit():
    plc = "{modbus_client: {plc_block: 32768, vision_block: 32776}}"
    write("station.yaml", f"station: 1\ndevices: {{plc: {plc}}}\nlink: {{with: plc, timeout: 0.8 s}}")
    write("recipe.yaml", recipe_text("capture"))
    for naming in (["recipe.yaml"], ["--station", "station.yaml"]):
        assert inspect("plc", "export", *naming).returncode == 0
    assert table("registers.csv")[8]["4xxxx address"] == "432777"
    assert "T#800MS" in Path("plc/FB_Passline.st").read_text()
    mine = write("plc/FB_Passline.st", "mine")
    assert (inspect("plc", "export", "--station", "station.yaml").returncode, mine.read_text()) == (2, "mine")


def test_blark_parses_the_structured_text_and_every_name_is_declared():
    def parses(file):
        return (
            subprocess.run([Path(sys.executable).with_name("blark"), "parse", file], capture_output=True).returncode
            == 0
        )

    needs(Path(sys.executable).with_name("blark").exists(), "pip install blark")
    inspect("plc", "export")
    text = Path("plc/FB_Passline.st").read_text()
    assert parses("plc/FB_Passline.st") and parses("plc/Passline.gvl.st")
    assert not parses(write("broken.st", text.replace("END_IF;", "", 1)))

    declarations, _, body = re.sub(r"//.*", "", text).rpartition("END_VAR")
    declared = [name.upper() for name in re.findall(r"(\w+) : ", declarations)]
    language = "IF THEN ELSIF END_IF FOR TO DO END_FOR AND OR NOT MOD TRUE FALSE IN PT Q END_FUNCTION_BLOCK"
    library = "SHL WORD_TO_DWORD INT_TO_WORD MEMCPY ADR"
    assert len(declared) == len(set(declared))
    assert set(re.findall(r"[A-Z_]\w*", body.upper())) == {*declared, *language.split(), *library.split()} - {
        *("V_FREEPLACES", "V_NOTPASSED")
    }


@pytest.mark.parametrize("over", ["modbus", "modbus_client", "conveyor"])
def test_the_simulated_line_sorts_the_samples(over):
    done = inspect("plc", "sim", DISC, "--over", over, "--count", 5, "--out", "out")
    sorted_rows = re.findall(r"^ +\d+ +(\S+) +(\w+) +(accepted|rejected)", done.stdout, re.M)
    assert [(verdict, gate) for _, verdict, gate in sorted_rows] == [
        ("PASS", "accepted") if "good" in name else ("FAIL", "rejected")
        for name in sorted(os.listdir(DISC / "samples"))[:5]
    ]
    assert (done.returncode, len(os.listdir("out"))) == (0, 5)


def test_the_line_can_wait_for_a_station_that_is_started_by_hand():
    with subprocess.Popen([INSPECT, "plc", "sim", DISC, "--alone", "sim.yaml"], stdout=subprocess.DEVNULL) as line:
        try:
            eventually(lambda: Path("sim.yaml").exists() and "link" in Path("sim.yaml").read_text())
            done = inspect("run", DISC, "--station", "sim.yaml", "--count", 3, "--json")
        finally:
            line.terminate()
    assert [(row["id"], row["verdict"]) for row in rows(done)] == [(1, "PASS"), (2, "PASS"), (3, "FAIL")], done.stderr


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_endless_line_stops_in_order_however_often_it_is_told(stop):
    command = [INSPECT, "plc", "sim", DISC]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as line:
        try:
            assert "until Ctrl-C" in line.stdout.readline()
            next(row for row in line.stdout if "accepted" in row)
            (station,) = psutil.Process(line.pid).children()
            line.send_signal(stop)
            time.sleep(0.05)  # the station now takes 0.6 s to stop
        finally:
            line.send_signal(stop)
        rest = line.stdout.read()
    assert (line.returncode, station.is_running()) == (0, False)
    assert re.fullmatch(r"( +\d+ .*\n)*\n\d+ parts: \d+ accepted, \d+ rejected\n", rest), rest


def test_a_line_with_no_samples_asks_for_pictures():
    done = inspect("plc", "sim", write("recipe.yaml", (DISC / "recipe.yaml").read_text()))
    assert (done.returncode, "with --images" in done.stderr) == (2, True)


def prove(*options):
    for sample in (DISC / "samples").iterdir():
        write(Path("good" if "good" in sample.name else "bad", sample.name), sample.read_bytes())
    done = inspect("plc", "prove", DISC, "--good", "good", "--bad", "bad", "--json", *options, timeout=3000)
    print(done.stderr, done.stdout)
    return done.returncode, json.loads(done.stdout)


@pytest.mark.parametrize("over", ["modbus", "ads"])
def test_no_fault_lets_a_bad_part_through(over):
    status, result = prove("--over", over, "--parts", PARTS)
    assert (status, result["wrong_accepts"], result["parts"] >= PARTS) == (0, 0, True)
    assert len(result["faults"]) >= 17
    assert all(result["faults"][fault]["good_lost"] for fault in ("killed-station", "hung-worker", "overload"))


@pytest.mark.parametrize("over", ["modbus", "ads"])
def test_without_faults_no_good_part_is_lost(over):
    status, result = prove("--over", over, "--fault", "none", "--parts", PARTS // 5 or 60, "--pitch", 150)
    assert (status, result["good_through"]) == (0, result["good_parts"])


def test_faults_of_the_records_cost_no_good_part():
    status, result = prove("--fault", "full-disk", "--fault", "dead-database", "--pitch", 150)
    assert (status, result["good_through"], len(result["faults"])) == (0, result["good_parts"], 3)


def test_without_the_capture_confirmation_the_proof_fails():
    status, result = prove("--over", "modbus", "--without-confirmation", "--fault", "late-triggers", "--parts", 500)
    assert (status, result["wrong_accepts"] > 0) == (1, True)


def test_a_line_that_rejects_most_good_parts_proves_nothing():
    status, result = prove("--fault", "none", "--parts", 30, "--set", "capture.scale=0.2 mm/px")
    assert (status, result["wrong_accepts"], len(result["recipe_false_rejects"])) == (1, 0, 4)
    assert "under half" in result["objections"][0]


def test_a_proof_needs_a_part_that_should_be_rejected():
    good = DISC / "samples/1-good.jpg"
    done = inspect("plc", "prove", DISC, "--good", good, "--bad", good)
    assert (done.returncode, "no accept could be wrong" in done.stderr) == (2, True)


def test_doctor_passes_an_example_and_names_each_fault():
    assert inspect("doctor").returncode == 0
    well = inspect("doctor", DISC)
    assert (well.returncode, "640 x 480 grey" in well.stdout) == (0, True)
    write("recipe.yaml", recipe_text("capture: {camera: top}"))
    devices = "top: {opencv: {source: /dev/no-such-video}}, plc: {modbus_client: {serial: /dev/no-such-tty}}"
    write("station.yaml", f"station: 1\ndevices: {{{devices}}}\nlink: {{with: plc}}")
    ill = inspect("doctor", "recipe.yaml")
    assert (ill.returncode, re.findall(r"^FAULT (\w+)", ill.stdout, re.M)) == (1, ["top", "plc"])


def test_systemd_accepts_the_unit():
    needs(shutil.which("systemd-analyze"), "install systemd")
    unit = (ROOT / "docs/passline.service").read_text().replace("/opt/passline/.venv/bin/inspect", str(INSPECT))
    done = subprocess.run(["systemd-analyze", "verify", write("passline.service", unit).resolve()], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
