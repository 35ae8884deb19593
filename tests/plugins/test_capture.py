import numpy as np
import pytest

from passline import Frame, InspectionError, read_frame, testing
from passline_plugins.capture import capture
from support import picture, problems, recipe_text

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


STROBE = "strobe: {lights: [left, right], scale: 1 mm/px}, view: {light: right}, threshold: {keep: dark}, area"


def test_strobe_holds_a_picture_for_each_light():
    part = testing.inspect_with(recipe_text(STROBE), {"left": picture((9, 9, 10)), "right": picture((9, 9, 20))})
    assert (list(part.results["strobe"]), part.measurements["area"].to("mm2")) == (["left", "right"], 400)


@pytest.mark.parametrize(
    ("left", "complaint"),
    [
        (picture(ground=3), "under the light left, the picture is blank"),
        (picture((9, 9, 10), size=(50, 60)), "left is 60 x 50, right is 160 x 120"),
        (None, "there is no frame of left"),
    ],
)
def test_every_light_needs_a_fit_picture(left, complaint):
    part = testing.inspect_with(recipe_text(STROBE), {"left": left, "right": picture((9, 9, 20))})
    assert (part.verdict, complaint in part.reason) == ("ERROR", True)


def test_lights_are_checked_at_load():
    assert "Did you mean 'right'" in problems(recipe_text(STROBE.replace("light: right", "light: rihgt")))[0]
    for lights in ("", ": {lights: left}", ": {lights: [a, a]}"):
        assert "a list of different lights" in problems(recipe_text(f"strobe{lights}"))[0]
