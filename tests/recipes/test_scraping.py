import shutil

import cv2
import numpy as np
import pytest

from passline import Engine, load_recipe
from passline_tools.synthetic.scraping import INCH, KINDS, surface
from passline_tools.synthetic.scraping_photos import photo
from support import ROOT, inspect, rows, write

EXAMPLE = ROOT / "recipes/scraping"


@pytest.fixture(scope="module")
def engine():
    with Engine(load_recipe(EXAMPLE / "recipe.yaml")) as engine:
        yield engine


def test_the_samples_are_judged_as_they_are_named():
    parts = rows(inspect("run", EXAMPLE / "recipe.yaml", "--json"))
    assert [part["verdict"] for part in parts] == ["PASS", "PASS", "FAIL", "FAIL", "FAIL"]
    assert [("pop" in part["reason"], "ppi" in part["reason"]) for part in parts[2:]] == [(1, 0), (0, 1), (1, 1)]


def differing(engine, seed, kind):
    random = np.random.default_rng([1, seed])
    part = surface(random, 512, 256 / INCH, kind)
    inspection = engine.inspect(photo(part, random, tilt=45, size=(1200, 1000)).pixels)
    found, truth = inspection.results["segment"].pixels > 0, part.spots[128:-128, 128:-128] > 0.5
    return min(np.mean(found != np.rot90(truth, turns)) for turns in range(4))


def test_the_usual_surface_is_measured_from_a_tilted_photo(engine):
    """Not every one is: the README gives the mean error."""
    assert np.median([differing(engine, seed, kind) for seed, kind in enumerate(KINDS)]) < 0.05


@pytest.mark.parametrize("seed", range(4))
def test_tool_marks_on_a_surface_with_no_print_are_not_spots(engine, seed):
    random = np.random.default_rng([2, seed])
    part = surface(random, 512, 256 / INCH, list(KINDS)[seed], printed=False)
    inspection = engine.inspect(photo(part, random, tilt=15, size=(1200, 1000)).pixels)
    assert (inspection.verdict, inspection.measurements["pop"].to("%") < 5) == ("FAIL", True)


def test_a_photo_that_will_not_do_is_error_and_says_what_to_do():
    good = cv2.imread(str(EXAMPLE / "samples/1-good.jpg"))
    write("photos/1.jpg", cv2.resize(good, None, fx=0.4, fy=0.4))
    write("photos/2.jpg", np.hstack([good, good]))
    write("photos/3.jpg", good[:, :720])
    write("photos/4.jpg", cv2.cvtColor(good, cv2.COLOR_BGR2GRAY))
    shutil.copy(EXAMPLE / "samples/1-good.jpg", "photos/5.jpg")
    done = inspect("run", EXAMPLE / "recipe.yaml", "--images", "photos", "--json")
    assert (done.returncode, [part["verdict"] for part in rows(done)]) == (3, ["ERROR"] * 4 + ["PASS"])
    for part, advice in zip(rows(done), ["Move closer", "2 markers", "cut off", "no marker"], strict=False):
        assert advice in part["reason"]
