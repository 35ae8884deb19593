"""Mask folders: a picture of class indices for each photograph."""

import re
import warnings
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np
import PIL.Image
import PIL.ImageOps

from passline import MAX_PIXELS, Array, SetupError

from .canvas import BACKGROUND_NAMES, IGNORE, Annotation, Canvas, Classes
from .folder import Folder

WHITE = 255


def read(folder: Folder, known: Sequence[str]) -> tuple[Classes, list[Annotation]]:
    listed = folder.class_list("classes.txt")
    if len(listed) == 1 and listed[0].casefold() not in BACKGROUND_NAMES:
        listed.insert(0, "background")
    names = listed or known or ("background", "defect")
    if not 2 <= len(names) <= IGNORE:
        raise SetupError(f"{folder.named('classes.txt')}: list the background, and then 1 to {IGNORE - 1} defects")
    annotations = []
    for file in folder.masks:
        with folder.reading(file):
            picture = folder.picture_for(file, stems=[file.stem, re.sub(r"(?i)[-_.](gt|label|mask)$", "", file.stem)])
            annotations.append(Annotation(file, picture, partial(_draw, file, names)))
    return Classes(names), annotations


def _draw(file: Path, names: Sequence[str], canvas: Canvas) -> None:
    mask = read_mask(file, canvas)
    if len(names) == 2:
        mask = np.where(mask == WHITE, 1, mask)
    if mask.max() >= len(names):
        raise ValueError(f"it holds the value {mask.max()}, but classes.txt names classes only up to {len(names) - 1}")
    canvas.indices(mask, names)


def open_mask(file: Path | BinaryIO, canvas: Canvas) -> PIL.Image.Image:
    """One that is far larger than its picture is refused before it is decoded."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", PIL.Image.DecompressionBombWarning)
            opened = PIL.Image.open(file)  # OpenCV would turn a palette's indices into colours
    except PIL.Image.DecompressionBombError:
        raise ValueError(f"the mask is too large: the limit is {MAX_PIXELS // 10**6} megapixels") from None
    if opened.width * opened.height > 2 * canvas.truth.size:
        opened.close()
        canvas.expect(*opened.size, "its mask is")
    return opened


def read_mask(file: Path, canvas: Canvas) -> Array:
    with open_mask(file, canvas) as opened:
        if opened.format == "JPEG":
            raise ValueError("JPEG changes the values of a mask. Export it again as PNG")
        mask = np.asarray(PIL.ImageOps.exif_transpose(opened))
        if opened.mode in ("LA", "RGBA"):
            mask, opacity = mask[..., :-1], mask[..., -1]
            if opacity.min() < opacity.max():
                raise ValueError("it is partly transparent, but must hold class indices")
    if mask.ndim == 3 and (mask == mask[..., :1]).all():
        mask = mask[..., 0]
    if mask.ndim != 2 or mask.dtype.kind == "f":
        raise ValueError("it is in colour or holds fractions, but must hold class indices")
    canvas.expect(mask.shape[1], mask.shape[0], "its mask is")
    return mask.astype(np.uint16) if mask.dtype == bool else mask
