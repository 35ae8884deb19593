"""Woven wire cloth: the samples of the `weave` example.

`python -m passline_tools.synthetic.weaves FOLDER` writes them, and the good pictures to teach from.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from passline import Array

from .photography import noise

SHAPE, PITCH = (240, 320), 14


def weave(seed: int, flaw: str = "") -> Array:
    """A grey picture, with no flaw or with a `hole`, a `stain` or a stray `fibre`."""
    random = np.random.default_rng(seed)
    rows, columns = np.ogrid[: SHAPE[0], : SHAPE[1]]
    spot = complex(random.uniform(60, 260), random.uniform(60, 180))
    place = (columns + 1j * rows - spot) * np.exp(1j * random.normal(0, 0.02))
    across, down = (np.pi * (each + 0.4 * noise(random, SHAPE, 70)) / PITCH for each in (place.real, place.imag))
    warp, weft = (
        np.cos(own) ** 2 * (0.8 + 0.2 * np.cos(own) * np.cos(other) * over)
        for own, other, over in ((across, down, 1), (down, across, -1))
    )
    if flaw == "hole":
        weft = weft * ((abs(place.imag) > PITCH / 2) | (abs(place.real) > 1.5 * PITCH))
    scene = 40 + 170 * np.maximum(warp, weft) * random.uniform(0.9, 1.1) * (1 + 0.03 * noise(random, SHAPE, 120))
    if flaw == "stain":
        scene *= 1 - 0.8 * np.exp(-((abs(place) / 13) ** 2))
    if flaw == "fibre":
        scene[(abs(place.imag - 0.6 * place.real - 5 * np.sin(place.real / 8)) < 1.2) & (abs(place) < 30)] = 225
    pixels: Array = (cv2.GaussianBlur(scene, (0, 0), 0.7) + random.normal(0, 2, SHAPE)).clip(0, 255).astype(np.uint8)
    return pixels


def samples() -> Iterator[tuple[str, Array]]:
    for number in range(1, 25):
        yield f"good/{number:02}", weave(number)
    for number, flaw in enumerate(("", "hole", "", "stain", "fibre"), 1):
        yield f"samples/{number}-{flaw or 'good'}", weave(100 + number, flaw)


if __name__ == "__main__":
    for name, pixels in samples():
        cv2.imwrite(str(Path(sys.argv[1], f"{name}.jpg")), pixels, [cv2.IMWRITE_JPEG_QUALITY, 75])
