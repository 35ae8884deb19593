"""A camera's lens and the plane of its parts, as `inspect calibrate` finds them."""

import math
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias

import cv2
import numpy as np
from pydantic import ConfigDict, Field, PositiveFloat, model_validator
from typing_extensions import Self

from ._errors import InspectionError
from ._grid import Array, Box, Grid, transform
from ._settings import Settings, read_settings
from ._units import Scale

Row: TypeAlias = tuple[float, float, float]
Side: TypeAlias = Annotated[int, Field(ge=16, le=16_000)]
LARGEST_GROWTH = 4
"""In pixels, from the frame to the straight-on view. A camera that needs more looks too far from the side."""
UNTIL_EXACT = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-6)


class Lens(Settings):
    """OpenCV's pinhole model, in pixels."""

    model_config = ConfigDict(frozen=True)  # so that it can key a cache

    size: tuple[Side, Side]
    focal: tuple[PositiveFloat, PositiveFloat]
    centre: tuple[float, float]
    distortion: tuple[float, float, float, float, float] = Field(description="k1, k2, p1, p2 and k3.")

    @property
    def matrix(self) -> Array:
        return np.array([(self.focal[0], 0, self.centre[0]), (0, self.focal[1], self.centre[1]), (0, 0, 1)])

    def undistort(self, points: Array) -> Array:
        """Where a perfect lens would show (x, y) points. ValueError if the model does not reach so far out."""
        seen, bend = np.asarray(points, float).reshape(-1, 1, 2), np.array(self.distortion)
        if hasattr(cv2, "undistortPointsIter"):  # OpenCV 4
            rays = cv2.undistortPointsIter(seen, self.matrix, bend, np.eye(3), np.eye(3), UNTIL_EXACT)
        else:
            rays = cv2.undistortPoints(seen, self.matrix, bend, criteria=UNTIL_EXACT)
        again = cv2.projectPoints(cv2.convertPointsToHomogeneous(rays), np.zeros(3), np.zeros(3), self.matrix, bend)[0]
        if not np.abs(again - seen).max() < 0.01:
            raise ValueError("the lens is not known in the picture's corners. Add views with the board there")
        return transform(rays, self.matrix)


class Calibration(Settings):
    """Turns one camera's frames into views of the parts' plane: straight on, undistorted and to scale."""

    calibration: Literal[1] = Field(description="The format version.")
    camera: str = Field(min_length=1, description="Its name in the station file.")
    lens: Lens
    plane: tuple[Row, Row, Row] = Field(description="From undistorted pixels to millimetres.")
    residuals: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _has_a_view(self) -> Self:
        _layout(self.lens, self.plane)
        return self

    @staticmethod
    def read(path: Path) -> "Calibration":
        return read_settings(Calibration, path)

    @property
    def scale(self) -> Scale:
        """Of the straight-on view. It is the frame's own at its middle."""
        return _layout(self.lens, self.plane).scale

    def straighten(self, pixels: Array, view: str = "") -> tuple[Array, Grid]:
        """A whole frame's straight-on view. All of the frame is in it, and nothing else is inspected."""
        if (size := pixels.shape[1::-1]) != self.lens.size:
            raise InspectionError(
                "the calibration of {} is for {} x {} px, but the frame is {} x {} px. Calibrate again".format(
                    self.camera, *self.lens.size, *size
                )
            )
        across, down, grid = _maps(self.lens, self.plane, view)
        return cv2.remap(pixels, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE), grid


class Layout(NamedTuple):
    to_view: Array
    """From undistorted pixels."""
    border: Array
    """The frame's, in the view."""
    size: tuple[int, int]
    scale: Scale


@lru_cache(maxsize=16)
def _layout(lens: Lens, plane: tuple[Row, Row, Row]) -> Layout:
    to_mm, corners = np.array(plane), Box(0, 0, *lens.size).corners
    border = lens.undistort(np.linspace(corners, np.roll(corners, -1, 0), 64, endpoint=False, axis=1))
    middle, right, below = transform(border.mean(0) + np.array([(0, 0), (1, 0), (0, 1)]), to_mm)
    axes = np.column_stack([right - middle, below - middle])
    depths = border @ to_mm[2, :2] + to_mm[2, 2]
    if depths.min() * depths.max() > 0 and (step := math.sqrt(abs(np.linalg.det(axes)))):
        # Whichever way the board lay, the view is turned and mirrored as little as can be.
        outer, _, inner = np.linalg.svd(axes)
        upright = np.eye(3)
        upright[:2, :2] = (outer @ inner).T / step
        upright[:2, 2] = -0.5 - transform(border, upright @ to_mm).min(0)
        placed = transform(border, upright @ to_mm)
        width, height = np.ceil(placed.max(0) + 0.499).tolist()
        if width * height <= LARGEST_GROWTH * math.prod(lens.size):
            return Layout(upright @ to_mm, placed, (int(width), int(height)), Scale(step, "mm/px"))
    raise ValueError("the camera looks at the plane too far from the side. Aim it more squarely at the parts")


@lru_cache(maxsize=16)
def _maps(lens: Lens, plane: tuple[Row, Row, Row], view: str) -> tuple[Array, Array, Grid]:
    to_view, border, size, scale = _layout(lens, plane)
    across, down = cv2.initUndistortRectifyMap(
        lens.matrix, np.array(lens.distortion), to_view @ lens.matrix, np.eye(3), size, cv2.CV_32FC1
    )
    # Far beyond the frame, the lens's polynomial turns back into it.
    near = cv2.fillPoly(np.zeros(size[::-1], np.uint8), [border.round().astype(np.int32)], 1).view(bool)
    width, height = lens.size
    seen = near & (across >= -0.5) & (across <= width - 0.5) & (down >= -0.5) & (down <= height - 0.5)
    return across, down, Grid.of_frame(*size, scale, view).keep(seen)
