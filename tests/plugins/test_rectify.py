import colorsys

import cv2
import numpy as np
import pytest

from passline import InspectionError, testing
from passline_plugins.rectify import rectify
from passline_tools.synthetic import scraping, scraping_photos
from support import problems, recipe_text

SQUARE = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)])


def view(turn=0, tilt=0, side=500, centre=(800, 600)):
    """From inches on the surface to pixels, for a camera four inches away."""
    rotation = cv2.Rodrigues(np.radians([tilt, 0, 0.0]))[0] @ cv2.Rodrigues(np.radians([0, 0, turn + 0.0]))[0]
    camera = np.array([(4 * side, 0, centre[0]), (0, 4 * side, centre[1]), (0, 0, 1)])
    return camera @ np.column_stack([rotation[:, :2], (0, 0, 4)])


def photo(*views, seed=0, hue=55, ground=(120, 125, 135)):
    """A mottled surface with frames on it, each around a dark disc of 10 mm: blurred, noisy and saved as a JPEG."""
    random = np.random.default_rng(seed)
    pixels = np.float32(ground) * cv2.resize(random.uniform(0.6, 1.3, (60, 80)).astype("f4"), (1600, 1200))[..., None]
    paint = 235 * np.float32(colorsys.hsv_to_rgb(hue / 360, 0.85, 1))
    y, x = np.mgrid[-0.7:0.7:1401j, -0.7:0.7:1401j]
    frame = ((np.maximum(abs(x), abs(y)) - 0.5) * 1000 + 0.5).clip(0, 1) * (np.maximum(abs(x), abs(y)) < 0.68)
    for to_pixels in views:
        matrix = to_pixels @ [(0.001, 0, -0.7), (0, 0.001, -0.7), (0, 0, 1)]
        for shape, colour in (frame, paint), (np.hypot(x, y) < 5 / 25.4, np.float32((10, 10, 10))):
            share = cv2.warpPerspective(cv2.GaussianBlur(shape.astype("f4"), (0, 0), 1), matrix, (1600, 1200))
            pixels += share[..., None] * (colour - pixels)
    pixels = cv2.GaussianBlur(pixels, (0, 0), random.uniform(0.6, 1.6)) + 3 * random.standard_normal(pixels.shape, "f4")
    return cv2.imdecode(
        cv2.imencode(".jpg", pixels.clip(0, 255).astype(np.uint8), [cv2.IMWRITE_JPEG_QUALITY, 85])[1], 1
    )


def test_under_a_fifth_of_the_frames_colour_reaches_the_rim():
    inside = rectify(testing.image(photo(view(20, 30, side=400), ground=(120, 120, 120)))).pixels.astype(int)
    assert np.median(inside[0, :, 0] - inside[0, :, 2]) < 200 / 5


@pytest.mark.parametrize(
    ("turn", "tilt", "hue", "ground"),
    [
        (0, 0, 55, (120, 125, 135)),
        (45, 15, 42, (60, 70, 160)),
        (113, 45, 68, (170, 70, 60)),
        (200, -45, 52, (190, 190, 190)),
        (301, 30, 55, (170, 150, 95)),
    ],
)
def test_corners_are_found_within_a_third_of_a_pixel_and_sizes_are_true(turn, tilt, hue, ground):
    image = testing.image(pixels := photo(to_pixels := view(turn, tilt), seed=turn, hue=hue, ground=ground))
    inside = testing.check_step(rectify, image, hue="50..60 deg", side="1 in", size="256 px")
    found, truth = (
        inside.grid.locate(inside.grid.box.corners, image.grid),
        cv2.perspectiveTransform(SQUARE[None], to_pixels)[0],
    )
    assert min(np.linalg.norm(found - np.roll(truth, shift, 0), axis=1).max() for shift in range(4)) < 1 / 3
    halfway = round((10 + np.median(inside.grey)) / 2)
    steps = f"capture, rectify, threshold: {{keep: dark, level: {halfway}}}, blobs: {{min_area: 20 mm2}}"
    steps += ", {each: blobs, do: [diameter]}"
    (diameter,) = testing.inspect_with(recipe_text(steps), pixels).measurements["diameter"]
    assert diameter.to("mm") == pytest.approx(10, abs=0.15)


@pytest.mark.parametrize(
    ("views", "advice"),
    [
        ([], "no marker"),
        ([view(centre=(400, 600), side=400), view(20, centre=(1150, 600), side=400)], "2 markers"),
        ([view(10, centre=(130, 600))], "cut off"),
        ([view(side=240)], "Move closer"),
        ([view(tilt=50, side=350)], "Move closer"),
    ],
)
def test_a_photo_that_will_not_do_says_what_to_change(views, advice):
    with pytest.raises(InspectionError, match=advice):
        rectify(testing.image(photo(*views)))


def test_a_marker_may_be_red_and_a_round_one_is_none():
    assert testing.check_step(rectify, testing.image(photo(view(), hue=358)), hue="350..10 deg").grid.width == 256
    with pytest.raises(InspectionError, match="no marker"):
        rectify(testing.image(cv2.circle(photo(), (800, 600), 300, (235, 220, 30), 80)))


@pytest.mark.parametrize("seed", range(6))
def test_glare_on_the_marker_does_not_move_its_corners(seed):
    random = np.random.default_rng(seed)
    part = scraping.surface(random, 512, 10, ("brown on bronze", "red lead on cast iron")[seed % 2])
    pixels, corners = scraping_photos.photo(part, random, tilt=20, size=(1200, 1000))
    x, y = corners[0] + seed / 8 * (corners[1] - corners[0])
    glare = 0.7 * np.exp(-np.add.outer((np.arange(1000) - y) ** 2, (np.arange(1200) - x) ** 2) / 70**2)
    image = testing.image((pixels + glare[..., None] * (255 - pixels)).astype(np.uint8))
    inside = rectify(image)
    found = inside.grid.locate(inside.grid.box.corners, image.grid)
    assert min(np.linalg.norm(found - np.roll(corners, shift, 0), axis=1).max() for shift in range(4)) < 1


def test_a_square_pocket_in_a_pale_yellow_part_is_no_marker():
    with pytest.raises(InspectionError, match="marker"):
        rectify(testing.image(cv2.rectangle(photo(ground=(170, 167, 140)), (500, 300), (1100, 900), (40, 40, 50), -1)))


def test_a_hue_is_a_range():
    assert "write a range" in problems(recipe_text("capture, rectify: {hue: 55 deg}"))[0]
