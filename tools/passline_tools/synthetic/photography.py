"""What all generators share: fields of noise, and what a camera does to a scene."""

import cv2
import numpy as np
from numpy.random import Generator

from passline import Array


def between(random: Generator, low: float, high: float) -> float:
    """A size or a gain: each doubling is as likely as any other."""
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def noise(random: Generator, shape: tuple[int, ...], grain: float | tuple[float, float], octaves: int = 1) -> Array:
    """A smooth field of mean 0 and spread 1, with features of `grain` pixels, or of (across, down) for streaks.

    Each further octave adds features of half the size and half the strength.
    """
    height, width = shape[:2]
    field = np.zeros((height, width), np.float32)
    for octave in range(octaves):
        columns, rows = np.ceil(np.divide((width, height), np.maximum(np.divide(grain, 2**octave), 1))).astype(int)
        coarse = random.standard_normal((rows + 1, columns + 1), np.float32)
        field += cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC) / 2**octave
    even: Array = (field - field.mean()) / (field.std() + 1e-6)
    return even


def photographed(scene: Array, random: Generator, *, blur: float = 1.2, grain: float = 6, quality: int = 50) -> Array:
    """8-bit pixels from a grey or RGB scene in which 255 is white.

    It gets a blur of up to `blur` pixels, noise of up to `grain` levels and, half the time, JPEG of `quality` or more.
    """
    soft = cv2.GaussianBlur(scene.astype(np.float32), (0, 0), random.uniform(0.25, 1) * blur)
    noisy = soft + random.standard_normal(soft.shape, np.float32) * random.uniform(0, grain)
    pixels: Array = noisy.clip(0, 255).round().astype(np.uint8)
    if random.random() < 0.5:
        return pixels
    _, file = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(quality, 101))])
    decoded: Array = np.asarray(cv2.imdecode(file, cv2.IMREAD_UNCHANGED))
    return decoded
