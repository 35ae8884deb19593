import json

import cv2
import numpy as np
import psutil
import pytest

from passline import Engine, ErrorCode, SetupError, load_recipe, mm, testing
from passline.testing import inspect_with
from support import colour_model, picture, recipe_text, write

FIND = "capture: {scale: 0.5 mm/px}, threshold: {keep: dark}, blobs"
GAUGE = f"{FIND}, count, area, {{each: blobs, do: [area: {{as: size}}, diameter]}}"
TWO = picture((10, 10, 10), (60, 40, 20))


@pytest.mark.parametrize(
    ("rule", "reason"),
    [
        ("count == 2", ""),
        ("count != 2", "count is 2, needs != 2"),
        ("count in 1..2", ""),
        ("count ≤ 1", "count is 2, needs <= 1"),
        ("area >= 125 mm²", ""),
        ("area > 125 mm2", "area is 125 mm2, needs > 125 mm2"),
        ("area < 500 px2", "area is 500 px2, needs < 500 px2"),
        ("area < 1 cm2", "area is 1.25 cm2, needs < 1 cm2"),
        ("every size in 25..100 mm2", ""),
        ("every size > 30 mm2", "size is 25 mm2, needs > 30 mm2 (1 of 2 miss)"),
        ("no size > 100 mm2", ""),
        ("no size > 99 mm2", "size is 100 mm2, needs no size > 99 mm2 (1 of 2 miss)"),
        ("every diameter >= 5.642 mm", "diameter is 5.6419 mm, needs >= 5.642 mm (1 of 2 miss)"),
    ],
)
def test_rules(rule, reason):
    inspection = inspect_with(recipe_text(GAUGE, f"require: [{rule}]\npresence: sensor"), TWO)
    assert (inspection.verdict, inspection.reason) == ("FAIL" if reason else "PASS", reason)


@pytest.mark.parametrize(("rule", "verdict"), [("every size > 0 mm2", "FAIL"), ("no size > 0 mm2", "PASS")])
def test_an_empty_series(rule, verdict):
    text = recipe_text(GAUGE.replace("blobs,", "blobs: {min_area: 1 m2},", 1), f"require: [{rule}]\npresence: sensor")
    assert inspect_with(text, TWO).verdict == verdict


def test_the_code_is_that_of_the_first_rule_missed():
    rules = "require: [count > 0, {rule: count < 2, code: 12}, area < 1 mm2]"
    inspection = inspect_with(recipe_text(GAUGE, rules), TWO)
    assert (inspection.code, inspection.reason) == (12, "count is 2, needs < 2; area is 125 mm2, needs < 1 mm2")


def test_a_marginal_part_passes_with_a_warning():
    inspection = inspect_with(recipe_text(GAUGE, "require: [count > 0]\nwarn: [count < 2, count < 3]"), TWO)
    assert (inspection.verdict, inspection.as_json()["warnings"]) == ("PASS", ["count is 2, needs < 2"])


def test_measure_only_never_passes():
    assert inspect_with(recipe_text(GAUGE, "require: [count > 0]\nmeasure_only: true"), TWO).verdict == "MEASURED"


def test_the_json_line():
    line = inspect_with(recipe_text(f"{FIND}, count, {{each: blobs, do: [area]}}"), TWO).as_json()
    assert list(line) == ["part", "verdict", "reason", "ms", "measurements"]
    assert line["measurements"] == {"count": {"value": 2, "unit": None}, "area": {"value": [25, 100], "unit": "mm2"}}


@pytest.mark.parametrize(
    ("faulty", "reason"),
    [
        ("faulty.number: {fault: raise}", "number: RuntimeError: out of oil"),
        ("faulty.number: {fault: exit}", "number: SystemExit: 0"),
        ("faulty.number: {fault: nan}", "number: the result is NaN"),
        ("faulty.number: {fault: inf}", "number: the result is infinite"),
        ("faulty.number: {fault: none}", "number: the step gave None, but should give float"),
        ("faulty.number: {fault: text}", "number: the step gave str, but should give float"),
        ("faulty.number: {fault: write}", "number: ValueError: assignment destination is read-only"),
        ("faulty.nan_length", "nan_length: the result is NaN"),
        ("faulty.truthy", "truthy: the step gave str, but should give bool"),
        ("faulty.dark_pixels, coverage: {found: dark_pixels, label: drak}", "coverage: there is no label 'drak'"),
    ],
)
def test_a_faulty_step_is_an_error_even_if_no_rule_needs_it(faulty, reason):
    published = "\npublish: [truthy]" * ("truthy" in faulty)
    inspection = inspect_with(recipe_text(f"{FIND}, count, {faulty}", "require: [count == 2]" + published), TWO)
    assert (inspection.verdict, inspection.code) == ("ERROR", ErrorCode.STEP_FAILED)
    assert inspection.reason.startswith(reason)
    assert json.loads(json.dumps(inspection.as_json(), allow_nan=False))["measurements"]["count"]["value"] == 2


@pytest.mark.parametrize("frame", [None, np.zeros((0, 5), np.uint8), np.zeros((9, 9, 4), np.uint8), TWO / 255, {}])
def test_a_frame_that_is_no_picture_is_an_error(frame):
    assert inspect_with(recipe_text(GAUGE, "require: [count == 2]"), frame).verdict == "ERROR"


def test_each_camera_gives_results_of_its_own():
    text = recipe_text(
        "{each: [side, front], do: [capture, threshold: {keep: dark}, blobs, count]}, area: {found: front.blobs}",
        "require: [side.count == 2, front.count == 2]",
    )
    inspection = inspect_with(text, {"front": picture((5, 5, 9)), "side": TWO})
    assert inspection.reason == "front.count is 1, needs == 2"
    assert inspection.measurements["area"].value == 81
    assert inspect_with(text, {"side": TWO}).reason == "there is no frame of front"


@pytest.mark.parametrize(("frame", "pixels"), [(TWO, 4), (picture(), 0)])
def test_masks_from_each_region_are_pasted_back(frame, pixels):
    frame = frame.copy()
    frame[45:47, 65:67] = 200  # a hole in the large square, and nothing to see on a plain picture
    steps = "capture: {allow_blank: true}, threshold: {keep: dark}, blobs"
    holes = "{each: blobs, do: [crop, threshold: {keep: bright, level: 100, as: holes}]}"
    inspection = inspect_with(recipe_text(f"{steps}, {holes}, area"), frame)
    assert inspection.measurements["area"].value == inspection.results["holes"].pixels[45:47, 65:67].sum() == pixels


def test_a_step_can_take_a_series():
    inspection = inspect_with(recipe_text(f"{FIND}, {{each: blobs, do: [diameter]}}, faulty.spread"), TWO)
    assert inspection.measurements["spread"] == mm(10 / np.sqrt(np.pi))


def test_a_result_does_not_depend_on_the_parts_before():
    with Engine(load_recipe(write("recipe.yaml", recipe_text(GAUGE)))) as engine:
        first = engine.inspect(TWO)
        blank = engine.inspect(picture())
        assert (blank.verdict, blank.measurements) == ("ERROR", {})
        assert engine.inspect(TWO).measurements == first.measurements


def test_the_kit_notices_state_and_a_shared_buffer():
    from faulty_steps import Flaky

    from passline import Image, step

    calls = []

    @step
    def counter(image: Image) -> int:
        """Counts its calls."""
        calls.append(image)
        return len(calls)

    class Sharing(Flaky):
        def grab(self):
            self._grabs += 2
            return super().grab()

    with pytest.raises(AssertionError, match="keeps state"):
        testing.check_step(counter, testing.image(TWO))
    with pytest.raises(AssertionError, match="overwrote"):
        testing.check_camera(Sharing())


def test_a_model_that_was_replaced_after_its_recipe_was_read_is_refused():
    model = colour_model()
    recipe = load_recipe(write("recipe.yaml", recipe_text("capture, segment: {model: model}")))
    write(model / "model.onnx", (model / "model.onnx").read_bytes() + b"\x32\x01a")  # the same graph, with a note
    with pytest.raises(SetupError, match="was replaced"), Engine(recipe):
        pass


def test_threads_reach_opencv_and_the_runtime(request):
    request.addfinalizer(lambda: cv2.setNumThreads(-1))
    recipe = load_recipe(write("recipe.yaml", recipe_text(f"capture, segment: {{model: {colour_model()}}}")))
    with Engine(recipe, runtime="onnxruntime", threads=1):
        assert cv2.getNumThreads() == 1
        before = psutil.Process().num_threads()
        with Engine(recipe, runtime="onnxruntime", threads=40):
            assert psutil.Process().num_threads() > before + 30
