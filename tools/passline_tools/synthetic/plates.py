"""Marked plates that lie anyhow on a dark belt: the samples of the `plate` example.

`python -m passline_tools.synthetic.plates FOLDER` writes them, and the reference.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import zxingcpp

from passline import Array

MM_PER_PIXEL = 0.1
BELT, METAL, INK, SCRATCH = 35, 150, 45, 235
BORE, PIN, CODE = -8 + 0j, 13 - 7j, 7 + 0j
"""In millimetres from the middle of a plate of 40 x 28 mm: two centres, and the code's top left corner."""
MODULE = 0.6


def plate(
    centre: complex,
    degrees: float,
    *,
    size: tuple[int, int] = (720, 600),
    bore: float = 12,
    serial: str = "PL-0001",
    scratch: complex | None = None,
    blur: float = 1.0,
    noise: float = 2,
) -> Array:
    """A grey picture of a plate that is turned clockwise about `centre`, in pixels from the picture's corner."""
    rows, columns = np.ogrid[: size[1], : size[0]]
    place = (columns + 0.5 + 1j * (rows + 0.5) - centre) * MM_PER_PIXEL * np.exp(-1j * np.radians(degrees))

    def covered(depth: Array) -> Array:
        """Each shape is a distance from its edge, positive inside, which gives the edge pixels their true share."""
        shares: Array = (depth / MM_PER_PIXEL + 0.5).clip(0, 1)
        return shares

    face = np.full(place.shape, METAL, np.float64)
    if serial:
        code = zxingcpp.create_barcode(serial, zxingcpp.BarcodeFormat.DataMatrix)
        modules = np.array(zxingcpp.write_barcode_to_image(code, scale=6)) == 0
        x, y = (each.astype(np.float32) * 6 / MODULE - 0.5 for each in ((place - CODE).real, (place - CODE).imag))
        face += (INK - METAL) * cv2.remap(modules.astype(np.float32), x, y, cv2.INTER_LINEAR)
    if scratch is not None:
        along = (place - scratch) * np.exp(0.5j)
        face += (SCRATCH - face) * covered(0.2 - np.hypot((abs(along.real) - 0.8).clip(0), along.imag))
    outline = 2 - np.hypot((abs(place.real) - 18).clip(0), (abs(place.imag) - 12).clip(0))
    metal = covered(np.minimum.reduce([outline, abs(place - BORE) - bore / 2, abs(place - PIN) - 2]))
    picture = cv2.GaussianBlur(BELT + metal * (face - BELT), (0, 0), blur)
    random = np.random.default_rng(round(abs(centre) * 1000 + degrees % 360))
    pixels: Array = (picture + random.normal(0, noise, picture.shape)).clip(0, 255).round().astype(np.uint8)
    return pixels


def reference() -> Array:
    """The plate's middle is 22 mm from the left, and 16 mm from the top."""
    return plate(220 + 160j, 0, size=(440, 320), serial="", noise=0)


def samples() -> Iterator[tuple[str, Array]]:
    yield "1-good", plate(350 + 290j, 12)
    yield "2-good-scratch-on-face", plate(400 + 310j, 163, serial="PL-0002", scratch=4 - 10j)
    yield "3-scratch-on-seat", plate(330 + 300j, -71, serial="PL-0003", scratch=-2 - 5j)
    yield "4-wide-bore", plate(370 + 280j, 214, serial="PL-0004", bore=12.15)
    yield "5-out-of-focus", plate(360 + 305j, 40, serial="PL-0005", blur=2.2)
    yield "6-good", plate(310 + 320j, -118, serial="PL-0006")


if __name__ == "__main__":
    cv2.imwrite(str(Path(sys.argv[1], "reference.png")), reference(), [cv2.IMWRITE_PNG_COMPRESSION, 9])
    for name, pixels in samples():
        cv2.imwrite(str(Path(sys.argv[1], "samples", f"{name}.jpg")), pixels, [cv2.IMWRITE_JPEG_QUALITY, 85])
