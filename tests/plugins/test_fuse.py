import cv2
import numpy as np
import pytest

from passline import Views, percent, read_frame, testing
from passline_plugins.fuse import fuse
from passline_plugins.fuse.registration import displacement
from passline_tools.synthetic.chrome import part
from support import problems, recipe_text

Y, X = np.mgrid[:301, :403]
HUMP, PIT, MARK = (100, 100), (100, 300), (220, 200)
WAYS = {"left": (-1, 0), "right": (1, 0), "top": (0, -1), "bottom": (0, 1)}


def spot(place, radius):
    return np.exp(-((Y - place[0]) ** 2 + (X - place[1]) ** 2) / radius**2)


GLARE = 100 * spot((60, 200), 40)


def lit(side, *, move=(0, 0), glare=0, grain=0.04):
    """A grainy plate with a hump, a pit and a flat dark mark."""
    down, across = np.gradient(6 * (spot(HUMP, 12) - spot(PIT, 12)))
    albedo = 1 + grain * 3.5 * cv2.GaussianBlur(np.random.default_rng(0).standard_normal(X.shape), (0, 0), 1)
    scene = 120 * albedo * (1 - 0.6 * spot(MARK, 8)) * (1 - WAYS[side][0] * across - WAYS[side][1] * down)
    scene = cv2.warpAffine(scene, np.column_stack([np.eye(2), move]), X.shape[::-1], borderMode=cv2.BORDER_REFLECT)
    noise = np.random.default_rng(list(side.encode())).normal(0, 1.5, X.shape)
    return (scene + glare + noise).clip(0, 255).round().astype(np.uint8)


def views(**pictures):
    return Views({light: testing.image(pixels) for light, pixels in pictures.items()})


def rise(image):
    return image.pixels[..., 0].astype(int) - image.pixels[..., 2]


def inspected(pictures, settings="{}"):
    steps = f"strobe: {{lights: [{', '.join(pictures)}]}}, fuse: {settings}, not_inspected"
    return testing.inspect_with(recipe_text(steps, "require: [not_inspected <= 1 %]\npresence: sensor"), pictures)


@pytest.mark.parametrize(
    ("sides", "settings"),
    [
        ({"left": "left", "right": "right"}, {}),
        ({"right": "right", "left": "left"}, {}),
        ({"bottom": "bottom", "top": "top"}, {}),
        ({"a": "left", "b": "top", "c": "right", "d": "bottom"}, {}),
        ({"a": "top", "b": "bottom"}, {"directions": {"a": [0, 2, 5], "b": [0, -2, 5]}}),
    ],
)
def test_a_hump_is_orange_a_pit_blue_and_a_mark_grey(sides, settings):
    fused = testing.check_step(fuse, views(**{name: lit(side) for name, side in sides.items()}), **settings)
    assert (rise(fused)[HUMP] > 40, rise(fused)[PIT] < -40, abs(rise(fused)[MARK]) < 8) == (True, True, True)
    assert fused.grey[MARK] < np.median(fused.grey) - 30


def test_a_mirrored_part_gives_the_mirrored_picture():
    left, right = lit("left")[:296, :400], lit("right")[:296, :400]
    mirrored = fuse(views(left=right[:, ::-1], right=left[:, ::-1])).pixels[:, ::-1]
    assert np.abs(mirrored.astype(int) - fuse(views(left=left, right=right)).pixels).mean() < 1


def test_glare_under_one_light_goes_and_the_relief_beneath_it_stays():
    fused = fuse(views(left=lit("left", glare=500 * spot(HUMP, 60)), right=lit("right")))
    assert fused.grid.inside is None
    assert abs(fused.grey[50:80, 80:120].mean() - np.median(fused.grey)) < 10
    assert rise(fused)[HUMP] > 20


def test_relief_stays_on_a_surface_that_is_nearly_white_under_every_light():
    fused = fuse(views(left=lit("left", glare=118), right=lit("right", glare=118)))
    assert (fused.grid.inside, rise(fused)[HUMP] > 15, rise(fused)[PIT] < -15) == (None, True, True)


@pytest.mark.parametrize("move", [(0.6, 0), (7.3, -2.5), (-30, 18)])
def test_a_part_that_moved_is_fused_as_if_it_had_not(move):
    still, moved = (fuse(views(left=lit("left"), right=lit("right", move=each))) for each in ((0, 0), move))
    assert np.abs(rise(moved) - rise(still))[40:-40, 40:-40].max() < 16


def test_the_two_glints_of_a_lone_hump_are_not_taken_for_a_move():
    left, right = (lit(side, grain=0, glare=130 * spot((220, 80 + 5 * WAYS[side][0]), 3)) for side in ("left", "right"))
    assert rise(fuse(views(left=left[160:, :160], right=right[160:, :160])))[60, 80] > 20


@pytest.mark.parametrize("number", [39, 59, 136, 212])
def test_a_move_is_found_where_the_grain_alone_would_mislead(number):
    defects = {39: ["hump", "pit", "scratch"], 59: ["pit"] * 2, 136: [], 212: ["scratch"]}[number]
    pictures, _, move = part(np.random.default_rng([7, number]), defects)
    assert np.linalg.norm(displacement(*pictures.values()) - move) < 1


def test_what_every_light_blinds_is_measured_and_a_glint_is_still_inspected():
    glare = 200 * ((abs(X - 200) < 40) & (abs(Y - 140) < 30))
    pictures = {side: lit(side, glare=glare) for side in ("left", "right")}
    assert "Lower the exposure" in inspected(pictures).reason
    part = inspected(pictures, "{max_blinded: 20 %}")
    assert part.verdict == "FAIL"
    assert part.measurements["not_inspected"].to("%") == pytest.approx(100 * np.mean(glare > 0), rel=0.15)
    assert not part.results["fuse"].grid.inside[120:160, 170:230].any()
    assert part.results["fuse"].grid.inside[glare == 0].mean() > 0.999
    glint = 200 * (abs(X - 200) < 5)
    assert inspected({side: lit(side, glare=glint) for side in ("left", "right")}).verdict == "PASS"


def test_a_strip_that_left_one_picture_and_is_blinded_in_the_other_is_not_inspected():
    fused = fuse(
        views(left=lit("left", glare=200 * (X > 370)), right=lit("right", move=(28, 0))), max_blinded=percent(20)
    )
    assert not fused.grid.inside[:, 382:].any()


@pytest.mark.parametrize(
    ("pictures", "settings", "advice"),
    [
        ({"left": lit("left")}, "{}", "two or more lights"),
        ({"left": lit("left"), "right": lit("right")[1:]}, "{}", "differ in size"),
        ({"left": lit("left"), "right": lit("right") // 40}, "{}", "under the light right, the picture is blank"),
        ({"left": lit("left") // 6, "right": lit("right") + 50}, "{}", "Check the light left"),
        ({side: lit(side, glare=200 * (X > 250)) for side in ("left", "right")}, "{}", "Lower the exposure"),
        ({"left": lit("left"), "right": lit("left")}, "{}", "lights switch"),
        ({"left": lit("left", glare=GLARE), "right": lit("left", move=(6, 2), glare=GLARE)}, "{}", "lights switch"),
        ({"a": lit("left"), "b": lit("right")}, "{directions: {a: [1, 0, 1]}}", "lacks the light 'b'"),
        ({"a": lit("left"), "b": lit("right")}, "{directions: {a: [1, 0, 1], b: [2, 0, 2]}}", "different sides"),
    ],
)
def test_pictures_that_will_not_do_say_what_to_change(pictures, settings, advice):
    part = inspected(pictures, settings)
    assert (part.verdict, advice in part.reason) == ("ERROR", True), part.reason


def test_a_misspelt_light_is_found_at_load():
    steps = "strobe: {lights: [west, east]}, fuse: {directions: {wset: [-1, 0, 1], east: [1, 0, 1]}}"
    assert "Did you mean 'west'" in problems(recipe_text(steps))[0]


@pytest.mark.parametrize("shape", [(1, 32), (3, 70), (65, 64), (700, 64), (97, 131, 3)])
def test_any_size_will_do_in_grey_or_colour(shape):
    left, right = np.random.default_rng(0).integers(60, 200, (2, *shape), np.uint8)
    left[:, : shape[1] // 2] //= 2
    assert fuse(views(left=left, right=right)).pixels.shape == (*shape[:2], 3)


def test_real_photographs_of_a_mirror_ball_lose_their_highlights(data):
    photos = [read_frame(data / f"twelve-lights/chrome/{number:02}.png").pixels for number in range(12)]
    directions = np.loadtxt(data / "twelve-lights/lights.txt", skiprows=1)
    lights = {f"light{number}": tuple(way) for number, way in enumerate(directions)}
    fused = fuse(views(**dict(zip(lights, photos, strict=True))), directions=lights)
    assert (min(photo.max() for photo in photos), fused.grey.max() < 160, fused.grid.inside) == (255, True, None)
