"""Measurements of the picture itself, so that a dirty lens or a failing light cannot pass parts."""

import math
from typing import Annotated

import cv2
import numpy as np
from pydantic import Field

from passline import Array, Image, Ratio, percent, step

FINE, COARSE = 0.8, 3.0
"""The two smoothings, in pixels, whose slopes `focus` compares."""
SHARPEST = math.sqrt((COARSE**2 + 0.5) / (FINE**2 + 0.5))
"""Their ratio at a perfect edge, which a pixel's area and the taking of a slope blur by half a square pixel."""
LEAST_SLOPE = 0.7
"""Grey levels a pixel, which is a step of five."""


@step(presence=False)
def focus(image: Image) -> Ratio:
    """How sharp the strongest edges are: about 100 % for a perfect step, and 0 % with no edges.

    Noise and a dim light hardly change it. Overexposure raises it, so limit `glare` too.
    """
    grey = image.grey.astype(np.float32)
    fine = cv2.GaussianBlur(grey, (0, 0), FINE)
    coarse = cv2.GaussianBlur(fine, (0, 0), math.sqrt(COARSE**2 - FINE**2))
    across, down = (cv2.Sobel(coarse, -1, dx, 1 - dx, ksize=1, scale=0.5) for dx in (1, 0))
    strength = cv2.magnitude(across, down)[1:-1, 1:-1]
    if image.grid.inside is not None:
        strength *= image.grid.inside[1:-1, 1:-1]
    grain = cv2.norm(grey, fine, cv2.NORM_L1) / grey.size
    if strength.max(initial=0) < max(LEAST_SLOPE, 0.35 * grain):  # noise alone gives slopes of up to half of that
        return percent(0)
    # The fine slope is taken along the coarse one, so its noise cancels. Only an edge's very crest is used.
    rows, columns = np.divmod(np.flatnonzero(strength >= strength.max() / 2), strength.shape[1])
    y, x = rows + 1, columns + 1
    u, v, steepness = across[y, x], down[y, x], strength[rows, columns]
    dx, dy = np.rint(u / steepness).astype(int), np.rint(v / steepness).astype(int)
    ahead, behind = (np.hypot(across[y + way * dy, x + way * dx], down[y + way * dy, x + way * dx]) for way in (1, -1))
    crest = (steepness >= ahead) & (steepness >= behind)
    along = u * (fine[y, x + 1] - fine[y, x - 1]) + v * (fine[y + 1, x] - fine[y - 1, x])
    ratio = along[crest].sum() / 2 / np.sum(steepness[crest] ** 2) if crest.any() else 1
    return percent(100 * min(max((ratio - 1) / (SHARPEST - 1), 0), 1))


@step(presence=False)
def exposure(image: Image) -> Ratio:
    """The mean brightness, as a share of white."""
    return percent(100 * np.average(np.arange(256), weights=_histogram(image, image.grey)) / 255)


@step(presence=False)
def contrast(image: Image) -> Ratio:
    """The span of the brightness as a share of white, less the darkest and brightest 1 %. Haze on a lens lowers it."""
    counts = _histogram(image, image.grey).cumsum()
    darkest, brightest = np.searchsorted(counts, counts[-1] * np.array([0.01, 0.99]))
    return percent(100 * (brightest - darkest) / 255)


@step(presence=False)
def glare(image: Image, *, level: Annotated[int, Field(ge=1, le=255)] = 250) -> Ratio:
    """The share of the picture in which any colour reaches `level`, so that a defect there could not be seen."""
    pixels = image.pixels
    if pixels.ndim == 3:
        red, green, blue = cv2.split(pixels)
        pixels = cv2.max(cv2.max(red, green), blue)
    counts = _histogram(image, pixels)
    return percent(100 * counts[level:].sum() / counts.sum())


def _histogram(image: Image, channel: Array) -> Array:
    inside = image.grid.inside
    return (
        cv2.calcHist([channel], [0], inside if inside is None else inside.view(np.uint8), [256], [0, 256])
        .ravel()
        .astype(float)
    )
