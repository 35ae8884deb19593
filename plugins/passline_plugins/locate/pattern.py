"""The edges of a reference picture, at each level of a pyramid. Points are complex numbers, x + iy."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from passline import Array

from ..gauging.shapes import pairs
from .kernels import feel

COARSEST_RADIUS = 9
"""The part is searched for at the level where its radius is between this and twice this, in pixels."""
FAINTEST = 0.2
"""An edge is still found with this share of its slope in the reference."""
LEAST_SLOPE = 2
"""Grey levels a pixel."""
MOST_POINTS, MOST_POINTS_ABOVE = 1500, 300
SIZE_TOLERANCE = 0.015
"""An edge counts as found within this share of the part's radius, so that a part of the wrong size is still gauged."""


class Pose(NamedTuple):
    """Where the pattern's middle lies, and by how many radians it is turned clockwise."""

    centre: complex
    angle: float

    def of(self, points: Array | complex) -> Array:
        placed: Array = self.centre + points * np.exp(1j * self.angle)
        return placed

    def matrix(self, middle: complex = 0) -> Array:
        """The same as a 3 x 3 matrix, from a picture in which the pattern's middle lies at `middle`."""
        turn, origin = np.exp(1j * self.angle), self.of(-middle)
        return np.array([(turn.real, -turn.imag, origin.real), (turn.imag, turn.real, origin.imag), (0, 0, 1)])

    def turned(self, angle: float, pivot: complex) -> "Pose":
        """Turned further, about a point of the pattern."""
        return Pose(complex(self.of(pivot * (1 - np.exp(1j * angle)))), self.angle + angle)


class Edges(NamedTuple):
    """In the pixels of one level, from the pattern's middle."""

    points: Array
    normals: Array
    least: Array

    def thinned(self, most: int) -> "Edges":
        chosen = np.sort(np.random.default_rng(0).permutation(len(self.points))[:most])
        return Edges(*(each[chosen] for each in self))


def pyramid(grey: Array, levels: int) -> list[Array]:
    """Pixel i of one level lies at 2i of the level below."""
    pictures = [cv2.GaussianBlur(grey, (5, 5), 1, borderType=cv2.BORDER_REPLICATE)]
    while len(pictures) < levels:
        pictures.append(cv2.pyrDown(pictures[-1]))
    return pictures


def slopes(picture: Array) -> tuple[Array, Array]:
    """Across and down, in grey levels a pixel."""
    across, down = (
        cv2.Scharr(picture, cv2.CV_32F, dx, 1 - dx, scale=1 / 32, borderType=cv2.BORDER_REPLICATE) for dx in (1, 0)
    )
    return across, down


def seen(places: Array, grey: Array, inside: Array | None) -> Array:
    """An edge needs a pixel beyond it to be told from the border of the picture."""
    x, y = np.moveaxis(pairs(places).round().astype(int), -1, 0)
    found: Array = (x >= 1) & (y >= 1) & (x < grey.shape[1] - 1) & (y < grey.shape[0] - 1)
    if inside is not None:
        found[found] = inside[y[found], x[found]]
    return found


class Pattern:
    """Only the stronger edges count, and of those not the specks: dust and grain differ from part to part."""

    def __init__(self, grey: Array) -> None:
        marked = _without_specks(_edge_pixels(pyramid(grey, 1)[0]))
        if np.count_nonzero(marked) < 30:
            raise ValueError("it shows no clear edges")
        self.hull = cv2.convexHull(cv2.findNonZero(marked)).reshape(-1, 2) @ np.array([1, 1j])
        (x, y), self.radius = cv2.minEnclosingCircle(pairs(self.hull).astype(np.float32))
        if self.radius < COARSEST_RADIUS:
            raise ValueError(f"the part must be at least {2 * COARSEST_RADIUS} px across")
        self.middle, self.tolerance = complex(x, y), max(2, round(SIZE_TOLERANCE * self.radius))
        self.hull -= self.middle
        levels = 1 + int(math.log2(self.radius / COARSEST_RADIUS))
        # A margin, so that the coarse levels of a close-cut reference look like those of a whole frame.
        self.margin = margin = 4 << levels
        self.pictures = pyramid(np.pad(grey, margin, "edge"), levels)
        distances = cv2.distanceTransform(np.pad(1 - marked, margin, constant_values=1), cv2.DIST_L2, 3)
        self.pose = Pose(self.middle + margin * (1 + 1j), 0)
        self.levels: list[Edges] = []
        for level, picture in enumerate(self.pictures):
            near = distances[:: 2**level, :: 2**level] <= (2 << level if level else 0)
            edges = _edges(picture, _edge_pixels(picture, near) if level else near, self.pose.centre / 2**level)
            if len(edges.points) < 12:
                break
            self.levels.append(edges.thinned(MOST_POINTS_ABOVE if level else MOST_POINTS))
        if not self.levels:
            raise ValueError("it shows no clear edges")


def _edge_pixels(picture: Array, wanted: Array | None = None) -> Array:
    across, down = slopes(picture)
    strength = cv2.magnitude(across, down)
    if wanted is None:
        floor = max(LEAST_SLOPE, 4 * float(np.median(strength)))
        strong = np.sort(strength, None)[-min(200, strength.size // 20 + 1)]
        high = max(0.3 * strong, min(floor, max(LEAST_SLOPE, 0.7 * strong)))
    else:
        high = max(1, 0.25 * strength[wanted].max(initial=0))
    found = cv2.Canny(
        (16 * across).astype(np.int16), (16 * down).astype(np.int16), 10 * high, 16 * high, L2gradient=True
    )
    if wanted is None:  # the picture's own border cuts a profile short
        wanted = np.zeros(picture.shape, bool)
        wanted[2:-2, 2:-2] = True
    marked: Array = ((found > 0) & wanted).view(np.uint8)
    return marked


def _without_specks(marked: Array) -> Array:
    """Whatever is small beside the longest edge goes, unless it lies among the larger edges."""
    _, owners, stats, _ = cv2.connectedComponentsWithStats(marked)
    lengths = np.append(0, stats[1:, cv2.CC_STAT_AREA])
    if not lengths.any():
        return marked
    sizes = lengths[np.asarray(owners, np.int32)]
    large = (sizes >= 0.1 * lengths.max()).view(np.uint8)
    among = cv2.fillConvexPoly(np.zeros_like(marked), cv2.convexHull(cv2.findNonZero(large)), [1])
    kept: Array = large | np.logical_and(among, sizes >= 12)
    return kept


def _edges(picture: Array, marked: Array, middle: complex) -> Edges:
    rows, columns = np.nonzero(marked)
    across, down = slopes(picture)
    slope = (across[rows, columns] + 1j * down[rows, columns]).astype(complex)
    places, normals, least = columns + 1j * rows, np.exp(1j * np.angle(slope)), FAINTEST * np.abs(slope)
    shifts = feel(picture, places, normals, least, 1)
    kept = np.abs(shifts) <= 1
    return Edges((places + shifts * normals - middle)[kept], normals[kept], np.maximum(least[kept], 0.5))
