"""Pictures and masks: pixels on a grid."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike
from typing_extensions import Self

from ._errors import InspectionError, suggest
from ._frames import Frame
from ._grid import Array, Box, Grid
from ._units import Area, Scale

FOREGROUND = ("foreground",)


def label_index(label: str, labels: Sequence[str]) -> int:
    """The pixel value of `label`. An unknown one is an error, since it would be found nowhere for ever."""
    if label not in labels:
        raise InspectionError(f"there is no label '{label}'. {suggest(label, labels)}")
    return labels.index(label) + 1


class Raster(ABC):
    """Read-only pixels that keep their place through `crop`, `resize` and `warp`."""

    __slots__ = ("grid", "pixels")

    def __init__(self, pixels: Array, grid: Grid) -> None:
        if pixels.shape[:2] != (grid.height, grid.width):
            raise ValueError(f"pixels of shape {pixels.shape} do not fit a grid of {grid.width} x {grid.height}")
        self.grid = grid
        self.pixels = pixels.view()
        self.pixels.setflags(write=False)

    @abstractmethod
    def _with(self, pixels: Array, grid: Grid) -> Self: ...

    @abstractmethod
    def _resized(self, width: int, height: int) -> Array: ...

    @property
    def nbytes(self) -> int:
        """With the planes that a kind of mask keeps beside its pixels."""
        held = (getattr(self, name) for kind in type(self).__mro__ for name in getattr(kind, "__slots__", ()))
        return sum(each.nbytes for each in held if isinstance(each, np.ndarray | Raster))

    def crop(self, box: Box) -> Self:
        """The part under `box`, which must lie wholly inside."""
        grid = self.grid.crop(box)
        return self if grid is self.grid else self._with(self.pixels[box.slices], grid)

    def resize(self, width: int, height: int) -> Self:
        """The same field of view in another number of pixels."""
        return self._with(self._resized(width, height), self.grid.resize(width, height))

    def warp(self, corners: ArrayLike, width: int, height: int, scale: Scale | None = None) -> Self:
        """The quadrilateral `corners`, clockwise from the top left, made a rectangle; `scale` calibrates it anew."""
        grid = self.grid.warp(corners, width, height, scale)
        return self._with(self.grid.project(self.pixels, grid, smooth=isinstance(self, Image)), grid)

    def keep(self, inside: Array) -> Self:
        """The same pixels, with only those where `inside` is true left to inspect."""
        return self._with(self.pixels, self.grid.keep(inside))


class Image(Raster):
    """An 8-bit picture: grey (height, width) or RGB (height, width, 3)."""

    __slots__ = ()

    def __init__(self, pixels: Array, grid: Grid) -> None:
        if pixels.dtype.type is not np.uint8 or pixels.shape[2:] not in ((), (3,)):
            raise ValueError(f"an Image is 8-bit grey or RGB, not {pixels.dtype} of shape {pixels.shape}")
        super().__init__(pixels, grid)

    @staticmethod
    def of(frame: Frame, scale: Scale | None = None, bits: int | None = None) -> "Image":
        """A whole frame. Training and inspection both come this way, so a model sees the same pixels in both."""
        pixels = frame.eight_bit(bits)
        if frame.calibration:
            return Image(*frame.calibration.straighten(pixels, frame.view))
        return Image(pixels, Grid.of_frame(pixels.shape[1], pixels.shape[0], scale, frame.view))

    @property
    def grey(self) -> Array:
        """The pixels as one channel."""
        return self.pixels if self.pixels.ndim == 2 else cv2.cvtColor(self.pixels, cv2.COLOR_RGB2GRAY)

    @property
    def rgb(self) -> Array:
        """The pixels as three channels."""
        return self.pixels if self.pixels.ndim == 3 else cv2.cvtColor(self.pixels, cv2.COLOR_GRAY2RGB)

    def on(self, grid: Grid) -> Self:
        """The picture as it falls on another grid of the same frame, such as a mask's."""
        return self if grid is self.grid else self._with(self.grid.project(self.pixels, grid, smooth=True), grid)

    def _with(self, pixels: Array, grid: Grid) -> Self:
        return type(self)(pixels, grid)

    def _resized(self, width: int, height: int) -> Array:
        smoothing = cv2.INTER_AREA if width < self.grid.width else cv2.INTER_LINEAR
        return cv2.resize(self.pixels, (width, height), interpolation=smoothing)


class Mask(Raster):
    """What was found at each pixel: 0 for nothing, 1 for the first of `labels`, and so on."""

    __slots__ = ("labels", "reflectance")

    def __init__(
        self, pixels: Array, grid: Grid, labels: Sequence[str] = FOREGROUND, reflectance: Image | None = None
    ) -> None:
        """`reflectance` is the picture without its lighting, where a model gave that with the mask."""
        kind = pixels.dtype.kind
        if pixels.ndim != 2 or kind not in "bui":
            raise ValueError(f"a Mask is one channel of bool or integers, not {pixels.dtype} of shape {pixels.shape}")
        if kind == "b":
            pixels = pixels.view(np.uint8)
        elif len(labels) == 1:
            found = pixels != 0
            if pixels.max() > 1 and (pixels[found] != 255).any():  # OpenCV's masks hold 255, but ~1 is 254
                raise ValueError("a Mask with one label holds 0 and 1, or 0 and 255. To invert one, use `pixels == 0`")
            pixels = found.view(np.uint8)
        elif (kind == "i" and pixels.min() < 0) or pixels.max() > min(len(labels), 255):
            raise ValueError(f"a Mask with {len(labels)} labels cannot hold {pixels.min()} to {pixels.max()}")
        else:
            pixels = pixels.astype(np.uint8, copy=False)
        super().__init__(pixels if grid.inside is None else pixels * grid.inside, grid)
        self.labels, self.reflectance = tuple(labels), reflectance

    @staticmethod
    def paste(masks: Sequence["Mask"], grid: Grid, labels: Sequence[str] = FOREGROUND) -> "Mask":
        """One mask on `grid` with all that was found in `masks`, each in its place."""
        pixels = np.zeros((grid.height, grid.width), np.uint8)
        for mask in masks:
            box = mask.grid.cover(grid)
            found = mask.pixels if mask.grid.box_on(grid) == box else mask.grid.project(mask.pixels, grid.crop(box))
            cv2.copyTo(found, found, pixels[box.slices])
        return Mask(pixels, grid, labels)

    @property
    def area(self) -> Area:
        """The area of all that was found."""
        return self.grid.area_of(self.pixels)

    def only(self, label: str | None) -> "Mask":
        """What was found with one label, or everything for None."""
        return self if label is None else Mask(self.pixels == label_index(label, self.labels), self.grid, [label])

    def _with(self, pixels: Array, grid: Grid) -> Self:
        return type(self)(pixels, grid, self.labels)

    def _resized(self, width: int, height: int) -> Array:
        return cv2.resize(self.pixels, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)


class SoftMask(Mask):
    """A mask that keeps how probable each label is. A cropped or resized one does not."""

    __slots__ = ("probabilities",)

    def __init__(self, pixels: Array, grid: Grid, labels: Sequence[str], probabilities: Array | None = None) -> None:
        """`probabilities` has a plane for nothing, and one for each label. The first is a half at the threshold."""
        super().__init__(pixels, grid, labels)
        self.probabilities = probabilities

    def __reduce__(self) -> tuple[Any, ...]:
        return Mask, (self.pixels, self.grid, self.labels)  # as evidence, the planes would only slow the line
