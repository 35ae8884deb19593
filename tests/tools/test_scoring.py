import csv
import json
from pathlib import Path

import cv2
import numpy as np
import pytest

from labelled import red_cell_detector
from passline import Model
from passline_tools.training.choices import choose_threshold, objection_to_int8
from passline_tools.training.dataset import load_dataset
from passline_tools.training.scores import score, sweep
from support import colour_model, inspect, picture, write

RUST, MOULD, FAINT = (20, 90, 200), (200, 90, 20), (110, 255, 255)  # blue first. The last is rust at 27 %


def plate(name, painted, labelled):
    """`painted` has a colour and `labelled` a class for each band of 10 rows, from the top."""
    pixels, truth = np.full((40, 50, 3), 255, np.uint8), np.zeros((40, 50), np.uint8)
    for band, colour in enumerate(painted):
        pixels[10 * band : 10 * band + 10] = colour
    for band, index in enumerate(labelled):
        truth[10 * band : 10 * band + 10] = index
    write(f"data/images/{name}.png", pixels)
    write(f"data/masks/{name}.png", truth)


def test_a_segmenter_is_scored_by_pixel_and_by_part():
    write("data/classes.txt", "good\nMould\nrust")  # in another order than the model's
    plate("right", [RUST, RUST], [2, 2])
    plate("half", [MOULD, RUST], [1, 1])
    plate("<b>escape", [FAINT], [2])
    plate("false", [RUST], [])
    plate("good", [], [])
    done = inspect("model", "eval", colour_model(), "data", "--json", "--precision", "f32")
    scores = json.loads(done.stdout)
    assert scores["classes"] == {
        "rust": {"iou": 0.4, "precision": 0.5, "recall": 0.6667, "f1": 0.5714},
        "mould": {"iou": 0.5, "precision": 1, "recall": 0.5, "f1": 0.6667},
    }
    assert [scores[key] for key in ("defect_iou", "pixel_accuracy", "escapes", "false_rejects")] == [0.45, 0.85, 1, 1]
    assert scores["auroc"] == pytest.approx(4 / 6, abs=1e-4)  # two ties, and the escape below the false reject
    assert {"threshold": 0.2, "escapes": 0, "false_rejects": 1} in scores["thresholds"]
    sheet = Path("model-eval.html").read_text()
    shown = [
        sheet.index(text) for text in ("Escapes: 1", "&lt;b&gt;escape.png", "False rejects: 1", "false.png", "half.png")
    ]
    assert shown == sorted(shown)
    assert "<b>escape" not in sheet and "right.png" not in sheet


def test_a_detector_is_scored_by_box():
    inspect("model", "import", red_cell_detector(8), "--out", "model")
    for name, red, labelled in (("right", 255, True), ("false", 240, False), ("weak", 200, True), ("missed", 0, True)):
        pixels = np.zeros((64, 64, 3), np.uint8)
        pixels[:16, :16, 2] = red
        write(f"data/val/images/{name}.png", pixels)
        write(f"data/val/labels/{name}.txt", "0 0.125 0.125 0.25 0.25" * labelled)
    done = inspect("model", "eval", "model", "data", "--out", "sheets/a.html", "--precision", "f32")
    # By falling probability: right, wrong, right. That is a precision of 1 up to a recall of 1/3, and 2/3 up to 2/3.
    assert ["rust", "0.554", "0.554", "0.667", "0.667", "0.667"] in [line.split() for line in done.stdout.splitlines()]
    assert "missed.png" in Path("sheets/a.html").read_text()

    inspect("model", "predict", "model", "data/val/images", "--out", "found")
    boxes = list(csv.reader(Path("found/boxes.csv").read_text().splitlines()))
    assert [(row[0], row[1], float(row[-1])) for row in boxes[1:]] == [
        (f"{name}.png", "rust", 16) for name in ("false", "right", "weak")
    ]
    assert cv2.imread("found/right.png", cv2.IMREAD_UNCHANGED).sum() == 16 * 16


def test_a_class_that_the_model_does_not_know_is_refused():
    write("data/classes.txt", "background\ndent")
    plate("a", [], [1])
    done = inspect("model", "eval", colour_model(), "data")
    assert (done.returncode, "a.png: the class 'dent' is not in the model" in done.stderr) == (2, True)


@pytest.mark.parametrize(("faint_is", "threshold"), [([1], 0.1), ([], 0.5)])
def test_held_out_parts_move_the_threshold_only_for_a_gain(faint_is, threshold):
    plate("clear", [RUST], [1])
    plate("faint", [FAINT], faint_is)
    with Model(path=colour_model(), precision="f32").open() as model:
        samples = load_dataset(Path("data"), scoring=model.info.classes).samples
        assert choose_threshold(model, samples).threshold == threshold


@pytest.mark.parametrize(("defective", "raised"), [(4, False), (5, True)])
def test_it_takes_five_defective_parts_to_raise_the_threshold(defective, raised):
    for number in range(defective):
        plate(f"bad{number}", [RUST], [1])
    plate("good", [(95, 255, 255)], [])  # rust at 62 %
    with Model(path=colour_model(), precision="f32").open() as model:
        samples = load_dataset(Path("data"), scoring=model.info.classes).samples
        assert (choose_threshold(model, samples).threshold > 0.5) == raised


def test_a_class_that_no_held_out_part_shows_does_not_raise_the_threshold():
    plate("clear", [RUST, RUST, RUST], [1, 1, 1])
    pixels = cv2.imread("data/images/clear.png")
    pixels[-1, -1] = 255, 255, 95  # one pixel of mould, at 62 %
    for number in range(5):
        plate(f"clear{number}", [], [1, 1, 1])
        write(f"data/images/clear{number}.png", pixels)
    with Model(path=colour_model(), precision="f32").open() as model:
        samples = load_dataset(Path("data"), scoring=model.info.classes).samples
        assert score(model, samples).defect_iou == 0.5
        assert choose_threshold(model, samples).threshold == 0.5


def test_int8_may_not_let_one_more_part_escape():
    plate("clear", [RUST], [1])
    plate("faint", [FAINT], [1])
    with Model(path=colour_model(), precision="f32").open() as model:
        samples = load_dataset(Path("data"), scoring=model.info.classes).samples
        keen, dull = sweep(model, samples, [0.2, 0.5]).values()
        assert objection_to_int8(dull, score(model, samples)) is None
    assert "it passes images/faint.png" in objection_to_int8(keen, dull)


def test_predict_writes_class_indices_and_goes_on_after_a_bad_picture():
    spotted = cv2.merge([picture((10, 10, 5)), picture(), picture((50, 50, 7))])
    for name, content in {"=1+1.png": spotted, "bad.png": b"?", "plain.png": picture()}.items():
        write(f"parts/{name}", content)
    done = inspect("model", "predict", colour_model(), "parts", "--out", "found")
    assert (done.returncode, "bad.png" in done.stderr) == (3, True)
    assert np.bincount(cv2.imread("found/=1+1.png", cv2.IMREAD_UNCHANGED).ravel())[1:].tolist() == [25, 49]
    header, *scores = csv.reader(Path("found/scores.csv").read_text().splitlines())
    assert header == ["image", "score"]
    assert [(name, round(float(score))) for name, score in scores] == [("./=1+1.png", 1), ("plain.png", 0)]
