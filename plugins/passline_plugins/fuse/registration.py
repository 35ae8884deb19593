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
TILES, BEST_TILES = 6, 4


def displacement(first: Array, second: Array) -> Array:
    """(x, y) in pixels. Zero unless the pictures agree on a move in several places."""
    factor = max(2, round(np.sqrt(first.size) / SEARCH_SIDE))
    if min(first.shape) < 32 * factor:
        return np.zeros(2)
    details = _detail(first, factor), _detail(second, factor)
    reach = round(FARTHEST * min(details[0].shape)) + PEAK
    # Grain looks the same under both lights, or the opposite. Specks and edges stand out under both.
    grains, specks = [detail.clip(-3, 3) for detail in details], [_specks(detail) for detail in details]
    alike, strong = _matches(grains, reach), _matches(specks, reach).clip(0)
    _, best, _, (x, y) = cv2.minMaxLoc(np.hypot(alike, strong)[PEAK:-PEAK, PEAK:-PEAK])
    near, move = np.s_[y : y + 2 * PEAK + 1, x : x + 2 * PEAK + 1], np.array([x, y]) + PEAK - reach
    if best < CLEAR or not _widely_shared(_by_tile(grains, move), _by_tile(specks, move)):
        return np.zeros(2)
    exact: Array = factor * (move + _centre(alike[near], strong[near]))
    return exact


def _detail(grey: Array, factor: int) -> Array:
    """Fine contrast, evened out so that no glint or edge outweighs the grain of the surface."""
    height, width = (side // factor for side in grey.shape)
    small = cv2.resize(grey[: height * factor, : width * factor], (width, height), interpolation=cv2.INTER_AREA)
    levels = small + np.float32(16)
    contrast = levels / cv2.blur(levels, (5, 5)) - 1
    even: Array = contrast / (cv2.blur(np.abs(contrast), (9, 9)) + np.float32(0.001))
    return even


def _specks(detail: Array) -> Array:
    """What stands out from the grain, whose own strength may repeat and so match at a wrong move."""
    strength = np.abs(detail).clip(2)
    varying: Array = strength - cv2.blur(strength, (9, 9))
    return varying


def _matches(pair: list[Array], reach: int) -> Array:
    """The correlation for each move of up to `reach` each way, in standard deviations of a chance match."""
    below, beside = (cv2.getOptimalDFTSize(side) - side for side in pair[0].shape)
    before, after = (cv2.dft(cv2.copyMakeBorder(each, 0, below, 0, beside, 0)) for each in pair)
    moves = np.arange(-reach, reach + 1)
    spectrum: Array = cv2.mulSpectrums(after, before, 0, conjB=True)
    spectrum /= cv2.blur(np.abs(spectrum), (5, 5)) + np.float32(1e-3)  # or polishing lines would match all along
    matches: Array = cv2.idft(spectrum, flags=cv2.DFT_REAL_OUTPUT)[moves][:, moves]
    return matches / np.float32(matches.std() + 1e-12)


def _by_tile(pair: list[Array], move: Array) -> Array:
    """How well each tile matches, from the weakest to the strongest."""
    product = pair[0] * np.roll(pair[1], -move, (1, 0))
    tiles = cv2.resize(product, (TILES, TILES), interpolation=cv2.INTER_AREA).ravel()
    return tiles[np.abs(tiles).argsort()]


def _widely_shared(grain: Array, specks: Array) -> bool:
    """Whether the match holds without its best tiles. Laying a hump's two glints on each other would hide the hump."""
    rest = grain[:-BEST_TILES]
    beyond_chance = abs(rest.mean()) * np.sqrt(len(rest)) > 3 * rest.std()
    return bool(beyond_chance or specks[:-BEST_TILES].sum() > 0.25 * specks.sum() > 0)


def _centre(*peaks: Array) -> Array:
    """About which point the peaks are symmetrical. Marks and slopes can cancel there, so it may not be the top."""
    overlaps = np.sum([cv2.filter2D(np.pad(peak, PEAK), -1, cv2.flip(peak, -1), borderType=0) for peak in peaks], 0)
    x, y = np.add(cv2.minMaxLoc(overlaps[1:-1, 1:-1])[3], 1)
    twice: Array = np.array([x + _summit(*overlaps[y, x - 1 : x + 2]), y + _summit(*overlaps[y - 1 : y + 2, x])])
    return twice / 2 - PEAK


def _summit(before: float, at: float, after: float) -> float:
    return float(np.clip((after - before) / (2 * (2 * at - before - after) + 1e-9), -0.5, 0.5))
