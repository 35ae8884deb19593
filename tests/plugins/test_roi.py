import pytest

from passline.testing import inspect_with
from support import picture, recipe_text

TRIANGLE = "points: [[0 px, 0 px], [120 px, 0 px], [0 px, 120 px]]"
MEASURE = "threshold: {keep: dark}, blobs, count, coverage"
MARKS = picture((10, 10, 20), (90, 90, 10))


def inspected(steps, pixels=MARKS):
    return inspect_with(recipe_text(f"capture: {{scale: 0.5 mm/px}}, {steps}"), pixels)


@pytest.mark.parametrize(
    ("roi", "share"),
    [
        ("crop: {x: 40 mm, y: 80 px, width: 20 mm, height: 20 mm}", 100 / 1600),
        ("crop: {x: 60 px}", 100 / 12000),
        (f"polygon: {{{TRIANGLE}}}", 400 / 7260),
        (f"polygon: {{{TRIANGLE}, exclude: true}}", 100 / (19200 - 7260)),
    ],
)
def test_only_the_region_of_interest_counts(roi, share):
    measurements = inspected(f"{roi}, {MEASURE}").measurements
    assert (measurements["count"], measurements["coverage"].value) == (1, pytest.approx(100 * share))


@pytest.mark.parametrize("roi", ["crop: {width: 161 px}", "crop: {y: 61 mm}", f"polygon: {{{TRIANGLE}}}"])
def test_a_region_that_the_picture_does_not_hold_is_an_error(roi):
    assert "does not fit" in inspected(roi, MARKS[:110]).reason


def test_a_blob_cut_by_a_polygon_is_not_gauged():
    steps = f"polygon: {{{TRIANGLE}}}, {MEASURE}, {{each: blobs, do: [length]}}"
    assert inspected(steps).verdict == "MEASURED"
    assert "touches the border" in inspected(steps, picture((50, 50, 20))).reason


def test_what_lies_outside_a_polygon_does_not_move_the_threshold():
    pixels = picture((70, 70, 50), ground=220)
    pixels[10:50, 10:50] = 180
    pixels[10:50, 50:60] = 200  # Otsu's level for the inside lies between; for the whole picture, far below
    assert (
        inspected(f"polygon: {{{TRIANGLE}}}, threshold: {{keep: dark}}, area", pixels).measurements["area"].pixels
        >= 1600
    )


def test_a_margin_lets_a_region_be_gauged_again():
    inner = "crop: {margin: 6 mm}, threshold: {keep: dark}, blobs: {as: inner}, {each: inner, do: [area]}"
    areas = inspected(f"{MEASURE}, {{each: blobs, do: [{inner}]}}", picture((3, 3, 20), (90, 90, 10))).measurements[
        "area"
    ]
    assert [area.value for area in areas] == [100, 25]


def test_a_polygon_covers_what_the_same_crop_does():
    square = "polygon: {points: [[5 mm, 5 mm], [15 mm, 5 mm], [15 mm, 15 mm], [5 mm, 15 mm]]}"
    assert inspected(f"{square}, threshold: {{keep: dark, level: 255}}, area").measurements["area"].value == 100
