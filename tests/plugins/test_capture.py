import numpy as np
import pytest

from passline import Frame, InspectionError, read_frame
from passline_plugins.capture import capture
from support import picture

SIZE = (480, 640)


def noisy(level, sigma):
    return np.random.default_rng(0).normal(level, sigma, SIZE).clip(0, 255).astype(np.uint8)


def with_hot_pixels(pixels):
    pixels[::97, ::89] = 255
    return pixels


@pytest.mark.parametrize(
    ("pixels", "word"),
    [
        (noisy(0, 0), "blank"),
        (noisy(128, 6), "blank"),
        (with_hot_pixels(noisy(3, 2)), "blank"),
        (np.full((*SIZE, 3), (200, 0, 0), np.uint8), "blank"),
        (np.zeros((1, 1), np.uint8), "blank"),
        (noisy(255, 0), "saturated"),
        (np.maximum(picture((0, 200, 100), size=SIZE, ground=255), 225), "saturated"),
    ],
)
def test_a_picture_of_nothing_is_refused_unless_allowed(pixels, word):
    with pytest.raises(InspectionError, match=word):
        capture(Frame(pixels))
    assert np.array_equal(capture(Frame(pixels), allow_blank=True).pixels, pixels)


@pytest.mark.parametrize("ground", [60, 200, 255])
def test_one_small_part_is_something_to_see(ground):
    assert capture(Frame(picture((603, 11, 12), size=SIZE, ground=ground))).grid.width == 640


def test_real_files_are_inspected_unless_they_show_nothing(data):
    dark_noise, one_colour = "12in16bit.tif", "multipage.tiff"
    for file in (data / "image-formats/modes").iterdir():
        if file.name in (dark_noise, one_colour):
            with pytest.raises(InspectionError, match="blank"):
                capture(read_frame(file))
        else:
            assert capture(read_frame(file)).pixels.std() > 1
