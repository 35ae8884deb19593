"""Hand-scraped slideways after a print with pigment. Sizes are in millimetres."""

import colorsys
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from passline import Array

from .drawing import rounded_square, sixteenths, turned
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


def surface(random: Generator, side: int, per_mm: float, kind: str | None = None, *, printed: bool = True) -> Surface:
    """A square of `side` pixels. Without a `kind`, it may have any colours. Only a `printed` one has spots."""
    shape, (ground, pigment) = (side, side), _colours(random, kind)
    depth = (_islands, _islands, _clouds, _clouds, _cells)[random.integers(5)](random, side, per_mm)
    depth += noise(random, shape, per_mm * between(random, 0.3, 1.2), 2) * F32(random.uniform(0, 0.1))
    ditch = _ditches(random, side, per_mm)
    spots = (depth * per_mm + 0.5).clip(0, 1) * (1 - ditch) * printed

    def field(size: float, strength: float, octaves: int = 1) -> Array:
        return noise(random, shape, size * per_mm, octaves) * F32(random.uniform(0, strength))

    inked = (depth / F32(between(random, 0.08, 0.4)) + 0.5).clip(0, 1)
    inked *= (1 + field(between(random, 0.3, 5), 0.14, 2)).clip(0.55, 1.2)
    if random.random() < 0.2:  # the highest places rub bare again
        inked *= 1 - F32(random.uniform(0.2, 0.6)) * (depth / F32(random.uniform(0.4, 0.8)) - 1).clip(0, 1)
    inked += _leftovers(random, side, per_mm) * (1 - inked).clip(0)
    marks = _tool_marks(random, side, per_mm) * (1 - F32(random.uniform(-0.3, 1.1)).clip(0, 1) * spots)
    strength = min(1, np.linalg.norm(pigment - ground) / np.linalg.norm(ground) / 0.4)
    shade = 1 + F32(strength) * (marks + field(between(random, 0.1, 0.4), 0.09) + field(between(random, 2, 9), 0.07, 2))
    colours = ground + inked[..., None] * (pigment - ground) * printed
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
    places = np.arange(len(colours), dtype=F32) / F32(per_mm)
    for _ in range(random.poisson(0.8 * max(1, places[-1] / 45) ** 2)):
        down, across = ((places - random.choice(places)) / F32(between(random, 2, 12)) for _ in range(2))
        glare = np.exp(-np.add.outer(down**2, across**2).clip(0, 30))[..., None] * F32(random.uniform(0.2, 0.75))
        scene = scene + (glare * (265 - scene) if random.random() < 0.6 else 170 * glare)
    return scene


def example(random: Generator) -> tuple[Array, Array]:
    """A little more than `rectify` gives, at about its scale."""
    kind = random.choice(list(KINDS)) if random.random() < 0.6 else None
    scale, printed = 256 / INCH * between(random, 0.9, 1.1), random.random() > 0.1
    colours, spots, per_mm = surface(random, 320, scale, kind, printed=printed)
    scene = lit(colours, per_mm, random)
    grey, truth = cv2.cvtColor(scene, cv2.COLOR_RGB2GRAY), (spots > 0.5).view(np.uint8)
    if random.random() < 0.1 and abs(cv2.mean(grey, truth)[0] - cv2.mean(grey, 1 - truth)[0]) > 30:
        scene = grey
    return photographed(scene, random, blur=1.6, grain=7, quality=55), truth


def _colours(random: Generator, kind: str | None) -> tuple[Array, Array]:
    while True:
        if kind:
            ground, pigment = np.exp(random.normal(0, 0.12, (2, 1)) + random.normal(0, 0.07, (2, 3))) * KINDS[kind]
        else:
            hues = (random.random() + np.array([0, random.choice((0, 1)) * random.random()])) % 1
            shades = zip(hues, 0.85 * random.random(2) ** 1.5, random.uniform(35, 225, 2), strict=True)
            ground, pigment = np.array([colorsys.hsv_to_rgb(*shade) for shade in shades])
        pigment = ground + (pigment - ground) * random.uniform(0.55, 1.1)
        if np.linalg.norm(pigment - ground) > 45:
            return ground.clip(10, 235).astype(F32), pigment.clip(10, 240).astype(F32)


def _depth(spots: Array, per_mm: float) -> Array:
    """How far each pixel lies within a spot. It is negative outside."""
    inner, outer = (cv2.distanceTransform(each.view(np.uint8), cv2.DIST_L2, 5) for each in (spots, ~spots))
    signed = np.where(spots, inner - 0.5, 0.5 - outer).clip(-5 * per_mm, 5 * per_mm)
    depth: Array = cv2.GaussianBlur(signed / F32(per_mm), (0, 0), 0.1 * per_mm)
    return depth


def _clouds(random: Generator, side: int, per_mm: float) -> Array:
    """What a flat plate touches of a rolling surface."""
    size, stretch, octaves = per_mm * between(random, 1.3, 5), between(random, 1, 1.5), int(random.integers(1, 3))
    heights = turned(noise(random, (side, side), (size * stretch, size / stretch), octaves), random.uniform(0, 180))
    heights = cv2.GaussianBlur(heights, (0, 0), min(size / 5, 0.4 * per_mm))
    return _depth(heights > np.quantile(heights[::4, ::4], 1 - random.triangular(0.05, 0.37, 0.49)), per_mm)


def _islands(random: Generator, side: int, per_mm: float) -> Array:
    """Separate spots, as the scraper's strokes leave them: round, long, square or bent, in rows or anywhere."""
    pitch, lean = per_mm * INCH / np.sqrt(between(random, 7, 60)), random.uniform(0, 7)
    centres, usual = _rows(random, side, pitch, lean), pitch * np.sqrt(random.triangular(0.05, 0.45, 0.65) / np.pi)
    spots = zip(centres, usual * np.exp(random.normal(0, random.uniform(0.03, 0.35), len(centres))), strict=True)
    specks = [(side * complex(*random.random(2)), per_mm * size) for size in random.uniform(0.1, 0.45, 20)]
    longest, lumps, bend = between(random, 1.05, 1.9), random.uniform(0, 0.3), random.choice((0, 0, 0.4))
    scatter, gap = random.choice((0.15, 0.4, 3)), int(per_mm * max(0, random.uniform(-0.5, 1.5)))
    canvas, rays = np.zeros((side, side), np.uint8), rounded_square(random.choice((2, 2, 2, 4)), 40)
    for centre, radius in (*specks[: random.integers(20)], *spots):
        waves = [random.normal(0, lumps / n) * np.cos(n * np.angle(rays) + random.uniform(0, 7)) for n in range(2, 6)]
        ring, stretch = radius * rays * (1 + sum(waves)), random.uniform((1 + longest) / 2, longest)
        ring = ring.real * stretch + 1j * (ring.imag / stretch + bend * ring.real**2 / radius)
        heading = lean + np.pi / 2 * random.integers(2) * (scatter > 0.2) + random.normal(0, scatter)
        outline = sixteenths(centre + ring * np.exp(1j * heading))
        if gap:
            cv2.polylines(canvas, outline, True, 0, 2 * gap, shift=4)
        cv2.fillPoly(canvas, outline, 1, shift=4)
    return _depth(canvas.view(bool), per_mm)


def _cells(random: Generator, side: int, per_mm: float) -> Array:
    """A finished surface: spots that fill their own room, with a way for the oil between any two."""
    pitch, seeds = per_mm * INCH / np.sqrt(random.uniform(14, 45)), np.ones((side, side), np.uint8)
    places = _rows(random, side, pitch, random.uniform(0, 7))
    seeds[places.imag.astype(int).clip(0, side - 1), places.real.astype(int).clip(0, side - 1)] = 0
    away, rooms = cv2.distanceTransformWithLabels(seeds, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)
    walls = cv2.morphologyEx(rooms.astype(F32), cv2.MORPH_GRADIENT, np.ones((2, 2))) > 0
    clear = cv2.distanceTransform((~walls).view(np.uint8), cv2.DIST_L2, 5) - per_mm * random.uniform(0.35, 0.7)
    reach = pitch * (random.uniform(0.32, 0.5) + random.uniform(0.02, 0.1) * noise(random, seeds.shape, pitch / 2))
    return _depth(cv2.blur(np.minimum(clear, reach - away), (int(0.8 * per_mm),) * 2) > 0, per_mm)


def _rows(random: Generator, side: int, pitch: float, lean: float) -> Array:
    """Places as x + iy, more or less in rows, of which some are missing."""
    steps = np.arange(-side * 0.75, side * 0.75, pitch) + random.uniform(0, pitch)
    stagger = np.arange(len(steps))[:, None] % 2 * pitch * random.choice((0, 0.5))
    places = (steps + 1j * steps[:, None] + stagger).ravel() * np.exp(1j * lean)
    places += pitch * random.choice((0.08, 0.2, 0.3, 1)) * (random.uniform(-1, 1, (len(places), 2)) @ (1, 1j))
    in_view = np.maximum(abs(places.real), abs(places.imag)) < (side + pitch) / 2
    kept: Array = places[in_view & (random.random(len(places)) > random.uniform(0, 0.2))] + side * (0.5 + 0.5j)
    return kept


def _ditches(random: Generator, side: int, per_mm: float) -> Array:
    """Oil ditches: straight, zigzag or winding."""
    canvas, width = np.zeros((side, side), np.uint8), between(random, 0.7, 3.5) * per_mm
    along = np.linspace(-side, side, 200)
    for _ in range(random.choice((0, 0, 0, 1, 1, 2))):
        wave = np.sin(along / per_mm / random.uniform(2.5, 8) + random.uniform(0, 7))
        across = (np.arcsin(wave) if random.random() < 0.5 else wave) * random.choice((0, 1)) * random.uniform(0, 4)
        heading = random.choice((0, np.pi / 2, random.uniform(0, 7), random.uniform(0, 7)))
        path = (along + 1j * across * per_mm) * np.exp(1j * heading) + side * complex(*random.uniform(0.2, 0.8, 2))
        cv2.polylines(canvas, sixteenths(path), False, 255, int(width), cv2.LINE_AA, 4)
    return cv2.GaussianBlur(canvas, (0, 0), between(random, 0.05, 0.2) * per_mm) / F32(255)


def _leftovers(random: Generator, side: int, per_mm: float) -> Array:
    """Pigment that bears nothing: thin smears, wiped streaks and crumbs."""
    shape, size = (side, side), per_mm * between(random, 1.5, 7)
    smears = turned(noise(random, shape, (size * between(random, 1, 4), size), 3), random.uniform(0, 180))
    smears -= F32(random.uniform(0.3, 1.8))
    smears = (smears * F32(between(random, 0.7, 10))).clip(0, 1) * F32(random.triangular(0, 0.4, 0.55))
    smears *= 1 + noise(random, shape, 0.25 * per_mm) * F32(random.uniform(0, 0.3))
    crumbs = (2 * (noise(random, shape, per_mm * between(random, 0.15, 0.5)) - F32(random.uniform(2, 4)))).clip(0, 0.9)
    left: Array = np.maximum(smears, crumbs)
    return left


def _tool_marks(random: Generator, side: int, per_mm: float) -> Array:
    """The scraper's strokes: facets of different brightness, with fine lines in two directions."""
    shape, grain = (side, side), (per_mm * between(random, 1.5, 8), per_mm * between(random, 0.1, 0.6))
    one, other = (turned(noise(random, shape, grain), random.uniform(0, 180)) for _ in range(2))
    facets, lean = np.full(shape, 128, np.uint8), random.uniform(0, 180)
    for _ in range(random.choice((0, 1)) * int((side / per_mm) ** 2 / 12)):
        centre, axes = random.uniform(0, side, 2).tolist(), (per_mm * random.uniform((3, 1), (9, 3.5))).tolist()
        heading = lean + 90 * random.integers(2) + random.normal(0, 10)
        cv2.ellipse(facets, (centre, axes, heading), random.uniform(0, 255), -1)
    if random.random() < 0.3:  # a scraper that chatters leaves even ripples
        ripples = np.arange(side, dtype=F32) * F32(2 * np.pi / per_mm / between(random, 0.35, 2))
        one = 1.4 * turned(np.sin(ripples + noise(random, shape, 3 * per_mm) * F32(random.uniform(0, 3))), lean)
    lines = np.where(facets % 2, other, one) * F32(random.uniform(0, 0.09))
    marks: Array = lines + (cv2.blur(facets, (3, 3)) / F32(128) - 1) * F32(random.uniform(0, 0.14))
    return marks
