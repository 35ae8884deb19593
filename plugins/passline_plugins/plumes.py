"""Finding and measuring a plume of sparks, or any other jet."""

import math

import cv2
import numpy as np

from passline import Angle, Array, Image, Length, Mask, Ratio, deg, percent, step

WHITE_HOT = 240
LEAST_WARMTH = 0.1
"""By how much of its red a glowing pixel's blue falls short."""
MOST_POINTS = 3000
STRAYS = 0.002
"""The share of the pixels at each end that a length leaves out."""


@step(labels=["glow"])
def glow(image: Image) -> Mask:
    """Find what glows in a picture that is known to show some: bright in red, by Otsu's level, and warm or white-hot.

    Use it inside a detector's boxes. In a grey picture, brightness alone decides.
    """
    red, green, blue = cv2.split(image.rgb)
    found = cv2.threshold(red, 0, 1, cv2.THRESH_OTSU)[1].view(bool)
    if cv2.norm(red, blue, cv2.NORM_INF):
        found &= (red >= WHITE_HOT) | ((red >= green) & (blue < cv2.convertScaleAbs(red, alpha=1 - LEAST_WARMTH)))
    return Mask(found, image.grid, ["glow"])


@step
def direction(mask: Mask) -> Angle:
    """Where a plume flies, from its narrow end to its wide one: 0° is to the right, and 90° up. With no plume, 0°."""
    heading = _heading(_places(mask))
    return deg(-math.degrees(np.angle(heading)) % 360)


@step
def reach(mask: Mask) -> Length:
    """The length of a plume along its direction, as far as it is in view. With no plume, zero."""
    places = _places(mask)
    heading, middle = _heading(places), places.mean()
    ends = middle + heading * np.quantile(((places - middle) / heading).real, (STRAYS, 1 - STRAYS))
    return mask.grid.distance(*ends.view(float).reshape(2, 2))


@step
def brightness(image: Image, mask: Mask) -> Ratio:
    """The mean grey of the picture under a mask, where white is 100 %. Under an empty mask, zero."""
    under = mask.pixels if mask.grid is image.grid else mask.grid.project(mask.pixels, image.grid)
    x, y, width, height = cv2.boundingRect(under)
    red, green, blue, _ = cv2.mean(image.rgb[y : y + height, x : x + width], under[y : y + height, x : x + width])
    return percent((0.299 * red + 0.587 * green + 0.114 * blue) / 2.55)


def _places(mask: Mask) -> Array:
    """An even sample of the mask's pixels, as x + iy. An empty mask is one point, which has no length."""
    points = cv2.findNonZero(mask.pixels)
    if points is None:
        return np.zeros(1, complex)
    return points.reshape(-1, 2)[:: -(-len(points) // MOST_POINTS)].astype(float).view(complex)[:, 0]


def _heading(places: Array) -> complex:
    """The long axis, pointing to where the plume is wider."""
    offsets = places - places.mean()
    axis = np.exp(0.5j * np.angle((offsets * offsets).sum()))
    turned = offsets / axis
    return complex(axis if (turned.real * turned.imag**2).sum() >= 0 else -axis)
