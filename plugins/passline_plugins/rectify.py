"""From a photo of a square marker to the surface inside it, seen straight on and to scale."""

import math
from typing import Annotated

import cv2
import numpy as np
from pydantic import AfterValidator

from passline import Angle, Box, Image, InspectionError, Length, Positive, Scale, mm, px, step

from .marker import find_marker

LARGEST = 4096


def _degrees(hues: str) -> tuple[float, float]:
    """The ends of `50..60 deg`."""
    low, dots, high = (part.strip() for part in hues.partition(".."))
    if not dots or "..." in hues:
        raise ValueError("write a range, as in 50..60 deg")
    return Angle.parse(f"{low} deg" if low[-1:].isdigit() else low).to("deg"), Angle.parse(high).to("deg")


Hues = Annotated[str, AfterValidator(lambda hues: _degrees(hues) and hues)]


@step(calibrates=True)
def rectify(
    image: Image,
    *,
    hue: Hues = "50..60 deg",
    side: Annotated[Length, Positive] = mm(25.4),
    size: Annotated[Length, Positive] = px(256),
) -> Image:
    """Find the one square frame of this `hue`, and give what is inside it as `size` by `size` pixels.

    `side` is the frame's inner width. A photo that would have to be enlarged is ERROR. The result's outermost
    pixels repeat their inner neighbours.
    """
    if side.unit == "px" or size.unit != "px" or not 8 <= size.value <= LARGEST:
        raise InspectionError(f"`side` is a real length, and `size` lies between 8 px and {LARGEST} px")
    corners, wanted = find_marker(image.rgb, *_degrees(hue)), round(size.value)
    edges = np.linalg.norm(corners - np.roll(corners, 1, 0), axis=1)
    if edges.min() < wanted:
        raise InspectionError(f"the marker's side is {edges.min():.0f} px, and needs {wanted}. Move closer")
    left, top = np.floor(corners.min(0) - 1).clip(0).astype(int).tolist()
    right, bottom = np.minimum(corners.max(0) + 3, (image.grid.width, image.grid.height)).astype(int).tolist()
    fine = wanted * math.ceil(edges.max() / wanted / 1.5)  # averaged afterwards, so that no small spot is skipped
    near = image.crop(Box(left, top, right - left, bottom - top))
    flat = near.warp(corners - (left, top), fine, fine, Scale(side.to("mm") / fine, "mm/px")).resize(wanted, wanted)
    # The frame's colour bleeds into the outermost pixels, where it would look like a line that joins the spots.
    return Image(cv2.copyMakeBorder(flat.pixels[1:-1, 1:-1], 1, 1, 1, 1, cv2.BORDER_REPLICATE), flat.grid)
