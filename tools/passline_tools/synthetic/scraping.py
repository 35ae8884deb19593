"""Hand-scraped slideways after a print with pigment, and phone photos of them with a yellow one-inch marker.

Sizes are in millimetres. `python -m passline_tools.synthetic.scraping FOLDER` writes the example's samples.
"""

import colorsys
import sys
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from passline import Array

from .photography import between, noise, photographed

CLASSES = ("background", "spot")
INCH = 25.4
F32 = np.float32
KINDS = {
    "blue on cast iron": ((140, 142, 145), (35, 55, 130)),
    "red lead on cast iron": ((150, 145, 140), (165, 65, 40)),
    "black on steel": ((180, 182, 188), (55, 55, 62)),
    "dark spots in red lead": ((195, 105, 60), (85, 55, 50)),
    "bright spots in blue": ((50, 75, 140), (175, 185, 200)),
    "blue on Turcite": ((75, 135, 130), (30, 55, 100)),
    "bright spots on Turcite": ((60, 90, 85), (140, 170, 160)),
    "brown on bronze": ((175, 135, 90), (105, 65, 45)),
}
"""The colours of the ground and of the spots."""


class Surface(NamedTuple):
    """Evenly lit RGB, and the share of each pixel that is on a bearing spot."""

    colours: Array
    spots: Array
    per_mm: float


class Photo(NamedTuple):
    """`corners` are the marker's inner ones, clockwise from the surface's top left."""

    pixels: Array
    corners: Array


def surface(random: Generator, side: int, per_mm: float, kind: str | None = None) -> Surface:
    """A square of `side` pixels. Without a `kind`, it may have any colours."""
    shape, (ground, pigment) = (side, side), _colours(random, kind)
    depth = (_islands if random.random() < 0.6 else _clouds)(random, side, per_mm)
    depth += noise(random, shape, per_mm * between(random, 0.3, 1.2), 2) * F32(random.uniform(0, 0.1))
    ditch = _ditches(random, side, per_mm)
    spots = (depth * per_mm + 0.5).clip(0, 1) * (1 - ditch)

    def field(size: float, strength: float, octaves: int = 1) -> Array:
        return noise(random, shape, size * per_mm, octaves) * F32(random.uniform(0, strength))

    inked = (depth / F32(between(random, 0.08, 0.4)) + 0.5).clip(0, 1)
    inked *= (1 + field(between(random, 0.3, 5), 0.14, 2)).clip(0.55, 1.2)
    if random.random() < 0.2:  # the highest places rub bare again
        inked *= 1 - F32(random.uniform(0.2, 0.6)) * (depth / F32(random.uniform(0.4, 0.8)) - 1).clip(0, 1)
    inked += _leftovers(random, side, per_mm) * (1 - inked).clip(0)
    marks = _tool_marks(random, side, per_mm) * (1 - F32(random.uniform(0.3, 1)) * spots)
    strength = min(1, np.linalg.norm(pigment - ground) / np.linalg.norm(ground) / 0.5)
    shade = 1 + F32(strength) * (marks + field(between(random, 0.1, 0.4), 0.07) + field(between(random, 2, 9), 0.07, 2))
    colours = ground + inked[..., None] * (pigment - ground)
    if ditch.any():
        oil = (pigment if random.random() < 0.5 else ground * F32(0.45)) * F32(random.uniform(0.45, 1.1))
        floor = 1 + F32(random.uniform(-0.5, 0.6)) * cv2.blur(ditch, (int(1.5 * per_mm),) * 2) ** 3
        walls = cv2.Sobel(cv2.blur(ditch, (5, 5)), -1, 1, 0) * F32(random.uniform(-0.3, 0.3))
        colours += ditch[..., None] * (oil * (floor + walls)[..., None] - colours)
    return Surface(colours * shade[..., None], spots, per_mm)


def lit(colours: Array, per_mm: float, random: Generator) -> Array:
    """Under an uneven workshop lamp of any tint, with glare and perhaps the shadow of a hand."""
    shape = colours.shape[:2]
    lamp = np.exp(noise(random, shape, per_mm * between(random, 15, 50)) * F32(random.uniform(0, 0.2)))
    if random.random() < 0.15:
        lamp *= 1 - F32(random.uniform(0.15, 0.4)) * (noise(random, shape, 30 * per_mm) * 3).clip(0, 1)
    tint = (np.exp(random.normal(0, 0.05, 3)) * between(random, 0.65, 1.25)).astype(F32)
    scene: Array = colours * lamp[..., None] * tint
    y, x = (np.arange(side, dtype=F32) / F32(per_mm) for side in shape)
    for _ in range(random.poisson(0.8 * max(1, x[-1] / 45) ** 2)):
        wide, tall = (F32(between(random, 2, 12)) for _ in range(2))
        glare = np.outer(
            np.exp(-(((y - random.choice(y)) / tall) ** 2).clip(0, 30)),
            np.exp(-(((x - random.choice(x)) / wide) ** 2).clip(0, 30)),
        )
        glare = glare[..., None] * F32(random.uniform(0.2, 0.75))
        scene = scene + (glare * (265 - scene) if random.random() < 0.6 else 170 * glare)
    return scene


def example(random: Generator) -> tuple[Array, Array]:
    """A little more than `rectify` gives, at about its scale."""
    kind = random.choice(list(KINDS)) if random.random() < 0.6 else None
    colours, spots, per_mm = surface(random, 320, 256 / INCH * between(random, 0.9, 1.1), kind)
    scene = lit(colours, per_mm, random)
    if random.random() < 0.06:
        scene = (
            cv2.cvtColor(cv2.cvtColor(scene, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
            if _grey_shows(scene, spots)
            else scene
        )
    return photographed(scene, random, blur=1.6, grain=7, quality=55), (spots > 0.5).view(np.uint8)


def _grey_shows(scene: Array, spots: Array) -> bool:
    grey = cv2.cvtColor(scene, cv2.COLOR_RGB2GRAY)
    return abs(cv2.mean(grey, (spots > 0.5).view(np.uint8))[0] - cv2.mean(grey, (spots < 0.5).view(np.uint8))[0]) > 30


def photo(part: Surface, random: Generator, *, tilt: float, turn: float, size: tuple[int, int] = (4000, 3000)) -> Photo:
    """The marker lies on the middle of the surface. `tilt` and `turn` are the camera's, in degrees."""
    side, half = len(part.colours), INCH / 2 * part.per_mm
    out = np.abs(np.arange(side, dtype=F32) - (side - 1) / 2) - half
    out = np.maximum(out, out[:, None])
    frame = (np.minimum(out, F32(random.uniform(2.5, 6) * part.per_mm) - out) + 0.5).clip(0, 1)[..., None]
    yellow = F32(
        colorsys.hsv_to_rgb(random.uniform(50, 60) / 360, random.uniform(0.75, 0.95), random.uniform(200, 240))
    )
    scene = lit(part.colours + frame * (yellow - part.colours), part.per_mm, random)

    axis = random.uniform(0, 2 * np.pi)
    tilted = cv2.Rodrigues(np.radians(tilt) * np.array([np.cos(axis), np.sin(axis), 0]))[0]
    rotation = tilted @ cv2.Rodrigues(np.radians([0.0, 0.0, turn]))[0]
    distance, centre = random.uniform(7, 12) * half, random.uniform(0.46, 0.54, 2) * size
    focal = max(random.uniform(0.22, 0.4) * min(size), 450) * distance / (2 * half)
    camera = np.array([(focal, 0, centre[0]), (0, focal, centre[1]), (0, 0, 1)])
    from_middle = camera @ np.column_stack([rotation[:, :2], (0, 0, distance)])
    matrix = from_middle @ [(1, 0, (1 - side) / 2), (0, 1, (1 - side) / 2), (0, 0, 1)]
    bare = part.colours.mean((0, 1)).tolist()
    seen = cv2.warpPerspective(scene, matrix, size, borderValue=bare)
    corners = cv2.perspectiveTransform(half * np.array([[(-1.0, -1), (1, -1), (1, 1), (-1, 1)]]), from_middle)[0]
    return Photo(photographed(seen, random, blur=min(size) / 1200, grain=5, quality=70), corners)


def _colours(random: Generator, kind: str | None) -> tuple[Array, Array]:
    while True:
        if kind:
            ground, pigment = np.array(KINDS[kind]) * np.exp(
                random.normal(0, 0.12, (2, 1)) + random.normal(0, 0.07, (2, 3))
            )
        else:
            hues = (random.random() + np.array([0, random.choice((0, 1)) * random.random()])) % 1
            ground, pigment = (
                np.array(colorsys.hsv_to_rgb(hue, 0.85 * random.random() ** 1.5, random.uniform(35, 225)))
                for hue in hues
            )
        pigment = ground + (pigment - ground) * random.uniform(0.55, 1.1)
        if np.linalg.norm(pigment - ground) > 45:
            return ground.clip(10, 235).astype(F32), pigment.clip(10, 240).astype(F32)


def _depth(spots: Array, per_mm: float) -> Array:
    """How far each pixel lies within a spot. It is negative outside."""
    inner, outer = (cv2.distanceTransform(each.view(np.uint8), cv2.DIST_L2, 5) for each in (spots, ~spots))
    signed = np.where(spots, inner - 0.5, 0.5 - outer).clip(-5 * per_mm, 5 * per_mm)
    return cv2.GaussianBlur(signed / F32(per_mm), (0, 0), 0.1 * per_mm)


def _clouds(random: Generator, side: int, per_mm: float) -> Array:
    """What a flat plate touches of a rolling surface."""
    size, stretch = per_mm * between(random, 1.3, 5), between(random, 1, 1.5)
    heights = _turned(noise(random, (side, side), (size * stretch, size / stretch), random.integers(1, 3)), random)
    heights = cv2.GaussianBlur(heights, (0, 0), min(size / 5, 4))
    return _depth(heights > np.quantile(heights[::4, ::4], 1 - random.uniform(0.08, 0.45)), per_mm)


def _islands(random: Generator, side: int, per_mm: float) -> Array:
    """Separate spots, as the scraper's strokes leave them: round, long, square or bent, in rows or anywhere."""
    pitch, cover = per_mm * INCH / np.sqrt(between(random, 7, 60)), random.uniform(0.1, 0.6)
    steps = np.arange(-side * 0.75, side * 0.75, pitch) + random.uniform(0, pitch)
    lean, disorder = random.uniform(0, 7), random.choice((0.08, 0.2, 0.3, 1))
    centres = (
        steps + 1j * steps[:, None] + np.arange(len(steps))[:, None] % 2 * pitch * random.choice((0, 0.5))
    ).ravel()
    centres = centres * np.exp(1j * lean) + side * (0.5 + 0.5j)
    centres += pitch * disorder * (random.uniform(-1, 1, len(centres)) + 1j * random.uniform(-1, 1, len(centres)))
    centres = centres[(np.maximum(abs(centres.real - side / 2), abs(centres.imag - side / 2)) < (side + pitch) / 2)]
    longest, variety, lumps = between(random, 1.05, 1.9), random.uniform(0.03, 0.35), random.uniform(0, 0.2)
    bend, scatter, squareness = random.choice((0, 0, 0.4)), random.choice((0.15, 0.4, 3)), random.choice((2, 2, 2, 4))
    gap = int(per_mm * random.choice((0, 0.5, 0.9, 1.2)))
    canvas, turns = np.zeros((side, side), np.uint8), np.linspace(0, 2 * np.pi, 40, endpoint=False)
    rays = np.exp(1j * turns) / (abs(np.cos(turns)) ** squareness + abs(np.sin(turns)) ** squareness) ** (
        1 / squareness
    )
    kept = centres[random.random(len(centres)) > random.uniform(0, 0.2)]
    specks = side * (random.random(20) + 1j * random.random(20))[: random.integers(20)]
    radii = [
        *pitch * np.sqrt(cover / np.pi) * np.exp(random.normal(0, variety, len(kept))),
        *per_mm * random.uniform(0.1, 0.45, len(specks)),
    ]
    for centre, radius in reversed(list(zip([*kept, *specks], radii, strict=True))):
        ring = rays * (
            1 + sum(random.normal(0, lumps * 1.5 / n) * np.cos(n * turns + random.uniform(0, 7)) for n in (2, 3, 4, 5))
        )
        stretch = random.uniform((1 + longest) / 2, longest)
        ring = ring.real * stretch + 1j * (ring.imag / stretch + bend * ring.real**2)
        ring = centre + radius * ring * np.exp(
            1j * (lean + np.pi / 2 * random.integers(2) * (scatter > 0.2) + random.normal(0, scatter))
        )
        outline = [(16 * np.column_stack([ring.real, ring.imag])).astype(np.int32)]
        if gap:
            cv2.polylines(canvas, outline, True, 0, 2 * gap, shift=4)
        cv2.fillPoly(canvas, outline, 1, shift=4)
    return _depth(canvas.view(bool), per_mm)


def _turned(field: Array, random: Generator) -> Array:
    turn = cv2.getRotationMatrix2D((len(field) / 2, len(field) / 2), random.uniform(0, 180), 1)
    return cv2.warpAffine(field, turn, field.shape, borderMode=cv2.BORDER_REFLECT)


def _ditches(random: Generator, side: int, per_mm: float) -> Array:
    """Oil ditches: straight, zigzag or winding."""
    canvas, width = np.zeros((side, side), np.uint8), between(random, 0.7, 3.5) * per_mm
    along = np.linspace(-side, side, 200)
    for _ in range(random.choice((0, 0, 0, 1, 1, 2))):
        wave = np.sin(along / per_mm / random.uniform(2.5, 8) + random.uniform(0, 7))
        across = (np.arcsin(wave) if random.random() < 0.5 else wave) * random.choice((0, 1)) * random.uniform(0, 4)
        heading = random.choice((0, np.pi / 2, random.uniform(0, 7), random.uniform(0, 7)))
        path = (along + 1j * across * per_mm) * np.exp(1j * heading) + side * complex(*random.uniform(0.2, 0.8, 2))
        points = (16 * np.column_stack([path.real, path.imag])).astype(np.int32)
        cv2.polylines(canvas, [points], False, 255, int(width), cv2.LINE_AA, 4)
    return cv2.GaussianBlur(canvas, (0, 0), between(random, 0.05, 0.2) * per_mm) / F32(255)


def _leftovers(random: Generator, side: int, per_mm: float) -> Array:
    """Pigment that bears nothing: thin smears, wiped streaks and crumbs."""
    shape, size = (side, side), per_mm * between(random, 1.5, 7)
    smears = _turned(noise(random, shape, (size * between(random, 1, 4), size), 3), random) - F32(
        random.uniform(0.3, 1.8)
    )
    smears = (smears * F32(between(random, 0.7, 5))).clip(0, 1) * F32(random.uniform(0, 0.5))
    smears *= 1 + noise(random, shape, 0.25 * per_mm) * F32(random.uniform(0, 0.3))
    crumbs = (2 * (noise(random, shape, per_mm * between(random, 0.15, 0.5)) - F32(random.uniform(2, 4)))).clip(0, 0.9)
    return np.maximum(smears, crumbs)


def _tool_marks(random: Generator, side: int, per_mm: float) -> Array:
    """The scraper's strokes: facets of different brightness, with fine lines in two directions."""
    shape, grain = (side, side), (per_mm * between(random, 1.5, 8), per_mm * between(random, 0.1, 0.6))
    one, other = (_turned(noise(random, shape, grain), random) for _ in range(2))
    facets, lean = np.full(shape, 128, np.uint8), random.uniform(0, 180)
    for _ in range(random.choice((0, 1)) * int((side / per_mm) ** 2 / 12)):
        axes = per_mm * random.uniform((3, 1), (9, 3.5))
        stroke = (
            random.uniform(0, side, 2).tolist(),
            axes.tolist(),
            lean + 90 * random.integers(2) + random.normal(0, 10),
        )
        cv2.ellipse(facets, stroke, random.uniform(0, 255), -1)
    lines = np.where(facets % 2, one, other) * F32(random.uniform(0, 0.09))
    marks: Array = lines + (cv2.blur(facets, (3, 3)) / F32(128) - 1) * F32(random.uniform(0, 0.14))
    return marks
