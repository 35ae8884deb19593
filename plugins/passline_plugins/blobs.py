"""From a mask to separate regions."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from passline import ROUNDING, Area, Array, Box, Grid, InspectionError, Length, Mask, Region, Regions, step

from .components import Runs, draw, find_runs
from .grouping import merge_close

MAX_REGIONS = 100_000


@step
def blobs(mask: Mask, *, min_area: Area | None = None, merge_within: Length | None = None) -> Regions:
    """Split a mask into connected regions of one label each. Pixels that touch at a corner are connected.

    Regions smaller than `min_area` are dropped. Then those whose edges are at most `merge_within` apart become one,
    which adds no area.
    """
    grid, layers = mask.grid, []
    if min_area is not None and min_area.needs_scale and grid.to_mm is None:
        raise InspectionError("min_area is in millimetres, but the picture has no scale")
    for index, label in enumerate(mask.labels, 1):
        runs = find_runs(mask.pixels if len(mask.labels) == 1 else (mask.pixels == index).view(np.uint8))
        if runs and min_area is not None:
            runs = _at_least(runs, grid, min_area)
        if not runs:
            continue
        if runs.components > MAX_REGIONS:
            raise InspectionError(f"found {runs.components} regions, and the limit is {MAX_REGIONS}. Raise min_area")
        layers.append(Layer(grid, label, runs if merge_within is None else merge_close(runs, grid, merge_within)))
    return Blobs(layers, grid, mask.labels)


def _at_least(runs: Runs, grid: Grid, least: Area) -> Runs | None:
    sizes = runs.totals(runs.lengths if least.unit == "px2" else _areas(runs, grid))
    large = sizes >= least.value * (1 - ROUNDING)  # rounding must not drop a region of exactly the least area
    kept = np.count_nonzero(large)
    return runs if kept == runs.components else runs.keep(large) if kept else None


def _areas(runs: Runs, grid: Grid) -> Array:
    """Of each run, in the grid's unit."""
    each = grid.pixel_area
    return runs.lengths if each is None else runs.lengths * each if isinstance(each, float) else runs.sums(each)


@dataclass
class Layer:
    """The regions of one label."""

    grid: Grid
    label: str
    runs: Runs

    def __reduce__(self) -> tuple[Any, ...]:
        return Layer, (self.grid, self.label, self.runs)  # the regions take longer to pickle than to make again

    @cached_property
    def regions(self) -> list[Region]:
        grid, runs, unit = self.grid, self.runs, self.grid.area.unit
        areas, counts = runs.totals(_areas(runs, grid)).tolist(), runs.totals(runs.lengths).astype(int).tolist()
        return [
            Region(grid, box, self.label, Area(area, unit, count), partial(draw, ends, box), ends)
            for box, ends, area, count in zip(*runs.each(), areas, counts, strict=True)
        ]


class Blobs(Regions):
    """Counts, sums and paints thousands of regions at once. A `Region` is made only for a step that takes one."""

    def __init__(self, layers: Sequence[Layer], grid: Grid, labels: Sequence[str]) -> None:
        super().__init__((), grid, labels)
        self._layers = layers

    def __len__(self) -> int:
        return sum([layer.runs.components for layer in self._layers])

    def __iter__(self) -> Iterator[Region]:
        return itertools.chain.from_iterable(layer.regions for layer in self._layers)

    def __getitem__(self, index: int) -> Region:
        return self._listed[index]

    def __reduce__(self) -> tuple[Any, ...]:
        return Blobs, (self._layers, self.grid, self.labels)

    @cached_property
    def _listed(self) -> list[Region]:
        return list(self)

    def only(self, label: str | None) -> Regions:
        if label not in self.labels:
            return super().only(label)
        return Blobs([layer for layer in self._layers if layer.label == label], self.grid, self.labels)

    @property
    def area(self) -> Area:
        grid, count = self.grid, int(sum([layer.runs.lengths.sum() for layer in self._layers]))
        if isinstance(each := grid.pixel_area, np.ndarray):
            return Area(sum(layer.runs.sums(each).sum() for layer in self._layers), "mm2", count)
        return Area(count * (each or 1), grid.area.unit, count)

    @property
    def mask(self) -> Mask:
        pixels = np.zeros((self.grid.height, self.grid.width), np.uint8)
        for layer in self._layers:
            x, y, width, height = layer.runs.box
            box = Box(x + 1, y, width - 2, height)
            pixels[box.slices] += draw(layer.runs.ends(), box, self.labels.index(layer.label) + 1)
        return Mask(pixels.view(bool) if len(self.labels) == 1 else pixels, self.grid, self.labels)
