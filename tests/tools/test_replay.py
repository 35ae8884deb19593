"""`inspect replay`, on a station's own records and on folders, in one process and in many."""

import csv
import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import psutil
import pytest
from scipy.stats import binomtest

from passline import ErrorCode, SetupError, read_frame
from passline_plugins.records.pictures import Evidence, Original
from passline_plugins.records.store import Store
from passline_tools.cli import app
from passline_tools.studies.rates import Rate, per_cent
from passline_tools.training.dataset import load_dataset
from records import AWKWARD, disc_station, record
from stations import eventually, free_port
from support import BALL_SCREW, DISC, INSPECT, inspect, picture, recipe_text, rows, write

SPOTS = recipe_text("capture, {threshold: {keep: dark}}, {blobs: {min_area: 10 px2}}, count", "require: [count == 1]")
ONE, TWO = picture((10, 10, 30)), picture((10, 10, 30), (100, 60, 5))


def replay(*arguments):
    return inspect("replay", *arguments, "--json", "--workers", 1)


def refused(message, *arguments):
    with pytest.raises(SetupError, match=message):
        app(["replay", "--workers", "1", *arguments], standalone_mode=False)


def findings(done):
    return {Path(row["part"]).name: row["finding"] for row in rows(done) if row["finding"]}


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """What the disc example records, with the pictures of every part but the second."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("recorded"))
        patch.setenv("XDG_STATE_HOME", str(folder / ".state"))
        disc_station("passes: 50 %")
        write("loose.yaml", Path("disc.yaml").read_text().replace("39.8..40.2", "39.5..40.1"))
        inspect("run", "disc.yaml", "--lot", "A")
    return folder


@pytest.fixture
def store(recorded):
    shutil.copytree(recorded, ".", dirs_exist_ok=True)
    with Store(Path("records")) as store:
        yield store


def test_an_unchanged_recipe_flips_nothing_and_measures_the_same(store):
    done = inspect("replay", "disc.yaml", "--json", "--workers", 2)
    assert (done.returncode, findings(done)) == (0, {"2-good.jpg": "not kept"})
    for row, live in zip(rows(done), store.each(), strict=True):
        if live.has_pictures:
            assert row["after"] == live.model_dump(include={"verdict", "reason", "measurements"})
    assert "1 not kept" in done.stderr
    assert "no rate" in done.stderr  # the old verdicts are no evidence for themselves
    assert "2-good.jpg" in Path("replay.html").read_text()


def test_a_model_gives_the_live_measurements_on_one_thread_too(data):
    write("station.yaml", "station: 1\nrecords: {path: records, passes: 100 %}")
    for file in sorted((data / "ball-screw/val/images").iterdir())[30:80:10]:
        write(f"parts/{file.name}", file.read_bytes())
    live = rows(inspect("run", BALL_SCREW, "--station", "station.yaml", "--images", "parts", "--json"))
    again = rows(inspect("replay", BALL_SCREW, "--station", "station.yaml", "--json", "--workers", 2))
    assert any(row["verdict"] == "FAIL" for row in live)
    assert [row["after"]["measurements"] for row in again] == [row["measurements"] for row in live]


def test_a_change_lists_each_flip_and_fails_if_a_reject_would_pass(store):
    done = replay("loose.yaml", "--set", "capture.scale=0.1001 mm/px")
    flips = {row["part"]: (row["before"]["verdict"], row["after"]["verdict"]) for row in rows(done) if row["flipped"]}
    assert done.returncode == 1
    assert flips == {
        "3-undersize.jpg": ("FAIL", "PASS"),
        "4-good-marginal.jpg": ("PASS", "FAIL"),
        "6-chipped.jpg": ("FAIL", "PASS"),
    }
    assert "8 of 8" in done.stderr and "+0.040" in done.stderr  # each diameter grew by a thousandth
    assert Path("replay.html").read_text().count("data:image/jpeg") == 6
    assert [row["part"] for row in rows(replay("loose.yaml", "--verdict", "pass", "--lot", "A"))][-1] == "7-good.jpg"


def test_reviews_say_what_a_part_is_and_disputed_ones_can_be_trained_on(store):
    ids = {each.part[0]: each.id for each in store.each()}
    for number, finding in ("1", "disputed"), ("2", "disputed"), ("3", "disputed"), ("6", "confirmed"):
        store.add_review(ids[number], finding, "manager")
    done = replay("loose.yaml", "--export", "disputed")
    assert done.returncode == 1
    assert findings(done) == {
        "1-good.jpg": "escape",
        "2-good.jpg": "bad and not kept",
        "3-undersize.jpg": "flipped",
        "4-good-marginal.jpg": "flipped",
        "6-chipped.jpg": "escape",
    }
    assert "1 more have no pictures: 2-good.jpg" in done.stderr
    (bad,), (good,) = Path("disputed/bad").iterdir(), Path("disputed/good").glob("*.png")
    assert (read_frame(good).pixels == read_frame(DISC / "samples/3-undersize.jpg").pixels).all()
    with pytest.raises(SetupError, match=f"{bad.name} has no labels"):
        load_dataset(Path("disputed"))
    scratch = {"label": "scratch", "points": [[5, 5], [40, 9], [9, 40]]}
    write(bad.with_suffix(".json"), json.dumps({"shapes": [scratch], "imagePath": bad.name}))
    assert [bool(sample.classes) for sample in load_dataset(Path("disputed")).samples] == [True, False]
    refused("new or empty", "loose.yaml", "--export", "disputed")


def test_a_bad_part_whose_pictures_were_not_kept_leaves_the_replay_incomplete(store):
    store.add_review(next(each.id for each in store.each() if not each.has_pictures), "disputed", "manager")
    done = inspect("replay", "disc.yaml", "--workers", 1)
    assert done.returncode == 3
    assert "Incomplete: 1 could not be judged" in done.stdout
    assert "1 bad and not kept" in done.stdout and "2-good.jpg" in done.stdout


def test_damaged_frames_are_listed_and_a_missed_deadline_is_no_flip(store):
    first, late = next(store.each()), record(part=AWKWARD, verdict="ERROR", code=ErrorCode.TOO_LATE)
    store.add([late])
    store.add_evidence({late.id: Evidence(b"", {"": Original((DISC / "samples/1-good.jpg").read_bytes())})}, "a", 10**9)
    with closing(sqlite3.connect("records/records.db")) as database, database:
        database.execute("UPDATE frames SET data = substr(data, 1, 999) WHERE id = ?", [first.id])
    done = replay("disc.yaml")
    assert done.returncode == 3
    assert findings(done) == {"1-good.jpg": "unreadable", "2-good.jpg": "not kept", AWKWARD: "first verdict"}
    assert "<img src=x" not in Path("replay.html").read_text()
    with Path("replay.parts.csv").open(encoding="utf-8-sig") as file:
        assert f"'{AWKWARD}" in [row["part"] for row in csv.DictReader(file)]


def test_the_parts_of_another_product_are_left_alone(store):
    store.add([record(recipe="washer", lot="B")])
    assert len(rows(replay("disc.yaml"))) == 8
    refused("Choose one with --recipe", "loose.yaml")
    refused("no recorded part matches that disc judged", "disc.yaml", "--lot", "B")
    assert replay("loose.yaml", "--recipe", "washer").returncode == 3  # none of them has pictures


def test_a_calibration_is_not_put_on_another_stations_pictures(store):
    lens = {"size": [640, 480], "focal": [900, 900], "centre": [320, 240], "distortion": [0] * 5}
    plane = [[0.1, 0, 0], [0, 0.1, 0], [0, 0, 1]]
    write("top.yaml", json.dumps({"calibration": 1, "camera": "top", "lens": lens, "plane": plane}))
    write("station.yaml", Path("station.yaml").read_text() + "\ncalibration: top.yaml")
    write("disc.yaml", Path("disc.yaml").read_text().replace("capture: {scale: 0.1 mm/px}", "capture"))
    store.add([record(station="line-2")])
    refused("a calibration holds for one station", "disc.yaml")
    assert findings(replay("disc.yaml", "--at", "line-1")) == {"2-good.jpg": "not kept"}
    assert "<dt>Calibration</dt><dd>top " in Path("replay.html").read_text()


def test_no_miss_in_59_supports_under_five_per_cent():
    write("recipe.yaml", SPOTS)
    for number in range(59):
        write(f"bad/{number}.png", TWO)
    write("good/1.png", ONE), write("good/2.png", TWO)
    done = inspect("replay", ".", "--good", "good", "--bad", "bad")
    assert done.returncode == 0
    assert "0 of 59 bad parts, which supports a rate under 5 %" in done.stdout
    assert "1 of 2 good parts" in done.stdout

    done = replay(".", "--bad", "bad", "--set", "blobs.min_area=30 px2", "--against", ".")
    assert done.returncode == 1
    assert "59 FAIL to PASS" in done.stderr


def test_a_bad_part_that_cannot_be_judged_proves_nothing():
    write("recipe.yaml", SPOTS)
    write("bad/1.png", TWO), write("bad/2.png", picture()), write("bad/3.png", b"")
    done = replay(".", "--bad", "bad")
    assert (done.returncode, findings(done)) == (3, {"2.png": "new error", "3.png": "unreadable"})
    assert "0 of 1 bad parts" in done.stderr


def test_an_error_under_both_recipes_proves_nothing_either():
    write("recipe.yaml", SPOTS)
    write("bad/1.png", TWO), write("bad/2.png", picture()), write("good/1.png", picture())
    done = replay(".", "--bad", "bad", "--against", ".")
    assert (done.returncode, findings(done)) == (3, {"2.png": "bad and still in error"})
    done = replay(".", "--good", "good", "--against", ".")
    assert (done.returncode, "Incomplete: 1 could not be judged" in done.stderr) == (3, True)


def test_parts_that_are_sorted_into_folders_are_each_judged_once():
    write("recipe.yaml", SPOTS)
    write("bad/1.png", TWO), write("bad/dents/small/1.png", ONE), write("bad/.thumbnails/1.png", ONE)
    write("elsewhere/1.png", TWO), write("good/monday/1.png", ONE), write("empty/inner/notes.txt", "none yet")
    Path("bad/linked").symlink_to("../elsewhere"), Path("bad/dents/loop").symlink_to("..")
    done = replay(".", "--good", "good", "--bad", "bad")
    assert done.returncode == 1
    assert [(row["part"], row["finding"]) for row in rows(done)] == [
        ("good/monday/1.png", ""),
        ("bad/1.png", ""),
        ("bad/dents/small/1.png", "escape"),
        ("bad/linked/1.png", ""),
    ]
    refused("no pictures in empty", ".", "--bad", "empty")


def test_a_part_needs_each_of_its_views():
    steps = "{each: [a, b], do: [capture, {threshold: {keep: dark}}, blobs, count]}"
    write("recipe.yaml", recipe_text(steps, "require: [a.count == 1, b.count == 1]"))
    write("bad/x_a.png", ONE), write("bad/x_b.png", ONE), write("bad/y_b.png", TWO)
    done = replay(".", "--bad", "bad")
    assert findings(done) == {"x": "escape", "y": "unreadable"}
    assert rows(done)[1]["missing"] == "there is no file y_a.*"


@pytest.mark.parametrize(("hits", "tries"), [(0, 1), (0, 58), (3, 40), (40, 40), (1, 100_000)])
def test_the_bounds_are_exact(hits, tries):
    expected = binomtest(hits, tries).proportion_ci(0.9)
    assert (Rate(hits, tries).least, Rate(hits, tries).most) == pytest.approx(expected, abs=1e-9)


def test_bounds_are_rounded_outwards():
    assert per_cent(Rate(0, 58).most, up=True) == "5.1 %"
    assert per_cent(Rate(0, 100_000).most, up=True) == "0.003 %"
    assert (per_cent(0.8999), per_cent(0.9), per_cent(0)) == ("89.9 %", "90 %", "0 %")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "folders with --good and --bad"),
        (["--good", "none"], "there is no folder none"),
        (["--good", "good", "--bad", "./good"], "one folder twice"),
        (["--good", ".", "--bad", "good"], "one folder twice"),
        (["--good", "good", "--lot", "A"], "no filter"),
        (["--good", "good", "--out", "good/1.png"], "ends in .html or .pdf"),
        (["--good", "good", "--runtime", "nosuch", "--workers", "2"], "nosuch"),
    ],
)
def test_a_bad_call_is_explained_and_spares_the_last_report(arguments, message):
    write("recipe.yaml", SPOTS), write("good/1.png", ONE), write("replay.html", "earlier")
    refused(message, ".", *arguments)
    assert Path("replay.html").read_text() == "earlier"


def many_discs():
    shutil.copytree(DISC / "samples", "samples")
    Path("good").mkdir()
    for number in range(600):
        Path(f"good/{number}.jpg").symlink_to(sorted(Path("samples").absolute().iterdir())[number % 8])
    return DISC, "--good", "good", "--json"


def started(*arguments):
    """A replay that has given its first result. It cannot end before the rest are read: they overfill the pipe."""
    command = [INSPECT, "replay", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0)
    return process, process.stdout.readline()


def test_a_dead_worker_process_gives_no_result():
    process, _ = started(*many_discs(), "--workers", 2)
    next(each for each in psutil.Process(process.pid).children() if "spawn_main" in str(each.cmdline())).kill()
    assert b"a worker process died" in process.communicate(timeout=60)[1]
    assert (process.returncode, Path("replay.html").exists()) == (2, False)


@pytest.fixture
def cluster():
    """A scheduler and two workers, all on loopback."""
    address, dask = f"tcp://127.0.0.1:{free_port()}", Path(sys.executable).with_name("dask")
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = [dask, "worker", address, *local, "--nthreads", "1", "--no-nanny", "--local-directory", "dask"]
    with Path("dask.log").open("w") as log:
        commands = [dask, "scheduler", *local, "--port", address.rpartition(":")[2]], worker, worker
        processes = [subprocess.Popen(command, stdout=log, stderr=log) for command in commands]
    try:
        eventually(lambda: Path("dask.log").read_text().count("Registered to") == 2, 90)
        sockets = [each for process in processes for each in psutil.Process(process.pid).net_connections()]
        assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}
        yield address, processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_dask_cluster_gives_the_same_results_even_if_a_worker_is_killed(store, cluster):
    address, (scheduler, worker, _) = cluster
    assert inspect("replay", "loose.yaml", "--json", "--cluster", address).stdout == replay("loose.yaml").stdout
    arguments = many_discs()
    alone = inspect("replay", *arguments, "--workers", 1).stdout

    process, first = started(*arguments, "--cluster", address)
    worker.kill()
    rest, _ = process.communicate(timeout=120)
    assert (process.returncode, (first + rest).decode()) == (0, alone)
    assert len(alone.splitlines()) == 600
    assert "Remove worker" in Path("dask.log").read_text()

    process, _ = started(*arguments, "--cluster", address)
    scheduler.kill()
    complaint = process.communicate(timeout=120)[1].decode()
    assert (process.returncode, "Traceback" in complaint) == (2, False), complaint
    assert "the cluster failed" in complaint
