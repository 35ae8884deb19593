"""`locate`, and the zones that follow the part."""

import cv2
import numpy as np
import pytest

from passline import Engine, SetupError, load_recipe, read_frame
from passline_tools.synthetic import plates
from support import ROOT, inspect, problems, recipe_text, rows, write

POSE = "rotation, {position: {axis: x, as: x}}, {position: {axis: y, as: y}}"
SEAT = "centre: [140 px, 160 px], diameter: 200 px"
MARKS = "{threshold: {keep: bright, level: 190}}"


def judge(reference, pictures, steps=POSE, rest="measure_only: true", before="capture"):
    write("reference.png", reference)
    text = recipe_text(f"{before}, {{locate: {{reference: reference.png}}}}, {steps}", rest)
    with Engine(load_recipe(write("recipe.yaml", text))) as engine:
        return [engine.inspect(picture) for picture in pictures]


def pose(inspection):
    assert inspection.verdict == "MEASURED", inspection.reason
    found = inspection.measurements
    return complex(found["x"].to("px"), found["y"].to("px")), found["rotation"].value


def apart(degrees, other):
    return abs((degrees - other + 180) % 360 - 180)


def turned(pixels, degrees, shift=(0, 0)):
    matrix = cv2.getRotationMatrix2D(np.subtract(pixels.shape[1::-1], 1) / 2, -degrees, 1)
    matrix[:, 2] += shift
    return cv2.warpAffine(pixels, matrix, pixels.shape[1::-1], flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


def keyed_gear():
    """Its 40 teeth are all alike, and only a small keyway tells its turn."""
    rows, columns = np.ogrid[-200:200, -200:200]
    place = columns + 1j * rows + 0.5 + 0.5j
    keyway = np.maximum(abs(place.real - 24) - 6, abs(place.imag) - 4)
    depth = np.minimum.reduce([140 + 7 * np.cos(40 * np.angle(place)) - abs(place), abs(place) - 24, keyway])
    return cv2.GaussianBlur(210 - 160 * (depth + 0.5).clip(0, 1), (0, 0), 1).astype(np.uint8)


def test_a_part_is_found_at_any_turn_to_a_tenth_of_a_pixel_and_of_a_degree():
    poses = [(300.3 + 290.7j, 0), (411.5 + 311.25j, 37.3), (352.8 + 270.1j, 179.6), (330.4 + 330.9j, -101.7)]
    pictures = [plates.plate(*each, blur=1.6, noise=4, scratch=5 - 9j) for each in poses]
    for (centre, degrees), found in zip(poses, judge(plates.reference(), pictures), strict=True):
        assert abs(pose(found)[0] - centre) < 0.1 and apart(pose(found)[1], degrees) < 0.1


def test_dim_light_clutter_and_a_chip_do_not_move_it():
    picture = plates.plate(360 + 300j, 0) // 2
    cv2.circle(picture, (560, 300), 25, 17, -1)
    cv2.rectangle(picture, (20, 20), (100, 500), 120, -1)
    cv2.line(picture, (0, 560), (719, 520), 200, 3)
    centre, degrees = pose(*judge(plates.reference(), [picture]))
    assert abs(centre - (360 + 300j)) < 0.1 and apart(degrees, 0) < 0.1


def test_a_keyway_decides_among_forty_teeth():
    turns = [13.0, 100.4, -171.0, -44.9]
    found = judge(keyed_gear(), [turned(keyed_gear(), degrees, (9.5, -14)) for degrees in turns])
    assert max(apart(pose(each)[1], degrees) for each, degrees in zip(found, turns, strict=True)) < 0.1


@pytest.mark.parametrize("name", ["02-41", "23-93", "74-15"])
def test_photographs_of_gears_are_found_at_known_turns(data, name):
    photograph, turns = read_frame(data / f"gears/train/images/{name}.jpg").pixels, [31.7, -140.2]
    found = judge(photograph, [turned(photograph, degrees) for degrees in turns])
    for each, degrees in zip(found, turns, strict=True):
        assert abs(pose(each)[0] - (648 + 486j)) < 0.1 and apart(pose(each)[1], degrees) < 0.1


def test_an_absent_wrong_doubled_or_cut_off_part_is_error():
    one, grain = plates.plate(360 + 300j, 20), np.random.default_rng(0).integers(0, 255, (150, 180), np.uint8)
    cases = [
        ("no part", cv2.resize(grain, (720, 600), interpolation=cv2.INTER_CUBIC)),
        ("no part", np.pad(keyed_gear(), 100, "edge")),
        ("no part", cv2.resize(one, None, fx=0.9, fy=0.9)),
        ("2 parts", np.hstack([one, plates.plate(360 + 300j, 95)])),
        ("2 parts", np.hstack([one[:, :590], one[:, 150:]])),
        ("cut off", plates.plate(190 + 300j, 0)),
        ("cut off", plates.plate(360 + 530j, 70)),
        ("smaller than the part", one[190:210, 150:250]),
    ]
    found = judge(plates.reference(), [picture for _, picture in cases], "focus", "require: [focus > 1 %]")
    assert [(each.verdict, cause in each.reason) for each, (cause, _) in zip(found, cases, strict=True)] == [
        ("ERROR", True)
    ] * len(cases)


def test_half_of_a_second_part_is_error_but_a_neighbour_that_is_coming_into_view_is_not():
    one, broken, coming = (plates.plate(x + 300j, 12, size=(1200, 600)) for x in (300, 880, 1200))
    broken[:, 900:] = plates.BELT
    beside, before = judge(plates.reference(), [np.maximum(one, other) for other in (broken, coming)])
    assert beside.verdict == "ERROR" and "some of a second part" in beside.reason
    assert abs(pose(before)[0] - (300 + 300j)) < 0.1


def silhouettes():
    ring, bar = (np.zeros((320, 320), np.uint8) for _ in range(2))
    cv2.circle(ring, (160, 160), 100, 255, 8)
    cv2.rectangle(bar, (50, 150), (270, 170), 255, -1)
    plate = cv2.resize(plates.plate(320 + 320j, 0, size=(640, 640), serial="", noise=0), (320, 320)) > 90
    return {"plate": plate, "gear": cv2.resize(keyed_gear(), (320, 320)) < 130, "ring": ring > 0, "bar": bar > 0}


def heap(shape, belt, metal, poses, shadow=0.0, blur=1.0):
    """The lowest part first. Each casts a shadow on what lies under it."""
    picture = np.full((440, 440), belt, np.float32)
    for degrees, shift in poses:
        cover = turned(np.pad(shape, 60).astype(np.float32), degrees, shift).clip(0, 1)
        picture *= 1 - shadow * cv2.GaussianBlur(np.roll(cover, (6, 9), (0, 1)), (0, 0), 2)
        picture += cover * (metal - picture)
    return (cv2.GaussianBlur(picture, (0, 0), blur) + np.random.default_rng(0).normal(0, 2, picture.shape)).astype("u1")


@pytest.mark.parametrize(("belt", "metal"), [(35, 150), (205, 60)])
@pytest.mark.parametrize("name", ["plate", "gear", "ring", "bar"])
def test_a_part_on_another_is_error_but_one_with_a_burr_a_shadow_or_clutter_is_found(name, belt, metal):
    shape, top = silhouettes()[name], (0, (0, 0))
    lower = [(0, (8, 0)), (0, (0, -14)), (3, (-25, 12)), (180, (9, 4)), (40, (12, -9)), (8, (55, 20))]
    stacks = [heap(shape, belt, metal, [each, top], shadow) for each in lower for shadow in (0, 0.4)]

    x, y = np.argwhere(shape)[shape.sum() // 50][::-1].tolist()
    dented = [cv2.circle(shape.astype(np.uint8), (x, y), 7, metal_there, -1) for metal_there in (1, 0)]
    singles = [heap(each, belt, metal, [(25, (4, 7))]) for each in dented]
    singles += [heap(shape, belt, metal, [(-70, (0, 0))], *light) for light in ((0.4, 1), (0, 2.5))]
    singles.append(cv2.rectangle(heap(shape, belt, metal, [top]), (345, 0), (380, 440), metal, -1))

    found = judge(heap(shape, belt, metal, [top]), stacks + singles)
    assert [each.verdict for each in found] == ["ERROR"] * len(stacks) + ["MEASURED"] * len(singles)
    # Where two outlines merge, neither may be found.
    assert sum("second part" in each.reason or "2 parts" in each.reason for each in found) > len(stacks) / 2


def test_a_bar_is_one_part_although_it_matches_itself_when_slid():
    bar = cv2.GaussianBlur(cv2.rectangle(np.full((500, 500), 40, np.uint8), (50, 235), (449, 264), 200, -1), (0, 0), 1)
    centre, degrees = pose(*judge(bar, [turned(bar, 30, (5, 8))]))
    assert abs(centre - (255 + 258j)) < 0.1 and apart(2 * degrees, 60) < 0.2


def test_a_part_outside_the_region_of_interest_is_not_a_second_one():
    both = np.hstack([plates.plate(360 + 300j, 20), plates.plate(360 + 300j, 95)])
    right = "[[721 px, 0 px], [1440 px, 0 px], [1440 px, 600 px], [700 px, 600 px]]"
    left = f"capture, {{polygon: {{points: {right}, exclude: true}}}}"
    assert apart(pose(*judge(plates.reference(), [both], before=left))[1], 20) < 0.1


@pytest.mark.parametrize(
    "steps",
    [
        "{crop: {width: 100 px}}",
        "{polygon: {points: [[0 px, 0 px], [90 px, 0 px], [0 px, 90 px]]}}",
        MARKS + ", {zone: {centre: [40 px, 160 px], diameter: 76 px}}",
        "{edge: {start: [3 px, 160 px], end: [50 px, 160 px]}}",
    ],
)
def test_a_place_that_moves_out_of_view_with_the_part_is_error(steps):
    far, near = judge(plates.reference(), [plates.plate(x + 300j, 0) for x in (360, 208)], steps)
    assert (far.verdict, near.verdict) == ("MEASURED", "ERROR")
    assert "out of view" in near.reason or "beyond" in near.reason


def test_zones_turn_with_the_part_and_a_mark_on_the_border_is_in_both():
    zones = f"{{zone: {{{SEAT}, as: seat}}}}, {{zone: {{{SEAT}, exclude: true, as: face}}}}"
    counts = "{count: {regions: seat, as: a}}, {count: {regions: face, as: b}}, {coverage: {found: seat}}"
    pictures = [plates.plate(360 + 300j, 130, scratch=place) for place in (-8 - 8j, 10 - 11j, 2 + 0j)]
    found = judge(plates.reference(), pictures, f"{MARKS}, blobs, {zones}, {counts}")
    assert [(each.measurements["a"], each.measurements["b"]) for each in found] == [(1, 0), (0, 1), (1, 1)]
    assert [each.measurements["coverage"].value for each in found] == pytest.approx([0.24, 0, 0.12], abs=0.04)


def test_a_count_must_say_which_of_two_zones_it_means():
    zones = f"{{zone: {{{SEAT}, as: seat}}}}, {{zone: {{{SEAT}, exclude: true, as: face}}}}"
    assert "`regions: seat` or `regions: face`" in problems(recipe_text(f"capture, {MARKS}, {zones}, count"))[0]


def test_a_missing_or_blank_reference_is_refused_before_the_first_part():
    assert "there is no file" in problems(recipe_text("capture, {locate: {reference: part.png}}"))[0]
    with pytest.raises(SetupError, match="no clear edges"):
        judge(np.random.default_rng(0).normal(100, 3, (200, 200)).astype(np.uint8), [])


def test_the_plate_example_passes_no_scratch_as_its_light_fades():
    pixels = read_frame(ROOT / "recipes/plate/samples/3-scratch-on-seat.jpg").pixels
    with Engine(load_recipe(ROOT / "recipes/plate/recipe.yaml")) as engine:
        verdicts = [engine.inspect((pixels * light).astype(np.uint8)).verdict for light in (0.96, 0.9, 0.8, 0.4)]
    assert verdicts == ["FAIL"] * 4


def test_the_plate_example_sorts_its_samples_and_reads_their_serials():
    found = rows(inspect("run", ROOT / "recipes/plate", "--json", "--out", "overlays"))
    assert [row["reason"].partition(" ")[0] for row in found] == ["", "", "seat_marks", "diameter", "focus", ""]
    assert [row["serial"] for row in found] == [f"PL-000{number}" for number in range(1, 7)]
    red, green, _ = np.moveaxis(read_frame("overlays/1-good.jpg").pixels[:600].astype(int), -1, 0)
    assert np.sum(green - red > 50) > 300  # the fitted circles
