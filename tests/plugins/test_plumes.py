"""Measuring plumes that are drawn here, apart from the generator, and then the shipped recipe."""

import shutil
import struct
from pathlib import Path

import cv2
import numpy as np
import pytest

from passline import Engine, Verdict, deg, load_recipe, read_frame
from passline.testing import check_step, image, mask
from passline_hardware.sim import ads
from passline_plugins.plumes import brightness, direction, reach
from passline_plugins.threshold import threshold
from passline_plugins.zoom import shrink
from stations import Running, eventually, in_background
from support import ROOT, inspect, rows

SPARKS = ROOT / "recipes/sparks"


def fan(degrees, half_angle, length=150, source=320 + 180j):
    """Rays of two shades from one point."""
    pixels = np.full((360, 640, 3), 20, np.uint8)
    turns = np.exp(-1j * np.radians(degrees + np.linspace(-half_angle, half_angle, 12)))
    for number in range(11):
        corners = source + length * np.array([0, *turns[number : number + 2]])
        shade = (255, 150, 40) if number % 2 else (255, 230, 150)
        cv2.fillPoly(pixels, [corners.view(float).reshape(-1, 2).round().astype(np.int32)], shade)
    return cv2.GaussianBlur(pixels, (0, 0), 1)


@pytest.mark.parametrize("half_angle", [6, 25, 70])
@pytest.mark.parametrize("degrees", [10, 90, 200, 305])
def test_a_narrow_or_a_wide_plume_flies_away_from_its_source(degrees, half_angle):
    picture = image(fan(degrees, half_angle), "0.5 mm/px")
    found = threshold(picture, keep="bright")
    assert check_step(direction, picture, found).value == pytest.approx(degrees, abs=4)
    assert check_step(reach, found, deg(degrees)).to("mm") == pytest.approx(75, rel=0.07)


def test_a_plume_that_leaves_the_picture_keeps_its_direction():
    picture = image(fan(200, 12, length=900))
    assert direction(picture, threshold(picture, keep="bright")).value == pytest.approx(200, abs=5)


def test_brightness_is_that_under_the_mask_even_of_a_reduced_copy():
    pixels = np.zeros((100, 200), np.uint8)
    pixels[20:60, 40:120] = 204
    small = check_step(shrink, image(pixels), to="5000 px2")
    assert (small.pixels.shape, shrink(small, to=small.grid.area * 2)) == ((50, 100), small)
    assert brightness(image(pixels), threshold(small, keep="bright")).to("%") == pytest.approx(80, abs=2)


@pytest.mark.parametrize("side", [0, 1])
def test_nothing_or_one_pixel_can_be_measured(side):
    pixels = np.zeros((30, 40), np.uint8)
    pixels[:side, :side] = 255
    found = mask(pixels)
    heading = check_step(direction, image(pixels), found)
    assert (reach(found, heading).value, brightness(image(pixels), found).value) == pytest.approx((side, 100 * side))


def test_the_samples_grow_from_an_ordinary_zero():
    results = rows(inspect("run", SPARKS, "--json"))
    assert [row["verdict"] for row in results] == ["MEASURED"] * 4
    assert [each["value"] for each in results[0]["measurements"].values()] == [0] * 9
    for name in "side.area", "front.area", "side.length", "removal_rate":
        assert np.diff([row["measurements"][name]["value"] for row in results]).min() > 0
    for name, expected in ("side.direction", 200), ("front.direction", 270):
        assert [row["measurements"][name]["value"] for row in results[1:]] == pytest.approx([expected] * 3, abs=10)


def test_a_plume_at_half_the_exposure_is_still_measured():
    pixels = read_frame(SPARKS / "samples/3-medium_side.jpg").pixels
    with Engine(load_recipe(SPARKS / "recipe.yaml")) as engine:
        found = engine.inspect({"side": pixels, "front": pixels // 2}).measurements
    assert found["front.area"].value == pytest.approx(found["side.area"].value, rel=0.25)


def test_the_measurements_reach_a_controller_over_ads():
    shutil.copytree(SPARKS, ".", dirs_exist_ok=True)
    memory = [0] * 57
    blocks = {"Passline.PlcBlock": (0, 8), "Passline.VisionBlock": (8, 49)}
    runtime = ads.AdsRuntime({name: ads.Variable(memory, *place, "H") for name, place in blocks.items()})
    with in_background(runtime.serve()) as port:
        text = Path("ads.yaml").read_text().replace("127.0.0.1.1.1", f"127.0.0.1.1.1, tcp_port: {port}, timeout: 2 s")
        Path("station.yaml").write_text(text.replace("200 ms", "5 s"))
        with Running() as station:
            block = eventually(lambda: (words := memory[8:])[9] == 4 and words[16] and words, seconds=90)
            row = eventually(lambda: next((row for row in station.rows if row["id"] == block[7]), None))
    published = struct.unpack(">9f", struct.pack(">18H", *block[16:34]))
    assert published == pytest.approx(
        [row["measurements"][name]["value"] for name in load_recipe("recipe.yaml").publish]
    )


def test_sparks_are_found_in_real_frames(data):
    files = sorted(data.glob("grinding-sparks/*/images/*.jpg"))
    labelled = [bool((file.parent.parent / f"labels/{file.stem}.txt").read_text().strip()) for file in files]
    with Engine(load_recipe(SPARKS / "recipe.yaml")) as engine:
        results = [engine.inspect(dict.fromkeys(("side", "front"), read_frame(file))) for file in files]
    assert {result.verdict for result in results} == {Verdict.MEASURED}
    assert np.mean([result.measurements["side.area"].value > 0 for result in results] == np.array(labelled)) >= 0.9
