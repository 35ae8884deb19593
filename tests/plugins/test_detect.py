from pathlib import Path

import numpy as np
import pytest

from labelled import red_cell_detector
from passline import Model, SetupError, percent, testing
from passline_plugins.detect import detect
from passline_tools.training.folders import describe, write_reference
from passline_tools.training.foreign.answers import Answers
from passline_tools.training.foreign.wrap import wrap
from support import colour_model, problems, recipe_text


def detector(fit=None, side=16):
    return wrap(Path(red_cell_detector(5, side)), Path("detector"), Answers(fit=fit))


def plate(*cells, size=(64, 64)):
    pixels = np.full((*size, 3), 90, np.uint8)
    for x, y in cells:
        pixels[y : y + 16, x : x + 16] = 255, 0, 0
    return testing.image(pixels)


def test_nothing_found_is_an_ordinary_value_and_confidence_moves_the_decision():
    with detector().open() as model:
        assert list(detect(plate(), model=model)) == []
        assert len(detect(plate((0, 0)), model=model, confidence=percent(85))) == 1
        assert len(detect(plate((0, 0)), model=model, confidence=percent(95))) == 0


def test_tiles_find_each_thing_once_and_in_its_place():
    cells = [(0, 0), (32, 16), (48, 48), (80, 32), (176, 112)]
    with detector("tile").open() as model:
        found = detect(plate(*cells, size=(128, 192)), model=model)
    assert sorted(region.box for region in found) == [(x, y, 16, 16) for x, y in cells]


@pytest.mark.parametrize(("side", "count", "area"), [(32, 2, 48 * 32), (48, 1, 48 * 48)])
def test_boxes_that_overlap_count_their_pixels_once_or_are_one_thing(side, count, area):
    with detector(side=side).open() as model:
        found = detect(plate((16, 16), (32, 16)), model=model).only("rust")
    assert (len(found), found.area.value) == (count, area)


def test_only_the_inspected_part_of_a_box_counts():
    inside = np.zeros((64, 64), bool)
    inside[:, :24] = True
    with detector().open() as model:
        found = detect(plate((16, 0), (48, 48)).keep(inside), model=model)
    assert [region.area.value for region in found] == [found.mask.area.value] == [8 * 16]


@pytest.mark.parametrize(
    ("step", "model", "right"), [("segment", "detector", "detect"), ("detect", "model", "segment")]
)
def test_a_model_for_the_other_step_is_refused_at_load(step, model, right):
    detector(), colour_model()
    assert f"this model is for the step {right}" in problems(recipe_text(f"capture, {step}: {{model: {model}}}"))[0]


def test_large_coordinates_do_not_hide_wrong_classes_from_the_reference():
    model = detector()
    info = model.info
    with np.load(model.path / Model.REFERENCE) as reference:
        pixels, output = reference["pixels"], reference["logits"]
    output[4:] *= 1.02
    write_reference(model.path, pixels, output)
    describe(model.path, info)
    with pytest.raises(SetupError, match=r"2\.0% off the reference"), Model(path=model.path, precision="f32").open():
        pass
