"""Mean-field inference in a fully connected CRF with Potts costs (Krähenbühl and Koltun, 2011).

Only the differences between labels matter, so each label's lead over the first is filtered, which saves one in L.
"""

import cv2
import numpy as np

from passline import Array

from ..compiled import compiled
from .bilateral import bilateral_filter
from .spatial import Nearness

F32 = np.float32
LEAST = F32(1e-5)
"""No label is impossible."""
STRONGEST = F32(80)
"""`exp` of more would overflow."""


def infer(
    pixels: Array,
    chances: Array,
    iterations: int,
    spatial: tuple[float, float],
    bilateral: tuple[float, float, float],
    fast: bool,
) -> Array:
    """`spatial` is its sigma and weight, and `bilateral` its two sigmas and weight. The inputs have been checked."""
    height, width = chances.shape[1:]
    appearance = bilateral_filter(pixels, *bilateral[:2], fast=fast)
    nearness = Nearness(spatial[0], height, width, fast=fast)
    beliefs = np.empty(chances.shape, F32)
    gains, rows, columns = beliefs[1:], nearness.row_norms, nearness.column_norms
    gains[:] = 1
    for _ in range(iterations):  # each plane goes from gain to lead and back in place, since fresh memory is dear
        _to_leads(chances, gains)
        for plane in gains:
            near = nearness(plane)
            appearance(plane.ravel())
            _combine(near, F32(spatial[1]) * rows, columns, plane, F32(bilateral[2]))
            cv2.exp(plane, dst=plane)
    _beliefs(chances, beliefs)
    return beliefs


@compiled
def _first_belief(chances: Array, gains: Array, y: int, share: Array, first: Array) -> None:
    """For one row: what makes the beliefs add up to one, and the belief in the first label."""
    for x in range(len(share)):
        share[x] = first[x] = max(chances[0, y, x], LEAST)
    for label in range(len(gains)):
        for x in range(len(share)):
            share[x] += max(chances[label + 1, y, x], LEAST) * gains[label, y, x]
    for x in range(len(share)):
        share[x] = F32(1) / share[x]
        first[x] *= share[x]


@compiled
def _to_leads(chances: Array, gains: Array) -> None:
    share, first = np.empty(chances.shape[2], F32), np.empty(chances.shape[2], F32)
    for y in range(chances.shape[1]):
        _first_belief(chances, gains, y, share, first)
        for label in range(len(gains)):
            for x in range(len(share)):
                gains[label, y, x] = max(chances[label + 1, y, x], LEAST) * gains[label, y, x] * share[x] - first[x]


@compiled
def _combine(near: Array, row_weights: Array, column_norms: Array, alike: Array, weight: np.float32) -> None:
    for y in range(len(row_weights)):
        row_weight = row_weights[y]
        for x in range(len(column_norms)):
            pull = near[y, x] * row_weight * column_norms[x] + weight * alike[y, x]
            alike[y, x] = min(max(pull, -STRONGEST), STRONGEST)


@compiled
def _beliefs(chances: Array, beliefs: Array) -> None:
    """In place, from the gains that lie in all but the first plane."""
    share, gains = np.empty(chances.shape[2], F32), beliefs[1:]
    for y in range(chances.shape[1]):
        _first_belief(chances, gains, y, share, beliefs[0, y])
        for label in range(len(gains)):
            for x in range(len(share)):
                gains[label, y, x] *= max(chances[label + 1, y, x], LEAST) * share[x]
