from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from passline import Box, Grid, InspectionError, Mask, Scale, mm, testing
from passline_plugins.blobs import blobs
from passline_plugins.threshold import threshold
from support import picture


@given(st.integers(0, 30), st.integers(0, 30), st.integers(60, 300), st.integers(60, 300))
def test_a_mark_keeps_its_place_and_size_through_crop_and_resize(x, y, width, height):
    frame = testing.image(picture((40, 50, 30)), "0.5 mm/px")
    view = frame.crop(Box(x, y, 90, 80)).resize(width, height)
    weights = (200 - view.pixels.astype(float)) / 170
    moments = cv2.moments(weights)
    centre = view.grid.locate([moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]], frame.grid)
    assert centre[0] == pytest.approx([54.5, 64.5], abs=0.2)
    assert weights.sum() * view.grid.pixel_area == pytest.approx(15 * 15, rel=0.03)


def derived(grid, draw):
    """A crop, a resize, a turn or a warp of a grid."""
    width, height = draw(st.integers(4, 60)), draw(st.integers(4, 60))
    match draw(st.sampled_from(["crop", "resize", "turn", "warp"])):
        case "crop":
            x, y = draw(st.integers(0, grid.width // 4)), draw(st.integers(0, grid.height // 4))
            return grid.crop(Box(x, y, grid.width - 2 * x, grid.height - y))
        case "resize":
            return grid.resize(width, height)
        case "turn":
            turn = cv2.getRotationMatrix2D((grid.width / 2, grid.height / 2), draw(st.floats(-180, 180)), 1)
            return grid.move(grid.width, grid.height, np.vstack([turn, (0, 0, 1)]))
    nudges = np.reshape(draw(st.lists(st.floats(-0.1, 0.1), min_size=8, max_size=8)), (4, 2))
    return grid.warp(grid.box.corners + nudges * (grid.width, grid.height), width, height)


@given(st.data(), st.integers(1, 4))
def test_places_lengths_and_areas_are_the_frames_through_any_chain(data, links):
    frame = grid = Grid.of_frame(160, 120, Scale(0.5, "mm/px"))
    chain = [grid := derived(grid, data.draw) for _ in range(links)]
    corners = grid.in_frame(grid.box.corners)
    for other in frame, *chain:
        assert other.in_frame(grid.locate(grid.box.corners, other)) == pytest.approx(corners, abs=1e-6)
    diagonal = grid.distance(*grid.box.corners[::2])
    assert diagonal.to("mm") == pytest.approx(0.5 * np.linalg.norm(corners[0] - corners[2]))
    whole = grid.area_of(np.ones((grid.height, grid.width)))
    assert whole.to("mm2") == pytest.approx(0.25 * cv2.contourArea(corners.astype(np.float32)), rel=0.01)

    seen = grid.project(np.ones((grid.height, grid.width), np.uint8), frame)
    assert seen[grid.cover(frame).slices].sum() == seen.sum() > 0


def test_sizes_are_right_under_perspective():
    flat = testing.image(picture((60, 60, 40), (300, 300, 40), size=(400, 400)), "0.1 mm/px")
    tilted = flat.warp([(40, 40), (200, 20), (390, 390), (20, 200)], 800, 800)
    near, far = blobs(threshold(tilted, keep="dark", level=115))
    assert near.area.to("px2") > 3 * far.area.to("px2")
    for square in (near, far):
        assert square.area.to("mm2") == pytest.approx(16, rel=0.02)
        assert square.width.to("mm") == pytest.approx(4, rel=0.04)


def test_warp_can_calibrate():
    square = testing.image(picture()).warp([(10, 10), (90, 20), (80, 100), (20, 90)], 100, 100, Scale(0.254, "mm/px"))
    assert square.grid.distance((-0.5, 0), (99.5, 0)) == mm(25.4)


def test_what_a_warp_takes_from_beyond_the_frame_is_not_inspected():
    half_outside = testing.image(picture()).warp(Box(-50, 0, 100, 100).corners, 100, 100)
    assert half_outside.grid.area.value == 5000


def test_a_crop_that_does_not_fit_is_not_clipped():
    with pytest.raises(InspectionError, match="does not fit"):
        testing.image(picture()).crop(Box(100, 0, 61, 10))


def test_masks_paste_back_in_place():
    whole = testing.mask(picture((10, 10, 20), (100, 60, 8)) < 100)
    pieces = [
        whole.crop(Box(5, 7, 40, 40)),
        whole.crop(Box(90, 50, 30, 30)).resize(90, 90),
        whole.crop(Box(0, 0, 9, 9)),
    ]
    assert np.array_equal(Mask.paste(pieces, whole.grid).pixels, whole.pixels)


def test_an_opencv_mask_of_255_is_one_label():
    assert testing.mask([[0, 255]]).only("foreground").area.value == 1


def test_probabilities_are_not_taken_for_a_mask():
    with pytest.raises(ValueError, match="bool or integers"):
        Mask(np.full((1, 2), 0.9), testing.mask([[0, 0]]).grid)


def test_a_mask_inverted_bit_by_bit_is_refused():
    mask = testing.mask([[0, 1]])
    with pytest.raises(ValueError, match="To invert"):
        Mask(~mask.pixels, mask.grid)


@given(st.integers(0, 30), st.integers(0, 30), st.integers(0, 9), st.floats(0, 20))
def test_crops_of_one_grid_meet_where_their_matrices_say(x, y, inset, margin):
    grid = Grid.of_frame(50, 40)
    inner, other = grid.crop(Box(x, y, 10, 10)).crop(Box(inset, 0, 10 - inset, 5)), grid.crop(Box(5, 9, 30, 30))
    assert inner.cover(other, margin) == replace(inner, cut=None).cover(other, margin)


@pytest.mark.parametrize("box", [Box(3, 2, 1, 5), Box(3, 2, 5, 1), Box(9, 7, 1, 1), Box(0, 0, 10, 8)])
def test_a_thin_crop_is_pasted_back_in_its_place(box):
    whole = testing.mask(np.ones((8, 10)))
    pasted = Mask.paste([whole.crop(box)], whole.grid).pixels
    assert pasted.sum() == pasted[box.slices].sum() == box.width * box.height
