"""`inspect study detectability`, on recipes whose limits can be worked out by hand."""

import re
from pathlib import Path

import cv2
import numpy as np
import pytest

from passline import Engine, Frame, SetupError, load_recipe, mm, px
from passline_tools.cli import app
from passline_tools.studies.defects import Drawn, cut_out, insert, patches
from passline_tools.studies.detectability import Study, reliable_from
from passline_tools.studies.parts import in_folder
from passline_tools.studies.pool import Pool
from passline_tools.studies.rates import Rate
from support import inspect, recipe_text, write

PIT = Drawn("pit", bright=False)
LEFT_THIRD = "{polygon: {points: [[0 px, 0 px], [80 px, 0 px], [80 px, 160 px], [0 px, 160 px]], exclude: true}}, "


def surface(seed=0):
    """From 180 to 200 grey levels."""
    return (np.linspace(180, 200, 240) + np.random.default_rng(seed).normal(0, 1, (160, 240))).astype(np.uint8)


def lay_out(first="capture, "):
    """A recipe that finds what is half as bright as the surface, and larger than a circle of 8 px."""
    for seed in range(3):
        write(f"good/{seed}.png", surface(seed))
    steps = first + "{threshold: {keep: dark, level: 95}}, {blobs: {min_area: 50 px2}}, count"
    return load_recipe(write("recipe.yaml", recipe_text(steps, "require: [count == 0]\npresence: sensor")))


def studied(recipe, sizes, contrasts, kind=PIT, zone=None, workers=1):
    with Pool([Engine(recipe)], workers) as pool:
        study = Study(pool, in_folder(Path("good"), recipe.views, "good"), recipe.views, zone, 0)
        study.run([kind], study.sizes(sizes), contrasts, 40)
    return study


def test_it_finds_the_recipes_own_limits_of_size_and_contrast():
    study = studied(lay_out(), [px(6), px(12), px(18)], [0.4, 0.9])
    assert [rate.hits for rate in study.curve("pit", 0.9).values()] == [0, 40, 40]
    assert [rate.hits for rate in study.curve("pit", 0.4).values()] == [0, 0, 0]
    assert [reliable_from(study.curve("pit", contrast)) for contrast in (0.9, 0.4)] == [px(12), None]
    assert study.blind("pit") == set()


def test_a_masked_zone_shows_as_blind_on_any_number_of_cores():
    recipe = lay_out(f"capture, {LEFT_THIRD}")
    study = studied(recipe, [px(16)], [0.9])
    assert (study.zone.columns, study.zone.rows) == (12, 8)
    assert study.blind("pit") == {cell for cell in range(96) if cell % 12 < 4}
    assert reliable_from(study.curve("pit", 0.9)) is None
    assert reliable_from(seeing := study.curve("pit", 0.9, blind_areas=False)) == px(16)
    assert seeing[px(16)].tries == 40
    assert studied(recipe, [px(16)], [0.9], workers=2).mapped == study.mapped

    zone = np.zeros((160, 240), np.uint8)
    zone[:, 90:] = 255
    assert studied(recipe, [px(16)], [0.9], zone=write("zone.png", zone)).blind("pit") == set()


def test_sizes_can_be_in_millimetres_on_the_part():
    recipe = lay_out("{capture: {scale: 0.05 mm/px}}, ")
    study = studied(recipe, [mm(0.3), mm(0.6)], [0.9])
    assert [rate.hits for rate in study.curve("pit", 0.9).values()] == [0, 40]
    assert study.sizes()[0] == mm(0.2)


def test_a_size_is_reliable_only_if_every_larger_one_is():
    assert reliable_from({px(4): Rate(30, 30), px(8): Rate(26, 30), px(16): Rate(27, 30)}) == px(16)


@pytest.mark.parametrize("kind", ["pit", "scratch"])
@pytest.mark.parametrize(("bright", "bits", "expected"), [(False, 8, 60), (True, 8, 162), (False, 12, 960)])
def test_a_drawn_defect_has_the_length_and_contrast_asked_for(kind, bright, bits, expected):
    ground = np.full((200, 200, 3), 100 << bits - 8, np.uint8 if bits == 8 else np.uint16)
    for seed in range(5):
        pixels = insert(Frame(ground), Drawn(kind, bright, seed), 100, 100, 80, 0.4).pixels[..., 0]
        change = np.abs(pixels - ground[..., 0].astype(float))
        assert pixels.flat[change.argmax()] == pytest.approx(expected, rel=0.02)
        assert patches(change > change.max() / 4)[0].length == pytest.approx(80, abs=3)


def labelled_stains():
    """On a surface that is half as bright as the good parts'."""
    mask = cv2.circle(np.zeros((160, 240), np.uint8), (8, 80), 7, 1, -1)
    write("defects/masks/a.png", mask)
    write("defects/images/a.png", np.where(mask, 20, 95).astype(np.uint8))
    write("defects/classes.txt", "background\nstain\n")
    return Path("defects")


def test_a_real_defect_is_cut_out_sized_and_matched_to_its_new_ground():
    (stains,) = cut_out(labelled_stains())
    pixels = insert(Frame(np.full((99, 99), 190, np.uint8)), stains.all[0], 50, 50, 30, 1).pixels
    assert (pixels[50, 50], patches(pixels < 110)[0].length) == pytest.approx((40, 30), abs=2)
    assert abs(pixels[:, 70:].astype(int) - 190).max() <= 1
    study = studied(lay_out(), [px(5), px(12)], [1], stains)
    assert [rate.hits for rate in study.curve("stain", 1).values()] == [0, 40]


def test_the_command_reports_and_leaves_out_parts_that_fail_anyway():
    lay_out(f"capture, {LEFT_THIRD}")
    write("good/spotted.png", cv2.circle(surface(), (150, 80), 9, 0, -1)), write("good/empty.png", b"")
    done = inspect("study", "detectability", ".", "--good", "good", "--defects", labelled_stains(), "--sizes", "4,16px")
    assert done.returncode == 0
    assert re.search(r"Blind to stain +33.4 % of the area", done.stdout)
    assert re.search(r"stain +100 % +at no size .* from 16 px", done.stdout)
    page = Path("detectability.html").read_text()
    assert all(text in page for text in ("inserted defects", "spotted.png", "empty.png", "Red is blind"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--set", "threshold.level=190"], "needs 3 good parts that the recipe passes, and has 0"),
        (["--sizes", "1mm"], "no scale"),
        (["--sizes", "8,16"], "needs a unit"),
        (["--sizes", "500px"], "half of a picture's shorter side"),
        (["--contrasts", "0.4"], "from 2 to 100 per cent"),
        (["--zone", "small.png"], "the pictures are 240 x 160 px"),
        (["--camera", "top"], "names none"),
    ],
)
def test_a_bad_call_is_explained(arguments, message):
    lay_out(), write("small.png", np.full((9, 9), 255, np.uint8))
    with pytest.raises(SetupError, match=message):
        app(["study", "detectability", ".", "--good", "good", "--workers", "1", *arguments], standalone_mode=False)
