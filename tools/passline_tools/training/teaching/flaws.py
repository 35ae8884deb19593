"""Made-up flaws, which show in what directions a real one may move the features of a good part."""

import math

import cv2
import numpy as np

from passline import Array

PIXELS_FOR_EACH = 12_000


def with_flaws(pixels: Array, random: np.random.Generator) -> tuple[Array, Array]:
    """The picture with scratches, stains and pieces of itself out of place, and how far they cover each pixel."""
    height, width = pixels.shape[:2]
    flawed, covered = pixels.astype(np.float32), np.zeros((height, width), np.float32)
    for _ in range(math.ceil(height * width / PIXELS_FOR_EACH)):
        place, kind = random.uniform((0, 0), (width, height)), random.choice(3, p=(0.33, 0.4, 0.27))
        shape = np.zeros((height, width), np.uint8)
        if kind == 0:
            heading = random.uniform(0, 2 * np.pi)
            steps = random.uniform(2, 10) * np.array([np.cos(heading), np.sin(heading)]) + random.normal(
                0, 1.5, (10, 2)
            )
            path = (place + steps.cumsum(0)).astype(np.int32)
            cv2.polylines(shape, [path], False, [255], int(random.integers(1, 4)), cv2.LINE_AA)
        else:
            corners = (place + random.normal(0, _between(2, 30, random), (7, 2))).astype(np.int32)
            cv2.fillConvexPoly(shape, cv2.convexHull(corners), [255], cv2.LINE_AA)
        if kind == 2:
            turn = cv2.getRotationMatrix2D((width / 2, height / 2), random.uniform(0, 360), 1)
            filling = cv2.warpAffine(pixels, turn, (width, height), borderMode=cv2.BORDER_REFLECT)
        else:  # darker twice as often as brighter. The offset lets a flaw show on black
            filling = (flawed + 20) * math.exp(random.choice([-1, -1, 1]) * _between(0.1, 0.8, random)) - 20
        cover = cv2.GaussianBlur(shape.astype(np.float32) / 255, (0, 0), 0.8)
        flawed, covered = flawed + cover[..., None] * (filling - flawed), np.maximum(covered, cover)
    return flawed.clip(0, 255).round().astype(np.uint8), covered


def _between(low: float, high: float, random: np.random.Generator) -> float:
    """Small values are as likely to be doubled as large ones."""
    return float(low * (high / low) ** random.random())
