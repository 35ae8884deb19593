"""Steps that measure points, lines and circles, and between them."""

import cmath
import math
from typing import Literal

import numpy as np

from passline import Angle, Array, Figure, Grid, Image, InspectionError, Length, deg, step

from .shapes import Circle, Fit, Point, Straight, pairs, span


@step
def distance(a: Point | Circle | Straight, b: Point | Circle | Straight) -> Length:
    """Between two points or circles' centres, or square to a line. Of two lines, from the middle of `a` to `b`."""
    _check_different(a, b)
    if isinstance(a, Straight) and not isinstance(b, Straight):
        a, b = b, a
    place = _carried(a.place, a, b.grid)
    if not isinstance(b, Straight):
        return span(b.grid, place, b.place)
    return span(b.grid, place, b.start + (b.end - b.start) * ((place - b.start) / (b.end - b.start)).real)


@step
def angle(a: Straight, b: Straight) -> Angle:
    """The angle between two lines, each taken from its `start` to its `end`: from 0 to 180 deg."""
    _check_different(a, b)
    unit = "px" if b.grid.to_mm is None else "mm"
    ends = [_carried(a.start, a, b.grid), _carried(a.end, a, b.grid), b.start, b.end]
    first, second = np.diff(b.grid.measure(pairs(ends), unit) @ np.array([1, 1j]))[::2]
    return deg(abs(math.degrees(cmath.phase(second / first))))


@step
def straightness(of: Straight) -> Length:
    """The width of the band along a line that holds all its edge, outliers too. A gap in the edge is ERROR."""
    across = 1j * (of.end - of.start) / abs(of.end - of.start)
    return span(of.grid, of.place, of.place + across * float(np.ptp(all_misses(of))))


@step
def position(of: Image | Point | Circle, *, axis: Literal["x", "y"]) -> Length:
    """Where a point or a circle's centre lies, from the top left corner of its picture.

    Of a picture, such as the one from `locate`, it is where its middle lies in the camera's frame.
    """
    if isinstance(of, Image):
        grid = of.grid.frame
        place = complex(*of.grid.in_frame([((of.grid.width - 1) / 2, (of.grid.height - 1) / 2)])[0])
    else:
        grid, place = of.grid, of.place
    foot, offset = (complex(-0.5, place.imag), place.real) if axis == "x" else (complex(place.real, -0.5), place.imag)
    return span(grid, foot, place) * math.copysign(1, offset + 0.5)


def all_misses(fit: Fit) -> Array:
    """For a measure of form. A caliper with no edge may be over the very notch that it should show."""
    if gaps := int(np.isnan(fit.misses).sum()):
        raise InspectionError(
            f"there is no edge under {gaps} of the {len(fit.misses)} calipers, so its form is unknown"
        )
    return fit.misses


def _carried(place: complex, figure: Figure, onto: Grid) -> complex:
    return complex(*figure.grid.locate(pairs(place), onto)[0])


def _check_different(a: Figure, b: Figure) -> None:
    if a is b:
        raise InspectionError("`a` and `b` are the same result")
