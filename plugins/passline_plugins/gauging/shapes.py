"""Points, lines and circles that were found to a fraction of a pixel. A place is a complex number, x + iy."""

from dataclasses import dataclass

import numpy as np

from passline import Array, Figure, Grid, Length


def pairs(places: Array | complex | list[complex]) -> Array:
    return np.stack([np.real(places), np.imag(places)], -1)


def span(grid: Grid, start: complex, end: complex) -> Length:
    return grid.distance(pairs(start), pairs(end))


def _cross(place: complex) -> list[Array]:
    return [pairs([place - arm, place + arm]) for arm in (4, 4j)]


@dataclass(frozen=True, eq=False)
class Point(Figure):
    """Where a path crosses an edge."""

    place: complex

    def strokes(self) -> list[Array]:
        return _cross(self.place)


@dataclass(frozen=True, eq=False)
class Fit(Figure):
    """A shape that was fitted to the edges under a row of calipers."""

    misses: Array
    """How far each caliper's edge lies off the shape, outliers too. NaN where it found none."""


@dataclass(frozen=True, eq=False)
class Straight(Fit):
    """A straight edge."""

    start: complex
    end: complex

    @property
    def place(self) -> complex:
        return (self.start + self.end) / 2

    def strokes(self) -> list[Array]:
        return [pairs([self.start, self.end])]


@dataclass(frozen=True, eq=False)
class Circle(Fit):
    """A round edge."""

    place: complex
    radius: float

    @property
    def diameter(self) -> Length:
        across, down = (span(self.grid, self.place - arm, self.place + arm) for arm in (self.radius, 1j * self.radius))
        return (across + down) / 2

    def strokes(self) -> list[Array]:
        return [pairs(self.place + self.radius * np.exp(2j * np.pi * np.linspace(0, 1, 91))), *_cross(self.place)]
