"""Joins components that lie close together, by the distance from edge to edge."""

import numpy as np

from passline import ROUNDING, Array, Grid, Length

from .components import Runs, join, numbered


def merge_close(runs: Runs, grid: Grid, within: Length) -> Runs:
    """Each chain of components with gaps of at most `within` becomes one.

    In each row within reach, a run tries only the last run that starts no further right than itself. One that starts
    further right tries it in turn, and one further left is chained to it through those between.
    """
    reach, width = _reach(grid, within) + 1, runs.box.width
    starts, lasts, ends = runs.starts, runs.starts + runs.lengths - 1, runs.ends()
    leaders, owners = np.arange(runs.components), runs.owners
    rows = min(int(reach), runs.box.height - 1)
    for down in sorted(range(-rows, rows + 1), key=abs):
        # A group costs as much to check as a row to try, so this at most doubles the time, and mostly ends the search.
        if down >= 16 and down.bit_count() == 1 and numbered(leaders)[1] <= down:
            kept = _near_another_group(ends, owners, reach)
            starts, lasts, ends, owners = starts[kept], lasts[kept], ends[kept], owners[kept]
        if not (len(starts) and leaders.any()):  # none are near, or all are one
            break
        places = starts + down * width
        # Where that row has no such run, this finds one of another row. It is measured like any other.
        others = starts.searchsorted(places, "right" if down else "left") - 1
        apart = places - lasts.take(others)
        near = (apart <= np.sqrt(reach**2 - down**2)) & (owners.take(others) != owners)
        own, others = near.nonzero()[0], others[near]
        if not len(own):
            continue
        here, there = ends[own, 0], ends[others, 1]
        there[:, 0] = here[:, 0].clip(ends[others, 0, 0], there[:, 0])
        close = _gaps(here, there, grid, within.unit) <= within.value * (1 + ROUNDING)
        leaders = join(leaders, owners[own[close]], owners[others[close]])
        owners = leaders.take(owners)
    groups, count = numbered(leaders)
    return runs._replace(owners=groups.take(runs.owners), components=count)


def _near_another_group(ends: Array, owners: Array, reach: float) -> Array:
    """Whether each run is within reach of the box around any group but its own."""
    near, (left, right, y) = np.zeros(len(ends), bool), (ends[:, 0, 0], ends[:, 1, 0], ends[:, 0, 1])
    for group in np.unique(owners):
        own = owners == group
        across = np.maximum(left[own].min() - right, left - right[own].max()).clip(0)
        down = np.maximum(y[own].min() - y, y - y[own].max()).clip(0)
        near |= ~own & (np.hypot(across, down) <= reach)
    return near


def _reach(grid: Grid, within: Length) -> float:
    """The most pixels that `within` spans. Under perspective, that is at a corner."""
    corners = grid.box.corners[:, None] + [(0, 0), (1, 0), (0, 1)]
    places = grid.measure(corners, within.unit).reshape(corners.shape)
    shortest = np.linalg.svd(places[:, 1:] - places[:, :1], compute_uv=False).min()
    return max(float(within.value / shortest), 0) * (1 + 1e-6)


def _gaps(here: Array, there: Array, grid: Grid, unit: str) -> Array:
    """Between the edges of pixels with these centres."""
    span = there - here
    to_edge = span * (0.5 / np.hypot(*span.T))[:, None]
    gaps: Array = np.hypot(*(grid.measure(there - to_edge, unit) - grid.measure(here + to_edge, unit)).T)
    return gaps
