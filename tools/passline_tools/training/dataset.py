"""Labelled pictures: `images/`, and `masks/` with a PNG of class indices for each."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import PIL.Image

from passline import Array, Image, InspectionError, SetupError, read_frame
from passline_hardware.cameras.files import list_pictures


class Sample(NamedTuple):
    pixels: Array
    truth: Array


@dataclass(frozen=True)
class Dataset:
    classes: tuple[str, ...]
    train: list[Sample]
    val: list[Sample]


def load_dataset(folder: Path) -> Dataset:
    """Read `train/` and `val/`, or one unsplit set, and name every file that is wrong."""
    classes, problems = _read_classes(folder / "classes.txt"), list[str]()
    train_folder = folder / "train" if (folder / "train").is_dir() else folder
    if not (train_folder / "images").is_dir():
        raise SetupError(f"{folder} holds neither train/images/ nor images/")
    train = _read_split(train_folder, len(classes), problems)
    val = _read_split(folder / "val", len(classes), problems) if (folder / "val").is_dir() else []
    if not problems:
        shown = sum(np.bincount(sample.truth.ravel(), minlength=len(classes)) for sample in train)
        absent = [name for name, pixels in zip(classes, np.asarray(shown), strict=True) if not pixels]
        problems += [f"no mask in {train_folder / 'masks'} shows the class '{name}'" for name in absent]
    if problems:
        raise SetupError(*problems)
    return Dataset(classes, train, val)


def _read_classes(path: Path) -> tuple[str, ...]:
    if not path.is_file():
        return "background", "defect"
    try:
        classes = tuple(filter(None, map(str.strip, path.read_text(encoding="utf-8-sig").splitlines())))
    except UnicodeError:
        raise SetupError(f"{path}: this is not UTF-8 text. Save it as UTF-8") from None
    if not 2 <= len(classes) <= 256 or len(set(classes)) < len(classes):
        raise SetupError(f"{path}: list the background and then each defect, one different name to a line")
    return classes


def _read_split(folder: Path, classes: int, problems: list[str]) -> list[Sample]:
    pictures, masks = list_pictures(folder / "images"), {mask.stem: mask for mask in list_pictures(folder / "masks")}
    stems = Counter(picture.stem for picture in pictures)
    problems += [f"{mask} has no picture" for stem, mask in masks.items() if stem not in stems]
    samples = []
    for picture in pictures:
        try:
            if stems[picture.stem] > 1:
                raise InspectionError("another picture has the same name, so its mask is not clear")
            if picture.stem not in masks:
                raise InspectionError("it has no mask. A good part needs one too, all zero")
            pixels = Image.of(read_frame(picture)).rgb
            samples.append(Sample(pixels, _read_mask(masks[picture.stem], pixels.shape[:2], classes)))
        except (InspectionError, OSError) as error:
            problems.append(f"{picture}: {error}")
    return samples


def _read_mask(path: Path, shape: tuple[int, ...], classes: int) -> Array:
    with PIL.Image.open(path) as file:  # OpenCV would turn a palette's indices into colours
        truth = np.asarray(file)
    if truth.ndim == 3 and (truth[..., :3] == truth[..., :1]).all():
        truth = truth[..., 0]
    if truth.ndim != 2:
        raise InspectionError(f"its mask {path.name} is in colour, but must hold class indices")
    if truth.shape != shape:
        raise InspectionError(f"it is {shape[1]} x {shape[0]} px, but its mask is {truth.shape[1]} x {truth.shape[0]}")
    if classes == 2:
        truth = np.where(truth == 255, 1, truth)  # black and white
    if truth.max() >= classes:
        raise InspectionError(f"its mask holds the value {truth.max()}, but classes.txt goes up to {classes - 1}")
    return truth.astype(np.uint8)
