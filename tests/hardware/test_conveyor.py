"""The real command on a simulated belt, with strobed lights."""

import itertools
import json
import signal
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from passline import load_recipe
from passline_hardware.modbus.client import ModbusClient
from passline_hardware.sim.belt import Layout
from passline_hardware.sim.controllers import ACCEPT_COIL, RUN_COIL, SPEED_REGISTER
from passline_hardware.sim.line import Over, Sample, SimLine
from stations import BAD, GOOD, Running, eventually, free_port, in_background
from support import inspect, picture, recipe_text, rows, write

STEPS = "strobe: {lights: [left, right]}, view: {light: right}, threshold: {keep: dark}, blobs, count"


@contextmanager
def simulated(over, count=None, change=lambda devices: None):
    """Only the right light shows the fault of the second sample."""
    recipe = load_recipe(write("recipe.yaml", recipe_text(STEPS, "require: [count == 1]")))
    samples = [
        Sample(name, {"left": write(f"{name}_left.png", GOOD), "right": write(f"{name}_right.png", right)})
        for name, right in {"good": GOOD, "bad": BAD}.items()
    ]
    feed = itertools.islice(itertools.cycle(samples), count)
    line = SimLine(over, Layout(2.3, 0.5, 1.55), recipe.shots, feed, lambda *sorting: line.sorted.append(sorting[1]))
    line.sorted = []
    with in_background(line.running()) as fitted:
        change(fitted["devices"])
        write("station.yaml", json.dumps({"station": 1, **fitted}))
        yield line


@pytest.mark.parametrize("over", [Over.CONVEYOR_RTU, Over.ADS])
def test_strobed_parts_are_sorted_and_all_is_off_afterwards(over):
    with simulated(over, 3) as line, Running() as station:
        eventually(lambda: len(line.sorted) == len(station.rows) == 3)
        assert (line.sorted, [row["verdict"] for row in station.rows]) == (
            [True, False, True],
            ["PASS", "FAIL", "PASS"],
        )
        assert station.stop() == 0
        assert not any(line.controller.coils)


def test_the_watchdog_stops_the_belt_and_drops_the_diverter_of_a_frozen_box():
    with simulated(Over.CONVEYOR, change=lambda devices: devices["belt"]["conveyor"].update(speed="99 %")) as line:
        coils = line.controller.coils
        with Running() as station:
            eventually(lambda: coils[ACCEPT_COIL])
            station.family("link")[0].send_signal(signal.SIGSTOP)
            station.send_signal(signal.SIGSTOP)
            assert (coils[RUN_COIL], line.controller.registers[SPEED_REGISTER]) == (True, 990)
            eventually(lambda: not any(coils), 2)


@pytest.mark.parametrize(
    ("trouble", "cause", "travel"),
    [
        ({"has_watchdog": False}, "Set up the module's watchdog", 1),
        ({"sticky": True, "accepting": True}, "not at reject", 0),
    ],
)
def test_the_belt_stays_stopped_without_a_watchdog_or_with_an_open_diverter(trouble, cause, travel):
    with simulated(Over.CONVEYOR) as line:
        vars(line.controller).update(trouble)
        with Running() as station:
            station.says(cause)
            station.says("FAULT 5")
            time.sleep(2)
            assert (line.belt.position <= travel, line.controller.running) == (True, False)


def test_a_light_stays_on_for_a_slow_exposure_and_one_that_does_not_is_an_error():
    with simulated(Over.CONVEYOR, change=lambda devices: devices["left"]["light"].update(settle="700 ms")) as line:
        devices = json.loads(Path("station.yaml").read_text())["devices"]
        devices |= {
            "camera": {"file": {"path": "good_left.png", "loop": True}},
            "plc": {"modbus_server": {"port": free_port()}},
        }
        write("recipe.yaml", recipe_text("strobe: {lights: [left]}"))
        del devices["belt"]
        link = {"with": "plc", "mode": "publish", "deadline": "9 s", "hold": "1 ms"}
        write("station.yaml", json.dumps({"station": 1, "devices": devices, "link": link}))
        assert rows(inspect("run", "recipe.yaml", "--count", 1, "--json"))[0]["verdict"] == "MEASURED"
        del devices["plc"]  # with no link, nothing feeds the module's watchdog
        write("station.yaml", json.dumps({"station": 1, "devices": devices}))
        assert "went off by itself" in rows(inspect("run", "recipe.yaml", "--count", 1, "--json"))[0]["reason"]
        assert line.lit == []


@pytest.mark.parametrize("victim", ["camera", "link"])
def test_a_light_goes_off_again_when_the_process_that_wanted_it_is_killed(victim):
    with simulated(Over.MODBUS, 1, lambda devices: devices["left"]["light"].update(settle="60 s")) as line:
        write("station.yaml", Path("station.yaml").read_text().replace('"link": {', '"link": {"deadline": "90 s", '))
        with Running() as station:
            eventually(lambda: line.lit == ["left"])
            station.family(victim)[0].kill()
            eventually(lambda: not line.lit, 20)


def test_lights_work_with_no_link_and_doctor_flashes_them_without_moving_the_belt():
    with simulated(Over.CONVEYOR) as line:
        doctor = inspect("doctor", "recipe.yaml").stdout
        assert (doctor.count("switched on and off"), "the sensor is clear" in doctor) == (2, True)
        assert (line.belt.position, line.lit) == (0, [])
        station = json.loads(Path("station.yaml").read_text())
        del station["link"], station["devices"]["belt"]
        write("station.yaml", json.dumps(station))
        assert [row["verdict"] for row in rows(inspect("run", "recipe.yaml", "--count", 2, "--json"))] == ["PASS"] * 2


def test_a_light_out_of_reach_is_a_fault_and_no_part_is_taken():
    def misaddress(devices):
        devices["io"]["modbus_client"]["port"] = free_port()

    with simulated(Over.MODBUS, change=misaddress) as line, Running() as station:
        station.says("cannot connect: Connection refused")
        station.says("FAULT 5")
        time.sleep(0.5)
        assert (line.controller.running, station.rows) == (False, [])


def test_a_folder_of_lit_pictures_needs_no_lights():
    write("recipe.yaml", recipe_text(STEPS, "require: [count == 1]"))
    for name, pixels in {"a_left": GOOD, "a_right": BAD, "b_left": picture(ground=0), "b_right": GOOD}.items():
        write(f"parts/{name}.png", pixels)
    done = inspect("run", "recipe.yaml", "--images", "parts", "--json", "--out", "out")
    assert [(row["part"], row["verdict"]) for row in rows(done)] == [("a", "FAIL"), ("b", "ERROR")]


@pytest.mark.parametrize(
    ("settings", "point", "cause"),
    [({}, "coil 99", "refuses coil 99: it has no such address"), ({"unit": 9}, "coil 1", "refuses")],
)
def test_a_modules_refusal_is_explained(settings, point, cause):
    with simulated(Over.CONVEYOR):
        port = json.loads(Path("station.yaml").read_text())["devices"]["io"]["modbus_client"]["port"]
        with (io := ModbusClient(port=port, **settings)).open(), pytest.raises(ConnectionError, match=cause):
            io.get(point)
