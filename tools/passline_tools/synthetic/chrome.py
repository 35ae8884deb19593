"""Chrome-plated parts under a left and a right light, with humps, pits and scratches, and harmless dust and stains.

Sizes are in pixels of 0.02 mm. `python -m passline_tools.synthetic.chrome FOLDER` writes the example's samples.
"""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from passline import Array, Frame, Image, InspectionError, Views, percent
from passline_plugins.fuse import fuse
from passline_plugins.fuse.registration import displacement

from .drawing import rounded_square, sixteenths, turned
from .photography import between, noise, photographed

CLASSES = ("background", "hump", "pit", "scratch")
LIGHTS = ("left", "right")
F32 = np.float32
SAMPLES = {
    "1-good-with-stains": (20, []),
    "2-good-two-pits": (1, ["pit"] * 2),
    "3-scratch": (2, ["scratch"]),
    "4-hump": (15, ["hump"]),
    "5-three-pits": (10, ["pit"] * 3),
    "6-blinded": (6, []),
}
APART = np.ones((25, 25), np.uint8)


class Part(NamedTuple):
    """`truth` lies on the left picture, and `move` is how far the part went before the right one."""

    pictures: dict[str, Array]
    truth: Array
    move: Array


@dataclass
class Surface:
    height: Array
    shade: Array
    """How much light it returns, 1 being the clean plating."""
    truth: Array
    free: Array
    """Where a defect may still go."""
    faintest: float
    """The least contrast at which a defect stands out from this plating's grain."""


def part(random: Generator, defects: Sequence[str], side: int = 1024, *, blinded: bool = False, more: int = 0) -> Part:
    """A part with just these defects, as far as there is room for them. It is cut from one that is `more` px larger."""
    shape, grain = (side, side), between(random, 0.004, 0.05)
    top, left = random.integers(more + 1, size=2)
    view = slice(top, top + side), slice(left, left + side)
    plating = _outline(random, side + more)[view]
    surface = Surface(
        _grain(random, shape, grain),
        1 + _texture(random, shape) * F32(grain * random.uniform(0.1, 1)),
        np.zeros(shape, np.uint8),
        cv2.erode((plating > 0.99).view(np.uint8), APART, borderValue=0),
        0.1 + 4 * grain,
    )
    for defect in defects:
        (_scratch if defect == "scratch" else _dent)(surface, random, CLASSES.index(defect))
    _stain(surface, random)
    dust = _dust(surface, random)
    if plating.min() < 1:
        surface.height += cv2.blur(plating, (int(random.integers(3, 25)),) * 2) * F32(random.uniform(0, 8))
    belt = between(random, 8, 70) * (1 + random.uniform(0, 0.25) * noise(random, shape, between(random, 1.5, 12)))
    move = random.uniform(-1, 1, 2) * between(random, 2, 24) * (1, random.choice((0, 0.3, 1))) * (random.random() < 0.7)

    pictures, camera = {}, random.integers(2**32)
    scenes = _lit(surface, dust, random, side + more, view)
    for light, scene, shift in zip(LIGHTS, scenes, (np.zeros(2), move), strict=True):
        scene = belt + plating * (scene - belt)
        scene = cv2.warpAffine(scene, np.column_stack([np.eye(2), shift]), shape, borderMode=cv2.BORDER_REFLECT)
        if blinded:
            scene = scene + 500 * _spot(shape, np.full(2, side / 2), np.array([0.15, 0.1]) * side, 0.5)
        scene = scene + random.standard_normal(shape, F32) * F32(min(1 + 70 * grain, 3))
        settings = np.random.default_rng(camera)  # one blur and one JPEG quality, but not one noise
        pictures[light] = photographed(scene[:: 1 if light == "left" else -1], settings, blur=1.3, grain=4, quality=65)
    return Part({"left": pictures["left"], "right": pictures["right"][::-1].copy()}, surface.truth, move)


def example(random: Generator) -> tuple[Array, Array]:
    """A small part or a piece of a large one, fused. A quarter have no defect."""
    while True:
        defects = random.choice(CLASSES[1:], random.integers(2, 11) * (random.random() > 0.25))
        pictures, truth, move = part(random, defects.tolist(), 384, more=random.choice((0, 320, 640, 640)))
        # Where the move is not found, dust looks just like small pits, and the network would learn to pass both.
        if np.linalg.norm(displacement(*pictures.values()) - move) > 1:
            continue
        try:
            fused = fuse(Views({light: Image.of(Frame(pictures[light])) for light in LIGHTS}), max_blinded=percent(30))
        except InspectionError:
            continue
        return fused.pixels, truth if fused.grid.inside is None else truth * fused.grid.inside


def _outline(random: Generator, side: int) -> Array:
    """The share of each pixel that is on the part, which mostly fills the picture."""
    plating = np.full((side, side), 255 * (random.random() < 0.65), np.uint8)
    if not plating.any():
        centre, (wide, tall) = side * complex(*random.uniform(0.42, 0.58, 2)), side * random.uniform(0.34, 0.6, 2)
        rays, turn = rounded_square(between(random, 2, 30), 360), random.normal(0, random.choice((0, 0.07, 0.5)))
        edge = centre + (wide * rays.real + 1j * tall * rays.imag) * np.exp(1j * turn)
        cv2.fillPoly(plating, sixteenths(edge), 255, cv2.LINE_AA, 4)
        if random.random() < 0.25:
            hole = random.integers(side, size=2).tolist()
            cv2.circle(plating, hole, int(random.integers(35, 90)), 0, -1, cv2.LINE_AA)
    return plating / F32(255)


def _texture(random: Generator, shape: tuple[int, int]) -> Array:
    """Even grain, or the lines of a polishing wheel."""
    if random.random() < 0.5:
        return noise(random, shape, between(random, 1, 8), 2)
    streaks = noise(random, shape, (between(random, 15, 200), between(random, 1, 4)))
    return turned(streaks, random.choice((0, 90, random.uniform(0, 180))))


def _grain(random: Generator, shape: tuple[int, int], slope: float) -> Array:
    """Heights: the plating's texture, its orange peel and its waves."""
    peel, waves = between(random, 4, 30), between(random, 60, 250)
    height: Array = _texture(random, shape) * F32(slope * random.uniform(0, 1.2))
    for size, steepness in (peel, 0.6 * slope), (waves, 0.08):
        height += noise(random, shape, size) * F32(size * steepness * random.random() ** 2 / 1.5)
    return height


def _place(surface: Surface, random: Generator, drawn: Array, index: int) -> tuple[slice, slice] | None:
    """Marks `drawn` in the truth, somewhere on the part and apart from the other defects, and says where."""
    room = np.subtract(surface.truth.shape, drawn.shape)
    for _ in range(20 * (room.min() > 0)):
        top, left = random.integers(room)
        window = slice(top, top + drawn.shape[0]), slice(left, left + drawn.shape[1])
        if surface.free[window][drawn].all():
            surface.truth[window][drawn] = index
            surface.free &= 1 - cv2.dilate((surface.truth > 0).view(np.uint8), APART)
            return window
    return None


def _dent(surface: Surface, random: Generator, index: int) -> None:
    """A hump or a pit. Its truth is all that has a tenth of its height or more."""
    pit = CLASSES[index] == "pit"
    radius = between(random, 4.5, 26) if pit else between(random, 6, 42)
    y, x = np.ogrid[-int(2 * radius) : int(2 * radius) + 1, -int(2 * radius) : int(2 * radius) + 1]
    place = (x + 1j * y + complex(*random.random(2))) * np.exp(1j * random.uniform(0, 7)) / radius
    stretch, (lobes, lumps) = between(random, 1, 1.35), random.uniform(0, 0.1, 2) * (random.random() < 0.5)
    out = np.hypot(place.real / stretch, place.imag * stretch)
    out *= 1 + lobes * np.sin(3 * np.angle(place) + 1) + lumps / 2 * np.sin(5 * np.angle(place))
    power = between(random, 0.6, 2.2)
    bell, cap = 10 ** -(out**2), (1 - out**2 * (1 - 0.1 ** (1 / power))).clip(0) ** power
    profile = bell if random.random() < 0.3 else cap
    if window := _place(surface, random, out < 1, index):
        rim = np.exp(-(((out - 1.15) / 0.2) ** 2)) * random.uniform(0, 0.2) * (pit and random.random() < 0.25)
        slope = between(random, surface.faintest, 1)
        surface.height[window] += (profile - rim) * slope * radius / 1.3 * (-1 if pit else 1)
        if random.random() < (0.5 if pit else 0.15):
            tone = random.uniform(-0.7, 0) if pit else random.uniform(-0.1, 0.25)
            surface.shade[window] *= 1 + tone * min(1, 2.5 * slope) * profile ** random.uniform(0.3, 1)


def _curve(random: Generator, length: float, bend: float) -> Array:
    """Points one pixel apart, from (8, 8) or further in. `bend` is about how far it turns, in radians."""
    along = np.linspace(0, 1, int(length))
    wander = np.sin(random.uniform(2, 9) * along + random.uniform(0, 7)) * random.normal(0, bend / 3)
    heading = random.uniform(0, 7) + random.normal(0, bend) * along + wander
    points = np.column_stack([np.cos(heading), np.sin(heading)]).cumsum(0)
    inside: Array = points - points.min(0) + 8
    return inside


def _scratch(surface: Surface, random: Generator, index: int) -> None:
    length, width = between(random, 35, min(500, 0.8 * len(surface.truth))), between(random, 1.8, 8)
    points = _curve(random, length, random.choice((0, 0.2, 0.6)))
    canvas = np.ones((3 * (points.max(0)[::-1] + 9).astype(int)).tolist(), np.uint8)
    cv2.polylines(canvas, [(3 * points).astype(np.int32)], False, 0)
    out = cv2.distanceTransform(canvas, cv2.DIST_L2, 5)[1::3, 1::3] / (1.5 * width)
    if window := _place(surface, random, out < 1, index):
        uneven = 1 + random.uniform(0, 0.25) * noise(random, out.shape, 25).clip(-2, 2)
        groove = np.exp(-1.2 * out**2) * uneven
        kind, contrast = random.random(), between(random, 1.3 * surface.faintest, 0.9)
        if kind > 0.15:
            surface.height[window] -= groove * width * (between(random, 0.6, 1.2) if kind > 0.7 else contrast / 2)
        if kind <= 0.7:
            flat = ((1 - out) * width / 2 + 0.5).clip(0, 1) * uneven
            surface.shade[window] *= (1 + contrast * random.choice((-0.8, 1.3)) * flat).clip(0.05)


def _spot(shape: tuple[int, ...], centre: Array, radii: Array, turn: float, edge: float = 1) -> Array:
    """A soft ellipse that is 1 in the middle. A greater `edge` makes it harder."""
    y, x = np.ogrid[: shape[0], : shape[1]]
    x, y, (cos, sin) = (x - centre[0]).astype(F32), (y - centre[1]).astype(F32), (math.cos(turn), math.sin(turn))
    out = ((x * cos + y * sin) / F32(radii[0])) ** 2 + ((y * cos - x * sin) / F32(radii[1])) ** 2
    spot: Array = np.exp(-(np.minimum(out, 30) ** F32(edge)))
    return spot


def _window(surface: Surface, random: Generator, side: int) -> Array:
    top, left = random.integers(len(surface.shade) - side + 1, size=2)
    return surface.shade[top : top + side, left : left + side]


def _stain(surface: Surface, random: Generator) -> None:
    """Smears, dried drops and fingerprints."""
    for _ in range(random.poisson(random.uniform(0, 1 + len(surface.shade) / 200))):
        side = int(between(random, 30, 300))
        shade, kind = _window(surface, random, side), random.random()
        radii = side / 4 * random.uniform(0.4, 1, 2)
        stain = _spot(shade.shape, np.full(2, side / 2), radii, random.uniform(0, 7))
        stain *= 1 + random.uniform(0, 0.3) * noise(random, shade.shape, side / 5, 2)
        if kind < 0.5:
            stain = ((stain - 0.25) * between(random, 2, 25)).clip(0, 1)
        if kind < 0.2:
            stain = stain - random.uniform(0.5, 1) * cv2.blur(stain, (side // 12 + 3,) * 2) * stain
        elif kind > 0.9:
            stain *= 0.4 + 0.4 * np.sin(np.sqrt(-np.log(stain.clip(1e-6, 1))) * radii.mean() * random.uniform(0.3, 0.9))
        shade *= 1 + stain * random.uniform(0.05, 0.5) * random.choice((-1, -1, 0.7))


def _dust(surface: Surface, random: Generator) -> Array:
    """Darkens the surface under dark specks and fibres, and gives how much of each pixel the bright ones cover."""
    side = len(surface.shade)
    layers, largest = np.zeros((2, side, side), np.uint8), between(random, 2, 8)
    for _ in range(random.poisson(between(random, 2, 30) * side / 384 * (random.random() < 0.9))):
        layer, centre, cover = layers[random.integers(2)], side * complex(*random.random(2)), random.uniform(70, 255)
        if random.random() < 0.08:
            fibre = _curve(random, random.uniform(8, 26), 3) @ (1, 1j)
            cv2.polylines(layer, sixteenths(centre + fibre), False, cover, 1, cv2.LINE_AA, 4)
        else:
            radii = between(random, 0.6, largest) * (1 + random.choice((0, 0.35)) * random.uniform(-1, 1, 12))
            cv2.fillPoly(layer, sixteenths(centre + radii * rounded_square(2, 12)), cover, cv2.LINE_AA, 4)
    dark, bright = (cv2.GaussianBlur(layer, (0, 0), random.uniform(0.3, 1.2)) / F32(255) for layer in layers)
    surface.shade *= 1 - 0.9 * dark
    covered: Array = bright
    return covered


def _lit(surface: Surface, dust: Array, random: Generator, whole: int, view: tuple[slice, slice]) -> list[Array]:
    """Under each light: a matte share, the lamp mirrored in the curved plating, and glare that veils it."""
    side, shape = len(dust), dust.shape
    across, down = (cv2.Sobel(surface.height, -1, *axis, ksize=1, scale=-0.5) for axis in ((1, 0), (0, 1)))
    rows, bulge = (np.linspace(-1, 1, whole, dtype=F32)[span] * F32(whole / 1024) ** 0.5 for span in view)
    across = across + bulge * F32(random.uniform(-0.1, 0.4)) + F32(random.normal(0, 0.05))
    down = down + rows[:, None] * F32(random.uniform(-0.1, 0.3))
    facing = (1 + across * across + down * down) ** F32(-random.choice((0.5, 0.5, 1, 2)))
    level, ambient, rake = between(random, 38, 185), random.uniform(0, 0.35), between(random, 0.9, 2.5)
    gloss, lobe = between(random, 40, 600) * (random.random() < 0.65), between(random, 0.06, 0.25)
    mirror, strip, skew = random.uniform(0.2, 0.55), random.random(), random.normal(0, 0.15)
    sparkle, shadow = random.uniform(1.3 * level, 300), random.random() < 0.2
    scenes = []
    for way in (-1, 1):
        toward = F32(way * np.cos(skew)) * across + F32(way * np.sin(skew) + random.normal(0, 0.08)) * down
        lamp = level * between(random, 0.8, 1.25) * (1 + way * bulge * F32(random.uniform(-0.1, 0.4)))
        scene = lamp * (ambient + (1 - ambient) * ((1 + F32(rake) * toward) * facing).clip(0))
        scene += F32(gloss) * np.exp(-(((toward - mirror) ** 2 + strip * down**2) / F32(lobe**2)).clip(0, 30))
        scene *= surface.shade
        if shadow:
            scene *= 1 - 0.5 * np.roll(dust, -2 * way, 1)
        scene += dust * (sparkle * random.uniform(0.85, 1.15) - scene).clip(0)
        for _ in range(random.integers(3)):
            centre = np.array([0.5 + way * random.uniform(0.03, 0.5), random.random()])
            radii = between(random, 14, 40 + whole / 8) * np.array([1, between(random, 1, 20)])
            glare = _spot(shape, centre * side, radii, random.normal(0, 0.3), random.choice((1, 1, 2)))
            scene += glare * F32(between(random, 60, 450)) * (surface.shade if random.random() < 0.5 else 1)
        scenes.append(scene.astype(F32))
    return scenes


if __name__ == "__main__":
    for name, (seed, defects) in SAMPLES.items():
        for light, pixels in part(np.random.default_rng(seed), defects, 768, blinded="blind" in name).pictures.items():
            cv2.imwrite(str(Path(sys.argv[1], f"{name}_{light}.jpg")), pixels, [cv2.IMWRITE_JPEG_QUALITY, 85])
