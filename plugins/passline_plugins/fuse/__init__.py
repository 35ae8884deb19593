"""One picture of a shiny part, from its pictures under several lights."""

import itertools
import math
from collections.abc import Sequence

import cv2
import numpy as np

from passline import Array, Image, InspectionError, Label, Ratio, Views, percent, step

from .registration import displacement

SIDES = {"left": (-1, 0), "right": (1, 0), "top": (0, 1), "bottom": (0, -1)}
DIMMEST = 0.2
"""Of the strongest light. Below that, a picture shows the room's light and not its own."""
ALIKE = 6
"""Grey levels. Lights at different sides differ by more than this somewhere, if only in how they fall off."""
WHITE = 247
BLOCK = 4
LEAST_BLINDED = np.ones((5, 5), np.uint8)
"""In blocks. Anything narrower is a glint, and may be the very defect that is sought."""


@step
def fuse(
    views: Views,
    *,
    directions: dict[Label, tuple[float, float, float]] | None = None,
    max_blinded: Ratio = percent(1),
) -> Image:
    """One picture without glare, in which what is raised is orange, what is sunken blue, and what is steep purple.

    The pictures are first moved onto the first light's. `directions` are those of `normals`. Without them, lights
    called left, right, top or bottom stand there, and others evenly around the part, clockwise from the left.
    Surface that every light blinds is left out of the inspection. More than `max_blinded` of it is ERROR.
    """
    from .relief import relief

    if len(views) < 2:
        raise InspectionError("fuse needs two or more lights")
    bearings, greys = _bearings(list(views), directions), [image.grey for image in views.values()]
    blocks = [_blocks(grey) for grey in greys]
    _check_lit(dict(zip(views, blocks, strict=True)))
    moves = [np.zeros(2), *(displacement(greys[0], grey) for grey in greys[1:])]
    pixels = relief([_moved_back(grey, move) for grey, move in zip(greys, moves, strict=True)], bearings)
    # Only now, so that the trial before the first part, which has one picture for all lights, compiles the kernels.
    _check_switched(list(views), blocks, moves)
    fused = Image(pixels, next(iter(views.values())).grid)

    # Where the part has left a picture, that light shows nothing of it either.
    white = [_moved_back(each, move / BLOCK, beyond=255) >= WHITE for each, move in zip(blocks, moves, strict=True)]
    blinded = cv2.morphologyEx(np.all(white, 0).view(np.uint8), cv2.MORPH_OPEN, LEAST_BLINDED)
    if (share := percent(100 * blinded.mean())) > max_blinded or blinded.all():
        raise InspectionError(f"every light blinds {share} of the picture. Lower the exposure, or move the lights")
    if not blinded.any():
        return fused
    return fused.keep(cv2.resize(blinded, pixels.shape[1::-1], interpolation=cv2.INTER_NEAREST) == 0)


@step
def not_inspected(image: Image) -> Ratio:
    """The share of a picture's pixels that is left out of the inspection, such as what `fuse` found blinded."""
    inside = image.grid.inside
    return percent(0 if inside is None else 100 * (1 - np.count_nonzero(inside) / inside.size))


def _bearings(lights: Sequence[str], directions: dict[str, tuple[float, float, float]] | None) -> Array:
    """For each light, the way to it within the picture, whose y runs down."""
    if directions is not None:
        if missing := [light for light in lights if light not in directions]:
            raise InspectionError(f"`directions` lacks the light '{missing[0]}'")
        ways = np.array([directions[light] for light in lights], float)
        ways = ways[:, :2] / (np.linalg.norm(ways, axis=1, keepdims=True) + 1e-12)
    elif set(lights) <= set(SIDES):
        ways = np.array([SIDES[light] for light in lights], float)
    else:
        turns = np.arange(len(lights)) * math.tau / len(lights)
        ways = np.column_stack([-np.cos(turns), np.sin(turns)]).round(6)
    ways -= ways.mean(0)
    if not (spread := np.linalg.norm(ways, axis=1).sum()) > 0.01:
        raise InspectionError("the lights must stand at different sides of the part")
    bearings: Array = ways * (1, -1) / spread
    return bearings


def _blocks(grey: Array) -> Array:
    return cv2.resize(grey, [max(side // BLOCK, 1) for side in grey.shape[::-1]], interpolation=cv2.INTER_AREA)


def _check_lit(blocks: dict[str, Array]) -> None:
    levels = {light: cv2.mean(pixels)[0] for light, pixels in blocks.items()}
    dimmest, strongest = min(levels, key=levels.__getitem__), max(levels, key=levels.__getitem__)
    if levels[dimmest] < DIMMEST * levels[strongest]:
        raise InspectionError(
            f"the picture has a mean level of {levels[dimmest]:.0f} under the light {dimmest}, "
            f"and of {levels[strongest]:.0f} under {strongest}. Check the light {dimmest}"
        )


def _check_switched(lights: Sequence[str], blocks: Sequence[Array], moves: Sequence[Array]) -> None:
    """Two pictures under the same light show no relief, so every hump would pass. Glare stays, and marks move."""
    still = [_blocks(each) for each in blocks]
    moved = [_blocks(_moved_back(each, move / BLOCK)) for each, move in zip(blocks, moves, strict=True)]
    for one, other in itertools.combinations(range(len(lights)), 2):
        gain = (still[one].mean() + 1) / (still[other].mean() + 1)
        apart = np.minimum(*(np.abs(each[one] - gain * each[other]) for each in (still, moved)))
        if (apart[1:-1, 1:-1] if min(apart.shape) > 2 else apart).max() < ALIKE:  # a move brings new surface to the rim
            raise InspectionError(
                f"the pictures under {lights[one]} and {lights[other]} are lit alike. Check that the lights switch"
            )


def _moved_back(pixels: Array, move: Array, beyond: int | None = None) -> Array:
    if not move.any():
        return pixels
    border = cv2.BORDER_REPLICATE if beyond is None else cv2.BORDER_CONSTANT
    matrix = np.column_stack([np.eye(2), -move])
    return cv2.warpAffine(pixels, matrix, pixels.shape[::-1], borderMode=border, borderValue=beyond or 0)
