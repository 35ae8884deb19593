"""Plumes of grinding sparks in cluttered workshops, with lamps, glints and orange things that are not sparks.

`python -m passline_tools.synthetic.sparks FOLDER` writes the samples of the `sparks` example.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
from numpy.random import Generator

from passline import Array

from .photography import between, noise, photographed
from .scenery import colour, lay, scratch, set_down, surface, tinted

CLASSES = ("background", "sparks")
WIDTH, HEIGHT = 640, 360
COVERED = 0.4
"""A pixel belongs to the plume when it lies in the plume's box, and sparks hide this much of what is behind."""
LEAST_PLUME = 120  # pixels
RUST = np.array((160, 110, 85))


def example(random: Generator, *, booth: bool = False) -> tuple[Array, Array, Array]:
    """Pixels, the plume's mask, and its box. One picture in four has no plume.

    A `booth` is dim, and has no lamps or orange stock in view, as one that was built for the cameras would be.
    """
    source = complex(random.uniform(0.08, 0.92) * WIDTH, random.uniform(0.08, 0.92) * HEIGHT)
    inwards = np.angle(complex(WIDTH, HEIGHT) / 2 - source) + random.normal(0, 1)
    length = between(random, 70, 700) if random.random() < 0.3 else random.uniform(150, 600)
    pixels, truth = picture(random, source, inwards, length if random.random() < 0.75 else 0, booth=booth)
    x, y, width, height = cv2.boundingRect(truth)
    return pixels, truth, np.array([(1, x, y, x + width, y + height)] * bool(width))


def picture(
    random: Generator,
    source: complex,
    heading: float,
    length: float,
    spread: float | None = None,
    *,
    booth: bool = False,
) -> tuple[Array, Array]:
    """RGB pixels and the mask of a plume that leaves `source`. Angles are in radians, and clockwise from the right."""
    scene = _workshop(random, booth)
    _grinder(random, scene, source, heading)
    spread = spread or (between(random, 0.04, 0.35) if random.random() < 0.8 else between(random, 0.35, 2))
    length = length / max(1, 1.5 * spread)  # seen from the front, it is wide and short
    plume = _plume(random, source, heading, length, spread) if length else np.zeros((HEIGHT, WIDTH), np.float32)
    rows, columns = (plume > -np.log(1 - COVERED)).nonzero()
    present, truth = len(rows) >= LEAST_PLUME, np.zeros((HEIGHT, WIDTH), np.uint8)
    strays = int(between(random, 1, 120 if present else 5)) - 1
    density = plume * present + _streaks(random, source, heading, max(length, 200) * 1.3, spread + 0.8, strays, 0.6)
    cover = 1 - np.exp(-density)
    if present:
        (left, top), (right, bottom) = np.percentile([columns, rows], (0.2, 99.8), axis=1).astype(int)
        truth[top : bottom + 1, left : right + 1] = cover[top : bottom + 1, left : right + 1] > COVERED

    # Thin sparks are orange, and where many overlap the sensor runs into yellow and white.
    hot = np.array((255, random.uniform(110, 205), random.uniform(15, 100)), np.float32)
    white = np.array((255, random.uniform(225, 255), random.uniform(110, 255)), np.float32)
    level = np.linspace(0, 1, 256, dtype=np.float32)[:, None] * 6
    shades = (hot + (white - hot) * (1 - np.exp(-level * between(random, 0.15, 0.9)))) * random.uniform(0.88, 1.15)
    fire = cv2.LUT(cv2.merge([cv2.convertScaleAbs(density, alpha=255 / 6)] * 3), shades[None].astype(np.float32))
    halo = cv2.GaussianBlur(cv2.resize(cover, (80, 45), interpolation=cv2.INTER_AREA), (0, 0), between(random, 1, 7))
    scene += tinted(cv2.resize(halo, (WIDTH, HEIGHT)), hot * random.uniform(0, 0.45))
    # Sparks add to the light behind them, and a camera's tone curve makes them seem to hide it.
    scene = lay(scene, cv2.max(fire, scene) if random.random() < 0.3 else fire + scene * random.uniform(0, 0.5), cover)
    pixels = photographed(scene * (between(random, 0.75, 1.5) if random.random() < 0.3 else 1), random, quality=35)
    if random.random() < 0.04:
        pixels = cv2.cvtColor(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    return pixels, truth


def _plume(random: Generator, source: complex, heading: float, length: float, spread: float) -> Array:
    """How thickly sparks lie on each pixel: single streaks, around a core in which they have merged."""
    if random.random() < 0.2:
        return _streaks(random, source, heading, length, spread, int(between(random, 100, 2000)), 1.5)
    y, x = (np.arange(side, dtype=np.float32) for side in (HEIGHT, WIDTH))
    place = (x - source.real + 1j * (y[:, None] - source.imag)) * complex(np.exp(-1j * heading))
    place += between(random, 2, 25)  # the wheel touches the work along a line, and not at a point
    along = np.abs(place) / length
    across = (np.arctan2(place.imag, place.real) - random.normal(0, 0.12) * along) / spread
    fibres = noise(random, (128, 512), (between(random, 2, 8), between(random, 6, 60)))
    fibres = cv2.remap(fibres, 256 + across * (120 * spread**0.5), along * 80, cv2.INTER_LINEAR)
    ragged = np.exp(fibres * between(random, 0.05, 0.5) * along.clip(0.3, 1))
    fading = (across * across) ** random.uniform(0.8, 2) + (along * 1.2) ** random.uniform(1.5, 4)
    core: Array = between(random, 1.5, 10) * np.exp(-1.5 * fading.clip(0, 20)) * ragged
    return core + _streaks(random, source, heading, length, spread, int(between(random, 20, 700)), 0.6)


def _streaks(
    random: Generator, source: complex, heading: float, length: float, spread: float, count: int, strength: float
) -> Array:
    """The paths that sparks fly during the exposure. Gravity bends them, and some end in a burst."""
    ways = np.exp(1j * (heading + random.normal(0, spread * 0.6, (count, 1))))
    flown = random.random((count, 1)) ** random.uniform(0.7, 1.6)
    flown = (flown - np.linspace(0, 1, 4) * random.random((count, 1)) * between(random, 0.04, 0.7)).clip(0)
    paths = source + length * (ways * flown + 1j * random.uniform(0, 0.2) * flown**2)
    ends = paths[: int(count * 0.03 * random.random()), :1].repeat(5, 0)
    bursts = ends + np.linspace(0, 7, 4) * (random.normal(size=ends.shape) + 1j * random.normal(size=ends.shape))
    points = (np.concatenate([paths, bursts]).view(float).reshape(-1, 4, 2) * 16).astype(np.int32)
    density, boldest = np.zeros((HEIGHT, WIDTH), np.float32), random.integers(1, 4)
    for layer in range(4):
        lines = np.zeros((HEIGHT, WIDTH), np.uint8)
        cv2.polylines(lines, list(points[layer::4]), False, 255, int(1 if layer else boldest), cv2.LINE_AA, 4)
        density += lines * np.float32(strength * between(random, 0.4, 2) / 255)
    return density


def _workshop(random: Generator, booth: bool) -> Array:
    """Drawn at half the size for speed, and then given a fine grain."""
    brightest = random.choice((35, 60, 100) if booth else (35, 60, 100, 150, 200))

    def any_colour() -> Array:
        warm = np.array((1, random.uniform(0.3, 0.85), random.uniform(0, 0.4))) * random.uniform(0.4, 1) * brightest
        return warm if random.random() < 0.2 else colour(random, 5, brightest)

    scene = surface(random, (HEIGHT // 2, WIDTH // 2), any_colour(), 0.4)
    for size in np.sort([between(random, 4, 170) for _ in range(int(between(random, 2, 45)))])[::-1]:
        set_down(scene, random, size, any_colour())
    for _ in range(random.integers(4) * (random.random() < 0.5 and not booth)):  # lamps, windows, glints and signs
        bright = random.choice([(255, 255, 255), (225, 240, 255), (255, 235, 190), (245, 130, 30), (245, 205, 50)])
        lamp = np.zeros_like(scene)
        set_down(lamp, random, between(random, 3, 70), bright * random.uniform(0.8, 1.2))
        scene = cv2.max(scene, lamp) + cv2.blur(lamp, (15, 15)) * (0.5 * random.random() ** 2)
    for _ in range(random.integers(1, 4) * (random.random() < 0.55 and not booth)):
        scene = _stock(random, scene)
    scratch(scene, random, int(between(random, 1, 60)) - 1)
    scene = cv2.resize(cv2.GaussianBlur(scene, (0, 0), between(random, 0.2, 2)), (WIDTH, HEIGHT))
    return scene * cv2.merge([1 + noise(random, scene.shape, between(random, 1, 4)) * 0.15 * random.random() ** 3] * 3)


def _stock(random: Generator, scene: Array) -> Array:
    """A rusty pipe, a plank, an arm or an apron: long, warm and shaded like a plume, but with edges of its own."""
    (height, width), half = scene.shape[:2], between(random, 4, 55)
    y, x = (np.arange(side, dtype=np.float32) - random.uniform(0, side) for side in (height, width))
    place = (x + 1j * y[:, None]) * complex(np.exp(2j * np.pi * random.random()))
    across = place.imag / (half * (1 + place.real * random.normal(0, 0.002)).clip(0.2, 3))
    depth = np.minimum((1 - np.abs(across)) * half, between(random, 40, 300) - np.abs(place.real))
    green = random.uniform(0.4, 0.9)
    rgb = np.array((1, green, green * random.random())) * random.uniform(110, 235)
    shading = np.exp(-((across - random.uniform(-0.8, 0.8)) ** 2).clip(0, 4) * random.uniform(0, 0.6))
    shading += (noise(random, scene.shape, between(random, 1, 6)) - 1).clip(0, 0.5) * random.random() ** 2
    paint = surface(random, scene.shape, rgb, 0.25) * cv2.merge([shading] * 3)
    return lay(scene, paint, (depth / between(random, 1, 5)).clip(0, 1))


def _grinder(random: Generator, scene: Array, source: complex, heading: float) -> None:
    """A wheel and the work, which meet where the plume begins."""
    along = np.exp(1j * heading)
    up, radius = along * 1j * random.choice((-1, 1)), between(random, 25, 170)
    if random.random() < 0.7:
        centre, rgb = source + up * radius, colour(random, 10, 120)
        for share in 1, random.uniform(0.2, 0.9), random.uniform(0.05, 0.2):
            shade = (rgb * between(random, 0.5, 1.8)).tolist()
            cv2.circle(scene, (round(centre.real), round(centre.imag)), round(radius * share), shade, -1)
    if random.random() < 0.7:
        corners = source - along * between(random, 60, 400) * np.array((0, 1, 1, 0))
        corners -= up * between(random, 15, 80) * np.array((0, 0, 1, 1))
        cv2.fillPoly(
            scene,
            [corners.view(float).reshape(-1, 2).astype(np.int32)],
            (colour(random, 30, 190) if random.random() < 0.7 else RUST * random.uniform(0.5, 1.3)).tolist(),
        )


def samples() -> Iterator[tuple[str, Array]]:
    """Of the `sparks` example: one cut after another, from the side and from the front."""
    for number, (name, length) in enumerate({"idle": 0, "light": 220, "medium": 380, "heavy": 560}.items(), 1):
        for seed, (view, source, heading, spread) in enumerate(
            [("side", 540 + 110j, 2.8, 0.2), ("front", 320 + 70j, 1.57, 0.6)], 1
        ):
            reach = length * (0.6 if view == "front" else 1)
            yield (
                f"{number}-{name}_{view}",
                picture(np.random.default_rng(seed), source, heading, reach, spread, booth=True)[0],
            )


if __name__ == "__main__":
    for name, pixels in samples():
        PIL.Image.fromarray(pixels).save(Path(sys.argv[1], f"{name}.jpg"), quality=85)
