"""From a mask to separate regions."""

from collections.abc import Iterator, Sequence
from functools import partial

import cv2
import numpy as np

from passline import Area, Array, Box, Grid, InspectionError, Length, Mask, Region, Regions, step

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
        found = list(_connected(pixels, mask.grid, label, min_area))
        regions += found if merge_within is None else merge_close(found, merge_within)
    return Regions(regions, mask.grid, mask.labels)


def _connected(pixels: Array, grid: Grid, label: str, min_area: Area | None) -> Iterator[Region]:
    # Labelling is the dear part, and most of a mask is usually empty.
    left, top, width, height = cv2.boundingRect(pixels)
    if not width:
        return
    busy = slice(top, top + height), slice(left, left + width)
    _, owners, stats, _ = cv2.connectedComponentsWithStats(pixels[busy])

    counts, pixel_area = stats[:, cv2.CC_STAT_AREA], grid.pixel_area
    if isinstance(pixel_area, np.ndarray):
        areas: Array = np.bincount(owners.ravel(), pixel_area[busy].ravel())
    else:
        areas = counts if pixel_area is None else counts * pixel_area
    unit = grid.area.unit
    if min_area is None:
        kept: Sequence[int] = range(1, len(stats))
    else:
        sizes = counts if min_area.unit == "px2" else areas
        least = min_area.value * (1 - 1e-9)  # rounding must not drop a region of exactly that area
        kept = [index for index in (sizes >= least).nonzero()[0].tolist() if index]
    if len(kept) > MAX_REGIONS:
        raise InspectionError(f"found {len(kept)} regions, and the limit is {MAX_REGIONS}. Raise min_area")

    for index in kept:
        x, y, width, height, count = stats[index].tolist()
        draw = partial(np.equal, owners[y : y + height, x : x + width], index)
        yield Region(grid, Box(left + x, top + y, width, height), label, Area(areas[index], unit, count), draw)
