"""Gauging a gear by its silhouette."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from passline import Array, Grid, InspectionError, Length, Mask, Region, step

from .zoom import only_part

FEWEST_TEETH = 6
LEAST_PITCH, LEAST_HEIGHT = 4, 1  # pixels
FLAW, LEAST_DEPTH = 0.3, 0.55
"""Of the usual height: how far a sound tooth's tip may be from its neighbours', and how deep its gaps are at least."""
RAYS = 2048
ANGLES = np.arange(RAYS) * (2 * np.pi / RAYS)


@dataclass(frozen=True)
class Gear:
    """What `gear` has measured."""

    teeth: int
    tip: Length
    root: Length
    bore: Length


@step
def gear(mask: Mask) -> Gear:
    """Gauge the one gear in a mask, for `teeth`, `tip_diameter`, `root_diameter` and `bore_diameter`.

    It is ERROR if there is no gear, more than one, only one that is cut off, or a part with no regular teeth.
    """
    region = only_part(mask)
    body = region.pixels.view(np.uint8)
    solid = cv2.fillPoly(np.zeros_like(body), cv2.findContours(body, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], 1)
    # A broken tooth pulls the first guess aside, so the second goes by the sound tips alone.
    guess = _Ellipse.like(solid)
    teeth = _teeth(guess.profile(solid), region)
    rim = _Ellipse.through(guess.points(teeth.angles, teeth.tips))
    teeth = _teeth(rim.profile(solid), region)
    tip, root = np.median(teeth.tips), np.median(teeth.roots)
    bore = np.median(rim.profile(_hole_at(rim.centre, solid - body)))
    return Gear(len(teeth.tips), *(rim.diameter(float(radius), region.grid) for radius in (tip, root, bore)))


@step
def teeth(gear: Gear) -> int:
    """How many sound teeth a gear has. One that has lost 30 % of its height does not count, nor two that are joined."""
    return gear.teeth


@step
def tip_diameter(gear: Gear) -> Length:
    """The diameter of the circle through the tips of a gear's teeth."""
    return gear.tip


@step
def root_diameter(gear: Gear) -> Length:
    """The diameter of the circle through the bottoms of the gaps between a gear's teeth."""
    return gear.root


@step
def bore_diameter(gear: Gear) -> Length:
    """The diameter of the hole at a gear's centre, without its keyway. With no hole, it is zero."""
    return gear.bore


class _Ellipse(NamedTuple):
    """How circles on the gear appear, since it may lie a little askew. Radii are pixels along the long axis."""

    centre: Array
    squash: Array

    @staticmethod
    def like(solid: Array) -> "_Ellipse":
        m = cv2.moments(solid, binaryImage=True)
        spreads, axes = np.linalg.eigh([(m["mu20"], m["mu11"]), (m["mu11"], m["mu02"])])
        return _Ellipse(np.array((m["m10"], m["m01"])) / m["m00"], axes * np.sqrt(spreads.clip(0) / spreads.max()))

    @staticmethod
    def through(points: Array) -> "_Ellipse":
        centre, sizes, degrees = cv2.fitEllipseDirect(points.astype(np.float32))
        return _Ellipse(np.array(centre), cv2.getRotationMatrix2D((0, 0), -degrees, 1)[:, :2] * sizes / max(sizes))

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
        ways = self.points(ANGLES, 1) - self.centre
        x, y = ((self.centre[axis] + np.outer(ways[:, axis], along)).astype(np.float32) for axis in range(2))
        covered: Array = cv2.remap(shape * np.uint8(255), x, y, cv2.INTER_LINEAR).sum(1)
        return inner + covered * (stride / 255)

    def diameter(self, radius: float, grid: Grid) -> Length:
        """The longest, as a tilt shortens all the others."""
        ends = self.points(ANGLES[::32], radius).reshape(2, -1, 2)
        return max(map(grid.distance, *ends), key=lambda length: length.value)


class _Teeth(NamedTuple):
    """A row for each sound tooth."""

    angles: Array
    tips: Array
    roots: Array


def _teeth(profile: Array, region: Region) -> _Teeth:
    """The spectrum says where teeth belong. It would not miss a broken one, so each place is then looked at."""
    spectrum = np.fft.rfft(profile)
    strengths = np.abs(spectrum)
    # Teeth make one line in the spectrum, and a flaw makes a broad hump.
    lines = strengths - (np.roll(strengths, 2) + np.roll(strengths, -2)) / 2
    most = max(min(int(2 * np.pi * profile.mean() / LEAST_PITCH), RAYS // 6), FEWEST_TEETH)
    places = FEWEST_TEETH + int(lines[FEWEST_TEETH : most + 1].argmax())
    pitch = 2 * np.pi / places
    angles = np.arange(places) * pitch - np.angle(spectrum[places]) / places

    def middle(centres: Array, share: float) -> Array:
        around = centres[:, None] + np.linspace(-0.25, 0.25, 21) * pitch
        return np.quantile(np.interp(around, ANGLES, profile, period=2 * np.pi), share, axis=1)

    tips, before = middle(angles, 0.85), middle(angles - pitch / 2, 0.15)
    after = np.roll(before, -1)
    heights = tips - np.maximum(before, after)
    usual = np.quantile(heights, 0.7)
    # Tips are compared, and not heights, since a gear's thickness hides the bottom of the gaps on one side.
    span = max(places // 6, 3)
    beside = np.median(tips.take(np.arange(places)[:, None] + np.arange(-span, span + 1), mode="wrap"), axis=1)
    sound = (np.abs(tips - beside) < FLAW * usual) & (heights > LEAST_DEPTH * usual)
    if usual < max(LEAST_HEIGHT, 0.1 * pitch * profile.mean()) or sound.sum() < max(places / 2, 5):
        x, y = region.grid.to_frame[:2, 2].round().astype(int)
        raise InspectionError(f"the part at x {x}, y {y} shows no regular teeth. If it is a gear, move closer")
    return _Teeth(angles[sound], tips[sound], ((before + after) / 2)[sound])


def _hole_at(centre: Array, holes: Array) -> Array:
    numbers = cv2.connectedComponents(holes, connectivity=4)[1]
    x, y = centre.round().clip(0, np.subtract(holes.shape[::-1], 1)).astype(int)
    hole: Array = holes * (numbers == numbers[y, x])
    return hole
