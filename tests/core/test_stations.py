import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from passline import Line, SetupError, State, load_recipe, load_station
from stations import eventually
from support import DISC, picture, recipe_text, write

COUNT = "capture, threshold: {keep: dark}, blobs, count"


def run(devices, steps=COUNT, rest="", count=None):
    recipe = load_recipe(write("recipe.yaml", recipe_text(steps)))
    with Line(recipe, load_station(write("station.yaml", f"station: 1\ndevices: {devices}\n{rest}"))) as line:
        return list(line.run(count))


def test_a_name_keeps_its_leading_zeros_and_a_number_does_not_mind_them():
    text = "station: 1\nworkers: 02\ndevices: {plc: modbus_server}\nlink: {with: plc}\nrecords: {path: r, station: 007}"
    station = load_station(write("station.yaml", text))
    assert (station.records.station, station.workers) == ("007", 2)


def test_all_errors_come_at_once():
    text = """
        station: 1
        runtime: openvio
        devices:
          top: {foldr: {path: a}}
          side: {folder: {path: a, every: 200}}
          plc: {modbus_server: {prot: 5020}}
        link: {with: pcl, mode: trackd , dedline: 1 s}
    """
    with pytest.raises(SetupError) as caught:
        load_station(write("station.yaml", text))
    assert caught.value.problems == (
        "station.yaml:2:10: there is no runtime called 'openvio'. Did you mean 'openvino'?",
        "station.yaml:4:9: there is no device called 'foldr'. Did you mean 'folder'?",
        "station.yaml:5:35: folder.every: 200 needs a unit, as in '200 ms'",
        "station.yaml:6:25: modbus_server has no setting 'prot'. Did you mean 'port'?",
        "station.yaml:7:14: there is no device called 'pcl'. Did you mean 'plc'?",
        "station.yaml:7:25: link.mode: should be 'tracked', 'publish' or 'conveyor', not 'trackd'",
        "station.yaml:7:34: link has no setting 'dedline'. Did you mean 'deadline'?",
    )


@pytest.mark.parametrize(
    ("devices", "steps", "complaint"),
    [
        ("{}", COUNT, "has no camera"),
        ("{a: faulty.flaky, b: faulty.flaky}", COUNT, "Say which to use"),
        ("{top: faulty.flaky}", "capture: {camera: tpo}", "Did you mean 'top'"),
        ("{a: {folder: {path: x}}, b: {file: {path: y}}}", "{each: [a, b], do: [capture]}", "a: .*\nb: "),
    ],
)
def test_cameras_must_fit_the_recipe(devices, steps, complaint):
    with pytest.raises(SetupError, match=complaint):
        run(devices, steps)


def test_a_lost_frame_costs_one_part():
    first, second, third = run("{top: faulty.flaky}", count=3)
    assert (second.part, second.verdict, second.reason) == ("2", "ERROR", "the camera failed: OSError: cable loose")
    assert first.verdict == third.verdict == "MEASURED"


def test_frames_of_different_parts_are_not_judged_together():
    for name in ("left/1.png", "left/2.png", "left/3.png", "right/1.png", "right/3.png"):
        write(name, picture((9, 9, 9)))
    parts = run("{l: {folder: {path: left}}, r: {folder: {path: right}}}", "{each: [l, r], do: [capture]}")
    assert [part.reason for part in parts] == [
        "",
        "the frames show different parts: 2 and 3",
        "r: the camera has no more frames",
    ]


def test_a_failing_light_is_not_mistaken_for_fewer_bits():
    lit = picture((9, 9, 30)).astype("uint16") * 100
    write("parts/1.png", lit)
    write("parts/2.png", lit // 8)
    first, second = run("{top: {folder: {path: parts}}}")
    assert (first.verdict, second.verdict, "blank" in second.reason) == ("MEASURED", "ERROR", True)


def test_a_live_camera_that_starts_in_the_dark_is_not_brightened():
    (part,) = run("{top: faulty.unlit}", count=1)
    assert (part.verdict, "blank" in part.reason, "state `bits`" in part.reason) == ("ERROR", True, True)


def test_with_no_link_a_stalled_part_is_a_fault_until_it_is_judged(monkeypatch):
    monkeypatch.setattr("passline._bench.STALL", 0.01)
    recipe = load_recipe(write("recipe.yaml", recipe_text("capture, faulty.dawdle: {over: 0, by: 500 ms}")))
    station = load_station(write("station.yaml", "station: 1\ndevices: {top: faulty.flaky}"))
    with Line(recipe, station) as line, ThreadPoolExecutor() as pool:
        parts = pool.submit(list, line.run(1))
        eventually(lambda: line.status[0] is State.FAULT, 5)
        assert (len(parts.result()), line.status[0]) == (1, State.RUN)


IO = "io: modbus_client"
BELT = "belt: {conveyor: {with: io, run: coil 0, accept: coil 1, sensor: input 0, gate_after: 1 s, gate_open: 1 s}}"
SORTING = "link: {with: belt, mode: conveyor}"


@pytest.mark.parametrize(
    ("devices", "rest", "complaint"),
    [
        ("plc: modbus_server", "", "nothing uses this PLC"),
        (f"{IO}, {BELT}", "", "nothing uses this conveyor"),
        (f"{IO}, {BELT}", "link: {with: belt}", "needs `mode: conveyor`"),
        (IO, "link: {with: io, mode: conveyor}", "'io' is not a conveyor"),
        (f"{IO}, {BELT}, a: {{light: {{with: io, output: Coil 01}}}}", SORTING, "belt.accept and a.output both name"),
        (
            f"{IO}, {BELT.replace('input 0', 'coil 2')}, a: {{light: {{with: io, output: coil 2}}}}",
            SORTING,
            "both name",
        ),
        (f"{IO}, {BELT.replace('after: 1 s', 'after: 0.4 s')}", SORTING, "shorter than `gate_after`"),
        (f"{IO}, a: {{light: {{with: io, output: input 1}}}}", "", "cannot be written"),
        (f"{IO}, a: {{light: {{with: io, output: 3}}}}", "", "Write `coil 0`"),
        (f"{IO}, a: {{light: {{with: oi, output: coil 3}}}}", "", "no device called 'oi'"),
        ("plc: modbus_server, a: {light: {with: plc, output: coil 3}}", "link: {with: plc}", "no inputs and outputs"),
        ("plc: {modbus_server: {serial: /dev/x, port: 1}}", "link: {with: plc}", "but not both"),
        ("plc: {ads: {net_id: 127.0.0.1}}", "link: {with: plc}", "has six numbers"),
        (IO, "link: {with: io}\nrecipes: {0: recipe.yaml}", "greater than or equal to 1"),
        (IO, "link: {with: io}\nrecipes: {1: gone.yaml}", "station.yaml:4:14: gone.yaml: No such file"),
        (IO, "link: {with: io, mode: publish}\nrecipes: {1: recipe.yaml}", "only a PLC in `mode: tracked`"),
        (f"{IO}, top: {{gige: {{serial: 1, trigger: hardware}}}}", "link: {with: io, mode: publish}", "needs a PLC"),
        (f"{IO}, plc: modbus_client", "link: {with: plc}", "io and plc are both the Modbus device"),
        ("plc: modbus_server", "link:", "nothing uses this PLC"),
        ("io: {modbus_client: {vision_block: 7}}", "link: {with: io}", "overlap"),
        (f"{IO}, top: {{opencv: {{source: 'http://127.0.0.1/', latency: 1 s}}}}", "link: {with: io}", "earlier part"),
        *[
            (f"{IO}, {BELT[:-2]}, {setting}}}}}", SORTING, complaint)
            for setting, complaint in {
                "setup: [[coil 1, 1]]": "belt.accept and belt.setup both name",
                "setup: [[regster 1, 1]]": "not a Modbus point",
                "feed: coil 5": "needs a register",
                "cycle: 1 s": "longer than `cycle`",
                "moving: Input 00": "belt.sensor and belt.moving both name Input 00",
                "rejecting: coil 01, watchdog: 100 ms": "belt.accept and belt.rejecting both name coil 01",
                "rejecting: input 1, watchdog: 450 ms": "half of `gate_after`",
            }.items()
        ],
        ("top: gige", "", "`serial` or `address`"),
        ("top: {opencv: {source: 'rtsp://127.0.0.1/a'}}", "", "needs `latency`"),
    ],
)
def test_a_station_that_cannot_work_is_refused_at_load(devices, rest, complaint):
    write("recipe.yaml", recipe_text(COUNT))
    with pytest.raises(SetupError, match=complaint):
        load_station(write("station.yaml", f"station: 1\ndevices: {{{devices}}}\n{rest}"))


@pytest.mark.parametrize(
    ("camera", "lights", "complaint"),
    [("", "[lfet]", "Did you mean 'left'"), (", pulse: b", "[left]", "needs `trigger: software`")],
)
def test_lights_must_fit_the_recipe(camera, lights, complaint):
    devices = f"{{top: {{faulty.corded: {{plug: a{camera}}}}}, {IO}, left: {{light: {{with: io, output: coil 2}}}}}}"
    with pytest.raises(SetupError, match=complaint):
        run(devices, f"strobe: {{lights: {lights}}}")


def test_a_failing_listener_hears_every_part_and_stops_none(caplog):
    import faulty_steps

    faulty_steps.heard.clear()
    parts = run("{top: acme.demo_card}", rest="plugins: [faulty]", count=2)
    assert [part.part for part in parts] == faulty_steps.heard == ["1", "2"]
    assert parts[0].verdict == "MEASURED"
    assert "the broker is down" in caplog.text


def test_only_the_plugins_that_are_named_are_imported():
    script = f"import sys, passline; passline.load_recipe({str(DISC / 'recipe.yaml')!r}); print(*sys.modules)"
    modules = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "passline_plugins.blobs" in modules
    assert not modules & {"passline_plugins.segment", "acme_steps", "openvino", "onnxruntime", "pymodbus", "torch"}
