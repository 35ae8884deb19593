"""Calipers, fitted lines and circles, and the sizes between them."""

import cv2
import numpy as np
import pytest

from passline import testing
from support import recipe_text

ROWS, COLUMNS = np.ogrid[:240, :320]
PLACE = COLUMNS + 0.5 + 1j * (ROWS + 0.5)
CIRCLE = "{circle: {centre: [160 px, 120 px], diameter: 120 px}}"
TOP = "{line: {start: [60 px, 60 px], end: [260 px, 60 px], as: top}}"


def rendered(depth, blur=1.2, noise=2):
    """Bright where `depth`, the distance from an edge, is positive."""
    soft = cv2.GaussianBlur(50 + 150 * (depth + 0.5).clip(0, 1), (0, 0), blur)
    return (soft + np.random.default_rng(0).normal(0, noise, soft.shape)).round().clip(0, 255).astype(np.uint8)


def disc(centre, diameter):
    return diameter / 2 - abs(PLACE - centre)


def below(point, degrees):
    return ((PLACE - point) * np.exp(-1j * np.radians(degrees))).imag


def run(steps, pixels, scale=""):
    return testing.inspect_with(recipe_text(f"{{capture: {{allow_blank: true, {scale}}}}}, {steps}"), pixels)


def measure(steps, pixels, scale=""):
    found = run(steps, pixels, scale)
    assert found.verdict == "MEASURED", found.reason
    return {name: each.value for name, each in found.measurements.items()}


@pytest.mark.parametrize(("size", "blur"), [(20.3, 0.7), (20.3, 1.5), (61.7, 1), (61.7, 2.5), (200.45, 1.5)])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_diameter_is_true_to_a_twentieth_of_a_pixel_whatever_the_blur(size, blur, sign):
    steps = f"{{circle: {{centre: [160 px, 120 px], diameter: {size + 2} px}}}}, diameter"
    steps += ", {position: {of: circle, axis: x}}"
    found = measure(steps, rendered(sign * disc(161.3 + 118.6j, size), blur))
    assert found == pytest.approx({"diameter": size, "position": 161.3}, abs=0.05)


def test_burrs_do_not_move_a_circle_but_show_in_its_roundness():
    burred = np.maximum.reduce([disc(160 + 120j, 120), disc(206 + 120j, 38), disc(160 + 72j, 32)])
    found = measure(f"{CIRCLE}, diameter, roundness", rendered(burred))
    assert found["diameter"] == pytest.approx(120, abs=0.05)
    assert found["roundness"] == pytest.approx(100 * 60 / 65, abs=0.5)


def test_a_notch_deeper_than_the_search_leaves_a_diameter_but_no_roundness():
    notched = rendered(np.minimum(disc(160 + 120j, 120), -disc(220 + 120j, 40)))
    found = run(f"{CIRCLE}, diameter, roundness", notched)
    assert found.measurements["diameter"].value == pytest.approx(120, abs=0.05)
    assert found.verdict == "ERROR" and "its form is unknown" in found.reason


@pytest.mark.parametrize(("polarity", "size"), [("dark_to_bright", 110), ("bright_to_dark", 130)])
def test_polarity_picks_one_side_of_a_ring(polarity, size):
    ring = rendered(np.minimum(disc(160 + 120j, 130), -disc(160 + 120j, 110)))
    steps = CIRCLE.replace("}}", f", polarity: {polarity}}}}}, diameter")
    assert measure(steps, ring)["diameter"] == pytest.approx(size, abs=0.05)


def test_lines_ignore_a_burr_and_give_angles_and_distances_in_millimetres():
    wedge = np.minimum.reduce([below(160 + 61.4j, 0), -below(160 + 180j, 3), -disc(150 + 120.25j, 30)])
    steps = f"""{TOP}, {{line: {{start: [6 mm, 18 mm], end: [26 mm, 18 mm], as: bottom}}}},
        {{circle: {{centre: [15 mm, 12 mm], diameter: 3 mm}}}}, {{angle: {{a: top, b: bottom}}}},
        {{distance: {{a: top, b: circle}}}}, {{straightness: {{of: top}}}}"""
    found = measure(steps, rendered(np.maximum(wedge, disc(90 + 87.4j, 60))), "scale: 0.1 mm/px")
    assert found["angle"] == pytest.approx(3, abs=0.02)
    assert found["distance"] == pytest.approx(5.885, abs=0.005)
    assert found["straightness"] == pytest.approx(0.4, abs=0.03)


@pytest.mark.parametrize("width", [40.0, 40.25, 40.6])
def test_a_caliper_spans_a_bar_and_edges_meet_across_crops(width):
    steps = """{caliper: {start: [160 px, 80 px], end: [160 px, 170 px], width: 30 px}},
        {edge: {start: [160 px, 80 px], end: [160 px, 170 px], width: 30 px, as: upper}}, {crop: {x: 60 px, y: 30 px}},
        {edge: {start: [100 px, 50 px], end: [100 px, 140 px], width: 30 px, polarity: bright_to_dark, as: lower}},
        {distance: {a: upper, b: lower}}"""
    bar = rendered(np.minimum(below(100.2j, 0), -below((100.2 + width) * 1j, 0)))
    assert measure(steps, bar) == pytest.approx({"caliper": width, "distance": width}, abs=0.05)


def test_a_highlight_is_not_taken_for_the_edge_of_a_dull_part():
    bar = np.full((240, 320), 60, np.uint8)
    bar[:, 50:250], bar[:, 60:240] = 110, 255
    bar, path = cv2.GaussianBlur(bar, (0, 0), 1), "start: [{} px, 99 px], end: [{} px, 99 px]".format
    for name, start, end in ("edge", 20, 280), ("caliper", 20, 245), ("caliper", 55, 280):
        found = run(f"{{{name}: {{{path(start, end)}}}}}", bar)
        assert found.verdict == "ERROR" and "raise `min_contrast`" in found.reason
    steps = f"{{caliper: {{{path(20, 280)}, min_contrast: 80}}}}, {{edge: {{{path(55, 280)}}}}}"
    found = measure(f"{steps}, {{position: {{of: edge, axis: x}}}}", bar)
    assert found == pytest.approx({"caliper": 180, "position": 60}, abs=0.05)


PLAIN, HALF = rendered(below(900j, 0), noise=4), rendered(below(120j, 0))
GRAIN = cv2.resize(np.random.default_rng(0).integers(0, 255, (60, 80), np.uint8), (320, 240))


@pytest.mark.parametrize(
    ("steps", "pixels", "cause"),
    [
        ("{edge: {start: [9 px, 9 px], end: [99 px, 99 px]}}", PLAIN, "no edge"),
        ("{edge: {start: [99 px, 9 px], end: [99 px, 199 px], polarity: bright_to_dark}}", HALF, "no edge"),
        ("{edge: {start: [99 px, 9 px], end: [99 px, 250 px]}}", HALF, "reaches beyond"),
        ("{edge: {start: [99 px, 9 px], end: [99 px, 9 px]}}", HALF, "2 px apart"),
        ("{caliper: {start: [99 px, 9 px], end: [99 px, 199 px]}}", HALF, "only one edge"),
        ("{edge: {start: [99 px, 9 px], end: [99 px, 199 px]}}, distance", HALF, "the same result"),
        (CIRCLE, PLAIN, "no edge"),
        (CIRCLE, rendered(disc(160 + 120j, 150)), "no edge"),
        (CIRCLE, GRAIN, "do not form a circle"),
        (CIRCLE, rendered(55 - np.maximum(abs(PLACE.real - 160), abs(PLACE.imag - 120))), "do not form a circle"),
        (TOP, GRAIN, "do not form a line"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_gauged_is_error(steps, pixels, cause):
    found = run(steps, pixels)
    assert found.verdict == "ERROR" and cause in found.reason
