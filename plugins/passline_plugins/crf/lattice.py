"""A Gaussian filter over place and colour, on the permutohedral lattice of Adams, Baek and Davis (2010).

Each point lies in a simplex of six corners. It is splatted onto those, the corners are blurred along the lattice's
six axes, and the point is read back. Many points share a simplex, so they are summed there before the corners are.
"""

import numpy as np

from passline import Array

from ..compiled import compiled
from .lanes import LANES, add_scaled, dot
from .numbering import neighbours, number

FEATURES, CORNERS = 5, 6
BLOCK = 256
F32 = np.float32

MIX = np.random.default_rng(0).integers(-(2**63), 2**63, CORNERS + 1)
"""A lattice point's key is the sum of its coordinates times these. That is linear, so a neighbour is one sum away.

It wraps in 64 bits, so no picture is too large; among a million corners, two share a key once in thirty million times.
"""
STEPS = MIX[:CORNERS].sum() - CORNERS * MIX[:CORNERS]


def axis_scales(sigmas: Array) -> Array:
    axis = np.arange(1, FEATURES + 1)
    scales: Array = (CORNERS * np.sqrt(2 / 3 / (axis * (axis + 1))) / sigmas).astype(F32)
    return scales


class Lattice:
    """The symmetrically normalised filter of the fully connected CRF."""

    def __init__(self, features: Array, sigmas: Array, counts: Array | None = None) -> None:
        """`features` holds x, y, red, green and blue in its rows. A point may stand for `counts` pixels."""
        keys, orders, self._weights = _enclose(features, axis_scales(sigmas))
        self._simplices, different, firsts = number(keys)
        corners, known, _ = number(_corner_keys(different, orders[firsts]))
        self._corners, self._neighbours = corners.reshape(-1, CORNERS), neighbours(known, STEPS)
        self(density := np.ones(len(keys), F32) if counts is None else counts.copy())
        _normalise(self._weights, density)

    def __call__(self, values: Array) -> None:
        """Filter one value for each point, in place."""
        sums = _splat(values, self._simplices, self._weights, len(self._corners))
        _blur(sums, self._corners, self._neighbours)
        _slice(sums, self._simplices, self._weights, values)


@compiled
def _enclose(features: Array, scales: Array) -> tuple[Array, Array, Array]:
    """Each point's simplex, as a key and as the order of its axes, and its barycentric weights.

    It works on blocks of points, one small loop after another, which the compiler can vectorise.
    """
    points = features.shape[1]
    keys, orders = np.empty(points, np.int64), np.zeros(points, np.int32)
    weights = np.empty((points + 1, CORNERS), F32)  # a vector reaches two lanes into the next row
    weights[points] = 0
    rest, nearest = np.zeros((CORNERS, BLOCK), F32), np.zeros((CORNERS, BLOCK), np.int32)
    ranks, excess = np.zeros((CORNERS, BLOCK), np.int32), np.zeros(BLOCK, np.int32)
    for start in range(0, points, BLOCK):
        size = min(BLOCK, points - start)
        _elevate(features, scales, start, size, rest)
        excess[:], ranks[:] = 0, 0
        for i in range(CORNERS):
            for p in range(BLOCK):
                whole = np.rint(rest[i, p])
                nearest[i, p], rest[i, p] = np.int32(whole), rest[i, p] - whole
                excess[p] += np.int32(whole)
        for i in range(CORNERS):
            for j in range(i + 1, CORNERS):
                _rank(rest[i], rest[j], ranks[i], ranks[j])
        block_keys, block_orders, block_weights = keys[start:], orders[start:], weights[start:]
        for i in range(CORNERS):  # the nearest point may be off the lattice's plane: move it back along its worst axes
            for p in range(size):
                rank = np.int32(ranks[i, p] + excess[p])
                shift = np.int32(np.int32(rank < 0) - np.int32(rank >= CORNERS))
                nearest[i, p] += shift
                rest[i, p] -= F32(shift)
                block_orders[p] += np.int32(rank + CORNERS * shift) << (3 * i)
        for p in range(size):
            key = block_orders[p] * MIX[CORNERS]
            for i in range(CORNERS):
                key += nearest[i, p] * (CORNERS * MIX[i])
            block_keys[p] = key
        for sweep in range(CORNERS):
            for i in range(sweep % 2, CORNERS - 1, 2):
                _order(rest[i], rest[i + 1])
        for p in range(size):
            block_weights[p, 0] = F32(1) + rest[0, p] - rest[CORNERS - 1, p]
            for corner in range(1, CORNERS):
                block_weights[p, corner] = rest[corner, p] - rest[corner - 1, p]
    return keys, orders, weights


@compiled
def _elevate(features: Array, scales: Array, start: int, size: int, out: Array) -> None:
    """Into the lattice's plane in six dimensions, in units of its period."""
    total = out[0]
    total[:] = 0
    for j in range(FEATURES, 0, -1):
        feature, row, scale = features[j - 1, start:], out[j], F32(scales[j - 1] / CORNERS)
        for p in range(size):
            row[p] = total[p] - F32(j) * scale * feature[p]
            total[p] += scale * feature[p]


@compiled
def _rank(first: Array, second: Array, first_rank: Array, second_rank: Array) -> None:
    for p in range(BLOCK):
        lower = np.int32(first[p] < second[p])
        first_rank[p] += lower
        second_rank[p] += np.int32(1) - lower


@compiled
def _order(low: Array, high: Array) -> None:
    for p in range(BLOCK):
        low[p], high[p] = min(low[p], high[p]), max(low[p], high[p])


@compiled
def _corner_keys(simplices: Array, orders: Array) -> Array:
    keys, steps = np.empty((len(simplices), CORNERS), np.int64), np.empty(CORNERS, np.int64)
    for index, order in enumerate(orders):
        for axis in range(CORNERS):
            steps[(order >> (3 * axis)) & 7] = STEPS[axis]
        key = simplices[index] - order * MIX[CORNERS]
        for corner in range(CORNERS):
            keys[index, corner] = key
            key += steps[CORNERS - 1 - corner]
    return keys.ravel()


@compiled
def _normalise(weights: Array, density: Array) -> None:
    for point in range(len(density)):
        factor = F32(1) / np.sqrt(density[point])
        for corner in range(CORNERS):
            weights[point, corner] *= factor


@compiled
def _splat(values: Array, simplices: Array, weights: Array, count: int) -> Array:
    sums = np.zeros((count, LANES), F32)
    for point in range(len(values)):
        add_scaled(sums, simplices[point] * LANES, weights, point * CORNERS, values[point])
    return sums


@compiled
def _blur(sums: Array, corners: Array, beside: Array) -> None:
    """The last value stays zero, and stands for every corner that no point touches."""
    count = beside.shape[1]
    values, blurred = np.zeros(count + 1, F32), np.zeros(count + 1, F32)
    for simplex in range(len(sums)):
        for corner in range(CORNERS):
            values[corners[simplex, corner]] += sums[simplex, corner]
    for axis in beside:
        for index in range(count):
            blurred[index] = values[index] + F32(0.5) * (values[axis[index, 0]] + values[axis[index, 1]])
        values, blurred = blurred, values
    for simplex in range(len(sums)):
        for corner in range(CORNERS):
            sums[simplex, corner] = values[corners[simplex, corner]]
        sums[simplex, CORNERS] = sums[simplex, CORNERS + 1] = 0


@compiled
def _slice(sums: Array, simplices: Array, weights: Array, out: Array) -> None:
    for point in range(len(out)):
        out[point] = dot(sums, simplices[point] * LANES, weights, point * CORNERS)
