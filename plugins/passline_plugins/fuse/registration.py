"""How far a part has moved between two pictures that are lit from different sides."""

import cv2
import numpy as np

from passline import Array

SEARCH_SIDE = 384
FARTHEST = 1 / 8
"""Of the picture's shorter side."""
CLEAR = 5
"""How far a match must stand above the others, in their standard deviations."""
PEAK = 4
TILES = 6


def displacement(first: Array, second: Array) -> Array:
    """(x, y) in pixels. Zero unless the pictures agree on a move in several places."""
    factor = max(2, round(np.sqrt(first.size) / SEARCH_SIDE))
    if min(first.shape) < 32 * factor:
        return np.zeros(2)
    one, other = _detail(first, factor), _detail(second, factor)
    reach = round(FARTHEST * min(one.shape)) + PEAK
    # A mark looks the same under both lights, a slope the opposite, and either is strong in both.
    pairs = (one, other), (_strength(one), _strength(other))
    alike, strong = _matches(*pairs[0], reach), _matches(*pairs[1], reach).clip(0)
    _, best, _, (x, y) = cv2.minMaxLoc(np.hypot(alike, strong)[PEAK:-PEAK, PEAK:-PEAK])
    near, move = np.s_[y : y + 2 * PEAK + 1, x : x + 2 * PEAK + 1], np.array([x, y]) + PEAK - reach
    pair = pairs[int(strong[near][PEAK, PEAK] > abs(alike[near][PEAK, PEAK]))]
    if best < CLEAR or not _widely_shared(*pair, move):
        return np.zeros(2)
    exact: Array = factor * (move + _centre(alike[near], strong[near]))
    return exact


def _detail(grey: Array, factor: int) -> Array:
    """Fine contrast, evened out so that no glint or edge outweighs the grain of the surface."""
    height, width = (side // factor for side in grey.shape)
    small = cv2.resize(grey[: height * factor, : width * factor], (width, height), interpolation=cv2.INTER_AREA)
    levels = small + np.float32(16)
    contrast = levels / cv2.blur(levels, (5, 5)) - 1
    even: Array = contrast / (cv2.blur(np.abs(contrast), (7, 7)) + np.float32(0.002))
    return even


def _strength(detail: Array) -> Array:
    strength = np.abs(detail)
    varying: Array = strength - cv2.blur(strength, (9, 9))
    return varying


def _matches(one: Array, other: Array, reach: int) -> Array:
    """The correlation for each move of up to `reach` each way, in standard deviations of a chance match."""
    below, beside = (cv2.getOptimalDFTSize(side) - side for side in one.shape)
    before, after = (cv2.dft(cv2.copyMakeBorder(each, 0, below, 0, beside, 0)) for each in (one, other))
    moves = np.arange(-reach, reach + 1)
    spectrum = cv2.mulSpectrums(after, before, 0, conjB=True)
    spectrum /= cv2.blur(np.abs(spectrum), (5, 5)) + np.float32(1e-3)  # or polishing lines would match all along
    matches: Array = cv2.idft(spectrum, flags=cv2.DFT_REAL_OUTPUT)[moves][:, moves]
    return matches / np.float32(matches.std() + 1e-12)


def _widely_shared(one: Array, other: Array, move: Array) -> bool:
    """Whether the match holds without its best tiles. Laying a hump's two glints on each other would hide the hump."""
    tiles = cv2.resize(one * np.roll(other, -move, (1, 0)), (TILES, TILES), interpolation=cv2.INTER_AREA)
    return bool(np.sort(tiles / tiles.sum(), None)[:-4].sum() > 0.25)


def _centre(*peaks: Array) -> Array:
    """About which point the peaks are symmetrical. Marks and slopes can cancel there, so it may not be the top."""
    overlaps = np.sum([cv2.filter2D(np.pad(peak, PEAK), -1, cv2.flip(peak, -1), borderType=0) for peak in peaks], 0)
    x, y = np.add(cv2.minMaxLoc(overlaps[1:-1, 1:-1])[3], 1)
    twice = np.array([x + _summit(*overlaps[y, x - 1 : x + 2]), y + _summit(*overlaps[y - 1 : y + 2, x])])
    return twice / 2 - PEAK


def _summit(before: float, at: float, after: float) -> float:
    return float(np.clip((after - before) / (2 * (2 * at - before - after) + 1e-9), -0.5, 0.5))
