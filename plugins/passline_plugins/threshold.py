"""Finding things by brightness."""

from typing import Annotated, Literal

import cv2
import numpy as np
from pydantic import Field

from passline import Array, Image, InspectionError, Mask, step

GreyLevel = Annotated[int, Field(ge=0, le=255)]
SPOT = {"dark": 0.1, "bright": 0.02}
"""Beside a glint or a speck of less than this share of the picture, the ground itself would count as dark or bright."""


@step(labels=["foreground"])
def threshold(
    image: Image, *, keep: Literal["dark", "bright"], level: GreyLevel | None = None, min_contrast: GreyLevel = 30
) -> Mask:
    """Find the pixels that are `dark` (at or below `level`) or `bright` (above it).

    Without `level`, Otsu's method chooses one. If its two sides differ by less than `min_contrast` grey levels,
    the picture counts as plain, and only pixels that stand out from their surroundings by that much are found.
    It is ERROR if the level only parts the ground from a glint or a speck.
    """
    grey, inside = image.grey, image.grid.inside
    side = cv2.THRESH_BINARY_INV if keep == "dark" else cv2.THRESH_BINARY
    if level is not None:
        return Mask(cv2.threshold(grey, level, 1, side)[1].view(bool), image.grid)

    inspected = grey if inside is None else grey[inside][None]
    otsu, found = cv2.threshold(inspected, 0, 1, side | cv2.THRESH_OTSU)
    kept = cv2.countNonZero(found)
    if _contrast(inspected, found, kept) < min_contrast:
        # Otsu's method has split the noise or the shading, and so overlooks a defect that is stark but small.
        plain = grey if inside is None else np.where(inside, grey, np.uint8(inspected.mean()))
        return Mask(_standing_out(plain, keep, min_contrast), image.grid)
    if inside is not None:
        found = cv2.threshold(grey, otsu, 1, side)[1]
    if kept > (1 - SPOT[keep]) * inspected.size and _is_ground(found, inside):
        spot = "glint" if keep == "dark" else "speck"
        raise InspectionError(
            f"all but a {spot} counts as {keep}, as on an empty belt. If that is a part, give a `level`"
        )
    return Mask(found.view(bool), image.grid)


def _contrast(grey: Array, found: Array, kept: int) -> float:
    """The difference between the means of the `kept` pixels and of the others, or -1 if one side is empty."""
    if not 0 < kept < grey.size:
        return -1
    own = cv2.norm(grey, cv2.NORM_L1, found)
    return abs(own / kept - (cv2.sumElems(grey)[0] - own) / (grey.size - kept))


def _is_ground(found: Array, inside: Array | None) -> bool:
    """Whether it holds most of the rim. A part that was cropped closely has the ground there."""
    whole = np.ones_like(found) if inside is None else inside.view(np.uint8)
    rim = whole > cv2.erode(whole, np.ones((3, 3), np.uint8), borderValue=0)
    return bool(found[rim].mean() > 0.8)


def _standing_out(grey: Array, keep: str, contrast: int) -> Array:
    height, width = grey.shape
    surroundings = cv2.blur(grey, (width // 3 | 1, height // 3 | 1))
    difference = cv2.subtract(surroundings, grey) if keep == "dark" else cv2.subtract(grey, surroundings)
    return difference >= max(contrast, 1)
