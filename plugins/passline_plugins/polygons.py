"""Polygons as a recipe gives them, and the pixels inside them."""

import itertools
from functools import lru_cache
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, Field

from passline import Array, Grid, InspectionError, Length, Positive

Size = Annotated[Length, Positive]
Place = tuple[Length, Length]
"""[x, y] from the top left corner of a picture."""


def _simple(points: list[Place]) -> list[Place]:
    """Corners in reading order make a bow tie, which leaves half of what was meant uninspected."""
    if len({length.unit for point in points for length in point if length.value}) > 1:
        raise ValueError("give all the points in pixels, or none")
    corners = [complex(x.value, y.value) for x, y in points]
    sides = list(zip(corners, corners[1:] + corners[:1], strict=True))
    for (a, b), (c, d) in itertools.combinations(sides, 2):
        if _turn(a, b, c) * _turn(a, b, d) < 0 and _turn(c, d, a) * _turn(c, d, b) < 0:
            raise ValueError("two sides cross. List the points in order around the polygon")
    if not sum(_turn(0, a, b) for a, b in sides):
        raise ValueError("the polygon has no area")
    return points


def _turn(start: complex, end: complex, point: complex) -> float:
    return ((end - start).conjugate() * (point - start)).imag


Outline = Annotated[list[Place], Field(min_length=3, max_length=1000), AfterValidator(_simple)]


def inside_of(points: Outline, grid: Grid) -> Array:
    corners = tuple((round(grid.pixels(x), 6), round(grid.pixels(y), 6)) for x, y in points)
    if not all(0 <= x <= grid.width and 0 <= y <= grid.height for x, y in corners):
        raise InspectionError(f"the polygon does not fit in the picture of {grid.width} x {grid.height} px")
    return fill(corners, grid.width, grid.height)


@lru_cache(maxsize=32)  # it is the same for every part
def fill(corners: tuple[tuple[float, float], ...], width: int, height: int) -> Array:
    """The pixels whose centres lie inside. OpenCV's fillPoly would add a rim along two sides."""
    flips, centres = np.zeros((height, width + 1), bool), np.arange(height) + 0.5
    for (x0, y0), (x1, y1) in zip(corners, corners[1:] + corners[:1], strict=True):
        rows = np.flatnonzero((y0 <= centres) != (y1 <= centres))
        crossings = x0 + (centres[rows] - y0) / (y1 - y0) * (x1 - x0)
        flips[rows, np.floor(crossings + 0.5 + 1e-9).astype(int)] ^= True
    inside = np.logical_xor.accumulate(flips[:, :-1], axis=1)
    inside.flags.writeable = False
    return inside
