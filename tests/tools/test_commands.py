import json
import os
import pty
import shutil
import subprocess
from pathlib import Path

import cv2
import jsonschema
import numpy as np
import pytest
from ruamel.yaml import YAML

from support import BALL_SCREW, DISC, INSPECT, ROOT, inspect, picture, recipe_text, rows, write

ACME = ROOT / "tests/third_party/acme"


def test_a_new_project_runs_and_judges_its_samples():
    assert inspect("new", "my line").returncode == 0
    done = inspect("run", "my line/recipe.yaml", "--json")
    assert done.returncode == 0
    assert [row["verdict"] == "PASS" for row in rows(done)] == [
        "good" in file for file in sorted(os.listdir(DISC / "samples"))
    ]
    assert inspect("run", "my line", "--fail-on-reject").returncode == 1
    assert inspect("run", "my line", "--fail-on-reject", "--count", 2).returncode == 0


def test_new_overwrites_nothing():
    mine = write("line/recipe.yaml", "mine")
    assert (inspect("new", "line").returncode, mine.read_text()) == (2, "mine")


def test_a_terminal_gets_colour_a_bar_and_a_summary():
    screen, terminal = pty.openpty()
    with subprocess.Popen([INSPECT, "run", DISC], stdout=terminal, env=os.environ | {"TERM": "xterm", "NO_COLOR": ""}):
        os.close(terminal)  # so that reading fails, and does not hang, if the command dies
        shown = ""
        while "ms a part" not in shown:
            shown += os.read(screen, 65536).decode(errors="replace")
    for expected in ("\x1b[1;32mPASS", "\x1b[1;31mFAIL", "━", "8 parts: 4 PASS (1 marginal), 4 FAIL, 0 ERROR"):
        assert expected in shown


def test_bad_pictures_are_errors_and_the_run_goes_on():
    good = (DISC / "samples/1-good.jpg").read_bytes()
    for name, content in {"1.jpg": good[:-900], "2.png": b"", "3.png": picture(), "4 [bold]é.JPG": good}.items():
        write(f"parts/{name}", content)
    write(os.fsdecode(b"parts/5 \xe9.jpg"), good)
    done = inspect("run", DISC, "--images", "parts", "--json", "--out", "out")
    assert (done.returncode, done.stderr) == (3, "")
    assert [row["verdict"] for row in rows(done)] == ["ERROR", "ERROR", "ERROR", "PASS", "PASS"]
    for row, cause in zip(rows(done), ["truncated", "2.png", "blank"], strict=False):
        assert cause in row["reason"]
    assert len(os.listdir("out")) == 5
    assert "4 [bold]é.JPG" in inspect("run", DISC, "--images", "parts").stdout


def test_overlays_mark_what_was_found_where_it_is():
    write("recipe.yaml", recipe_text("capture, crop: {x: 80 px}, threshold: {keep: dark}, blobs, count"))
    for name in ("parts/a.png", "parts/a.bmp"):
        write(name, picture((20, 40, 30), (100, 40, 30)))
    inspect("run", "recipe.yaml", "--images", "parts", "--out", "out")
    assert sorted(os.listdir("out")) == ["a.jpg", "a.png.jpg"]
    colourfulness = np.ptp(cv2.imread("out/a.jpg"), axis=2)
    assert colourfulness[55, 115] > 25
    assert colourfulness[55, 35] < 8


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["run", "gone.yaml"], "gone.yaml: No such file"),
        (["run", DISC, "--images", "gone"], "there is no file or folder gone"),
        (["run", DISC, "--set", "blobs.min_aera=1 mm2"], "Did you mean 'min_area'?"),
        (["run", DISC, "--images", "samples", "--out", "samples"], "Choose another folder"),
        (["run", DISC, "--out", "recipe.yaml"], "recipe.yaml: File exists"),
        (["run", "recipe.yaml"], "there is no station.yaml"),
        (["check", "recipe.yaml", "--station", "recipe.yaml"], "the file needs the setting 'station'"),
        (["new", "x", "--from", "disk"], "Choose from: ball-screw, chrome, disc, gears"),
        (["steps", "blob"], "Did you mean 'blobs'?"),
        (["model", "predict", "gone", "samples", "--out", "x"], "not a model folder"),
    ],
)
def test_a_bad_call_is_explained(arguments, complaint):
    shutil.copytree(DISC / "samples", "samples")
    shutil.copy(DISC / "recipe.yaml", ".")
    done = inspect(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert complaint in done.stderr


def test_check_prints_the_wiring_without_hardware():
    done = inspect("check", BALL_SCREW / "recipe.yaml")
    assert done.returncode == 0
    assert "blobs = blobs(segment) -> Regions" in done.stdout


def test_steps_lists_third_parties_and_survives_a_broken_one():
    done = inspect("steps")
    assert done.returncode == 0
    assert "Count the marks that are longer" in done.stdout
    assert "'broken' failed to load" in done.stderr
    assert "over: like 2 mm (default 2 mm)" in inspect("steps", "acme.long_marks").stdout


@pytest.mark.parametrize(("kind", "word", "typo"), [("recipe", "min_area", "min_aera"), ("station", "path", "pth")])
def test_the_schema_accepts_the_examples_and_no_typo(kind, word, typo):
    schema = json.loads(inspect("schema", kind).stdout)
    for folder in (DISC, BALL_SCREW, ACME):
        jsonschema.validate(YAML().load(folder / f"{kind}.yaml"), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(YAML().load((DISC / f"{kind}.yaml").read_text().replace(word, typo)), schema)


def test_a_third_party_step_rule_and_camera_work_together():
    assert [row["reason"] for row in rows(inspect("run", ACME, "--count", 4, "--json"))] == [
        "",
        "",
        "long_marks is 1, needs == 0",
        "long_marks is 1, needs == 0; clear_edges is false",
    ]


def test_several_cameras_from_one_folder():
    write("recipe.yaml", recipe_text("{each: [side, front], do: [capture, threshold: {keep: dark}, area]}"))
    for name, side in {"a_side": 10, "a_front": 20, "b_front": 30}.items():
        write(f"parts/{name}.png", picture((9, 9, side)))
    whole, half = rows(inspect("run", "recipe.yaml", "--images", "parts", "--json", "--out", "out"))
    assert (whole["part"], [value["value"] for value in whole["measurements"].values()]) == ("a", [100, 400])
    assert (half["part"], half["verdict"], half["reason"]) == ("b", "ERROR", "side: there is no file b_side.*")
    assert Path("out/a.jpg").exists()


def test_ball_screw_verdicts_on_real_photographs(data):
    val = data / "ball-screw/val"
    done = inspect("run", BALL_SCREW / "recipe.yaml", "--images", val / "images", "--json")
    pitted = {mask.stem: cv2.imread(str(mask)).any() for mask in (val / "masks").iterdir()}
    right = [row["verdict"] == ("FAIL" if pitted[Path(row["part"]).stem] else "PASS") for row in rows(done)]
    assert (done.returncode, len(right)) == (0, 94)
    assert np.mean(right) >= 0.85


def test_what_a_plugin_prints_stays_out_of_the_json():
    write("station.yaml", "station: 1\ndevices: {top: acme.demo_card}\nplugins: [faulty]")
    done = inspect("run", ACME, "--station", "station.yaml", "--count", 3, "--json", "--fail-on-reject")
    assert (done.returncode, len(rows(done)), done.stderr.count("heard")) == (1, 3, 3)


def test_a_line_scan_picture_gets_an_overlay():
    write("recipe.yaml", recipe_text("capture"))
    inspect("run", "recipe.yaml", "--images", write("long.png", picture((9, 9, 20), size=(70_000, 40))), "--out", "out")
    assert cv2.imread("out/long.jpg").shape[0] == 65_000
