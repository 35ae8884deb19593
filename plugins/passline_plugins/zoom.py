"""Steps that change how much of a picture later steps see, and how finely."""

import math
from typing import Annotated

from passline import Area, Box, Image, InspectionError, Mask, Positive, Ratio, Region, percent, px2, step

from .blobs import blobs

LEAST_PART = px2(200)
SPECK = 0.1
"""What has less than this share of the largest region's area is no part."""


@step
def close_up(image: Image, mask: Mask, *, margin: Annotated[Ratio, Positive] = percent(12)) -> Image:
    """Cut out a square around the one part in `mask`, with a `margin` of the part's size on each side.

    It is ERROR if there is no part, more than one, or only one that the border cuts off.
    """
    x, y, width, height = only_part(mask).grid.cover(image.grid)
    side, grid = round(max(width, height) * (1 + margin.to("%") / 50)), image.grid
    columns, rows = min(side, grid.width), min(side, grid.height)
    left = min(max(x + (width - columns) // 2, 0), grid.width - columns)
    top = min(max(y + (height - rows) // 2, 0), grid.height - rows)
    return image.crop(Box(left, top, columns, rows))


@step
def shrink(image: Image, *, to: Annotated[Area, Positive]) -> Image:
    """Reduce a picture that has more pixels than `to`, such as `20000 px2`, so that later steps take a bounded time."""
    width, height = image.grid.width, image.grid.height
    gain = math.sqrt(to.to("px2") / (width * height))
    return image if gain >= 1 else image.resize(max(int(width * gain), 1), max(int(height * gain), 1))


def only_part(mask: Mask) -> Region:
    """The one region that lies wholly in view. Specks, and neighbours that the border cuts off, are passed over."""
    name, found = " or ".join(mask.labels).replace("foreground", "part"), blobs(mask, min_area=LEAST_PART)
    if not len(found):
        raise InspectionError(f"there is no {name} in view. Put one under the camera, or move closer")
    least = SPECK * max(region.area.value for region in found)
    whole = found.where(lambda region: region.area.value >= least and not region.touches_border)
    if not len(whole):
        raise InspectionError(f"the {name} is cut off by the border. Move it to the middle, or the camera away")
    if len(whole) > 1:
        raise InspectionError(f"more than one {name} is in view. Show one at a time, or use `blobs` and `each`")
    return whole[0]
