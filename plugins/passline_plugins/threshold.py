"""Finding things by brightness."""

from typing import Annotated, Literal

import cv2
from pydantic import Field

from passline import Array, Image, Mask, step

GreyLevel = Annotated[int, Field(ge=0, le=255)]


@step(labels=["foreground"])
def threshold(
    image: Image, *, keep: Literal["dark", "bright"], level: GreyLevel | None = None, min_contrast: GreyLevel = 30
) -> Mask:
    """Find the pixels that are `dark` (at or below `level`) or `bright` (above it).

    Without `level`, Otsu's method chooses one. If its two sides differ by less than `min_contrast` grey levels,
    the picture counts as plain, and only pixels that stand out from it by that much are found.
    """
    grey, inside = image.grey, image.grid.inside
    side = cv2.THRESH_BINARY_INV if keep == "dark" else cv2.THRESH_BINARY
    if level is not None:
        found = cv2.threshold(grey, level, 1, side)[1]
    elif inside is None:
        found = _automatic(grey, side, min_contrast)[1]
    else:
        found = cv2.threshold(grey, _automatic(grey[inside][None], side, min_contrast)[0], 1, side)[1]
    return Mask(found.view(bool), image.grid)


def _automatic(grey: Array, side: int, min_contrast: int) -> tuple[float, Array]:
    level, found = cv2.threshold(grey, 0, 1, side | cv2.THRESH_OTSU)
    mean, rest = cv2.mean(grey)[0], 1 - cv2.countNonZero(found) / grey.size
    if 0 < rest < 1 and abs(cv2.mean(grey, found)[0] - mean) >= min_contrast * rest:
        return level, found
    # Otsu's method splits the noise, and so overlooks a defect that is stark but tiny.
    return cv2.threshold(grey, mean + (-min_contrast if side == cv2.THRESH_BINARY_INV else min_contrast), 1, side)
