"""Other light on a picture."""

import cv2
import numpy as np
from numpy.random import Generator

from passline import Array


def relit(pixels: Array, random: Generator) -> Array:
    """Another exposure, gamma and colour cast, and now and then a little blur, or an uneven lamp and noise."""
    gamma, gain, *cast = np.exp(random.uniform(-1, 1, 5) * (0.3, 0.4, 0.07, 0.07, 0.07))
    curves = 255 * gain * np.array(cast) * np.linspace(0, 1, 256).reshape(256, 1, 1) ** gamma
    if random.random() < 0.2:
        pixels = cv2.GaussianBlur(pixels, (0, 0), random.uniform(0.4, 1.2))
    pixels = cv2.LUT(pixels, curves.clip(0, 255).round().astype(np.uint8))
    return _photographed(pixels, _lamp(pixels, random), 0, random) if random.random() < 0.5 else pixels


def with_highlights_and_shadows(pixels: Array, random: Generator) -> Array:
    """Under an uneven lamp, with up to two cast shadows and three highlights. `pixels` are then its reflectance."""
    shading = _lamp(pixels[::2, ::2], random)  # light is smooth, so half the resolution does
    glare = np.zeros_like(shading)
    for _ in range(random.integers(3)):
        shading = shading * (1 - random.uniform(0.2, 0.7) * _patch(shading, random, extent=0.7, softness=0.04))
    for _ in range(random.integers(4)):
        glare = glare + random.uniform(60, 255) * _patch(shading, random, extent=0.2, softness=0.08)
    size = pixels.shape[1::-1]
    return _photographed(pixels, cv2.resize(shading, size), cv2.resize(glare, size), random)


def _lamp(pixels: Array, random: Generator) -> Array:
    coarse = np.exp(random.normal(0, 0.2, (3, 3))).astype(np.float32)
    return cv2.resize(coarse, pixels.shape[1::-1], interpolation=cv2.INTER_CUBIC)


def _photographed(pixels: Array, shading: Array, glare: Array | float, random: Generator) -> Array:
    added = glare + (random.random(shading.shape, np.float32) - 0.5) * random.uniform(0, 14)
    return cv2.merge([cv2.add(channel * shading, added, dtype=cv2.CV_8U) for channel in cv2.split(pixels)])


def _patch(like: Array, random: Generator, *, extent: float, softness: float) -> Array:
    """An ellipse with a soft edge. `extent` and `softness` are the most, as shares of the picture."""
    patch, (height, width) = np.zeros_like(like), like.shape
    centre, axes = random.uniform(0, (width, height)), random.uniform(0.15, 1, 2) * extent * 2 * width
    cv2.ellipse(patch, (centre.tolist(), axes.tolist(), random.uniform(0, 180)), 1, -1)
    window = 1 + round(random.uniform(0.2, 1) * softness * 2 * width)
    return cv2.blur(cv2.blur(patch, (window, window)), (window, window))
