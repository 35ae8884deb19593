"""Steps that find an edge, a line or a circle near where the recipe expects it."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

from passline import Array, Image, InspectionError, Length, px, step

from ..polygons import Place, Size
from .calipers import SIGNS, Polarity, Profiles
from .fitting import fit_circle, fit_line
from .shapes import Circle, Point, Straight, span

Contrast = Annotated[int, Field(ge=1, le=255)]
PATHS = 3
"""A caliper of a line or a circle is the mean of so many paths, which lie about a pixel apart."""
FEWEST, MOST = 12, 2000
WIDEST_SMOOTHING = 2.5
LEAST_SUPPORT = 0.6
"""The share of the calipers whose edges must lie on the fitted shape."""


@step
def edge(
    image: Image,
    *,
    start: Place,
    end: Place,
    width: Size = px(9),
    polarity: Polarity = "any",
    min_contrast: Contrast = 20,
) -> Point:
    """The first clear edge on the way from `start` to `end`, averaged over `width`.

    None is ERROR, and so is a fainter edge before it.
    Places are [x, y] from the top left corner. `min_contrast` is in grey levels.
    """
    crossings, clear = _crossings(image, start, end, width, SIGNS[polarity], min_contrast)
    _check_clear(clear[0])
    return Point(image.grid, crossings[0])


@step
def caliper(image: Image, *, start: Place, end: Place, width: Size = px(9), min_contrast: Contrast = 20) -> Length:
    """The distance from the first clear edge to the last, from `start` to `end`.

    Fewer than two are ERROR, and so is a fainter edge outside them.
    """
    crossings, clear = _crossings(image, start, end, width, 0, min_contrast)
    _check_clear(clear[0] and clear[-1])
    if len(crossings) < 2:
        raise InspectionError("there is only one edge under the caliper, and it needs two")
    return span(image.grid, crossings[0], crossings[-1])


@step
def line(
    image: Image,
    *,
    start: Place,
    end: Place,
    search: Size = px(10),
    polarity: Polarity = "any",
    min_contrast: Contrast = 20,
) -> Straight:
    """Fit a line to the strongest edge within `search` of the one from `start` to `end`, ignoring outliers.

    `polarity` is as seen from its left to its right, looking from `start` to `end`.
    """
    (first, heading, length), reach = _path(image, start, end), image.grid.pixels(search)
    along = np.linspace(0, length, _paths_for(length))
    starts, across = first + heading * (along - 1j * reach), np.full(len(along), 1j * heading)
    offsets, found, _ = _strongest(Profiles.along(image, starts, across, 2 * reach, PATHS), polarity, min_contrast)
    along, offsets = along.reshape(-1, PATHS).mean(1), offsets - reach
    offset, slope = fit_line(along[found], offsets[found])
    misses = _supported((offsets - offset - slope * along) / math.hypot(1, slope), length / 2, reach, "line")
    ends = (first + heading * complex(at, offset + slope * at) for at in (0, length))
    return Straight(image.grid, misses, *ends)


@step
def circle(
    image: Image,
    *,
    centre: Place,
    diameter: Size,
    search: Size = px(10),
    polarity: Polarity = "any",
    min_contrast: Contrast = 20,
) -> Circle:
    """Fit a circle to the strongest edge within `search` of the one with this `centre` and `diameter`.

    Outliers are ignored. `polarity` is as seen from the centre outwards.
    """
    middle, nominal, reach = _place(image, centre), image.grid.pixels(diameter) / 2, image.grid.pixels(search)
    inner = max(0.0, nominal - reach)
    spokes = np.exp(2j * np.pi * np.linspace(0, 1, _paths_for(2 * np.pi * nominal), endpoint=False))
    profiles = Profiles.along(image, middle + inner * spokes, spokes, nominal + reach - inner, PATHS)
    distances, found, blur = _strongest(profiles, polarity, min_contrast)
    places = middle + (inner + distances) * spokes[PATHS // 2 :: PATHS]
    place, radius = fit_circle(places[found])
    misses = _supported(np.abs(places - place) - radius, radius, reach, "circle")
    # Blur moves a round edge's steepest slope inwards, but keeps its area.
    return Circle(image.grid, misses, place, math.sqrt(radius**2 + blur))


def _place(image: Image, place: Place) -> complex:
    return complex(*(image.grid.pixels(length) - 0.5 for length in place))


def _path(image: Image, start: Place, end: Place) -> tuple[complex, complex, float]:
    """Its first point, its direction and its length."""
    first, last = _place(image, start), _place(image, end)
    if abs(last - first) < 2:
        raise InspectionError("`start` and `end` must be at least 2 px apart")
    return first, (last - first) / abs(last - first), abs(last - first)


def _paths_for(length: float) -> int:
    return PATHS * min(max(round(length / PATHS), FEWEST), MOST)


def _crossings(
    image: Image, start: Place, end: Place, width: Length, sign: int, min_contrast: int
) -> tuple[list[complex], Array]:
    """The edges in order, and whether each is clear: at least half as steep as the steepest."""
    (first, heading, length), wide = _path(image, start, end), image.grid.pixels(width)
    paths = min(max(1, round(wide)), MOST)
    starts = first + 1j * heading * (np.arange(paths) - (paths - 1) / 2) * wide / paths
    profiles = Profiles.along(image, starts, np.full(paths, heading), length, paths)
    slopes = profiles.edges(sign, min_contrast)
    if not slopes.any():
        raise InspectionError(f"there is no edge of {min_contrast} grey levels under the caliper")
    edges = np.nonzero(slopes)
    return [complex(first + heading * each) for each in profiles.distances(*edges)], slopes[edges] >= slopes.max() / 2


def _check_clear(clear: bool) -> None:
    """The faint edge may be the part's and the steep one a highlight's, or the faint one a shadow's."""
    if not clear:
        raise InspectionError(
            "a faint edge lies outside a much steeper one, and either may be the part's. If it is the faint one, "
            "remove the highlight or gauge with a short `edge` there. If not, raise `min_contrast` or shorten the path"
        )


def _strongest(profiles: Profiles, polarity: Polarity, min_contrast: int) -> tuple[Array, Array, float]:
    """How far along each caliper its edge is, whether it has one, and their blur.

    Noise moves a soft edge least when the smoothing is as wide as its blur, so that takes a second pass.
    """
    first = _, _, blur = _pick(profiles, polarity, min_contrast)
    if blur <= profiles.smoothing**2:
        return first
    return _pick(Profiles.of(profiles.levels, min(math.sqrt(blur), WIDEST_SMOOTHING)), polarity, min_contrast)


def _pick(profiles: Profiles, polarity: Polarity, min_contrast: int) -> tuple[Array, Array, float]:
    """All the edges have the same polarity, so that the two sides of a thin wall are not mixed."""
    choices = [profiles.edges(sign, min_contrast) for sign in ([SIGNS[polarity]] if SIGNS[polarity] else [1, -1])]
    slopes = max(choices, key=lambda each: float(each.max(1).sum()))
    found = slopes.max(1) > 0
    if found.mean() < LEAST_SUPPORT:
        raise InspectionError(
            f"there is no edge of {min_contrast} grey levels under {np.sum(~found)} of the {len(found)} calipers"
        )
    edges, distances = (np.flatnonzero(found), slopes[found].argmax(1)), np.full(len(found), np.nan)
    distances[found] = profiles.distances(*edges)
    return distances, found, profiles.blur(*edges)


def _supported(misses: Array, size: float, reach: float, shape: str) -> Array:
    """Grain has edges too, but they are scattered over all of the search."""
    if (share := np.mean(np.abs(misses) <= min(max(1, 0.03 * size), reach / 4))) < LEAST_SUPPORT:
        raise InspectionError(f"the edges do not form a {shape}: only {share:.0%} of the calipers agree on one")
    return misses
