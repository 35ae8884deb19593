"""Renders bad light onto a picture, which then is its own reflectance."""

import cv2
import numpy as np

from passline import Array


def with_highlights_and_shadows(pixels: Array, random: np.random.Generator) -> Array:
    """The picture under an uneven lamp, with up to two cast shadows, up to three highlights, and sensor noise."""
    height, width = pixels.shape[:2]
    lamp = np.exp(random.normal(0, 0.15, (3, 3))).astype(np.float32)
    shading: Array = cv2.resize(lamp, (width, height), interpolation=cv2.INTER_CUBIC)
    glare = np.zeros_like(shading)
    for _ in range(random.integers(3)):
        shading = shading * (1 - random.uniform(0.2, 0.7) * _patch(width, height, random, extent=0.7, softness=0.04))
    for _ in range(random.integers(4)):
        glare += random.uniform(60, 255) * _patch(width, height, random, extent=0.2, softness=0.08)
    noise = random.standard_normal(pixels.shape, np.float32) * random.uniform(0, 6)
    lit: Array = (pixels * shading[..., None] + glare[..., None] + noise).clip(0, 255).astype(np.uint8)
    return lit


def _patch(width: int, height: int, random: np.random.Generator, *, extent: float, softness: float) -> Array:
    """An ellipse with a soft edge. `extent` and `softness` are the most, as shares of the picture."""
    patch = np.zeros((height, width), np.float32)
    centre, axes = random.uniform(0, (width, height)), random.uniform(0.15, 1, 2) * extent * 2 * width
    cv2.ellipse(patch, (centre.tolist(), axes.tolist(), random.uniform(0, 180)), 1, -1)
    window = 1 + round(random.uniform(0.2, 1) * softness * 2 * width)
    return cv2.blur(cv2.blur(patch, (window, window)), (window, window))
