"""Separate things that were found in a picture."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ._grid import Array, Box, Grid
from ._rasters import FOREGROUND, Mask, label_index
from ._units import Area, Length

_PIXEL_EDGES = np.array([(-0.5, 0), (0.5, 0), (0, -0.5), (0, 0.5)], np.float32)


@dataclass(eq=False)
class Region:
    """One thing that was found, in `box` on the grid `parent`."""

    parent: Grid
    box: Box
    label: str
    area: Area
    draw: Callable[[], Array]
    """Makes `pixels`. A thousand long scratches would fill the memory if each kept its own."""
    outline: Array | None = None
    """The (x, y) on `parent` of some of its pixels, among them all the outermost. It saves drawing for `hull`."""

    @property
    def pixels(self) -> Array:
        """True where the region is, in an array the size of its box."""
        return self.draw()

    @property
    def grid(self) -> Grid:
        """The grid of `pixels`."""
        return self.parent.crop(self.box)

    @property
    def touches_border(self) -> bool:
        """Whether the region reaches the edge of what is inspected, so that it may go on beyond."""
        x, y, width, height = self.box
        if x == 0 or y == 0 or x + width == self.parent.width or y + height == self.parent.height:
            return True
        if self.parent.inside is None:
            return False
        grown = cv2.dilate(np.pad(self.pixels, 1).view(np.uint8), np.ones((3, 3), np.uint8))
        return bool(grown[~self.parent.inside[Box(x - 1, y - 1, width + 2, height + 2).slices]].any())

    @cached_property
    def hull(self) -> Array:
        """The convex outline, as (x, y) points on `parent`."""
        if (outline := self.outline) is None:
            pixels, corner = self.pixels.view(np.uint8), self.box[:2]
            contours, _ = cv2.findContours(pixels, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=corner)
            outline = np.concatenate(contours)
        centres = cv2.convexHull(outline.reshape(-1, 2)).reshape(-1, 1, 2).astype(np.float32)
        # The true edge runs through the middles of the pixels' sides: centres fall short and corners overshoot.
        return cv2.convexHull((centres + _PIXEL_EDGES).reshape(-1, 2)).reshape(-1, 2).astype(float)

    @property
    def length(self) -> Length:
        """The largest caliper width."""
        return self._gauge(_widest)

    @property
    def width(self) -> Length:
        """The smallest caliper width."""
        return self._gauge(_narrowest)

    def _gauge(self, caliper: Callable[[Array], float]) -> Length:
        pixels, grid = caliper(self.hull), self.parent
        if grid.to_mm is None:
            return Length(pixels, "px")
        side = grid.pixel_side
        return Length(pixels * side if side else caliper(grid.measure(self.hull, "mm")), "mm", pixels)


def _widest(hull: Array) -> float:
    products = hull.dot(hull.T)
    halves = products.diagonal() / 2
    return math.sqrt(-2 * ((products - halves).min(1) - halves).min())


def _narrowest(hull: Array) -> float:
    """The narrowest caliper has one jaw flat on a side of the hull."""
    points = hull.view(complex)
    normals = 1j * (points - np.concatenate((points[-1:], points[:-1])))
    heights = hull.dot(normals.view(float).T)
    return float(((heights.max(0) - heights.min(0)) / np.abs(normals[:, 0])).min())


class Regions:
    """All the regions found on one grid. None at all is an ordinary value."""

    __slots__ = ("_items", "grid", "labels", "overlapping")

    def __init__(
        self, regions: Iterable[Region], grid: Grid, labels: Sequence[str] = FOREGROUND, *, overlapping: bool = False
    ) -> None:
        """`overlapping` says that a pixel may lie in several of them, as it may in a detector's boxes."""
        self._items, self.grid, self.labels, self.overlapping = tuple(regions), grid, tuple(labels), overlapping

    def __len__(self) -> int:
        return len(self._items)

    def __iter__(self) -> Iterator[Region]:
        return iter(self._items)

    def __getitem__(self, index: int) -> Region:
        return self._items[index]

    def where(self, wanted: Callable[[Region], bool]) -> "Regions":
        """The regions for which `wanted` is true."""
        return Regions(filter(wanted, self), self.grid, self.labels, overlapping=self.overlapping)

    def only(self, label: str | None) -> "Regions":
        """The regions with one label, or all for None."""
        if label is None:
            return self
        label_index(label, self.labels)
        return self.where(lambda region: region.label == label)

    @property
    def area(self) -> Area:
        """The area that the regions cover."""
        if self.overlapping:
            return self.mask.area
        value = pixels = 0.0
        for region in self._items:
            value += region.area.value
            pixels += region.area.pixels or 0
        return Area(value, self.grid.area.unit, pixels)

    @property
    def mask(self) -> Mask:
        """The regions painted on their grid."""
        pixels = np.zeros((self.grid.height, self.grid.width), np.uint8)
        for region in self._items:
            pixels[region.box.slices][region.pixels] = label_index(region.label, self.labels)
        return Mask(pixels, self.grid, self.labels)
