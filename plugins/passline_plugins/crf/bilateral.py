"""The CRF's appearance kernel: over every pixel, or over groups of pixels that are close in place and colour."""

from collections.abc import Callable

import numpy as np

from passline import Array

from ..compiled import compiled
from .lattice import F32, FEATURES, Lattice

Filter = Callable[[Array], None]
"""Filters one value for each pixel, in place."""

TILE, COLOUR_CELL, GREY_CELL = 0.3, 0.6, 0.15
"""The size of a group, in sigmas. Grey has fewer cells to share, so it can afford finer ones."""
MOST_CELLS = 100**3
"""With more, hardly two pixels would share a group."""


def bilateral_filter(pixels: Array, sigma: float, colour_sigma: float, *, fast: bool) -> Filter:
    height, width = pixels.shape[:2]
    sigmas, channels = np.array([sigma, sigma, *[colour_sigma] * 3]), pixels.reshape(height, width, -1).view()
    channels.flags.writeable = False  # or the kernels would be compiled a second time
    cell = colour_sigma * (GREY_CELL if pixels.ndim == 2 else COLOUR_CELL)
    if not fast or (256 / max(1, cell)) ** channels.shape[2] > MOST_CELLS:
        features = np.empty((FEATURES, height, width), F32)
        features[0], features[1], features[2:] = (
            np.arange(width),
            np.arange(height)[:, None],
            channels.transpose(2, 0, 1),
        )
        return Lattice(features.reshape(FEATURES, -1), sigmas)

    cells = (np.arange(256) / max(1, cell)).astype(np.uint32)
    groups, sums = _group(channels, max(1, round(TILE * sigma)), cells)
    counts = sums[:, FEATURES].astype(F32)
    lattice = Lattice(np.divide(sums[:, :FEATURES].T, counts, dtype=F32, order="C"), sigmas, counts)

    def by_groups(values: Array) -> None:
        lattice(totals := _gather(values, groups, len(counts)))
        _spread(totals, groups, values)

    return by_groups


@compiled
def _group(channels: Array, tile: int, cells: Array) -> tuple[Array, Array]:
    """Each pixel's group, and each group's sums of the features and of 1. A group is one colour cell in one tile."""
    height, width, depth = channels.shape
    levels, green, blue = np.uint32(cells[255] + 1), depth // 2, depth - 1
    groups, sums = np.empty((height, width), np.uint32), np.empty((height * width, FEATURES + 1), np.int64)
    latest, count = np.zeros(levels**depth, np.uint32), 0  # for each cell, its last group, counted from 1
    for top in range(0, height, tile):
        for left in range(0, width, tile):
            earlier = count
            for y in range(top, min(top + tile, height)):
                row, numbers = channels[y, left : left + tile], groups[y, left : left + tile]
                for x in range(len(row)):
                    cell = cells[row[x, 0]]
                    if depth > 1:
                        cell = (cell * levels + cells[row[x, 1]]) * levels + cells[row[x, 2]]
                    if latest[cell] <= earlier:
                        sums[count] = 0
                        count += 1
                        latest[cell] = count
                    numbers[x] = group = np.uint32(latest[cell] - 1)
                    total = sums[group]
                    total[0] += left + x
                    total[1] += y
                    total[2] += row[x, 0]
                    total[3] += row[x, green]
                    total[4] += row[x, blue]
                    total[5] += 1
    return groups.ravel(), sums[:count]


@compiled
def _gather(values: Array, groups: Array, count: int) -> Array:
    totals = np.zeros(count, F32)
    for pixel in range(len(groups)):
        totals[groups[pixel]] += values[pixel]
    return totals


@compiled
def _spread(totals: Array, groups: Array, out: Array) -> None:
    for pixel in range(len(groups)):
        out[pixel] = totals[groups[pixel]]
