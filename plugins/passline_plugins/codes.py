"""Reading Data Matrix, QR and barcodes."""

import itertools
import math
from collections.abc import Iterator
from typing import Annotated, Literal

import cv2
import numpy as np
from pydantic import Field

from passline import Array, Image, InspectionError, step

Format = Literal["data_matrix", "qr", "code_128", "ean_upc", "aztec", "pdf417", "code_93", "code_39", "itf", "codabar"]
ZXING_NAMES = {
    "data_matrix": "DataMatrix",
    "qr": "QRCode",
    "code_128": "Code128",
    "ean_upc": "EANUPC",
    "aztec": "Aztec",
    "pdf417": "PDF417",
    "code_93": "Code93",
    "code_39": "Code39",
    "itf": "ITF",
    "codabar": "Codabar",
}
CHECKED: tuple[Format, ...] = ("data_matrix", "qr", "code_128", "ean_upc", "aztec", "pdf417", "code_93")
"""The others have no check character, so a damaged one can read as another text."""
READ_AT_ANY_TURN = {"data_matrix", "qr", "aztec"}


@step(presence=True)
def read_code(image: Image, *, formats: Annotated[tuple[Format, ...], Field(min_length=1)] = CHECKED) -> str:
    """The text of the one Data Matrix, QR code or barcode in the picture. None, or two that differ, are ERROR.

    Code 39, ITF and Codabar are read only when `formats` names them.
    """
    import zxingcpp

    wanted = zxingcpp.barcode_formats_from_str(",".join(ZXING_NAMES[name] for name in formats))
    grey, inside = image.grey, image.grid.inside
    if inside is not None:
        grey = np.where(inside, grey, np.uint8(cv2.mean(grey, inside.view(np.uint8))[0]))

    def read(picture: Array) -> set[str]:
        return {code.text for code in zxingcpp.read_barcodes(picture, wanted)} - {""}

    texts = next(filter(None, map(read, _attempts(grey))), set[str]())
    if not texts or set(formats) - READ_AT_ANY_TURN:  # slanting bars may lie beside a code that was read
        texts = texts.union(*map(read, _turned(grey)))
    if len(texts) > 1:
        raise InspectionError(f"there are {len(texts)} different codes in the picture. `crop` to the one to read")
    if not texts:
        raise InspectionError("there is no readable code in the picture")
    return texts.pop()


def _attempts(grey: Array) -> Iterator[Array]:
    """As it is; smoothed; with dark or bright dots joined; and enlarged, if it is small."""
    yield grey
    yield cv2.GaussianBlur(grey, (0, 0), 1.5)
    for side, join in itertools.product((3, 5), (cv2.erode, cv2.dilate)):
        yield join(grey, np.ones((side, side), np.uint8))
    if grey.size <= 500_000:
        yield cv2.resize(grey, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)


def _turned(grey: Array) -> Iterator[Array]:
    """Bars are read only when they are nearly level or upright."""
    height, width = grey.shape
    for degrees in (45, 22.5, 67.5):
        cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
        size = round(width * cos + height * sin), round(width * sin + height * cos)
        turn = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
        turn[:, 2] += (size[0] - width) / 2, (size[1] - height) / 2
        yield cv2.warpAffine(grey, turn, size, borderValue=cv2.mean(grey))
