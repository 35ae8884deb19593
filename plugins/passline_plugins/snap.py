"""Moving a coarse outline onto the picture's edge."""

from typing import Annotated

import cv2
import numpy as np

from passline import Array, Image, InspectionError, Mask, Positive, Ratio, percent, step

ROUNDS = 2
FAINT = 30
"""The squared difference of two colours that says little."""
INERTIA = 0.25
"""At the far side of the band, a pixel's colour must go this share of the way further to change its label."""


@step
def snap(image: Image, mask: Mask, *, within: Annotated[Ratio, Positive] = percent(2)) -> Mask:
    """Move a large part's outline onto the picture's edge, at the picture's full resolution.

    Each pixel `within` that share of the picture's side from the outline goes to the side whose colour nearby it is
    more like. This is done twice. It would erase small defects, so it is only for parts.
    """
    if len(mask.labels) > 1:
        raise InspectionError("only a mask with one label can be snapped")
    grid, found = mask.grid, mask.pixels.copy()
    pixels = image.on(grid).rgb
    pixels, band = cv2.GaussianBlur(pixels, (3, 3), 0.8), max(2, within.to("%") / 100 * max(found.shape))
    for _ in range(ROUNDS):
        depth = cv2.distanceTransform(found, cv2.DIST_L2, 3) - cv2.distanceTransform(1 - found, cv2.DIST_L2, 3)
        near = np.flatnonzero(np.abs(depth) < band)
        if not len(near):
            break
        y, x = np.divmod(near, grid.width)
        cell = max(int(band / 3), 1)
        rows, columns = grid.height // cell + 1, grid.width // cell + 1
        cells, colours, depths = y // cell * columns + x // cell, pixels.reshape(-1, 3).take(near, 0), depth.take(near)
        inside, inner_variance = _local(colours[depths > 0], cells[depths > 0], (rows, columns))
        outside, outer_variance = _local(colours[depths < 0], cells[depths < 0], (rows, columns))
        # Where a shadow or a glint crosses the outline, neither side has one colour, and the mask counts for more.
        doubt = FAINT + 2 * (inner_variance + outer_variance)
        # For each cell, the plane that lies halfway between its two colours.
        normal = (inside - outside) / (((inside - outside) ** 2).sum(1, keepdims=True) + doubt)
        halfway = (normal * (inside + outside)).sum(1) / 2
        lean = np.einsum("pc,pc->p", colours, normal.take(cells, 0)) - halfway.take(cells)
        found.put(near, lean + INERTIA * depths / band > 0)
    return Mask(found, grid, mask.labels)


def _local(colours: Array, cells: Array, shape: tuple[int, int]) -> tuple[Array, Array]:
    """For each cell, the mean and the variance of the colours in and around it."""
    moments = *colours.T, np.einsum("pc,pc->p", colours, colours, dtype=np.float32), None
    sums = np.dstack([np.bincount(cells, each, shape[0] * shape[1]).reshape(shape) for each in moments])
    around = cv2.GaussianBlur(sums.astype(np.float32), (0, 0), 2).reshape(-1, 5)
    means, squares = np.split(around[:, :4] / (around[:, 4:] + 1e-6), [3], 1)
    return means, (squares - (means**2).sum(1, keepdims=True)).clip(0)
