"""Gauging a gear by its silhouette."""

from dataclasses import dataclass

import cv2
import numpy as np

from passline import Array, Image, InspectionError, Length, Mask, step

from ..zoom import only_part
from .counting import Teeth, find_teeth, like_neighbours
from .rim import ANGLES, Rim

BORE_UNEVENNESS = 0.2
LEAST_BORE_EDGE = 8  # grey levels


@dataclass(frozen=True)
class Gear:
    """What `gear` has measured."""

    teeth: int
    broken: int
    tip: Length
    root: Length
    bore: Length


@step
def gear(mask: Mask, image: Image | None = None) -> Gear:
    """Gauge the one gear in a mask, for `teeth`, `broken_teeth`, and the tip, root and bore diameters.

    It is ERROR if there is no gear, more than one, only one that is cut off, or a part with no regular teeth.
    """
    region = only_part(mask)
    body, grid = np.zeros(mask.pixels.shape, np.uint8), mask.grid
    body[region.box.slices] = region.pixels
    solid: Array = cv2.fillPoly(
        np.zeros_like(body), cv2.findContours(body, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], 1
    )
    pixels = image.on(grid).pixels if image else None

    def look(rim: Rim) -> Teeth:
        found = find_teeth(rim, solid)
        sound = found.sound if pixels is None else found.sound | like_neighbours(rim, found, pixels)
        if sound.sum() < max(len(sound) / 2, 5):
            raise InspectionError("the part shows no regular teeth. If it is a gear, move closer or light it better")
        return found._replace(sound=sound)

    # A broken tooth pulls the first guess aside, so the second goes by the sound tips alone.
    angles, tips, _, sound, _ = look(guess := Rim.like(solid))
    _, tips, roots, sound, whole = look(rim := Rim.through(guess.points(angles[sound], tips[sound])))
    radii = np.median(tips[sound]), np.median(roots[sound]), _bore(rim, solid - body, pixels)
    diameters = (rim.diameter(float(radius), grid) for radius in radii)
    return Gear(int((sound | whole).sum()), int((~sound).sum()), *diameters)


@step
def teeth(gear: Gear) -> int:
    """How many whole teeth a gear has. Limit `broken_teeth` too, since 25 teeth less one are also 24."""
    return gear.teeth


@step
def broken_teeth(gear: Gear) -> int:
    """How many of a gear's teeth are missing, short, joined, out of line, or have something stuck to them."""
    return gear.broken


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
    """The diameter of the hole at a gear's centre, without its keyway. With no round hole, it is zero."""
    return gear.bore


def _bore(rim: Rim, holes: Array, pixels: Array | None) -> float:
    """Its radius, or zero unless it is round and the picture shows its edge: a network may draw one from habit."""
    if not (hole := _hole_at(rim.centre, holes)).any():
        return 0
    # About its own centre, which a keyway must not pull aside.
    depth = cv2.distanceTransform(hole, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    rim = rim._replace(centre=np.argwhere(depth > depth.max() / 2).mean(0)[::-1])
    least, radius, most = np.quantile(rim.profile(hole), (0.15, 0.5, 0.7)).tolist()
    if most - least > 1 + BORE_UNEVENNESS * radius:
        return 0
    if pixels is not None:
        inside, outside = rim.unrolled(pixels, ANGLES, np.array((max(radius - 3, 0), radius + 3))).mean(0)
        if np.abs(inside - outside).max() < LEAST_BORE_EDGE:
            return 0
    return float(radius)


def _hole_at(centre: Array, holes: Array) -> Array:
    numbers = cv2.connectedComponents(holes, connectivity=4)[1]
    x, y = centre.round().clip(0, np.subtract(holes.shape[::-1], 1)).astype(int)
    hole: Array = holes * (numbers == numbers[y, x])
    return hole
