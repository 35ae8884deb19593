"""Mosaics for a detector: four pictures that meet at a random point."""

import cv2
import numpy as np

from passline import Array
from passline_plugins.passes import DETECTOR_GREY

from .crops import Crops
from .lighting import relit

LEAST_VISIBLE = 0.25
"""Of a box's area. A smaller piece at the edge is not asked for."""
SINGLE_SHARE = 0.5


def mosaic(crops: Crops) -> tuple[Array, Array]:
    """Pixels, and a row for each box: its class, left, top, right and bottom.

    Half are one picture alone, as the detector will meet them, so that it also learns boxes too large for a quarter.
    """
    side, random = crops.side, crops.random
    x, y = (side, side) if crops.chance(SINGLE_SHARE) else random.integers(side // 4, 3 * side // 4, 2)
    pixels, boxes = np.empty((side, side, 3), np.uint8), []
    for left, top, right, bottom in ((0, 0, x, y), (x, 0, side, y), (0, y, x, side), (x, y, side, side)):
        if right > left and bottom > top:
            pixels[top:bottom, left:right], own = _piece(crops, np.array((right - left, bottom - top)))
            boxes.append(own + np.array((0, left, top, left, top)))
    return pixels, np.concatenate(boxes)


def _piece(crops: Crops, size: Array) -> tuple[Array, Array]:
    random = crops.random
    spot = crops.defect_spot() if crops.chance(0.7) else crops.any_spot()
    sample = crops.samples[spot.sample]
    gain = np.exp(random.uniform(-0.5, 0.3) + random.uniform(-0.1, 0.1, 2)) * (random.choice((-1, 1)), 1)
    shift = random.uniform(0.2, 0.8, 2) * size - gain * (spot.x, spot.y)
    to_piece = np.column_stack([np.diag(gain), shift + gain / 2 - 0.5])
    pixels = cv2.warpAffine(sample.pixels, to_piece, size.tolist(), borderValue=DETECTOR_GREY)
    whole = np.sort(sample.boxes[:, 1:].reshape(-1, 2, 2) * gain + shift, 1)
    visible = whole.clip(0, size)
    shown = np.diff(visible, axis=1).prod((1, 2)) > LEAST_VISIBLE * np.diff(whole, axis=1).prod((1, 2))
    return relit(pixels, random), np.column_stack([sample.boxes[:, 0], visible.reshape(-1, 4)])[shown]
