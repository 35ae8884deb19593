"""Where a picture's pixels lie, in the camera frame and on the part."""

import math
from dataclasses import dataclass, fields, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, TypeAlias

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import InspectionError
from ._units import NEEDS_SCALE, ROUNDING, Area, Length, Scale

Array: TypeAlias = NDArray[Any]
_IDENTITY = np.eye(3)


class Box(NamedTuple):
    """A rectangle of whole pixels."""

    x: int
    y: int
    width: int
    height: int

    @property
    def slices(self) -> tuple[slice, slice]:
        """Cuts this box out of an array: `pixels[box.slices]`."""
        return slice(self.y, self.y + self.height), slice(self.x, self.x + self.width)

    def within(self, outer: "Box") -> "Box":
        """This box, measured from the corner of another."""
        return Box(self.x - outer.x, self.y - outer.y, self.width, self.height)

    @property
    def corners(self) -> Array:
        """The outer corners, clockwise from the top left. Pixel centres are at whole numbers."""
        left, top = self.x - 0.5, self.y - 0.5
        right, bottom = left + self.width, top + self.height
        return np.array([(left, top), (right, top), (right, bottom), (left, bottom)])


def transform(points: ArrayLike, matrix: Array) -> Array:
    return cv2.perspectiveTransform(np.asarray(points, np.float64).reshape(1, -1, 2), matrix).reshape(-1, 2)


def _scaling(x: float, y: float) -> Array:
    """Scales about the picture's outer corner, which is half a pixel from the first centre."""
    return np.array([(x, 0, (x - 1) / 2), (0, y, (y - 1) / 2), (0, 0, 1)])


def _shift(x: float, y: float) -> Array:
    matrix = _IDENTITY.copy()
    matrix[0, 2], matrix[1, 2] = x, y
    return matrix


def _pixel_area(to_mm: Array, x: Any, y: Any) -> Any:
    """At these places, which may be arrays."""
    (a, b, c), (d, e, f), (across, down, depth) = to_mm.tolist()
    determinant = across * (b * f - c * e) - down * (a * f - c * d) + depth * (a * e - b * d)
    distance = across * x + (down * y + depth)
    return abs(determinant / (distance * distance * distance))


@dataclass(frozen=True, eq=False)
class Grid:
    """The size of a picture, with the transforms from its pixels to the camera frame and to millimetres."""

    width: int
    height: int
    to_frame: Array
    to_mm: Array | None = None
    view: str = ""
    """The camera that the frame came from."""
    inside: Array | None = None
    """Which pixels are inspected, where that is not all of them."""
    unseen: Array | None = None
    """Which pixels were out of view for this part, and may be in view for the next. They are not `inside`."""
    cut: tuple[Array, int, int] | None = None
    """For a crop: the `to_frame` of the uncropped grid, and its x and y on that. It saves working with matrices."""

    def __getstate__(self) -> dict[str, Any]:
        """Without what is cached, which under perspective is eight bytes a pixel."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @staticmethod
    def of_frame(width: int, height: int, scale: Scale | None = None, view: str = "") -> "Grid":
        """The grid of a whole camera frame."""
        return _frame_grid(width, height, None if scale is None else scale.value, view)

    @property
    def box(self) -> Box:
        """The whole grid."""
        return Box(0, 0, self.width, self.height)

    @property
    def frame(self) -> "Grid":
        """The camera frame's coordinates, as a grid whose size means nothing."""
        return self._derive(1, 1, np.linalg.inv(self.to_frame))

    def in_frame(self, points: ArrayLike) -> Array:
        """Where (x, y) `points` of this grid lie in the camera frame."""
        return transform(points, self.to_frame)

    def crop(self, box: Box) -> "Grid":
        """The grid of a part of this one."""
        if not self._holds(box):
            raise InspectionError(
                f"{box.width} x {box.height} px at x {box.x}, y {box.y} "
                f"does not fit in the picture of {self.width} x {self.height} px"
            )
        if (box.width, box.height) == (self.width, self.height):
            return self
        inside, unseen = [None if each is None else each[box.slices] for each in (self.inside, self.unseen)]
        whole, x, y = self.cut or (self.to_frame, 0, 0)
        return self._derive(box.width, box.height, _shift(box.x, box.y), inside, unseen, (whole, x + box.x, y + box.y))

    def _holds(self, box: Box) -> bool:
        x, y, width, height = box
        return 0 <= x < x + width <= self.width and 0 <= y < y + height <= self.height

    def move(self, width: int, height: int, to_self: Array) -> "Grid":
        """The grid that follows a part: the 3 x 3 matrix `to_self` turns and shifts its pixels onto this one."""
        grid = self._resample(width, height, to_self)
        return grid if grid.inside is None else replace(grid, unseen=~grid.inside)

    def check_in_view(self, what: str, pixels: Array | None = None) -> None:
        """Raise if any pixel, or any that is true in `pixels`, was out of view. It must not pass unseen."""
        if self.unseen is not None and (self.unseen if pixels is None else self.unseen & pixels).any():
            raise InspectionError(f"with the part where it is, some of {what} is out of view")

    def resize(self, width: int, height: int) -> "Grid":
        """The same field of view in another number of pixels."""
        derive = self._derive if self.inside is None else self._resample
        return derive(width, height, _scaling(self.width / width, self.height / height))

    def warp(self, corners: ArrayLike, width: int, height: int, scale: Scale | None = None) -> "Grid":
        """The grid whose outer corners lie at `corners`, clockwise from the top left; `scale` calibrates it anew."""
        target = Box(0, 0, width, height).corners.astype(np.float32)
        warped = self._resample(width, height, cv2.getPerspectiveTransform(target, np.asarray(corners, np.float32)))
        return warped if scale is None else replace(warped, to_mm=Grid.of_frame(width, height, scale).to_mm)

    def keep(self, inside: Array) -> "Grid":
        """This grid, with only the pixels where `inside` is true left to inspect."""
        inside = inside.astype(bool) if self.inside is None else np.logical_and(inside, self.inside)
        if not inside.any():
            raise InspectionError("no pixel is left to inspect")
        inside.flags.writeable = False
        return replace(self, inside=None if inside.all() else inside)

    def _derive(self, width: int, height: int, to_self: Array, *rest: Any) -> "Grid":
        to_mm = None if self.to_mm is None else self.to_mm.dot(to_self)
        return Grid(width, height, self.to_frame.dot(to_self), to_mm, self.view, *rest)

    def box_on(self, other: "Grid") -> Box | None:
        """Where this grid lies on another, if both are cut from the same one."""
        whole, x, y = self.cut or (self.to_frame, 0, 0)
        others, left, top = other.cut or (other.to_frame, 0, 0)
        return Box(x - left, y - top, self.width, self.height) if whole is others and self.view == other.view else None

    def _resample(self, width: int, height: int, to_self: Array) -> "Grid":
        grid = self._derive(width, height, to_self)
        seen = np.ones((self.height, self.width), bool) if self.inside is None else self.inside
        if self.unseen is not None:
            grid = replace(grid, unseen=self.project(self.unseen.view(np.uint8), grid).view(bool))
        return grid.keep(self.project(seen.view(np.uint8), grid))

    def _to(self, other: "Grid") -> Array:
        if other.view != self.view:
            raise InspectionError(f"a place seen by camera '{self.view}' cannot be found in camera '{other.view}'")
        matrix: Array = np.linalg.solve(other.to_frame, self.to_frame)
        return matrix

    def locate(self, points: ArrayLike, on: "Grid") -> Array:
        """Where (x, y) `points` of this grid lie on another grid of the same frame."""
        return transform(points, self._to(on))

    def cover(self, on: "Grid", margin: float = 0) -> Box:
        """The box on another grid that holds this one and `margin` pixels around it, as far as that grid goes."""
        if box := self.box_on(on):
            left, top, right, bottom = box.x, box.y, box.x + box.width, box.y + box.height
        else:
            corners = (self.locate(self.box.corners, on) + 0.5).round(6)
            (left, top), (right, bottom) = corners.min(0).tolist(), corners.max(0).tolist()
        left, top = max(math.floor(left - margin), 0), max(math.floor(top - margin), 0)
        right, bottom = min(math.ceil(right + margin), on.width), min(math.ceil(bottom + margin), on.height)
        return Box(left, top, right - left, bottom - top)

    def project(self, pixels: Array, onto: "Grid", *, smooth: bool = False) -> Array:
        """Resample `pixels` of this grid onto another grid of the same frame."""
        flags, border = (cv2.INTER_LINEAR, cv2.BORDER_REPLICATE) if smooth else (cv2.INTER_NEAREST, cv2.BORDER_CONSTANT)
        matrix, size = self._to(onto), (onto.width, onto.height)
        if size == (self.width, self.height) and (matrix == _IDENTITY).all():
            return pixels.copy()
        if matrix[2].tolist() == [0, 0, 1]:
            return cv2.warpAffine(pixels, matrix[:2], size, flags=flags, borderMode=border)
        return cv2.warpPerspective(pixels, matrix, size, flags=flags, borderMode=border)

    def distance(self, start: ArrayLike, end: ArrayLike) -> Length:
        """The distance between two (x, y) points."""
        points = np.array([start, end], float)
        pixels = math.dist(*points)
        if self.to_mm is None:
            return Length(pixels, "px")
        return Length(math.dist(*transform(points, self.to_mm)), "mm", pixels)

    def measure(self, points: ArrayLike, unit: str) -> Array:
        """The coordinates of (x, y) `points` in `unit`, which is `px` or `mm`."""
        if unit == "px":
            return np.asarray(points, float)
        if self.to_mm is None:
            raise InspectionError(NEEDS_SCALE)
        return transform(points, self.to_mm)

    def pixels(self, length: Length) -> float:
        """How many pixels span `length`, at the middle of the grid."""
        if length.unit == "px":
            return length.value
        if self.to_mm is None:
            raise InspectionError(NEEDS_SCALE)
        return length.value / math.sqrt(_pixel_area(self.to_mm, self.width // 2, self.height // 2))

    @cached_property
    def pixel_area(self) -> float | Array | None:
        """Square millimetres to a pixel: one number, or one for each pixel under perspective. None with no scale."""
        if self.to_mm is None:
            return None
        y, x = np.ogrid[: self.height, : self.width] if self.to_mm[2, 0] or self.to_mm[2, 1] else (0, 0)
        areas: float | Array = _pixel_area(self.to_mm, x, y)
        return areas

    @cached_property
    def pixel_side(self) -> float | None:
        """Millimetres to a pixel, where that is the same everywhere and in every direction."""
        if self.to_mm is None:
            return None
        (a, b, _), (c, d, _), (across, down, depth) = self.to_mm.tolist()
        square = math.isclose(a * a + c * c, b * b + d * d) and abs(a * b + c * d) <= ROUNDING * (a * a + c * c)
        return math.hypot(a, c) / abs(depth) if square and across == down == 0 else None

    def area_of(self, pixels: Array) -> Area:
        """The area of the pixels that are not zero."""
        count, each = int(np.count_nonzero(pixels)), self.pixel_area
        if each is None:
            return Area(count, "px2")
        return Area(count * each if isinstance(each, float) else each[pixels != 0].sum(), "mm2", count)

    @cached_property
    def area(self) -> Area:
        """The area that is inspected."""
        count, each = self.width * self.height, self.pixel_area
        if self.inside is not None:
            return self.area_of(self.inside)
        if each is None:
            return Area(count, "px2")
        return Area(count * each if isinstance(each, float) else each.sum(), "mm2", count)


@lru_cache(maxsize=32)  # every frame of a camera shares one grid, and so what is cached on it
def _frame_grid(width: int, height: int, mm_per_pixel: float | None, view: str) -> Grid:
    to_mm = None if mm_per_pixel is None else np.diag([mm_per_pixel, mm_per_pixel, 1]) @ _shift(0.5, 0.5)
    return Grid(width, height, np.eye(3), to_mm, view)
