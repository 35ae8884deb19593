"""From a mask to separate regions."""

from functools import partial

import cv2
import numpy as np

from passline import ROUNDING, Area, Array, Box, Grid, InspectionError, Length, Mask, Region, Regions, step

from .components import components
from .grouping import merge_close

MAX_REGIONS = 100_000


@step
def blobs(mask: Mask, *, min_area: Area | None = None, merge_within: Length | None = None) -> Regions:
    """Split a mask into connected regions of one label each. Pixels that touch at a corner are connected.

    Regions smaller than `min_area` are dropped. Then those whose edges are at most `merge_within` apart become one,
    which adds no area.
    """
    if min_area is not None and min_area.needs_scale and mask.grid.to_mm is None:
        raise InspectionError("min_area is in millimetres, but the picture has no scale")
    regions: list[Region] = []
    for index, label in enumerate(mask.labels, 1):
        pixels = mask.pixels if len(mask.labels) == 1 else (mask.pixels == index).view(np.uint8)
        found = _connected(pixels, mask.grid, label, min_area)
        regions += found if merge_within is None else merge_close(found, merge_within)
    return Regions(regions, mask.grid, mask.labels)


def _connected(pixels: Array, grid: Grid, label: str, min_area: Area | None) -> list[Region]:
    # Labelling is the dear part, and most of a mask is usually empty.
    x, y, width, height = cv2.boundingRect(pixels)
    if not width:
        return []
    busy = slice(y, y + height), slice(x, x + width)
    owners, stats = components(pixels[busy])

    counts, pixel_area = stats[:, 4], grid.pixel_area
    if isinstance(pixel_area, np.ndarray):
        areas: Array = np.bincount(owners.ravel(), pixel_area[busy].ravel())[1:]
    else:
        areas = counts if pixel_area is None else counts * pixel_area
    # Rounding must not drop a region of exactly the least area.
    least, unit = (min_area.value * (1 - ROUNDING), min_area.unit) if min_area else (0, "px2")
    kept = ((counts if unit == "px2" else areas) >= least).nonzero()[0].tolist()
    if len(kept) > MAX_REGIONS:
        raise InspectionError(f"found {len(kept)} regions, and the limit is {MAX_REGIONS}. Raise min_area")

    regions, unit = [], grid.area.unit
    for index in kept:
        left, top, right, bottom, count = stats[index].tolist()
        box, area = Box(x + left, y + top, right - left, bottom - top), Area(areas.item(index), unit, count)
        regions.append(Region(grid, box, label, area, partial(np.equal, owners[top:bottom, left:right], index + 1)))
    return regions
