"""Connected components, kept as runs of pixels along the rows. Their cost follows their outlines, not their area."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from passline import Array, Box

PIXELS_A_RUN, PIXELS_TO_BEGIN = 70, 50_000
"""OpenCV labels this many pixels in the time that NumPy needs."""


class Runs(NamedTuple):
    """In reading order. The first and last columns of `box` are empty, so that no run goes on into the next row."""

    box: Box
    starts: Array
    """Flat indices in `box`."""
    lengths: Array
    owners: Array
    """Which component each belongs to, from 0."""
    components: int

    def totals(self, values: Array) -> Array:
        """For each component, the sum of its runs' values."""
        return np.bincount(self.owners, values, self.components)

    def keep(self, wanted: Array) -> "Runs":
        """Only the components for which `wanted` is true."""
        numbers, kept = wanted.cumsum() - 1, wanted.take(self.owners).nonzero()[0]
        owners = numbers.take(self.owners.take(kept))
        return Runs(self.box, self.starts.take(kept), self.lengths.take(kept), owners, int(numbers[-1]) + 1)

    def ends(self) -> Array:
        """The (x, y) of each run's first and last pixel, in an array of shape (runs, 2, 2)."""
        ends, rows = np.empty((len(self.starts), 2, 2), np.int32), self.starts // self.box.width
        ends[:, 0, 0] = self.starts - rows * self.box.width + self.box.x
        ends[:, 1, 0] = ends[:, 0, 0] + self.lengths - 1
        ends[:, 0, 1] = ends[:, 1, 1] = rows + self.box.y
        return ends

    def sums(self, picture: Array) -> Array:
        """The sum of the picture's values under each run."""
        cuts = _cuts(self.ends(), Box(0, 0, *picture.shape[::-1]))[1:-1]
        return np.add.reduceat(picture.ravel()[: cuts[-1]], cuts[:-1])[::2]

    def each(self) -> tuple[Iterator[Box], Iterator[Array]]:
        """Each component's box, and the `ends` of its runs."""
        order = self.owners.astype(np.min_scalar_type(self.components)).argsort(kind="stable")  # by radix, if small
        ends, counts = self.ends().take(order, 0), np.bincount(self.owners)
        stops = counts.cumsum()
        firsts = stops - counts
        left, right = np.minimum.reduceat(ends[:, 0, 0], firsts), np.maximum.reduceat(ends[:, 1, 0], firsts)
        top, bottom = ends[firsts, 0, 1], ends[stops - 1, 0, 1]
        boxes = map(Box, *np.array([left, top, right - left + 1, bottom - top + 1]).tolist())
        return boxes, (ends[first:stop] for first, stop in itertools.pairwise([0, *stops.tolist()]))


def find_runs(pixels: Array) -> Runs | None:
    """Pixels that touch at a corner are connected. None stands for an empty mask."""
    x, y, width, height = cv2.boundingRect(pixels)  # most of a mask is usually empty
    if not width:
        return None
    padded = cv2.copyMakeBorder(pixels[y : y + height, x : x + width], 0, 0, 1, 1, cv2.BORDER_CONSTANT)
    flat = padded.ravel()
    before = (flat[1:] != flat[:-1]).nonzero()[0]
    starts = before[::2] + 1
    lengths = before[1::2] - before[::2]
    if len(starts) * PIXELS_A_RUN + PIXELS_TO_BEGIN < padded.size:
        owners, count = _label(starts, before[1::2], width + 2)
    else:
        count, labels = cv2.connectedComponents(padded, ltype=cv2.CV_16U if len(starts) < 2**16 - 1 else cv2.CV_32S)
        owners, count = np.subtract(labels.take(starts), 1, dtype=np.intp), count - 1
    return Runs(Box(x - 1, y, width + 2, height), starts, lengths, owners, count)


def _label(starts: Array, lasts: Array, width: int) -> tuple[Array, int]:
    """Of two runs that touch, one is the first that the other touches in that row. No other pairs are needed."""
    own = np.arange(len(starts))
    above = lasts.searchsorted(starts - (width + 1))
    below = lasts[:-1].searchsorted(starts + (width - 1))
    leaders = _flattened(np.where(starts.take(above) <= lasts - (width - 1), above, own))
    touches = (starts.take(below) <= lasts + (width + 1)) & (lasts.take(below) >= starts + (width - 1))
    return numbered(join(leaders, own[touches], below[touches]))


def join(leaders: Array, first: Array, second: Array) -> Array:
    """Join the groups of each pair. A group's leader is its lowest member, and `leaders` has that of each member."""
    while (apart := (first := leaders.take(first)) != (second := leaders.take(second))).any():
        first, second = first[apart], second[apart]
        np.minimum.at(leaders, np.maximum(first, second), np.minimum(first, second))
        leaders = _flattened(leaders)
    return leaders


def _flattened(leaders: Array) -> Array:
    while ((higher := leaders.take(leaders)) != leaders).any():
        leaders = higher
    return leaders


def numbered(leaders: Array) -> tuple[Array, int]:
    """Each member's group, counted from 0, and how many groups there are."""
    counts = (leaders == np.arange(len(leaders))).cumsum()
    return counts.take(leaders) - 1, int(counts[-1])


def draw(ends: Array, box: Box, ink: int = True) -> Array:
    """`ink` on these runs, in an array the size of `box`."""
    cuts = _cuts(ends, box)
    filled = np.zeros(len(cuts) - 1, bool if ink is True else np.uint8)
    filled[1::2] = ink
    return filled.repeat(cuts[1:] - cuts[:-1]).reshape(box.height, box.width)


def _cuts(ends: Array, box: Box) -> Array:
    """The flat indices in `box` at which a run or a gap begins, and the end of the box."""
    cuts = np.empty(2 * len(ends) + 2, np.intp)
    cuts[1:-1] = ends.reshape(-1, 2).dot((1, box.width)) - (box.y * box.width + box.x)
    cuts[2::2] += 1
    cuts[0], cuts[-1] = 0, box.width * box.height
    return cuts
