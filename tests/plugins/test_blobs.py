import itertools
import pickle
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from passline import Grid, InspectionError, Mask, mm, mm2, px, px2, testing
from passline_plugins.blobs import blobs
from passline_plugins.metrics import area, count, coverage, diameter, length, roundness
from passline_plugins.threshold import threshold
from passline_tools.synthetic.discs import disc
from support import picture


@given(st.integers(0, 2**32), st.floats(0, 0.6))
def test_regions_add_up_to_their_mask(seed, density):
    random = np.random.default_rng(seed)
    pixels = (random.random((30, 40)) < density) * random.integers(1, 3, (30, 40))
    mask = testing.mask(pixels, "0.1 mm/px", ["pit", "hump"])
    for regions in (blobs(mask), blobs(mask, merge_within=mm(0.3))):
        assert np.array_equal(regions.mask.pixels, pixels)
        assert area(regions) == area(mask)
        assert coverage(regions, label="hump").value == pytest.approx(100 * (pixels == 2).mean())
    assert count(blobs(mask), label="pit") == cv2.connectedComponents((pixels == 1).view(np.uint8))[0] - 1


@pytest.mark.parametrize(("least", "kept"), [(mm2(0.49), 2), (mm2(0.5), 1), (px2(49), 2), (px2(101), 0)])
def test_a_region_of_exactly_the_least_area_is_kept(least, kept):
    assert len(blobs(testing.mask(picture((5, 5, 7), (50, 50, 10)) < 99, "0.1 mm/px"), min_area=least)) == kept


@pytest.mark.parametrize(("within", "groups"), [(px(4.9), 3), (px(5), 2), (mm(0.6), 1)])
def test_close_regions_merge_in_chains(within, groups):
    mask = testing.mask(picture((10, 10, 10), (25, 12, 10), (41, 14, 10)) < 99, "0.1 mm/px")
    assert len(blobs(mask, merge_within=within)) == groups


@given(st.integers(0, 2**32), st.floats(0, 14) | st.integers(1, 90), st.sampled_from([(3, 3), (1, 1), (1, 12), (9, 1)]))
def test_merging_agrees_with_brute_force(seed, within, shape):
    """The field grows with the reach, so that some groups stay apart."""
    side = 50 + 5 * int(within)
    specks = (np.random.default_rng(seed).random((side, side + 20)) < 20 / side**2).view(np.uint8)
    mask = testing.mask(cv2.dilate(specks, np.ones(shape, np.uint8)))
    points = [np.argwhere(region.pixels) + region.box[1::-1] for region in blobs(mask)]
    names = np.arange(len(points))
    for a, b in itertools.combinations(range(len(points)), 2):
        if np.linalg.norm(points[a][:, None] - points[b], axis=2).min() - 1 <= within:
            names[names == names[b]] = names[a]
    sizes = np.bincount(names, [len(each) for each in points])
    assert sorted(region.area.value for region in blobs(mask, merge_within=px(within))) == sorted(sizes[sizes > 0])


def test_under_perspective_gaps_and_areas_are_those_on_the_part():
    grid = Grid(160, 120, np.eye(3), np.array([(0.1, 0, 0), (0, 0.1, 0), (0, 0.01, 1)]))  # rows shrink downwards
    mask = Mask(picture((10, 0, 4), (10, 9, 4), (156, 100, 4), (156, 116, 4), (80, 100, 4), (92, 100, 4)) < 99, grid)
    assert [region.box.y for region in blobs(mask, merge_within=mm(0.42))] == [0, 9, 100, 100, 116]
    assert [region.box.y for region in blobs(mask, min_area=mm2(0.1))] == [0, 9]
    assert sum(region.area for region in blobs(mask)) == blobs(mask).area == mask.area


def test_regions_survive_pickling_and_keep_their_identity():
    regions = blobs(testing.mask(picture((5, 5, 7), (50, 50, 10)) % 4, labels=["pit", "hump"]))
    assert regions[-1] in regions.only("hump")
    assert [(region.box, region.length) for region in pickle.loads(pickle.dumps(regions))] == [
        (region.box, replace(region, outline=None).length) for region in regions
    ]


@given(st.integers(0, 2**32), st.floats(0.01, 0.9), st.sampled_from([0, 400]))
def test_boxes_and_sizes_are_those_of_opencv(seed, density, gap):
    """A wide gap makes the mask sparse, and that is labelled in another way."""
    top, bottom = (np.random.default_rng(seed).random((2, 25, 31)) < density).view(np.uint8)
    pixels = np.vstack([np.pad(top, (0, gap)), np.pad(bottom, (gap, 0))])
    found = [[*region.box, region.area.value] for region in testing.regions(pixels)]
    assert sorted(found) == sorted(cv2.connectedComponentsWithStats(pixels)[2][1:].tolist())


def test_too_many_regions_are_refused():
    pixels = np.zeros((700, 700))
    pixels[::2, ::2] = 1
    with pytest.raises(InspectionError, match="limit is 100000"):
        blobs(testing.mask(pixels))


@pytest.mark.parametrize("size", [10, 39.9, 40.25])
def test_a_disc_is_gauged_to_a_fifth_of_a_pixel(size):
    [region] = blobs(threshold(testing.image(disc(0, diameter=size), "0.1 mm/px"), keep="dark"))
    assert diameter(region).to("mm") == pytest.approx(size, abs=0.02)
    assert roundness(region).value > 98.5


@pytest.mark.parametrize("angle", [0, 17, 45, 90])
def test_calipers_at_any_angle(angle):
    pixels = cv2.ellipse(np.zeros((300, 300), np.uint8), (150, 150), (100, 50), angle, 0, 360, 1, -1)
    [region] = testing.regions(pixels)
    assert length(region).to("px") == pytest.approx(201, abs=1)
    assert roundness(region).value == pytest.approx(50.2, abs=0.7)


def test_a_single_pixel_and_a_line_have_their_own_length():
    pixels = np.zeros((9, 40))
    pixels[1, 1] = pixels[5, 5:35] = 1
    assert [length(region) for region in testing.regions(pixels)] == [px(1), px(30)]


@pytest.mark.parametrize("gauge", [area, length, diameter, roundness])
@pytest.mark.parametrize("square", [(0, 50, 9), (50, 0, 9), (151, 50, 9), (50, 111, 9)])
def test_a_region_at_the_border_is_not_gauged(gauge, square):
    with pytest.raises(InspectionError, match="touches the border"):
        gauge(testing.regions(picture(square) < 99)[0])
