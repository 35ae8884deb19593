"""Focus, exposure, contrast and glare."""

from itertools import pairwise

import cv2
import numpy as np
import pytest

from passline import read_frame, testing
from passline_plugins.health import contrast, exposure, focus, glare
from support import picture, problems, recipe_text

SQUARE = picture((40, 30, 60))


def seen(pixels, blur, gain=1, noise=0, offset=0):
    soft = cv2.GaussianBlur(pixels.astype(float), (0, 0), blur) * gain + offset
    return testing.image((soft + np.random.default_rng(0).normal(0, noise, soft.shape)).round().clip(0, 255))


def test_focus_falls_with_blur_and_is_not_raised_by_noise_or_moved_by_the_light():
    levels = [focus(seen(SQUARE, blur)).value for blur in (0.1, 1, 2, 4)]
    assert levels[0] > 90 and all(softer < 0.8 * sharper for sharper, softer in pairwise(levels))
    assert focus(seen(SQUARE, 2, gain=0.4, noise=4)).value == pytest.approx(levels[2], abs=4)


@pytest.mark.parametrize(("gain", "offset"), [(1.5, 0), (2.5, 0), (4, 0), (2, -250)])
def test_clipping_does_not_make_a_blur_look_sharp(gain, offset):
    sharp, *soft = (focus(seen(SQUARE, blur, gain, 2, offset)).value for blur in (0.1, 2, 3))
    assert sharp > 45 and all(np.less(soft, [focus(seen(SQUARE, blur)).value for blur in (2, 3)]))


def test_a_glint_does_not_lower_the_focus():
    pixels = seen(SQUARE, 1).pixels
    glinting = cv2.circle(pixels.copy(), (15, 15), 4, 255, -1)
    assert focus(testing.image(glinting)).value == pytest.approx(focus(testing.image(pixels)).value, abs=2)


@pytest.mark.parametrize("noise", [0, 3, 10])
def test_a_dead_light_has_no_focus_however_noisy(noise):
    assert focus(seen(np.full((480, 640), 30), 1, noise=noise)).value == 0


def test_a_blurred_photograph_has_less_focus(data):
    photograph = read_frame(data / "gears/train/images/02-41.jpg").pixels
    assert focus(seen(photograph, 2)).value < 0.7 * focus(testing.image(photograph)).value


def test_brightness_is_measured_only_where_the_picture_is_inspected():
    pixels = np.full((100, 100, 3), 51, np.uint8)
    pixels[:10], pixels[10:15, :, 0] = 255, 252
    whole = testing.image(pixels)
    lower = whole.keep(np.indices((100, 100))[0] >= 15)
    assert [glare(whole).value, contrast(whole).value] == pytest.approx([15, 80])
    assert [glare(lower).value, contrast(lower).value, exposure(lower).value] == pytest.approx([0, 0, 20])


def test_a_healthy_picture_does_not_vouch_for_a_part():
    steps = "capture, exposure, focus, {threshold: {keep: dark}}, blobs, count"
    assert "empty belt" in problems(recipe_text(steps, "require: [exposure > 30 %, focus > 40 %, count == 0]"))[0]
