from pathlib import Path

import numpy as np
import pytest

from labelled import foreign, red_cell_detector
from passline import InspectionError, SetupError, testing
from passline_plugins.detect import detect
from passline_plugins.segment import predict
from passline_tools.training.foreign.answers import Answers
from passline_tools.training.foreign.wrap import wrap
from support import inspect, recipe_text, rows, write

IMAGENET = np.array([(0.485, 0.456, 0.406), (0.229, 0.224, 0.225)])


def imported(file, **answers):
    return wrap(Path(file), Path("model"), Answers(**answers))


def colour_segmenter(weights, bias, *, planar=True, last="Identity", side="?"):
    """Each output is a weighted sum of a pixel's channels."""
    body = f"logits = Conv (planes, weights, bias) scores = {last} (logits)"
    if planar:
        signature = f"(float[1, 3, {side}, {side}] planes) => (float[?, ?, ?, ?] scores)"
    else:
        signature = f"(float[1, {side}, {side}, 3] x) => (float[?, ?, ?, ?] y)"
        body = f"planes = Transpose <perm = [0, 3, 1, 2]> (x) {body} y = Transpose <perm = [0, 2, 3, 1]> (scores)"
    return foreign(
        signature, body, constants={"weights": np.array(weights, float)[..., None, None], "bias": np.array(bias, float)}
    )


@pytest.mark.parametrize("planar", [True, False])
@pytest.mark.parametrize("channels", ["rgb", "bgr"])
@pytest.mark.parametrize("last", ["Identity", "Softmax <axis = 1>"])
def test_a_segmenter_gives_what_its_own_script_would(planar, channels, last):
    weights, bias = np.array([(2, 0, -1), (0, 1, 0), (-1, 0, 3)]), np.array([0, 1.5, -1])
    file = colour_segmenter(weights, bias, planar=planar, last=last)
    model = imported(file, classes="rust, background,mould", channels=channels, pixels="imagenet")
    pixels = np.random.default_rng(0).integers(0, 255, (45, 70, 3), np.uint8)
    normalised = (pixels / 255 - IMAGENET[0]) / IMAGENET[1]
    rust, ground, mould = np.exp((normalised if channels == "rgb" else normalised[..., ::-1]) @ weights.T + bias).T
    with model.open():
        found = predict(model, pixels).classes
    assert model.info.classes == ("background", "rust", "mould")
    assert (found == ((rust + mould > ground) * (1 + (mould > rust))).T).mean() > 0.99


@pytest.mark.parametrize("fit", ["tile", "stretch", "letterbox"])
@pytest.mark.parametrize("size", [(40, 50), (100, 230)])
def test_a_segmenter_of_one_size_covers_any_picture(fit, size):
    file = colour_segmenter([(20, 0, -20)], [-10], last="Sigmoid", side=64)
    model, truth = imported(file, classes="rust", channels="rgb", pixels="0..1", fit=fit), np.zeros(size, np.uint8)
    truth[size[0] // 2 :, -size[1] // 4 :] = 1
    with model.open():
        found = predict(model, np.array([(90, 90, 90), (255, 0, 0)], np.uint8)[truth]).classes
    assert (found & truth).sum() / (found | truth).sum() > 0.9
    assert found[-1, -2]


def test_all_that_the_file_does_not_say_is_asked_for_at_once():
    done = inspect("model", "import", colour_segmenter([(1, 0, 0)], [0], side=64), "--out", "model")
    asked = [line.partition(". Add ")[2].split()[0].strip(",") for line in done.stderr.splitlines()]
    assert (done.returncode, asked) == (2, ["--classes", "--channels", "--pixels", "--fit"])
    assert not Path("model").exists()


@pytest.mark.parametrize(
    ("last", "answers", "complaint"),
    [
        ("Identity", {"classes": "a,b,c"}, "2 output channels, but --classes names 3"),
        ("Identity", {"gives": "probabilities"}, "not probabilities"),
        ("Identity", {"mean": "124,116,104"}, "too large for --pixels 0..1"),
        ("Identity", {"threshold": 50}, "between 0 and 1"),
        ("Softmax <axis = 1>", {"classes": "fine,bad"}, "one of --classes must be called background"),
        ("HardSigmoid", {}, "Add --gives"),
        ("ArgMax <axis = 1>", {}, "foreign.onnx: "),
        ("Sqrt", {"gives": "logits"}, "NaN"),
    ],
)
def test_answers_that_cannot_be_right_are_refused(last, answers, complaint):
    file = colour_segmenter([(1, 0, 0), (0, 0, 5)], [0, -3], last=last)
    with pytest.raises(SetupError, match=complaint):
        imported(file, **{"classes": "rust", "channels": "rgb", "pixels": "0..1"} | answers)
    assert [path.name for path in Path().iterdir()] == [file]


def test_a_file_that_is_not_onnx_is_named():
    with pytest.raises(SetupError, match=r"best\.pt: this is not an ONNX file"):
        imported(write("best.pt", b"PK\x03\x04"))


@pytest.mark.parametrize("version", [5, 8])
def test_a_yolo_needs_no_options_and_its_boxes_come_back_from_the_letterbox(version):
    pixels = np.full((64, 128, 3), 90, np.uint8)
    pixels[32:, 96:], pixels[:32, :32] = (255, 0, 0), (0, 255, 0)
    with imported(red_cell_detector(version)).open() as model:
        found = detect(testing.image(pixels), model=model)
    assert model.info.network == f"yolov{version}"
    assert {(region.label, region.box) for region in found} == {("rust", (96, 32, 32, 32)), ("mould", (0, 0, 32, 32))}


def test_an_imported_detector_runs_in_a_recipe():
    assert inspect("model", "import", red_cell_detector(8), "--out", "model").returncode == 0
    write("recipe.yaml", recipe_text("capture, detect: {model: model}, count: {label: rust}", "require: [count == 1]"))
    pixels = np.full((64, 64, 3), 90, np.uint8)
    pixels[16:32, :16] = 0, 0, 255
    assert rows(inspect("run", "recipe.yaml", "--images", write("a.png", pixels), "--json"))[0]["verdict"] == "PASS"


def anomaly_model(first="Identity (input)", last="Sqrt (mean)"):
    """Its map is the red of each pixel, and its score comes from the mean green, so that the two can disagree."""
    body = f"""
        seen = {first}
        anomaly_map = Conv (seen, red)
        greens = Conv (seen, green)
        mean = ReduceMean <axes = [1, 2, 3], keepdims = 0> (greens)
        pred_score = {last}
    """
    constants = {"red": np.eye(3)[0].reshape(1, 3, 1, 1), "green": np.eye(3)[1].reshape(1, 3, 1, 1)}
    constants |= {"start": [4, 4], "end": [60, 60], "axes": [2, 3]}
    return foreign(
        "(float[1, 3, 64, 64] input) => (float[1] pred_score, float[1, 1, ?, ?] anomaly_map)", body, constants=constants
    )


@pytest.mark.parametrize(
    ("red", "green", "rejected"), [(200, 100, True), (60, 100, True), (200, 30, False), (60, 30, False)]
)
def test_an_anomalib_export_keeps_its_own_verdict(red, green, rejected):
    pixels = np.full((128, 128, 3), (10, green, 0), np.uint8)
    pixels[20:40, 80:120, 0] = red
    with imported(anomaly_model()).open() as model:
        found, score = predict(model, pixels)
    assert (score > 0.5) == rejected
    assert found.sum() == found[19:41, 79:121].sum() == pytest.approx(800 * rejected, rel=0.2)


def test_nan_in_an_anomaly_score_is_no_pass():
    model = imported(anomaly_model(last="Div (mean, mean)"))
    with pytest.raises(InspectionError, match="NaN"), model.open():
        predict(model, np.zeros((64, 64, 3), np.uint8))


def test_a_network_that_crops_away_the_margin_is_refused():
    with pytest.raises(SetupError, match="crops its input"):
        imported(anomaly_model("Slice (input, start, end, axes)"))
