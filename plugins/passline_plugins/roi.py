"""Regions of interest: steps that narrow down what is inspected."""

from typing import Annotated

import cv2
import numpy as np

from passline import Box, Image, InspectionError, Length, Positive, Region, px, step

from .polygons import Outline, fill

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
def polygon(image: Image, *, points: Outline, exclude: bool = False) -> Image:
    """Inspect only the inside of a polygon, or with `exclude` only the outside.

    `points` are [x, y] from the top left corner, in order around it. It is ERROR if one lies beyond the picture.
    """
    grid = image.grid
    corners = tuple((round(grid.pixels(x), 6), round(grid.pixels(y), 6)) for x, y in points)
    if not all(0 <= x <= grid.width and 0 <= y <= grid.height for x, y in corners):
        raise InspectionError(f"the polygon does not fit in the picture of {grid.width} x {grid.height} px")
    inside = fill(corners, grid.width, grid.height)
    if exclude:
        return image.keep(~inside)
    return image.keep(inside).crop(Box(*cv2.boundingRect(inside.view(np.uint8))))
