"""Finding things by brightness."""

from typing import Annotated, Literal

import cv2
import numpy as np
from pydantic import Field

from passline import Array, Image, Mask, step

GreyLevel = Annotated[int, Field(ge=0, le=255)]


@step(labels=["foreground"])
def threshold(
    image: Image, *, keep: Literal["dark", "bright"], level: GreyLevel | None = None, min_contrast: GreyLevel = 30
) -> Mask:
    """Find the pixels that are `dark` (at or below `level`) or `bright` (above it).

    Without `level`, Otsu's method chooses one. If its two sides differ by less than `min_contrast` grey levels,
    the picture counts as plain, and only pixels that stand out from their surroundings by that much are found.
    """
    grey, inside = image.grey, image.grid.inside
    side = cv2.THRESH_BINARY_INV if keep == "dark" else cv2.THRESH_BINARY
    if level is not None:
        return Mask(cv2.threshold(grey, level, 1, side)[1].view(bool), image.grid)

    inspected = grey if inside is None else grey[inside][None]
    otsu, found = cv2.threshold(inspected, 0, 1, side | cv2.THRESH_OTSU)
    if _contrast(inspected, otsu, found, keep) < min_contrast:
        # Otsu's method has split the noise or the shading, and so overlooks a defect that is stark but small.
        plain = grey if inside is None else np.where(inside, grey, np.uint8(inspected.mean()))
        found = _standing_out(plain, keep, min_contrast)
    elif inside is not None:
        found = cv2.threshold(grey, otsu, 1, side)[1]
    return Mask(found.view(bool), image.grid)


def _contrast(grey: Array, level: float, found: Array, keep: str) -> float:
    """The difference between the means above and below `level`, or -1 if one side is empty."""
    kept = cv2.countNonZero(found)
    bright = grey.size - kept if keep == "dark" else kept
    if not 0 < bright < grey.size:
        return -1
    above = cv2.sumElems(cv2.threshold(grey, level, 0, cv2.THRESH_TOZERO)[1])[0]  # six times as fast as a masked mean
    return above / bright - (cv2.sumElems(grey)[0] - above) / (grey.size - bright)


def _standing_out(grey: Array, keep: str, contrast: int) -> Array:
    height, width = grey.shape
    surroundings = cv2.blur(grey, (width // 3 | 1, height // 3 | 1))
    difference = cv2.subtract(surroundings, grey) if keep == "dark" else cv2.subtract(grey, surroundings)
    return difference >= max(contrast, 1)
