"""Stamped 40 mm discs against a backlight: the samples of the `disc` example.

`python -m passline_tools.synthetic.discs FOLDER` writes them.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from passline import Array

MM_PER_PIXEL = 0.1
WIDTH, HEIGHT = 640, 480


def disc(seed: int, *, diameter: float = 40, ovality: float = 0, chip: float = 0, offcut: float = 0) -> Array:
    """A grey picture. `ovality` is the difference of the axes, and `chip` and `offcut` are radii, all in mm."""
    random = np.random.default_rng(seed)
    rows, columns = np.mgrid[:HEIGHT, :WIDTH]
    plane = ((columns - WIDTH / 2) + 1j * (rows - HEIGHT / 2)) * MM_PER_PIXEL
    place = (plane - complex(*random.uniform(-2, 2, 2))) * np.exp(1j * random.uniform(0, 2 * np.pi))

    # Each shape is a distance from its edge, positive inside, which gives the edge pixels their true share.
    depth = (diameter + ovality * np.cos(2 * np.angle(place))) / 2 - np.abs(place)
    if chip:
        depth = np.minimum(depth, np.abs(place - diameter / 2) - chip)
    if offcut:
        depth = np.maximum(depth, offcut - np.abs(plane - (26 + 17j)))
    covered = (depth / MM_PER_PIXEL + 0.5).clip(0, 1)

    backlight = random.uniform(205, 230) * (1 - 0.06 * (np.abs(plane) / 40) ** 2)
    picture = cv2.GaussianBlur(backlight + covered * (38 - backlight), (0, 0), 0.9)
    pixels: Array = (picture + random.normal(0, 2, picture.shape)).clip(0, 255).round().astype(np.uint8)
    return pixels


def samples() -> Iterator[tuple[str, Array]]:
    yield "1-good", disc(1)
    yield "2-good", disc(2, diameter=40.06)
    yield "3-undersize", disc(3, diameter=39.6)
    yield "4-good-marginal", disc(4, diameter=40.17)
    yield "5-oval", disc(5, ovality=1.2)
    yield "6-chipped", disc(6, chip=4)
    yield "7-good", disc(7, diameter=39.95)
    yield "8-offcut", disc(8, offcut=3.5)


if __name__ == "__main__":
    for name, pixels in samples():
        cv2.imwrite(str(Path(sys.argv[1], f"{name}.jpg")), pixels, [cv2.IMWRITE_JPEG_QUALITY, 85])
