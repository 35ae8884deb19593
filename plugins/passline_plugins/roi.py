"""Regions of interest: steps that narrow down what is inspected."""

from typing import Annotated

import cv2
import numpy as np
from pydantic import Field

from passline import Box, Image, InspectionError, Length, Positive, Region, px, step

Size = Annotated[Length, Positive]


@step
def crop(
    image: Image,
    region: Region | None = None,
    *,
    x: Length = px(0),
    y: Length = px(0),
    width: Size | None = None,
    height: Size | None = None,
    margin: Length = px(0),
) -> Image:
    """Cut out a rectangle, `x` and `y` from the top left corner. It is ERROR if that does not fit in the picture.

    Without `width` or `height` it runs to the far edge. Under `each`, it is cut from the region's box, widened by
    `margin` as far as the picture goes.
    """
    if region is not None:
        image = image.crop(region.grid.cover(image.grid, image.grid.pixels(margin)))
    grid = image.grid
    left, top = round(grid.pixels(x)), round(grid.pixels(y))
    columns = grid.width - left if width is None else round(grid.pixels(width))
    rows = grid.height - top if height is None else round(grid.pixels(height))
    return image.crop(Box(left, top, columns, rows))


@step
def polygon(
    image: Image, *, points: Annotated[list[tuple[Length, Length]], Field(min_length=3)], exclude: bool = False
) -> Image:
    """Inspect only the inside of a polygon, or with `exclude` only the outside.

    `points` are [x, y] from the top left corner. It is ERROR if one lies beyond the picture.
    """
    grid = image.grid
    corners = np.array([(grid.pixels(x), grid.pixels(y)) for x, y in points]).round().astype(np.int32)
    if corners.min() < 0 or (corners > (grid.width, grid.height)).any():
        raise InspectionError(f"the polygon does not fit in the picture of {grid.width} x {grid.height} px")
    inside = np.zeros((grid.height, grid.width), np.uint8)
    cv2.fillPoly(inside, [corners], 1)
    if exclude:
        return image.keep(inside == 0)
    return image.keep(inside).crop(Box(*cv2.boundingRect(inside)))
