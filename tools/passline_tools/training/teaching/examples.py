"""The good pictures, made as small as the model sees them."""

import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from passline import Array, Image, InspectionError, ModelInfo, SetupError
from passline_hardware.cameras.files import list_pictures
from passline_plugins.anomaly import TAUGHT
from passline_plugins.passes import passes

from ..labels.folder import Folder
from ..parts import read_parts
from .network import BACKBONE, STRIDE

MOST_PIXELS = 1000 * 256**2
"""Of all the pictures together. Their features then take 0.5 GB."""
SHORTEST_SIDE = 4 * STRIDE


class Example(NamedTuple):
    name: str
    part: str
    """Empty if there is no `parts.csv`."""
    pixels: Array
    inside: Array | None


def read_examples(
    folder: Path, read: Callable[[Path], Image], side: int, say: Callable[[str], None]
) -> tuple[list[Example], ModelInfo]:
    """The different pictures, in name order. The model takes about `side`² pixels, in their usual shape."""
    files, listing = list_pictures(folder), Folder(folder)
    parts = read_parts(listing, files) if listing.named("parts.csv") else {}
    listing.raise_any()
    if len(files) > (most := MOST_PIXELS // side**2):
        say(f"Of the {len(files)} pictures, {most} are used, evenly through their names")
        files = [files[index * len(files) // most] for index in range(most)]

    def readable(file: Path, complain: Callable[[str], None]) -> Image | None:
        try:
            return read(file)
        except InspectionError as error:
            complain(f"{file.name} is left out: {error}")
            return None

    some = (readable(file, lambda _: None) for file in files[:: math.ceil(len(files) / 7)])
    sizes = [(image.grid.width, image.grid.height) for image in some if image] or [(side, side)]
    width, height = np.median(sizes, 0)
    info, examples = _info(width, height, side), dict[bytes, Example]()
    for file in files:
        if image := readable(file, say):
            ((_, pixels),) = passes(_Shrinker(info), image.rgb)
            inside = image.grid.inside
            if inside is not None:
                inside = cv2.resize(inside.view(np.uint8), pixels.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
            example = Example(file.name, parts[file][0] if parts else "", pixels, inside)
            if (first := examples.setdefault(hashlib.sha256(pixels.data).digest(), example)) is not example:
                say(f"{file.name} is left out: it is a copy of {first.name}")
    if not examples:
        raise SetupError(f"none of the pictures in {folder} can be used")
    say("Pictures of about {:.0f} x {:.0f} px are seen as {} x {}".format(width, height, *info.size or ()))
    return list(examples.values()), info


def _info(width: float, height: float, side: int) -> ModelInfo:
    longest = side**2 // SHORTEST_SIDE
    size = [
        STRIDE * round(min(max(side * share**0.5, SHORTEST_SIDE), longest) / STRIDE)
        for share in (width / height, height / width)
    ]
    return ModelInfo(
        model=1,
        task="segment",
        classes=("background", "anomaly"),
        threshold=0.5,
        tile=max(size),
        stride=STRIDE,
        context=0,
        size=(size[0], size[1]),
        fit="stretch",
        sha256={},
        network=TAUGHT,
        trained_on={"backbone": f"timm/{BACKBONE}"},
    )


@dataclass(frozen=True)
class _Shrinker:
    """A graph that gives back its input, so that teaching and inspection resize with the same code."""

    info: ModelInfo

    def output(self, pixels: Array) -> Array:
        return pixels.copy()
