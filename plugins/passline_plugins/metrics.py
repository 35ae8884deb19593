"""Measurements of what was found."""

import math

from passline import Area, InspectionError, Label, Length, Mask, Ratio, Region, Regions, percent, step

from .gauging.relations import all_misses
from .gauging.shapes import Circle


@step
def count(regions: Regions, *, label: Label | None = None) -> int:
    """Count the regions, or those with one `label`."""
    return len(regions.only(label))


@step
def coverage(found: Mask | Regions, *, label: Label | None = None) -> Ratio:
    """The share of the inspected area that a mask or regions cover, or that one `label` does."""
    return found.only(label).area.ratio_to(found.grid.area)


@step
def area(found: Mask | Regions | Region, *, label: Label | None = None) -> Area:
    """The total area of a mask or regions, or of one `label`. Under `each`, the area of the region."""
    if not isinstance(found, Region):
        return found.only(label).area
    return _whole(found).area if label in (None, found.label) else found.area * 0


@step
def length(region: Region) -> Length:
    """The largest caliper width of a region."""
    return _whole(region).length


@step
def diameter(of: Region | Circle) -> Length:
    """The diameter of a fitted circle, or of the circle that has a region's area."""
    if not isinstance(of, Region):
        return of.diameter
    size = _whole(of).area
    return Length(_diameter_of(size.value), size.unit.removesuffix("2"), _diameter_of(size.to("px2")))


@step
def roundness(of: Region | Circle) -> Ratio:
    """The smallest caliper width of a region over the largest, or a circle's smallest radius over its largest.

    A circle's outliers count here, and a gap in its edge is ERROR.
    """
    if isinstance(of, Circle):
        radii = of.radius + all_misses(of)
        return percent(100 * radii.min() / radii.max())
    return _whole(of).width.ratio_to(of.length)


def _diameter_of(circle_area: float) -> float:
    return 2 * math.sqrt(circle_area / math.pi)


def _whole(region: Region) -> Region:
    if region.touches_border:
        x, y, *_ = region.box
        raise InspectionError(f"the region at x {x}, y {y} touches the border, so its full size cannot be seen")
    return region
