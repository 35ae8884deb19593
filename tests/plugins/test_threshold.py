import numpy as np
import pytest

from passline import InspectionError, testing
from passline_plugins.threshold import threshold
from support import picture


def plain(level=150):
    return np.random.default_rng(0).normal(level, 4, (480, 640))


def test_dark_and_bright_share_the_picture():
    image = testing.image(picture((10, 10, 30)))
    assert threshold(image, keep="dark").area.value == 900
    assert threshold(image, keep="bright").area.value == 120 * 160 - 900


def test_a_level_belongs_to_the_dark_side():
    image = testing.image([[99, 100, 101]])
    assert threshold(image, keep="dark", level=100).pixels.tolist() == [[1, 1, 0]]
    assert threshold(image, keep="bright", level=100).pixels.tolist() == [[0, 0, 1]]


@pytest.mark.parametrize("keep", ["dark", "bright"])
@pytest.mark.parametrize("pixels", [plain(), np.zeros((9, 9)), np.full((9, 9), 255)])
def test_nothing_is_found_on_a_plain_picture(keep, pixels):
    assert threshold(testing.image(pixels), keep=keep).area.value == 0


@pytest.mark.parametrize(("keep", "level"), [("dark", 90), ("bright", 210)])
def test_a_tiny_defect_is_not_lost_in_the_noise(keep, level):
    pixels = plain()
    pixels[100:103, 100:103] = level
    assert threshold(testing.image(pixels), keep=keep).area.value == 9


def test_a_stain_is_found_on_the_bright_side_of_uneven_light():
    pixels = plain() + np.linspace(-20, 20, 640)
    assert threshold(testing.image(pixels), keep="dark").area.value == 0
    pixels[100:130, 580:610] -= 50
    assert threshold(testing.image(pixels), keep="dark").area.value == 900


@pytest.mark.parametrize(("keep", "spot", "side"), [("dark", 255, 100), ("bright", 10, 60)])
@pytest.mark.parametrize("inside", [None, np.tri(480, 640, 200, dtype=bool)])
def test_an_empty_belt_is_not_found_for_a_glint_or_a_speck_on_it(keep, spot, side, inside):
    pixels = plain()
    pixels[200 : 200 + side, :side] = spot
    image = testing.image(pixels)
    with pytest.raises(InspectionError, match="as on an empty belt"):
        threshold(image if inside is None else image.keep(inside), keep=keep)


def test_a_part_that_is_cropped_closely_is_found():
    assert threshold(testing.image(picture((2, 2, 196), size=(200, 200))), keep="dark").area.value == 196**2
