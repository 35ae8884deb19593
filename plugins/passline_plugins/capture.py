"""The first step of a recipe: from a camera's frame to a picture that is fit to inspect."""

from typing import Annotated

import cv2
from pydantic import Field

from passline import Array, Frame, Image, InspectionError, Positive, Scale, step

BLOCK = 8
"""Brightness is judged on blocks of this side, which average away sensor noise and hot pixels."""
LEAST_CONTRAST = 10
UNLIT = 16
WASHED_OUT = 192


@step
def capture(
    camera: Frame,
    *,
    scale: Annotated[Scale, Positive] | None = None,
    allow_blank: bool = False,
    bits: Annotated[int, Field(ge=9, le=16)] | None = None,
) -> Image:
    """Take a picture from the station's only camera, or from the one named by `camera`.

    `scale` is the side of a pixel on the part. A blank or saturated picture is ERROR unless `allow_blank` is true.
    `bits` says how many bits of a 16-bit picture are in use, where the camera does not.
    """
    image = Image.of(camera, scale, bits)
    if not allow_blank:
        _refuse_blank(image.pixels, deep=image.pixels.dtype != camera.pixels.dtype)
    return image


def _refuse_blank(pixels: Array, deep: bool) -> None:
    height, width = pixels.shape[:2]
    block = max(1, min(BLOCK, height // BLOCK, width // BLOCK))
    middle = height // block // 2 * block
    # One row of blocks nearly always shows that there is something to see, at a fiftieth of the cost.
    for part in (pixels[middle : middle + block], pixels):
        blocks = _block_means(part, block)
        darkest, brightest, *_ = cv2.minMaxLoc(blocks)
        if brightest - darkest >= LEAST_CONTRAST and brightest > UNLIT and darkest < WASHED_OUT:
            return
    if darkest >= WASHED_OUT and blocks.mean() >= 250:
        raise InspectionError("the picture is saturated. Lower the exposure")
    if brightest - darkest < LEAST_CONTRAST or brightest <= UNLIT:
        hint = " If it uses few of its 16 bits, state `bits`" if deep else ""
        raise InspectionError(f"the picture is blank. Check the light, the lens and the exposure.{hint}")


def _block_means(pixels: Array, block: int) -> Array:
    grey = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    rows, columns = grey.shape[0] // block, grey.shape[1] // block
    return cv2.resize(grey[: rows * block, : columns * block], (columns, rows), interpolation=cv2.INTER_AREA)
