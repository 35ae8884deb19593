"""The first step of a recipe: from a camera's frames to pictures that are fit to inspect."""

from typing import Annotated

import cv2
from pydantic import Field

from passline import Array, Frame, Image, InspectionError, Label, Positive, Scale, Views, step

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
    if not allow_blank and (fault := _emptiness(image.pixels)):
        hint = " If it uses few of its 16 bits, state `bits`." if camera.pixels.itemsize > 1 else ""
        raise InspectionError(fault + hint)
    return image


@step
def strobe(
    lights: list[Frame],
    *,
    scale: Annotated[Scale, Positive] | None = None,
    allow_blank: bool = False,
    bits: Annotated[int, Field(ge=9, le=16)] | None = None,
) -> Views:
    """Take a picture under each of the station's `lights` in turn, with the only camera or the one named by `camera`.

    The settings are those of `capture`, so a light that stays dark is ERROR.
    """
    images = {}
    for frame in lights:
        try:
            images[frame.light] = capture(frame, scale=scale, allow_blank=allow_blank, bits=bits)
        except InspectionError as error:
            raise InspectionError(f"under the light {frame.light}, {error}") from None
    return Views(images)


@step
def view(views: Views, *, light: Label) -> Image:
    """The picture that `strobe` took under one light."""
    return views[light]


def _emptiness(pixels: Array) -> str | None:
    height, width = pixels.shape[:2]
    block = max(1, min(BLOCK, height // 16, width // 16))
    rows, columns = height // block, width // block
    bands = pixels[: rows * block].reshape(rows, block, *pixels.shape[1:])
    # A few rows of blocks nearly always show that there is something to see, at a fraction of the cost.
    for some in bands[rows // 2, None], bands[::16], bands:
        part = some.reshape(-1, *pixels.shape[1:])[:, : columns * block]
        grey = part if part.ndim == 2 else cv2.cvtColor(part, cv2.COLOR_RGB2GRAY)
        blocks = cv2.resize(grey, (columns, len(some)), interpolation=cv2.INTER_AREA)
        darkest, brightest, _, _ = cv2.minMaxLoc(blocks)
        blank = brightest - darkest < LEAST_CONTRAST or brightest <= UNLIT
        if not blank and darkest < WASHED_OUT:
            return None
    if darkest >= WASHED_OUT and blocks.mean() >= 250:
        return "the picture is saturated. Lower the exposure."
    return "the picture is blank. Check the light, the lens and the exposure." if blank else None
