"""The real command behind a tracked link, with its real processes."""

import os
import signal
from pathlib import Path

import psutil
import pytest

from passline import ErrorCode, Fault, Line, State, load_recipe, load_station
from stations import BAD, GOOD, SLOW, STEPS, Running, eventually, free_port, lay_out, polling
from support import colour_model, inspect, picture, recipe_text, write


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def server(port):
    return f"{{modbus_server: {{port: {port}}}}}"


def test_a_hung_part_holds_up_no_other_and_its_worker_is_replaced(port, server):
    lay_out(server, SLOW, GOOD, BAD, link="deadline: 2 s")
    with Running() as station, polling(port) as plc:
        link_id = plc.wait(state=State.RUN).link_id
        workers = set(station.family("worker"))
        plc.shoot(7)
        assert (plc.judge(8).pass_id, plc.judge(9).reason, 7 in plc.results) == (8, 12, False)
        assert (plc.result(7).pass_id, plc.result(7).reason) == (0, ErrorCode.TOO_LATE)
        station.says("the analysis is back")
        assert len(set(station.family("worker")) - workers) == 1
        assert plc.wait(state=State.RUN).link_id == link_id
        assert station.stop() == 3
        assert [(row["id"], row["part"], row["verdict"], row["acknowledged"]) for row in station.rows] == [
            (7, "0.png", "ERROR", True),
            (8, "1.png", "PASS", True),
            (9, "2.png", "FAIL", True),
        ]


def test_a_stalled_pipeline_is_a_fault_and_then_a_new_link(port, server):
    lay_out(server, SLOW, GOOD, link="deadline: 500 ms")
    with Running(), polling(port) as plc:
        link_id = plc.wait(state=State.RUN).link_id
        plc.shoot(1)
        assert plc.wait(state=State.FAULT).fault == Fault.STALLED
        assert plc.wait(state=State.RUN).link_id != link_id
        assert plc.judge(2).pass_id == 2


def test_a_killed_worker_costs_its_part_at_once_and_a_recording_goes_on(port, server):
    lay_out(server, SLOW, GOOD, BAD, link="deadline: 30 s")
    with Running() as station, polling(port) as plc:
        plc.wait(state=State.RUN)
        plc.shoot(1)
        for process in [*station.family("worker"), *station.family("camera")]:
            process.kill()
        assert plc.result(1).reason == ErrorCode.WORKER_LOST
        station.says("the camera is back")
        station.says("the analysis is back")
        plc.wait(state=State.RUN)
        assert (plc.judge(2).pass_id, plc.judge(3).reason) == (2, 12)


def test_the_plc_picks_the_recipe_and_an_unknown_or_broken_one_is_not_ready(port, server):
    write("two/recipe.yaml", recipe_text(STEPS, "require: [count == 2]"))
    write("three.yaml", recipe_text("capture, segment: {model: model}, area", "require: [area > 1 px2]"))
    model = colour_model()
    lay_out(server, BAD, rest="recipes: {2: two, 3: three.yaml}")
    with Running() as station, polling(port) as plc:
        plc.wait(state=State.RUN, recipe=0)
        assert plc.judge(1).pass_id == 0
        write("two/recipe.yaml", "an edit that is half done")
        (model / "model.onnx").unlink()
        for plc.recipe, fault in (9, Fault.UNKNOWN_RECIPE), (3, Fault.RECIPE_FAILED):
            assert plc.wait(state=State.FAULT, fault=fault).recipe == 0
        plc.recipe = 2
        plc.wait(state=State.RUN, recipe=2)
        assert plc.judge(2).pass_id == 2
        station.says("FAULT 3 with recipe 9: the station has no recipe of the number wanted")
        assert station.stop() == 0
        assert [row.get("recipe", 0) for row in station.rows] == [0, 2]


def test_an_unplugged_camera_is_a_fault_until_it_is_back(port, server):
    lay_out(server, camera="top: {faulty.corded: {plug: plugged}}")
    refused = inspect("run", "recipe.yaml")
    assert (refused.returncode, "no camera on this plug" in refused.stderr) == (2, True)
    plug = write("plugged", "")
    with Running() as station, polling(port) as plc:
        plc.wait(state=State.RUN)
        plug.unlink()
        assert plc.judge(1).reason == ErrorCode.NO_FRAME
        assert plc.wait(state=State.FAULT).fault == Fault.CAMERA
        station.says("no camera on this plug")
        plug.touch()
        plc.wait(state=State.RUN)
        assert plc.judge(2).pass_id == 2


def test_a_hardware_trigger_waits_armed_for_its_pulse(port, server):
    lay_out(server, camera="top: {faulty.corded: {plug: plugged, pulse: pulse}}", link="deadline: 30 s")
    write("plugged", "")
    with Running(), polling(port) as plc:
        plc.wait(state=State.RUN)
        write("pulse", "from before")
        plc.trigger_id = 4
        assert (plc.wait(armed_id=4).captured_id, Path("pulse").exists()) == (0, False)
        write("pulse", "")
        assert plc.result(4)[6:9] == (4, 4, 4)


def test_output_that_nobody_reads_delays_no_verdict(port, server):
    lay_out(server, GOOD)
    unread, pipe = os.pipe2(os.O_NONBLOCK)
    while True:
        try:
            os.write(pipe, bytes(4096))
        except BlockingIOError:
            break
    os.set_blocking(pipe, True)
    with Running("--out", "overlays", stdout=pipe), polling(port) as plc:
        plc.wait(state=State.RUN)
        assert [plc.judge(part).pass_id for part in range(1, 101)] == list(range(1, 101))
    os.close(unread)
    os.close(pipe)


def test_the_link_id_outlasts_a_kill_and_no_process_does(port, server):
    lay_out(server, SLOW)
    with Running() as station, polling(port) as plc:
        link_id = plc.wait(state=State.RUN).link_id
        plc.shoot(1)
        family = station.family()
        station.family("camera")[0].suspend()
        for process in [station, *station.family("link")]:
            process.send_signal(signal.SIGKILL)
        eventually(lambda: all(not each.is_running() or each.status() == psutil.STATUS_ZOMBIE for each in family))
    with Running(), polling(port) as plc:
        assert plc.wait(state=State.RUN).link_id == link_id % 32767 + 1


def test_a_second_station_on_the_same_connection_is_refused(port, server):
    lay_out(server, GOOD)
    with Running(), polling(port) as plc:
        link_id = plc.wait(state=State.RUN).link_id
        second, doctor = inspect("run", "recipe.yaml"), inspect("doctor", "recipe.yaml")
        assert (second.returncode, "in use by a station" in second.stderr) == (2, True)
        assert (doctor.returncode, "none was touched" in doctor.stdout) == (0, True)
        assert plc.wait(state=State.RUN).link_id == link_id


def test_a_recording_is_reported_whole_and_in_order_with_its_pictures(server):
    lay_out(
        server,
        *[GOOD, BAD] * 60,
        camera="top: {folder: {path: parts}}",
        link="mode: publish, hold: 1 ms, deadline: 9 s",
    )
    with Line(load_recipe("recipe.yaml"), load_station("station.yaml"), pictures=True) as line:
        parts = list(line.run())
    assert [(part.part, part.verdict) for part in parts] == [(f"{n}.png", ["PASS", "FAIL"][n % 2]) for n in range(120)]
    assert all((part.results["camera frame"].pixels == [GOOD, BAD][n % 2]).all() for n, part in enumerate(parts))
    assert [len(part.results["blobs"]) for part in parts] == [1, 2] * 60
    assert psutil.Process().num_fds() < 50


def test_frames_are_shared_read_only(server):
    lay_out(
        server,
        picture((9, 9, 10), size=(480, 640)),
        steps=f"{STEPS}, faulty.shared",
        link="mode: publish, hold: 1 ms, deadline: 9 s",
    )
    with Line(load_recipe("recipe.yaml"), load_station("station.yaml")) as line:
        (part,) = line.run(1)
    assert part.measurements["shared"] == 1


def test_every_step_has_run_before_the_first_part(server):
    lay_out(server, GOOD, steps=f"{STEPS}, faulty.calls", link="mode: publish, hold: 1 ms, deadline: 9 s")
    with Line(load_recipe("recipe.yaml"), load_station("station.yaml")) as line:
        (part,) = line.run(1)
    assert part.measurements["calls"] == 2


def test_frames_that_keep_getting_lost_are_a_fault(port, server):
    lay_out(server)
    write("parts/0.png", b"not a picture")
    with Running() as station, polling(port) as plc:
        plc.wait(state=State.RUN)
        assert [plc.judge(part).reason for part in range(1, 5)] == [ErrorCode.NO_FRAME] * 4
        plc.trigger_id = 5
        assert plc.wait(state=State.FAULT).fault == Fault.CAMERA
        station.says("5 parts in a row were lost, the last because: cannot read 0.png")


def test_a_restarted_link_names_what_it_cannot_open(port, server):
    lay_out(server, camera="top: {faulty.corded: {plug: plugged}}")
    plug = write("plugged", "")
    with Running() as station, polling(port) as plc:
        plc.wait(state=State.RUN)
        plug.unlink()
        station.family("link")[0].kill()
        station.says("no camera on this plug")
        plug.touch()
        plc.wait(state=State.RUN)
        assert plc.judge(1).pass_id == 1


def test_a_full_disk_under_the_output_stops_no_line(port, server):
    lay_out(server, GOOD)
    with Path("/dev/full").open("w") as full, Running(stdout=full) as station, polling(port) as plc:
        plc.wait(state=State.RUN)
        assert plc.judge(1).pass_id == 1
        station.says("report is lost: No space left on device")
        assert plc.judge(2).pass_id == 2


def test_the_parts_of_a_killed_link_are_reported(port, server):
    lay_out(server, GOOD, SLOW, BAD, link="deadline: 30 s")
    with Running() as station, polling(port) as plc:
        plc.wait(state=State.RUN)
        plc.judge(1)
        plc.shoot(2)
        beat = plc.vision.beat
        eventually(lambda: plc.vision.beat > beat + 5)
        station.family("link")[0].kill()
        plc.wait(state=State.OFFER)
        plc.wait(state=State.RUN)
        plc.judge(3)
        assert station.stop() == 3
        assert [(row["id"], row["verdict"]) for row in station.rows] == [(1, "PASS"), (2, "ERROR"), (3, "FAIL")]
        assert station.rows[1]["reason"] == "given up, because the link process died"


def test_a_frozen_nursery_is_replaced_when_a_worker_is_needed(port, server):
    lay_out(server, GOOD)
    with Running() as station, polling(port) as plc:
        plc.wait(state=State.RUN)
        (nursery,) = station.family("nurse")
        nursery.suspend()
        station.family("camera")[0].kill()
        station.says("the process that starts the workers hung")
        plc.wait(state=State.RUN)
        assert plc.judge(1).pass_id == 1
        assert not nursery.is_running() or nursery.status() == psutil.STATUS_ZOMBIE
