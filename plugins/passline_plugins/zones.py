"""Zones of a part, in which different limits can hold."""

import numpy as np

from passline import Array, Grid, InspectionError, Mask, Region, Regions, step

from .blobs import blobs
from .polygons import Outline, Place, Size, inside_of


@step(chains=False)
def zone(
    found: Mask | Regions,
    *,
    points: Outline | None = None,
    centre: Place | None = None,
    diameter: Size | None = None,
    exclude: bool = False,
) -> Regions:
    """The regions that reach into a polygon of `points`, or a circle with a `centre` and a `diameter`.

    With `exclude`, the zone is all that lies outside it. A region on the zone's border belongs to both sides at its
    full size. `coverage` and the total `area` are of the zone alone.
    """
    regions, grid = blobs(found) if isinstance(found, Mask) else found, found.grid
    if points and not (centre or diameter):
        inside = inside_of(points, grid)
    elif centre and diameter and not points:
        inside = _disc(grid, grid.pixels(centre[0]), grid.pixels(centre[1]), grid.pixels(diameter) / 2)
    else:
        raise InspectionError("give either `points`, or `centre` and `diameter`")
    if exclude:
        inside = ~inside
    else:
        grid.check_in_view("the zone", inside)
    reaching = (region for region in regions if _reaches(region, inside[region.box.slices]))
    return Regions(reaching, grid.keep(inside), regions.labels, overlapping=True)


def _reaches(region: Region, inside: Array) -> bool:
    count = np.count_nonzero(inside)  # only a region on the zone's border needs drawing
    return bool(count == inside.size or (count and (inside & region.pixels).any()))


def _disc(grid: Grid, x: float, y: float, radius: float) -> Array:
    if min(x, y, grid.width - x, grid.height - y) < radius - 1e-6:
        raise InspectionError(f"the circle does not fit in the picture of {grid.width} x {grid.height} px")
    rows, columns = (np.arange(count, dtype=np.float32) + 0.5 for count in (grid.height, grid.width))
    inside: Array = (columns - x) ** 2 <= (radius**2 - (rows - y) ** 2)[:, None]
    return inside
