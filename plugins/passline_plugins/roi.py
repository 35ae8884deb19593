"""Regions of interest: steps that narrow down what is inspected."""

import cv2
import numpy as np

from passline import Box, Image, Length, Region, px, step

from .polygons import Outline, Size, inside_of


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
    image = image.crop(Box(left, top, columns, rows))
    if region is None:
        image.grid.check_in_view("the rectangle")
    return image


@step
def polygon(image: Image, *, points: Outline, exclude: bool = False) -> Image:
    """Inspect only the inside of a polygon, or with `exclude` only the outside.

    `points` are [x, y] from the top left corner, in order around it. It is ERROR if one lies beyond the picture.
    """
    inside = inside_of(points, image.grid)
    if exclude:
        return image.keep(~inside)
    image.grid.check_in_view("the polygon", inside)
    return image.keep(inside).crop(Box(*cv2.boundingRect(inside.view(np.uint8))))
