"""Gears of metal and plastic on belts and tables, under highlights and shadows.

`python -m passline_tools.synthetic.gears FOLDER` writes the samples of the `gears` example.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import PIL.Image
from numpy.random import Generator

from passline import Array

from .photography import between, noise, photographed
from .scenery import colour, lay, pattern, scratch, set_down, surface, tinted

CLASSES = ("background", "gear")
SIDE = 320
METALS = (1, 1, 1), (0.92, 0.96, 1), (1, 0.82, 0.42), (1, 0.68, 0.45), (1, 0.97, 0.85)


class Gear(NamedTuple):
    """Its diameters are in pixels."""

    centre: complex
    teeth: int
    tip: float
    root: float
    bore: float
    tilt: float = 0
    """In radians. It shortens the gear in one direction."""
    wall: complex = 0
    """Seen a little from the side, it shows its thickness this far beyond its face."""
    missing: int = 0
    """How many teeth in a row are broken off."""
    stump: float = 0
    """The share of their height that is left."""


def example(random: Generator) -> tuple[Array, Array]:
    """Mostly one gear. Some have neighbours, and some have slid nearly out of view."""
    gears = [
        any_gear(random, SIDE, SIDE, between(random, 60, 310) if random.random() < 0.5 else random.uniform(220, 300))
    ]
    if random.random() < 0.12:
        edge = random.choice((-1, 1)) * (SIDE / 2 + gears[0].tip * random.uniform(-0.3, 0.4))
        place = complex(edge, random.uniform(-0.4, 0.4) * SIDE) * 1j ** int(random.integers(2))
        gears[0] = gears[0]._replace(centre=place + (1 + 1j) * SIDE / 2)
    for _ in range(8 if random.random() < 0.3 else 0):
        other = any_gear(random, SIDE, SIDE, between(random, 40, 200))
        other = other._replace(centre=complex(*random.uniform(-20, SIDE + 20, 2)))
        if len(gears) < 4 and all(abs(other.centre - gear.centre) > (other.tip + gear.tip) / 2 for gear in gears):
            gears.append(other)
    if random.random() < 0.2:  # or the network would draw a bore from habit where none was drilled
        gears[0] = gears[0]._replace(bore=0)
    if random.random() < 0.25:
        gears[0] = gears[0]._replace(missing=int(random.integers(1, 3)), stump=max(random.uniform(-0.5, 0.7), 0))
    return picture(random, gears, SIDE, SIDE, harsh=random.random() < 0.4)


def any_gear(random: Generator, width: int, height: int, tip: float | None = None, least_pitch: float = 4) -> Gear:
    """One that lies wholly in a picture of this size."""
    tip = tip or random.uniform(0.4, 0.92) * min(width, height)
    most = min(140, np.pi * tip / least_pitch)
    teeth = round(between(random, 8, most) if random.random() < 0.65 else random.uniform(8, most))
    root = tip * max(1 - random.uniform(3.2, 5.2) / (teeth + 2), 0.6)
    bore = root * (between(random, 0.07, 0.45) if random.random() < 0.9 else random.uniform(0.45, 0.75))
    centre = complex(*random.uniform(tip / 2 + 4, np.subtract((width, height), tip / 2 + 4)))
    wall = (
        np.exp(2j * np.pi * random.random()) * tip * min(0.03, 1 / teeth) * random.random() * (random.random() < 0.25)
    )
    return Gear(centre, teeth, tip, root, bore, random.uniform(0, 0.35) * (random.random() < 0.3), wall)


def picture(random: Generator, gears: list[Gear], width: int, height: int, *, harsh: bool) -> tuple[Array, Array]:
    """RGB pixels, and the gears' silhouettes. `harsh` light has strong highlights and shadows."""
    shape, ground, grey = (height, width), colour(random), random.random() < 0.15
    scene, truth = surface(random, shape, ground), np.zeros(shape, np.float32)
    for _ in range(random.integers(1, 6) if random.random() < 0.3 else 0):
        set_down(scene, random, between(random, 3, 25), colour(random))
    for _ in range(random.integers(1, 3) if random.random() < 0.2 else 0):  # the edge of the belt, or a rail
        start, end = np.sort(random.uniform(-0.2, 1.2, 2) * height).clip(0).astype(int)
        (scene if random.random() < 0.5 else scene.swapaxes(0, 1))[start:end] *= between(random, 0.4, 1.8)
    scratch(scene, random, int(between(random, 1, 40)) - 1)
    lamp = np.exp(2j * np.pi * random.random())
    for gear in gears:
        cover, paint = _drawn(random, gear, shape, _material(random, ground, grey), lamp)
        for _ in range(random.integers(3) + harsh):
            shadow = _moved(cover, -lamp * np.exp(1j * random.normal()) * gear.tip * 0.1 * random.random() ** 1.5)
            window = (1 + int(gear.tip * between(random, 0.005, 0.2)),) * 2
            darkness = random.uniform(0.1, 0.7 if harsh else 0.4) * cv2.blur(cv2.blur(shadow, window), window)
            scene *= cv2.merge([1 - darkness * (1 - truth)] * 3)
        if gear.wall:
            wall = np.maximum(_moved(cover, gear.wall), _moved(cover, gear.wall / 2))
            scene, truth = lay(scene, paint * random.uniform(0.45, 1.1), wall), np.maximum(truth, wall)
        scene, truth = lay(scene, paint, cover), np.maximum(truth, cover)
    pixels = photographed(_lit(random, scene, truth, harsh), random, blur=random.choice((0.6, 1, 1.6)), quality=35)
    if grey:
        pixels = cv2.cvtColor(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    return pixels, (truth > 0.5).view(np.uint8)


def _material(random: Generator, ground: Array, grey: bool) -> Array:
    """A colour that a person could tell from the ground."""
    while True:
        metal = np.array(METALS[random.integers(len(METALS))]) * random.uniform(35, 235)
        rgb: Array = (metal, colour(random), ground * between(random, 0.25, 3))[random.choice(3, p=(0.5, 0.35, 0.15))]
        seen = np.array([rgb, ground]) @ ((0.3, 0.59, 0.11) if grey else np.eye(3)) + 25
        if rgb.max() < 250 and np.abs(np.log(seen[0] / seen[1])).max() > 0.27:
            return rgb


def _moved(field: Array, by: complex) -> Array:
    return cv2.warpAffine(field, np.array([(1, 0, by.real), (0, 1, by.imag)]), field.shape[::-1])


def _drawn(random: Generator, gear: Gear, shape: tuple[int, int], rgb: Array, lamp: complex) -> tuple[Array, Array]:
    """How much of each pixel the gear covers, and the look of its face."""
    y, x = (np.arange(side, dtype=np.float32) for side in shape)
    place = (x - gear.centre.real + 1j * (y[:, None] - gear.centre.imag)) * complex(np.exp(7j * random.random()))
    place = (place.real + place.imag * (1j / float(np.cos(gear.tilt)))) * complex(np.exp(7j * random.random()))
    radius, angle = np.abs(place), np.arctan2(place.imag, place.real)
    # Each shape is a distance from its edge, positive inside, which gives the edge pixels their true share.
    depth = np.minimum(_toothed(random, gear, radius, angle), radius - gear.bore / 2 if gear.bore else np.inf)
    if random.random() < 0.35 and 0 < gear.bore < 0.5 * gear.root:
        half, reach = gear.bore * random.uniform(0.1, 0.18), gear.bore * random.uniform(0.58, 0.72)
        depth = np.minimum(depth, np.maximum(np.abs(place.imag) - half, np.abs(place.real - reach / 2) - reach / 2))
    hub, rim = (
        0.72 * (gear.bore or gear.root * random.uniform(0, 0.25)) + gear.root * random.uniform(0.04, 0.1),
        gear.root * random.uniform(0.38, 0.46),
    )
    sector = 2 * np.pi / int(random.integers(3, 9))
    folded = (np.mod(angle, sector) - sector / 2) * radius
    web = np.minimum(radius - hub, rim - radius)
    windows = np.minimum(web, radius * sector / 2 - np.abs(folded) - gear.root * between(random, 0.008, 0.07))
    if (kind := random.random()) < 0.15:
        depth = np.minimum(depth, -windows)
    elif kind < 0.4 and rim > hub:
        size = min(rim - hub, (rim + hub) * sector / 2.5) * random.uniform(0.15, 0.48)
        depth = np.minimum(depth, np.hypot(radius - (rim + hub) / 2, folded) - size)
    elif kind < 0.5:
        depth = np.minimum(depth, -np.minimum(web, 3 * (noise(random, shape, gear.root / 6) - 1) * gear.root / 50))

    relief, tone = depth.clip(0, between(random, 0.7, 4)) * random.random(), np.zeros(shape, np.float32)
    pinion = Gear(0, int(random.integers(9, 30)), 0, 0, 0)._replace(tip=(tip := gear.root * random.uniform(0.3, 0.7)))
    for chance, feature in (
        (0.4, lambda: web),
        (0.3, lambda: windows),
        (0.5, lambda: hub - radius),
        (0.3, lambda: gear.root * between(random, 0.004, 0.05) - np.abs(radius - gear.root * random.uniform(0.1, 0.5))),
        (0.15, lambda: _toothed(random, pinion._replace(root=0.8 * tip), radius, angle)),
        (0.1, lambda: np.minimum(web, 4 * noise(random, shape, gear.root / 7))),
    ):
        if random.random() < chance:
            raised = (feature() / between(random, 1, 4)).clip(0, 1)
            relief, tone = relief + raised * random.normal(0, 1.2), tone + raised * random.normal(0, 0.2)
    tone += (cv2.Sobel(relief, -1, 1, 0, scale=-lamp.real) - cv2.Sobel(relief, -1, 0, 1, scale=lamp.imag)) / 14
    if random.random() < 0.5:  # a turned face has rings, and a bow tie of sheen
        rings = noise(random, (1, 4096), between(random, 1, 8))[0]
        tone += rings[radius.astype(np.int32) % 4096] * between(random, 0.01, 0.1)
        tone += (np.cos(angle) ** 2) ** between(random, 1, 20) * random.uniform(0, 0.6)
    paint = surface(random, shape, rgb, 0.1) * cv2.merge([np.exp(tone.clip(-1.2, 1))] * 3)
    if random.random() < 0.25:  # rust, oil or dirt
        stains = (noise(random, shape, between(random, 5, 50), 3) - random.uniform(0.7, 2)).clip(0, 0.7)
        paint = lay(paint, paint * np.array((0.7, 0.45, 0.3), np.float32), stains)
    return (depth + 0.5).clip(0, 1).astype(np.float32), paint


def _toothed(random: Generator, gear: Gear, radius: Array, angle: Array) -> Array:
    """The depth inside a wheel whose teeth are anything from square to pointed, and straight, bulging or hollow."""
    pitch, height = 2 * np.pi / gear.teeth, (gear.tip - gear.root) / 2
    number, within = np.divmod((angle + np.pi) / pitch, 1)
    top, foot = random.uniform(0.06, 0.2), random.uniform(0.27, 0.45)
    up = ((radius - gear.root / 2) / height).clip(0, 1) ** random.uniform(0.7, 2.2)
    flank = (foot + (top - foot) * up - np.abs(within - 0.5)) * pitch * radius
    lost = (number < gear.missing) * np.float32(height * (1 - gear.stump))
    tooth = np.minimum(flank, gear.tip / 2 - lost - radius)
    depth: Array = np.maximum(tooth, gear.root / 2 - radius)
    return depth


def _lit(random: Generator, scene: Array, gears: Array, harsh: bool) -> Array:
    shape, side = gears.shape, max(gears.shape)
    light = np.exp(noise(random, shape, side * random.uniform(0.4, 1)) * random.uniform(0, 0.3))
    if harsh and random.random() < 0.6:  # the shadow of something out of view
        edge = (noise(random, shape, side * random.uniform(0.4, 1)) - random.uniform(0, 1)) * between(random, 2, 40)
        light *= 1 - random.uniform(0.2, 0.65) * edge.clip(0, 1)
    scene = scene * tinted(light, np.exp(random.normal(0, random.choice((0.03, 0.25)), 3)))
    for _ in range(random.integers(1, 4) if harsh else 0):
        grain = side * between(random, 0.1, 0.5), side * between(random, 0.1, 0.5)
        spots = (noise(random, shape, grain) - random.uniform(0.5, 1.6)).clip(0, 1.3) ** 2
        shine = (gears + (1 - gears) * random.random() ** 2) * (1 + pattern(random, shape) * 0.1 * random.random())
        scene += cv2.merge([spots * shine * random.uniform(40, 220)] * 3)
    if random.random() < 0.25:  # flare in the lens
        scene = scene * random.uniform(0.45, 0.9) + tinted(light, colour(random, 10, 80))
    return scene


def samples() -> Iterator[tuple[str, Array]]:
    """Of the `gears` example: 24 teeth of module 1.5 with a 10 mm bore, at 0.1 mm to a pixel."""
    good = Gear(320 + 240j, 24, 390, 322.5, 100)
    parts = {
        "good": good,
        "good-askew": good._replace(centre=280 + 250j, tilt=0.25),
        "broken-tooth": good._replace(missing=1),
        "wide-bore": good._replace(bore=110),
        "25-teeth": good._replace(teeth=25, tip=405, root=337.5),
    }
    for number, (seed, (name, gear)) in enumerate(zip((4, 5, 7, 9, 10), parts.items(), strict=True), 1):
        yield f"{number}-{name}", picture(np.random.default_rng(seed), [gear], 640, 480, harsh=True)[0]


if __name__ == "__main__":
    for name, pixels in samples():
        PIL.Image.fromarray(pixels).save(Path(sys.argv[1], f"{name}.jpg"), quality=85)
