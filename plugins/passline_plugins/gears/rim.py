"""Looking at a round part from its centre."""

from typing import NamedTuple

import cv2
import numpy as np

from passline import Array, Grid, Length

RAYS = 2048
ANGLES = np.arange(RAYS) * (2 * np.pi / RAYS)


class Rim(NamedTuple):
    """How circles on the gear appear, since it may lie a little askew. Radii are pixels along the long axis."""

    centre: Array
    squash: Array

    @staticmethod
    def like(solid: Array) -> "Rim":
        m = cv2.moments(solid, binaryImage=True)
        spreads, axes = np.linalg.eigh([(m["mu20"], m["mu11"]), (m["mu11"], m["mu02"])])
        return Rim(np.array((m["m10"], m["m01"])) / m["m00"], axes * np.sqrt(spreads.clip(0) / spreads.max()))

    @staticmethod
    def through(points: Array) -> "Rim":
        centre, sizes, degrees = cv2.fitEllipseDirect(points.astype(np.float32))
        return Rim(np.array(centre), cv2.getRotationMatrix2D((0, 0), -degrees, 1)[:, :2] * sizes / max(sizes))

    def points(self, angles: Array, radii: Array | float) -> Array:
        points: Array = self.centre + (np.stack([np.cos(angles), np.sin(angles)]) * radii).T @ self.squash.T
        return points

    def profile(self, shape: Array) -> Array:
        """The radius of a shape in each direction, to a fraction of a pixel: how much of each ray lies on it."""
        if not shape.any():
            return np.zeros(RAYS)
        outline = np.concatenate(cv2.findContours(shape, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0])[:, 0]
        radii = np.linalg.norm((outline - self.centre) @ np.linalg.pinv(self.squash).T, axis=1)
        inner, outer = max(radii.min() - 2, 0), min(radii.max() + 2, sum(shape.shape))
        stride = max((outer - inner) / 100, 0.5)
        along = np.arange(inner + stride / 2, outer, stride)
        covered: Array = self.unrolled(shape * np.uint8(255), ANGLES, along).sum(1)
        return inner + covered * (stride / 255)

    def unrolled(self, pixels: Array, angles: Array, radii: Array, border: int = cv2.BORDER_CONSTANT) -> Array:
        """A row for each angle, and a column for each radius."""
        ways = self.points(angles, 1) - self.centre
        x, y = ((self.centre[axis] + np.outer(ways[:, axis], radii)).astype(np.float32) for axis in range(2))
        return cv2.remap(pixels, x, y, cv2.INTER_LINEAR, borderMode=border)

    def diameter(self, radius: float, grid: Grid) -> Length:
        """The longest, as a tilt shortens all the others."""
        ends = self.points(ANGLES[::32], radius).reshape(2, -1, 2)
        return max(map(grid.distance, *ends), key=lambda length: length.value)
