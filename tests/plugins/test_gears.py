"""Gauging silhouettes that are drawn here, apart from the generator, and then the shipped recipe."""

import cv2
import numpy as np
import pytest

from passline import Engine, InspectionError, Model, Verdict, load_recipe, read_frame
from passline.testing import check_step, image, mask
from passline_plugins.decompose import decompose, reflectance
from passline_plugins.gears import gear
from passline_plugins.segment import segment
from passline_plugins.snap import snap
from passline_plugins.zoom import close_up
from passline_tools.overlay import draw_overlay
from passline_tools.training.lighting import with_highlights_and_shadows
from support import ROOT, colour_model, inspect, problems, recipe_text, rows

GEARS = ROOT / "recipes/gears"


def silhouette(teeth=24, *, heights=(), gaps=(), bore=60, squash=1, centre=(260, 240), tip=400):
    """`heights` of the first teeth and the levels of the first `gaps` are shares of a whole tooth."""
    root = tip * (1 - 4.5 / (teeth + 2))
    levels = np.tile([0.0, 1, 1, 0], (teeth, 1))
    levels[: len(heights), 1:3] = np.reshape(heights, (-1, 1))
    for number, level in enumerate(gaps):
        levels[number, 3] = levels[number + 1, 0] = level
    turns = np.exp(2j * np.pi * (np.arange(teeth)[:, None] + (0.15, 0.35, 0.65, 0.85)) / teeth).ravel()
    outlines = [turns * (root + (tip - root) * levels.ravel()) / 2, np.exp(2j * np.pi * np.arange(90) / 90) * bore / 2]
    fine = np.zeros((2000, 2400), np.uint8)
    for outline, shade in zip(outlines[: 1 + bool(bore)], (255, 0), strict=False):
        points = (outline.real + 1j * squash * outline.imag) * np.exp(0.6j) + complex(*centre)
        cv2.fillPoly(fine, [(4 * points.view(float).reshape(-1, 2)).round().astype(np.int32)], shade)
    return cv2.resize(fine, (600, 500), interpolation=cv2.INTER_AREA) > 127


@pytest.mark.parametrize("squash", [1, 0.92])
@pytest.mark.parametrize("teeth", [8, 13, 24, 61, 120])
def test_teeth_and_diameters_also_of_a_tilted_gear(teeth, squash):
    found = gear(mask(silhouette(teeth, squash=squash), "0.1 mm/px"))
    assert found.teeth == teeth
    diameters = [size.to("mm") for size in (found.tip, found.root, found.bore)]
    assert diameters == pytest.approx([40, 40 * (1 - 4.5 / (teeth + 2)), 6], abs=0.25 if teeth < 20 else 0.1)


@pytest.mark.parametrize("teeth", [12, 24, 90])
@pytest.mark.parametrize(
    ("flaw", "lost"),
    [
        ({"heights": [0]}, 1),
        ({"heights": [0.55]}, 1),
        ({"heights": [0, 0, 0]}, 3),
        ({"heights": [0, 1, 1, 1, 0.4]}, 2),
        ({"heights": [1.5]}, 1),
        ({"gaps": [0.9]}, 2),
        ({"heights": [0.9]}, 0),
    ],
)
def test_only_sound_teeth_count(teeth, flaw, lost):
    found = gear(mask(silhouette(teeth, **flaw)))
    assert (found.teeth, found.broken, found.tip.value) == (teeth - lost, lost, pytest.approx(400, rel=0.01))


def test_whole_teeth_that_stand_out_of_line_are_counted_and_reported():
    pixels = silhouette(48)
    pixels[190:290, 400:] = silhouette(48, tip=380)[190:290, 400:]
    found = gear(mask(pixels))
    assert (found.teeth, found.broken > 0) == (48, True)


@pytest.mark.parametrize("worn", range(2, 11))
def test_a_row_of_teeth_that_have_lost_a_third_is_broken(worn):
    pixels = silhouette(heights=[0.65] * worn)
    assert gear(mask(pixels), image(90 + 60 * pixels)).broken > 0


def test_a_bore_off_the_centre_keeps_its_diameter():
    pixels = cv2.circle(silhouette(bore=0).view(np.uint8), (275, 240), 52, 0, -1)
    assert gear(mask(pixels)).bore.value == pytest.approx(104, abs=0.7)


def test_a_long_row_of_worn_teeth_is_never_a_whole_gear():
    for worn in range(1, 45, 4):
        try:
            assert gear(mask(silhouette(60, heights=[0.5] * worn))).broken > 0
        except InspectionError as error:
            assert "no regular teeth" in str(error)


def test_the_bore_is_the_hole_at_the_centre_without_its_keyway():
    pixels, solid = silhouette(), silhouette(bore=0)
    pixels[232:248, 260:300] = pixels[120:190, 220:300] = solid[120:190, 220:300] = False
    assert (gear(mask(pixels)).bore.value, gear(mask(solid)).bore.value) == (pytest.approx(60, abs=0.6), 0)


def test_a_bore_that_the_picture_does_not_show_is_none():
    found = [gear(mask(silhouette()), image(90 + 60 * silhouette(bore=bore))).bore.value for bore in (60, 0)]
    assert found == [pytest.approx(60, abs=0.6), 0]


@pytest.mark.parametrize(("heights", "most"), [([], 60), ([0], 59), ([0.5], 59), ([0.5] * 12, 59)])
def test_the_picture_vouches_for_teeth_that_the_mask_blurs_but_not_for_broken_ones(heights, most):
    sharp = silhouette(60, heights=heights)
    blurred = cv2.GaussianBlur(sharp * np.uint8(255), (0, 0), 8) > 127
    with pytest.raises(InspectionError, match="no regular teeth"):
        gear(mask(blurred))
    count = gear(mask(blurred), image(90 + 60 * sharp)).teeth
    assert count <= most and (count == 60) == (not heights)


def test_a_coarse_outline_snaps_to_the_edge_under_uneven_light():
    sharp = silhouette(60)
    picture = image((1 + 0.6 * sharp) * np.linspace(50, 150, 600))
    coarse = mask(cv2.blur(sharp * np.uint8(255), (21, 21)) > 150)
    assert (check_step(snap, picture, coarse).pixels != sharp).sum() < 0.2 * (coarse.pixels != sharp).sum()
    assert [snap(picture, mask(sharp * 0 + level)).pixels.mean() for level in (0, 1)] == [0, 1]


def test_shadows_across_an_exact_outline_do_not_pull_it_far():
    sharp = silhouette(60)
    shadows = np.where(np.indices(sharp.shape).sum(0) // 30 % 2, 0.5, 1)
    assert (snap(image((110 + 70 * sharp) * shadows), mask(sharp)).pixels != sharp).sum() < 0.08 * sharp.sum()


def disc():
    return cv2.circle(np.zeros((500, 600), np.uint8), (260, 240), 150, 1, -1)


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: disc() * 0, "no part in view"),
        (lambda: silhouette(centre=(150, 240)), "cut off by the border"),
        (lambda: silhouette(tip=200, centre=(120, 240)) | silhouette(tip=150, centre=(400, 240)), "more than one"),
        (disc, "no regular teeth"),
        (lambda: np.pad(np.ones((200, 200)), 50), "no regular teeth"),
        (lambda: np.pad(np.ones((1, 300)), 50), "no regular teeth"),
        (lambda: silhouette(120, tip=90, bore=9), "move closer"),
    ],
)
def test_what_cannot_be_gauged_says_why(draw, message):
    with pytest.raises(InspectionError, match=message):
        gear(mask(draw()))


def test_a_close_up_passes_over_specks_and_a_neighbour_at_the_border():
    pixels = silhouette(tip=200, centre=(110, 240)) | silhouette(centre=(560, 240))
    pixels[20:40, 20:40] = True
    close = check_step(close_up, image(pixels), mask(pixels), margin="10 %")
    assert close.pixels.shape == pytest.approx((240, 240), abs=3)
    assert gear(mask(close.pixels)).teeth == 24


def test_the_samples_get_the_verdicts_that_they_are_named_for():
    results = rows(inspect("run", GEARS, "--json"))
    assert [(row["verdict"], row["reason"].partition(" ")[0]) for row in results] == [
        ("PASS", ""),
        ("PASS", ""),
        ("FAIL", "teeth"),
        ("FAIL", "bore_diameter"),
        ("FAIL", "teeth"),
    ]
    assert [row["measurements"]["teeth"]["value"] for row in results] == [24, 24, 23, 24, 25]


def test_a_belt_with_no_gear_is_an_error():
    belt = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 160, (480, 640), np.uint8), (0, 0), 1)
    with Engine(load_recipe(GEARS / "recipe.yaml")) as engine:
        result = engine.inspect(belt)
    assert (result.verdict, "no gear in view" in result.reason) == (Verdict.ERROR, True)


def test_the_reflectance_is_nearer_to_the_evenly_lit_picture_and_is_drawn():
    recipe, even = load_recipe(GEARS / "recipe.yaml"), np.where(silhouette(), 150, 70).astype(np.uint8)
    even = image(even).rgb
    lit = [image(with_highlights_and_shadows(even, np.random.default_rng(seed))) for seed in range(4)]
    with Model(path=GEARS / "model").open() as model:
        masks = [decompose(one, model=model) for one in lit]
        plain = segment(lit[0], model=model)
    assert np.array_equal(masks[0].pixels, plain.pixels)
    before, after = (
        sum(np.std(one.pixels - even.astype(int)) for one in each) for each in (lit, map(reflectance, masks))
    )
    assert after < 0.8 * before
    with pytest.raises(InspectionError, match="only the mask from `decompose`"):
        reflectance(plain)
    with Engine(recipe) as engine:
        result = engine.inspect(read_frame(GEARS / "samples/1-good.jpg"))
    shown = reflectance(result.results["decompose"]).pixels
    assert np.array_equal(draw_overlay(recipe, result)[480 : 480 + len(shown), : shown.shape[1]], shown)


def test_a_model_without_reflectance_is_refused_at_load():
    colour_model()
    assert "gives no reflectance" in problems(recipe_text("capture, decompose: {model: model}, area"))[0]


def test_teeth_on_real_photographs(data):
    files = [file for file in data.glob("gears/*/images/*.jpg") if "_" not in file.stem]
    files = [file for file in files if file.stem[:2] not in ("06", "76")]
    with Engine(load_recipe(GEARS / "recipe.yaml")) as engine:
        right = [engine.inspect(read_frame(file)).measurements.get("teeth") == int(file.stem[3:]) for file in files]
    assert (len(right), sum(right) >= 43) == (48, True)  # one spare, for another processor's rounding
