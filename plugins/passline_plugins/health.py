"""Measurements of the picture itself, so that a dirty lens or a failing light cannot pass parts."""

import math
from functools import reduce
from typing import Annotated

import cv2
import numpy as np
from pydantic import Field

from passline import Array, Image, Ratio, percent, step

FINE, COARSE = 0.8, 3.0
"""The two smoothings, in pixels, whose slopes `focus` compares."""
PIXEL_BLUR = 0.5
"""The square pixels by which a pixel's area and the taking of a slope blur a perfect edge."""
LEAST_SLOPE = 0.7
"""Grey levels a pixel, which is a step of five."""
WHITE = 250
HIDDEN_BLUR, LEAST_VISIBLE_BLUR = 4, 0.3
"""Clipping cuts off most of a soft edge, so its blur may be this many times what is left. Whole edges may show less."""


@step(presence=False)
def focus(image: Image) -> Ratio:
    """How sharp the strongest edges are: about 100 % for a perfect step, and 0 % with no edges.

    Noise and a dim light hardly change it. An edge that is clipped at white or black counts as softer than it looks.
    """
    grey = image.grey.astype(np.float32)
    fine = cv2.GaussianBlur(grey, (0, 0), FINE)
    coarse = cv2.GaussianBlur(fine, (0, 0), math.sqrt(COARSE**2 - FINE**2))
    across, down = (cv2.Sobel(coarse, -1, dx, 1 - dx, ksize=1, scale=0.5) for dx in (1, 0))
    strength = cv2.magnitude(across, down)
    if image.grid.inside is not None:
        strength *= image.grid.inside
    least = max(LEAST_SLOPE, 0.35 * cv2.norm(grey, fine, cv2.NORM_L1) / grey.size)  # twice the slopes of noise alone
    blur = _blur(fine, across, down, strength, least)
    if (clipped := (_brightest(image) >= WHITE) | (fine < 1)).any():
        whole = strength * (1 - cv2.dilate(clipped.view(np.uint8), np.ones((15, 15), np.uint8)))
        of_whole = _blur(fine, across, down, whole, max(least, strength.max() / 3))
        blur = np.clip(of_whole, blur, HIDDEN_BLUR * max(blur, LEAST_VISIBLE_BLUR))
    return percent(100 * (_ratio(blur) - 1) / (_ratio(0) - 1))


def _blur(fine: Array, across: Array, down: Array, strength: Array, least: float) -> float:
    """In pixels, of the strongest edges. The fine slope is taken along the coarse one, so that its noise cancels."""
    strength = strength[1:-1, 1:-1]
    if (strongest := strength.max(initial=0)) < least:
        return math.inf
    rows, columns = np.divmod(np.flatnonzero(strength >= strongest / 2), strength.shape[1])
    y, x = rows + 1, columns + 1
    u, v, steepness = across[y, x], down[y, x], strength[rows, columns]
    dx, dy = np.rint(u / steepness).astype(int), np.rint(v / steepness).astype(int)
    ahead, behind = (np.hypot(across[y + way * dy, x + way * dx], down[y + way * dy, x + way * dx]) for way in (1, -1))
    crest = (steepness >= ahead) & (steepness >= behind)
    along = u * (fine[y, x + 1] - fine[y, x - 1]) + v * (fine[y + 1, x] - fine[y - 1, x])
    ratio = along[crest].sum() / 2 / np.sum(steepness[crest] ** 2) if crest.any() else 1
    if ratio <= 1:
        return math.inf
    return math.sqrt(max(0, (COARSE**2 - FINE**2) / (ratio**2 - 1) - FINE**2 - PIXEL_BLUR))


def _ratio(blur: float) -> float:
    """Of the fine slope to the coarse one."""
    return math.sqrt(1 + (COARSE**2 - FINE**2) / (FINE**2 + PIXEL_BLUR + blur**2))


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
def glare(image: Image, *, level: Annotated[int, Field(ge=1, le=255)] = WHITE) -> Ratio:
    """The share of the picture in which any colour reaches `level`, so that a defect there could not be seen."""
    counts = _histogram(image, _brightest(image))
    return percent(100 * counts[level:].sum() / counts.sum())


def _brightest(image: Image) -> Array:
    """Of each pixel's colours."""
    return reduce(cv2.max, cv2.split(image.pixels))


def _histogram(image: Image, channel: Array) -> Array:
    inside = image.grid.inside
    return (
        cv2.calcHist([channel], [0], inside if inside is None else inside.view(np.uint8), [256], [0, 256])
        .ravel()
        .astype(float)
    )
