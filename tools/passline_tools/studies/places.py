"""Where in a picture defects are put. Places are shares of its width and height, so they suit pictures of any size."""

import math
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from passline import Array, InspectionError, SetupError, read_frame

CELLS, SPOTS = 96, 32
"""About how many cells the zone has, and how many places lie along the side of one."""
LEAST_SHARE = 1e-3


class Place(NamedTuple):
    cell: int
    x: float
    y: float


class Zone:
    """The surface that matters, cut into the cells of a map."""

    def __init__(self, width: int, height: int, mask: Array | None = None) -> None:
        side = math.sqrt(width * height * (1 if mask is None else float(mask.mean())) / CELLS)
        self.columns, self.rows = (max(1, round(each / side)) for each in (width, height))
        self.cell_side = min(width / self.columns, height / self.rows)
        size = self.columns * SPOTS, self.rows * SPOTS
        whole = np.ones((1, 1), np.float32) if mask is None else mask.astype(np.float32)
        self.inside = cv2.resize(whole, size, interpolation=cv2.INTER_AREA) > 0.5
        if not self.inside.any():
            raise SetupError("the zone is too thin to put a defect in")
        self._rows, self._columns = np.nonzero(self.inside)
        self._cells = self._rows // SPOTS * self.columns + self._columns // SPOTS
        cells, spots = np.unique(self._cells, return_counts=True)
        self.shares: dict[int, float] = dict(zip(cells.tolist(), (spots / spots.sum()).tolist(), strict=True))
        """Of the zone, in each cell that has some of it."""

    def anywhere(self, random: np.random.Generator, without: Collection[int] = ()) -> Place:
        spots = np.flatnonzero(~np.isin(self._cells, list(without))) if without else len(self._cells)
        return self._place(random.choice(spots))

    def within(self, random: np.random.Generator, cell: int, length: float) -> Place:
        """For a defect that keeps inside the cell. One that stuck out could be found, though the cell is blind."""
        spots = np.flatnonzero(self._cells == cell)
        off_centre = np.maximum(
            *(np.abs(each[spots] % SPOTS - (SPOTS - 1) / 2) for each in (self._rows, self._columns))
        )
        leeway = max(SPOTS * (1 - length / self.cell_side) / 2, off_centre.min())
        return self._place(random.choice(spots[off_centre <= leeway]))

    def _place(self, spot: int) -> Place:
        height, width = self.inside.shape
        return Place(int(self._cells[spot]), (self._columns[spot] + 0.5) / width, (self._rows[spot] + 0.5) / height)


def read_zone(path: Path, width: int, height: int) -> Array:
    try:
        pixels = read_frame(path).pixels
    except InspectionError as error:
        raise SetupError(f"--zone: {error}") from None
    if pixels.shape[:2] != (height, width):
        raise SetupError(
            f"{path} is {pixels.shape[1]} x {pixels.shape[0]} px, but the pictures are {width} x {height} px"
        )
    grey = pixels if pixels.ndim == 2 else pixels.max(2)
    mask: Array = grey > grey.max() / 2
    if mask.mean() < LEAST_SHARE:
        raise SetupError(f"{path} must be white where defects matter, and it has hardly any white")
    return mask
