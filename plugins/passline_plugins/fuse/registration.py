"""How far a part has moved between two pictures that are lit from different sides."""

import cv2
import numpy as np

from passline import Array

SEARCH_SIDE = 384
FARTHEST = 1 / 8
"""Of the picture's longer side."""
TILES = 6
CLEAR = 5
"""How far a match must stand above the others, in their standard deviations."""


def displacement(first: Array, second: Array) -> Array:
    """(x, y) in pixels. Zero unless the pictures agree on a move in several places."""
    factor = max(2, round(np.sqrt(first.size) / SEARCH_SIDE))
    if min(first.shape) < 32 * factor:
        return np.zeros(2)
    one, other = _detail(first, factor), _detail(second, factor)
    reach = min(round(FARTHEST * max(one.shape)), min(one.shape) // 3)
    # A mark looks the same under both lights, a slope the opposite, and either is strong in both.
    pairs = (one, other), (_strength(one), _strength(other))
    alike, strong = (_matches(*pair, reach) for pair in pairs)
    score = np.hypot(alike, strong.clip(0))
    y, x = np.add(np.unravel_index(score[1:-1, 1:-1].argmax(), score[1:-1, 1:-1].shape), 1)
    if score[y, x] < CLEAR:
        return np.zeros(2)
    pair, sign = (pairs[0], np.sign(alike[y, x])) if abs(alike[y, x]) > strong[y, x] else (pairs[1], 1)
    if not _widely_shared(*pair, x - reach, y - reach, sign):
        return np.zeros(2)
    return factor * np.array(
        [x - reach + _summit(*score[y, x - 1 : x + 2]), y - reach + _summit(*score[y - 1 : y + 2, x])]
    )


def _detail(grey: Array, factor: int) -> Array:
    """Fine contrast, limited so that no single glint outweighs the grain of the surface."""
    height, width = (side // factor for side in grey.shape)
    small = cv2.resize(grey[: height * factor, : width * factor], (width, height), interpolation=cv2.INTER_AREA)
    levels = small.astype(np.float32) + 16
    contrast = levels / cv2.blur(levels, (5, 5)) - 1
    limit = 4 * np.abs(contrast[::4, ::4]).mean() + 1e-3
    limited: Array = contrast.clip(-limit, limit)
    return limited


def _strength(detail: Array) -> Array:
    strength = np.abs(detail)
    varying: Array = strength - cv2.blur(strength, (9, 9))
    return varying


def _matches(one: Array, other: Array, reach: int) -> Array:
    """The correlation for each move of up to `reach` each way, in standard deviations of a chance match."""
    height, width = (cv2.getOptimalDFTSize(side) for side in one.shape)
    spectra = [
        cv2.dft(cv2.copyMakeBorder(each, 0, height - len(each), 0, width - each.shape[1], 0)) for each in (other, one)
    ]
    moves = np.arange(-reach, reach + 1)
    matches: Array = cv2.idft(cv2.mulSpectrums(*spectra, 0, conjB=True), flags=cv2.DFT_REAL_OUTPUT)[moves][:, moves]
    return matches / (matches.std() + 1e-12)


def _widely_shared(one: Array, other: Array, x: int, y: int, sign: float) -> bool:
    """Whether the match holds without its best tiles. Laying a hump's two glints on each other would hide the hump."""
    products = one * np.roll(other, (-y, -x), (0, 1))
    tiles = np.sort(sign * cv2.resize(products, (TILES, TILES), interpolation=cv2.INTER_AREA), None)
    return bool(tiles[:-4].sum() > 0.25 * tiles.sum() > 0)


def _summit(before: float, at: float, after: float) -> float:
    return float(np.clip((after - before) / (2 * (2 * at - before - after) + 1e-9), -0.5, 0.5))
