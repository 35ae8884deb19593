"""Sets a real defect into another surface. Training and the detectability study both do it this way."""

from typing import NamedTuple

import cv2
import numpy as np

from passline import Array


class Pasted(NamedTuple):
    pixels: Array
    covered: Array
    """Where they come from the source: the defect and a narrow rim."""
    gain: float
    """How much brighter the ground is than the source."""


def paste(source: Array, defect: Array, ground: Array) -> Pasted:
    """What `defect` marks in `source`, matched to the colour of the ground around it. All three are of one size."""
    near = cv2.dilate((defect > 0).view(np.uint8), np.ones((7, 7), np.uint8))
    ring = cv2.dilate(near, np.ones((9, 9), np.uint8)) - near
    gain = np.add(cv2.mean(ground, ring), 4) / np.add(cv2.mean(source, ring), 4)
    weight = cv2.GaussianBlur(near.astype(np.float32), (0, 0), 1.5)
    pixels = cv2.blendLinear(cv2.multiply(source, gain), ground, weight, 1 - weight)
    return Pasted(pixels, near, float(gain[: 3 if ground.ndim == 3 else 1].mean()))
