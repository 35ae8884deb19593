"""The results that an overlay shows."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from ._grid import Array, Grid
from ._rasters import FOREGROUND, Mask
from ._regions import Regions


@dataclass(frozen=True, eq=False)
class Figure(ABC):
    """Geometry that was found on a grid, such as a fitted circle."""

    grid: Grid

    @abstractmethod
    def strokes(self) -> list[Array]:
        """What to draw: open runs of (x, y) points."""


class HeatMask(Mask):
    """A mask that keeps the scores which it was cut from."""

    __slots__ = ("heat",)

    def __init__(
        self, pixels: Array, grid: Grid, labels: Sequence[str] = FOREGROUND, heat: Array | None = None
    ) -> None:
        """`heat` has a score for each pixel, which is 1 at the threshold. A cropped or resized mask has none."""
        super().__init__(pixels, grid, labels)
        self.heat = heat if heat is None or grid.inside is None else heat * grid.inside


DRAWN = Mask, Regions, Figure
"""What is drawn on the frames, and so must travel with them to the process that draws."""
