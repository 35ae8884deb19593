"""Measuring a plume of sparks, or any other jet."""

import cmath
import math

import cv2
import numpy as np

from passline import Angle, Array, Box, Image, Length, Mask, Ratio, deg, percent, step

ENOUGH_PIXELS, ENOUGH_EDGES = 10_000, 1500
SLENDER = 0.85
"""From 0 for a round plume to 1 for a line. This is one that is 3.5 times as long as wide."""
STRAYS = 0.002
"""The share of the pixels at each end that a length leaves out."""


@step
def direction(image: Image, mask: Mask) -> Angle:
    """Where a plume flies, away from the point that its streaks come from.

    0° is to the right, and 90° is up. With no plume, it is 0°.
    """
    grey, under = _close(image, mask)
    stride = max(round(math.sqrt(grey.size / ENOUGH_PIXELS)), 1)
    size = [max(side // stride, 1) for side in grey.shape[::-1]]
    grey, under = cv2.resize(grey, size), cv2.resize(under, size, interpolation=cv2.INTER_NEAREST)
    m = cv2.moments(under, binaryImage=True)
    if not m["m00"]:
        return deg(0)
    heading = -_source(grey, under, np.array((m["m10"], m["m01"])) / m["m00"])
    stretch = complex(m["mu20"] - m["mu02"], 2 * m["mu11"])
    if abs(stretch) > SLENDER * (m["mu20"] + m["mu02"]):  # its streaks are nearly parallel, and its axis says more
        axis = cmath.sqrt(stretch)
        heading = axis if (heading / axis).real > 0 else -axis
    return deg(-math.degrees(cmath.phase(heading)) % 360)


@step
def reach(mask: Mask, direction: Angle) -> Length:
    """How long a plume is in a direction, as far as it is in view. With no plume, zero."""
    way = np.array((math.cos(direction.to("rad")), -math.sin(direction.to("rad"))))
    x, y, width, height = cv2.boundingRect(mask.pixels)
    if not width:
        return mask.grid.distance((0, 0), (0, 0))
    points = cv2.findNonZero(mask.pixels[y : y + height, x : x + width]).reshape(-1, 2)
    along = np.sort(points[:: math.ceil(len(points) / ENOUGH_PIXELS)] @ way)
    strays, middle = int(STRAYS * len(along)), np.array((x + width / 2, y + height / 2))
    half = way * (along[-1 - strays] - along[strays] + 1) / 2
    return mask.grid.distance(middle - half, middle + half)


@step
def brightness(image: Image, mask: Mask) -> Ratio:
    """The mean grey of the picture under a mask, where white is 100 %. Under an empty mask, zero."""
    return percent(cv2.mean(*_close(image, mask))[0] / 2.55)


def _close(image: Image, mask: Mask) -> tuple[Array, Array]:
    """The grey picture and the mask, in the box of what was found."""
    under = mask.pixels if mask.grid is image.grid else mask.grid.project(mask.pixels, image.grid)
    x, y, width, height = cv2.boundingRect(under)
    box = Box(x, y, max(width, 1), max(height, 1))
    return image.crop(box).grey, under[box.slices]


def _source(grey: Array, under: Array, middle: Array) -> complex:
    """The point that the sharpest edges in the plume run towards, from its middle."""
    inside = np.flatnonzero(under != 0)
    across, down = (cv2.Scharr(grey, cv2.CV_32F, *order).take(inside) for order in ((1, 0), (0, 1)))
    strengths = across * across + down * down
    sharpest = np.argpartition(strengths, -min(ENOUGH_EDGES, len(inside)))[-ENOUGH_EDGES:]
    places = np.column_stack(np.divmod(inside[sharpest], grey.shape[1])[::-1]) - middle
    normals = np.column_stack([across[sharpest], down[sharpest]]) / np.sqrt(strengths[sharpest, None] + 1.0)
    offsets = (normals * places).sum(1)

    def votes(sources: Array) -> Array:
        """What each edge counts for each source. One that points elsewhere is not a streak."""
        squares = (sources**2).sum(1)[:, None] - 2 * sources @ places.T + (places**2).sum(1)
        counted: Array = strengths[sharpest] / ((sources @ normals.T - offsets) ** 2 / (squares + 1) + 0.02)
        return counted

    guesses = np.vstack([cv2.convexHull(places.astype(np.float32)).reshape(-1, 2), (0, 0)])
    source = guesses[votes(guesses).sum(1).argmax()]
    for _ in range(2):
        weighted = normals.T * votes(source[None])
        source = np.linalg.solve(weighted @ normals + 1e-3 * np.eye(2), weighted @ offsets)
    return complex(*source)
