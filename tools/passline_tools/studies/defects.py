"""Defects to insert into good pictures: drawn ones, and real ones that were cut out."""

import math
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple, TypeAlias

import cv2
import numpy as np

from passline import Array, Frame, SetupError

from ..pasting import paste

RIM = 10
"""Pixels around a defect, for its soft edge and for the ring on which pasting matches the colour."""
FINE = 4
"""Drawn defects are drawn this much larger, so that their edges cover parts of pixels."""
SMALLEST_CUT, ALIKE, FEWEST_ALIKE = 4, 1.5, 5


class Drawn(NamedTuple):
    """At full contrast it is black, or white if `bright`."""

    kind: str
    bright: bool
    seed: int = 0

    def at(self, length: float, random: np.random.Generator) -> "Drawn":
        return self._replace(seed=int(random.integers(2**32)))

    def onto(self, ground: Array, length: float) -> Array:
        random, side = np.random.default_rng(self.seed), len(ground)
        outline = _scratch(random, length) if self.kind == "scratch" else _pit(random)
        outline *= length / _caliper(outline) * np.exp(2j * np.pi * random.random())
        points = FINE * (np.column_stack([outline.real, outline.imag]) + side / 2) - 0.5
        fine = cv2.fillPoly(np.zeros((FINE * side,) * 2, np.float32), [points.round().astype(np.int32)], 1)
        cover = cv2.GaussianBlur(cv2.resize(fine, (side, side), interpolation=cv2.INTER_AREA), (0, 0), 0.5)
        painted: Array = ground + (255.0 * self.bright - ground) * (cover[..., None] if ground.ndim == 3 else cover)
        return painted


def _pit(random: np.random.Generator) -> Array:
    """An uneven oval."""
    turn = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    radius = 1 + sum(
        random.normal(0, 0.15 / lobes) * np.cos(lobes * turn + random.uniform(0, 7)) for lobes in (2, 3, 5)
    )
    outline: Array = radius * (np.cos(turn) + 1j * random.uniform(0.7, 1) * np.sin(turn))
    return outline


def _scratch(random: np.random.Generator, length: float) -> Array:
    """A slight arc that tapers. It is a twentieth as wide as it is long, but no less than a pixel and a half."""
    along = np.linspace(-0.5, 0.5, 24)
    middle = along + 1j * random.uniform(-0.3, 0.3) * along**2
    half_width = 0.5j * max(1.5 / length, 0.05) * (1 - (2 * along) ** 4)
    return np.concatenate([middle + half_width, (middle - half_width)[::-1]])


class CutOut(NamedTuple):
    """A square around a real defect, as it was photographed."""

    pixels: Array
    defect: Array
    length: float

    def onto(self, ground: Array, length: float) -> Array:
        zoom, side = length / self.length, len(ground)
        smoothing = cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR
        size = (max(1, round(zoom * len(self.pixels))),) * 2
        pixels, cover = (cv2.resize(each, size, interpolation=smoothing) for each in (self.pixels, self.defect * 255))
        pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) if ground.ndim == 2 else pixels
        corner = (size[0] - side) // 2
        source, cover = (_window(each, corner, corner, side) for each in (pixels, cover))
        return paste(source, cover > cover.max() // 2, ground).pixels


class CutOuts(NamedTuple):
    kind: str
    all: list[CutOut]

    def at(self, length: float, random: np.random.Generator) -> CutOut:
        """One that is near this length by nature: a small pit is not a large one made smaller."""
        distances = np.abs(np.log([each.length / length for each in self.all]))
        alike = np.argsort(distances, kind="stable")[: max(FEWEST_ALIKE, np.count_nonzero(distances < math.log(ALIKE)))]
        return self.all[int(random.choice(alike))]


Kind: TypeAlias = Drawn | CutOuts


def cut_out(folder: Path) -> list[CutOuts]:
    """Each class of defect in a labelled set."""
    from ..training.dataset import load_dataset

    data, found = load_dataset(folder, unlabelled="skip", say=lambda _: None), defaultdict(list)
    if not data.outlined:
        raise SetupError(f"{folder} has only boxes, and a defect cannot be cut out without its outline")
    for sample in data.samples:
        for index in sorted(sample.classes):
            for patch in patches(sample.truth == index):
                if patch.length >= SMALLEST_CUT:
                    pixels = _window(sample.pixels, patch.left, patch.top, len(patch.defect))
                    found[data.classes[index]].append(CutOut(pixels, patch.defect, patch.length))
    if not found:
        raise SetupError(f"{folder} shows no defect of {SMALLEST_CUT} px or more")
    return [CutOuts(kind, found[kind]) for kind in sorted(found)]


class Patch(NamedTuple):
    left: int
    top: int
    defect: Array
    length: float


def patches(marked: Array) -> list[Patch]:
    """Each connected defect, in a square with room around it."""
    found = []
    for outline in cv2.findContours(marked.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        (x, y), radius = cv2.minEnclosingCircle(outline)
        reach = math.ceil(1.3 * radius) + 2 * RIM
        left, top, side = round(x) - reach, round(y) - reach, 2 * reach + 1
        own = cv2.drawContours(np.zeros((side, side), np.uint8), [outline], 0, 1, cv2.FILLED, offset=(-left, -top))
        length = _caliper(cv2.convexHull(outline).reshape(-1, 2) @ (1, 1j)) + 1
        found.append(Patch(left, top, own & _window(marked, left, top, side), length))
    return found


def _caliper(outline: Array) -> float:
    """The largest width of an outline of complex numbers."""
    return float(np.abs(outline[:, None] - outline).max())


def insert(frame: Frame, defect: Drawn | CutOut, x: float, y: float, length: float, contrast: float) -> Frame:
    """A copy of `frame` with the defect centred on (x, y). A `contrast` below 1 fades it into the ground."""
    reach = math.ceil(0.65 * length) + RIM
    left, top, side = round(x) - reach, round(y) - reach, 2 * reach + 1
    bits, pixels = frame.depth(), frame.pixels.copy()
    ground = Frame(_window(pixels, left, top, side), bits=bits).eight_bit()
    change = (defect.onto(ground, length) - ground.astype(np.float32)) * contrast * (2**bits - 1) / 255
    within = pixels[max(top, 0) : top + side, max(left, 0) : left + side]
    change = change[max(-top, 0) :, max(-left, 0) :][: within.shape[0], : within.shape[1]]
    within[:] = (within + change).round().clip(0, 2**bits - 1)
    return Frame(pixels, bits=bits)


def _window(pixels: Array, left: int, top: int, side: int) -> Array:
    """Beyond the picture, its edge goes on."""
    rows, columns = (
        np.arange(start, start + side).clip(0, end - 1) for start, end in zip((top, left), pixels.shape, strict=False)
    )
    window: Array = pixels[np.ix_(rows, columns)]
    return window
