"""Phone photos of scraped surfaces, with a yellow one-inch marker on them.

`python -m passline_tools.synthetic.scraping_photos FOLDER` writes the samples of the `scraping` example.
"""

import colorsys
import sys
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from passline import Array

from .photography import photographed
from .scraping import F32, INCH, Surface, lit, surface

BENCH = (74, 70, 66)
SIZE = 256
SAMPLES = {
    "1-good": (20, "bright spots in blue"),
    "2-good": (5, "blue on Turcite"),
    "3-too-little-contact": (51, "bright spots on Turcite"),
    "4-too-few-points": (17, "red lead on cast iron"),
    "5-unfinished": (24, "blue on cast iron"),
}


class Photo(NamedTuple):
    """`corners` are the marker's inner ones, clockwise from the surface's top left."""

    pixels: Array
    corners: Array


def workpiece(random: Generator, kind: str | None = None) -> Surface:
    """Two inches square, at twice the resolution that is inspected."""
    return surface(random, 4 * SIZE, 2 * SIZE / INCH, kind)


def truth(part: Surface) -> Array:
    """The spots within the marker, as `rectify` would show them."""
    inside = part.spots[SIZE:-SIZE, SIZE:-SIZE]
    return cv2.resize(inside, (SIZE, SIZE), interpolation=cv2.INTER_AREA) > 0.5


def photo(part: Surface, random: Generator, *, tilt: float, size: tuple[int, int] = (4000, 3000)) -> Photo:
    """The marker lies on the middle of the surface. The camera is turned any way, and tilted by `tilt` degrees."""
    side, half = len(part.colours), INCH / 2 * part.per_mm
    out = np.abs(np.arange(side, dtype=F32) - (side - 1) / 2) - F32(half)
    out = np.maximum(out, out[:, None])
    frame = (np.minimum(out, F32(random.uniform(2.5, 6) * part.per_mm) - out) + 0.5).clip(0, 1)[..., None]
    yellow = np.array(colorsys.hsv_to_rgb(*random.uniform((50 / 360, 0.75, 200), (60 / 360, 0.95, 240))), F32)
    scene = lit(part.colours + frame * (yellow - part.colours), part.per_mm, random)

    axis, turn = random.uniform(0, 2 * np.pi, 2)
    tilted = cv2.Rodrigues(np.radians(tilt) * np.array([np.cos(axis), np.sin(axis), 0]))[0]
    rotation = tilted @ cv2.Rodrigues(np.array([0, 0, turn]))[0]
    distance, centre = random.uniform(7, 12) * half, random.uniform(0.46, 0.54, 2) * size
    focal = max(random.uniform(0.22, 0.4) * min(size), 450) * distance / (2 * half)
    camera = np.array([(focal, 0, centre[0]), (0, focal, centre[1]), (0, 0, 1)])
    from_middle = camera @ np.column_stack([rotation[:, :2], (0, 0, distance)])
    matrix = from_middle @ [(1, 0, (1 - side) / 2), (0, 1, (1 - side) / 2), (0, 0, 1)]
    seen = cv2.warpPerspective(scene, matrix, size, borderValue=BENCH)
    corners = cv2.perspectiveTransform(half * np.array([[(-1.0, -1), (1, -1), (1, 1), (-1, 1)]]), from_middle)[0]
    return Photo(photographed(seen, random, blur=min(size) / 1200, grain=5, quality=70), corners)


if __name__ == "__main__":
    for name, (seed, kind) in SAMPLES.items():
        random = np.random.default_rng(seed)
        pixels = photo(workpiece(random, kind), random, tilt=random.uniform(10, 45), size=(1440, 1080)).pixels
        cv2.imwrite(str(Path(sys.argv[1], f"{name}.jpg")), pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 80])
