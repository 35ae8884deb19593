"""Lines and circles through points of which up to nearly half may be something else."""

from collections.abc import Callable

import numpy as np

from passline import Array

TRIALS = 64
LEAST_CUT = 0.15
"""Pixels. A point that is this near is never an outlier."""


def fit_line(along: Array, across: Array) -> Array:
    """The offset and the slope of `across`, over `along`."""
    terms = np.column_stack([np.ones_like(along), along])
    return _robust(terms, across, lambda lines: across - lines @ terms.T)


def fit_circle(places: Array) -> tuple[complex, float]:
    """The centre and the radius. Algebraic, which for points all around is as good as geometric."""
    middle = places.mean()
    near = places - middle

    def circles(solutions: Array) -> tuple[Array, Array]:
        centres = solutions[..., :1] + 1j * solutions[..., 1:2]
        return centres, np.sqrt(np.abs(solutions[..., 2:] + np.abs(centres) ** 2))

    def misses(solutions: Array) -> Array:
        centres, radii = circles(solutions)
        off: Array = np.abs(near - centres) - radii
        return off

    terms = np.column_stack([2 * near.real, 2 * near.imag, np.ones(len(near))])
    centre, radius = circles(_robust(terms, np.abs(near) ** 2, misses))
    return complex(middle + centre.item()), radius.item()


def _robust(terms: Array, targets: Array, misses: Callable[[Array], Array]) -> Array:
    """The least median of squares finds the shape, and least squares over the points near it make that exact."""
    count, unknowns = terms.shape
    picks = np.random.default_rng(0).integers(count, size=(TRIALS, unknowns))
    trials = (np.linalg.pinv(terms[picks]) @ targets[picks, None])[..., 0]
    solution: Array = trials[np.partition(np.abs(misses(trials)), count // 2)[:, count // 2].argmin()]
    for _ in range(3):
        off = np.abs(misses(solution))
        near = off <= max(LEAST_CUT, 4.5 * np.median(off))  # three standard deviations
        solution = np.linalg.lstsq(terms[near], targets[near], rcond=None)[0]
    return solution
