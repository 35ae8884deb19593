import numpy as np
import pytest

from passline import InspectionError, read_frame, testing
from passline_plugins.normals import surface_normals
from support import problems, recipe_text

LIGHTS = {"east": (1, 0, 2), "north": (0, 1, 2), "west": (-1, 0, 2), "south": (0, -1, 2)}


def degrees(found, truth):
    cosines = (found * truth).sum(-1) / np.linalg.norm(found, axis=-1) / np.linalg.norm(truth, axis=-1)
    return np.degrees(np.arccos(cosines.clip(-1, 1)))


def dome(gloss):
    """The true normals of a dome with a printed pattern, and its pictures."""
    y, x = np.mgrid[0.45:-0.45:90j, -0.45:0.45:101j]
    truth, albedo = np.dstack([x, y, np.sqrt(1 - x**2 - y**2)]), 120 + 50 * np.sign(np.sin(40 * x))
    pictures = {}
    for name, direction in LIGHTS.items():
        light = direction / np.linalg.norm(direction)
        halfway = np.add(light, (0, 0, 1)) / np.linalg.norm(np.add(light, (0, 0, 1)))
        pictures[name] = (
            (albedo * (truth @ light) + gloss * (truth @ halfway) ** 300).clip(0, 255).round().astype(np.uint8)
        )
    return truth, pictures


def through_the_step(pictures, lights, more=""):
    directions = ", ".join(f"{light}: {list(LIGHTS[light])}" for light in lights)
    steps = f"strobe: {{lights: [{', '.join(lights)}]}}, normals: {{directions: {{{directions}}}{more}}}"
    return testing.inspect_with(recipe_text(steps), pictures)


def test_three_lights_give_the_slope_whatever_the_albedo_and_their_strengths():
    truth, pictures = dome(gloss=0)
    pictures["north"] = (pictures["north"] * 0.6).round().astype(np.uint8)
    part = through_the_step(pictures, ["east", "north", "west"], ", strengths: {north: 0.6}")
    lights = np.array(list(LIGHTS.values())[:3]) / np.sqrt(5) * [[1], [0.6], [1]]
    exact = np.dstack(list(pictures.values())[:3]) @ np.linalg.inv(lights).T  # as good as these 8 bits allow
    found = part.results["normals"].pixels - 127.5
    assert (degrees(found, exact).max() < 0.5, degrees(found, truth).mean() < 1) == (True, True)


def test_a_fourth_light_overrules_a_highlight():
    truth, pictures = dome(gloss=300)
    three, four = (through_the_step(pictures, list(LIGHTS)[:count]).results["normals"].pixels for count in (3, 4))
    assert np.percentile(degrees(three - 127.5, truth), 95) > 15
    assert np.percentile(degrees(four - 127.5, truth), 95) < 3


def test_unlit_pixels_have_no_normal():
    assert not surface_normals(np.zeros((4, 3, 3), np.uint8), np.array(list(LIGHTS.values())), np.ones(4)).any()


@pytest.mark.parametrize("directions", [[(1, 0, 1), (0, 1, 1)], [(1, 0, 1), (0, 0, 1), (-1, 0, 1)], [(0, 0, 0)] * 3])
def test_lights_that_cannot_tell_a_slope_are_refused(directions):
    with pytest.raises(InspectionError, match="three or more lights"):
        surface_normals(np.ones((len(directions), 2, 2), np.uint8), np.array(directions), np.ones(len(directions)))


def test_a_misspelt_light_is_found_at_load():
    assert (
        "Did you mean 'west'"
        in problems(recipe_text("strobe: {lights: [west]}, normals: {directions: {wset: [0, 0, 1]}}"))[0]
    )


def test_real_photographs_of_a_glossy_ball(data):
    folder = data / "diligent-ball"
    strengths, directions = (np.loadtxt(folder / f"light_{kind}.txt") for kind in ("intensities", "directions"))
    photos = np.array([read_frame(folder / f"{number:03}.png").pixels for number in range(1, 97)])
    green, ball = photos[..., 1], read_frame(folder / "mask.png").pixels.reshape(150, 150, -1)[..., 0] > 0
    for pictures in (green, (green / 257).round().astype(np.uint8)):
        error = degrees(
            surface_normals(pictures, directions, strengths[:, 1])[ball], np.load(folder / "normals.npy")[ball]
        )
        print(f"{pictures.dtype}: {error.mean():.2f} degrees")
        assert error.mean() < 2.5
