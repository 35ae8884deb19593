"""Reads a folder of labelled pictures, and names every file that is wrong."""

import tempfile
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from passline import Array, Image, SetupError, decode_frame, read_frame

from .labels import read_labels
from .labels.canvas import IGNORE, Annotation, Canvas, Classes
from .labels.folder import Folder
from .parts import read_parts
from .plan import Unlabelled
from .store import Store

UNLABELLED_MEANS: dict[str, Unlabelled] = {"COCO": "skip", "YOLO": "good"}
MOST_LISTED = 10


@dataclass(frozen=True, eq=False)
class Sample:
    name: str
    """The picture's path in its set."""
    pixels: Array
    truth: Array
    """The class index of each pixel, or IGNORE."""
    boxes: Array
    """A row for each defect: its class, left, top, right and bottom."""
    part: str = ""
    split: str = ""

    @property
    def classes(self) -> set[int]:
        """The defect classes that it shows. A good part has none."""
        return set(self.boxes[:, 0].astype(int).tolist())

    def shrunk(self, factor: int) -> "Sample":
        """The sample as a network with that `shrink` sees it. Even the thinnest defect stays marked."""
        if factor == 1:
            return self
        width, height = size = [max(side // factor, 1) for side in self.truth.shape[::-1]]
        whole = slice(height * factor), slice(width * factor)
        pixels = cv2.resize(self.pixels[whole], size, interpolation=cv2.INTER_AREA)
        marked = cv2.dilate(self.truth, np.ones((factor, factor)), anchor=(0, 0))
        truth = np.ascontiguousarray(marked[whole][::factor, ::factor])
        return replace(self, pixels=pixels, truth=truth, boxes=self.boxes / (1, *[factor] * 4))


@dataclass(frozen=True)
class Dataset:
    classes: tuple[str, ...]
    samples: list[Sample]
    outlined: bool
    """Whether the labels say more than boxes do."""


def load_dataset(
    root: Path,
    *,
    scoring: Sequence[str] = (),
    learnt: Container[str] = (),
    boxes: bool = False,
    unlabelled: Unlabelled | None = None,
    say: Callable[[str], None] = print,
) -> Dataset:
    """Read any format of labels.

    For `scoring` a model, give its classes: the labels must be of those, and only the validation split is read.
    With no such split, the pictures whose names are in `learnt` are left out.
    """
    folder = Folder(root)
    kind, listed, annotations = read_labels(folder, scoring, boxes=boxes)
    annotations = _once_each(folder, annotations) + _unlabelled(folder, annotations, kind, unlabelled, say)
    annotations = _placed(folder, annotations)
    new = [one for one in annotations if folder.name_of(one.picture) not in learnt]
    if scoring and (name := validation_split({one.split for one in annotations})):
        annotations = [one for one in annotations if one.split == name]
        say(f"Scoring the split called {name}")
    elif scoring and 0 < len(new) < len(annotations):
        say(f"Leaving out the {len(annotations) - len(new)} pictures that the model was trained with")
        annotations = new
    elif scoring:
        say("There is no validation split, so all pictures are scored, with any that the model learnt from")
    data = _read_samples(folder, annotations, Classes(scoring, "the model") if scoring else listed)
    good = sum(not one.classes for one in data.samples)
    say(f"Read {len(data.samples)} pictures, labelled as {kind}; {good} show no defect")
    return data if scoring else _without_empty_classes(data, folder, kind, say)


def validation_split(splits: Container[str]) -> str | None:
    return next((name for name in ("val", "test") if name in splits), None)


def _placed(folder: Folder, annotations: list[Annotation]) -> list[Annotation]:
    """With the part and the split of each. For the split, its labels speak first, then its path, then parts.csv."""
    placed, parts = [], read_parts(folder, [one.picture for one in annotations])
    for one in annotations:
        part, listed = parts[one.picture]
        split = one.split or folder.split_of(one.picture) or folder.split_of(one.file) or listed
        placed.append(one._replace(part=part, split=split))
    return placed


def _read_samples(folder: Folder, annotations: list[Annotation], classes: Classes) -> Dataset:
    boxes, outlined = [], False
    with tempfile.TemporaryFile() as file:
        store = Store(file)
        for one in annotations:
            pixels, culprit = None, one.file if one.file.stem == one.picture.stem else f"{one.file}, {one.picture.name}"
            with folder.reading(one.picture):
                pixels = _read_picture(one)
            if pixels is not None:
                with folder.reading(culprit):
                    one.draw(canvas := Canvas(pixels.shape[1], pixels.shape[0], classes))
                    store.add(pixels)
                    store.add(canvas.truth)
                    boxes.append(canvas.boxes)
                    outlined |= canvas.outlined
        folder.raise_any()
        if not annotations:
            raise SetupError(f"{folder.root} holds no labelled picture. Of COCO, the panoptic format is not read")
        arrays = iter(store.arrays())
    samples = [
        Sample(folder.name_of(one.picture), next(arrays), next(arrays), own, one.part, one.split)
        for one, own in zip(annotations, boxes, strict=True)
    ]
    return Dataset(tuple(classes.names), samples, outlined)


def _read_picture(annotation: Annotation) -> Array:
    return Image.of(decode_frame(annotation.embedded()) if annotation.embedded else read_frame(annotation.picture)).rgb


def _once_each(folder: Folder, annotations: list[Annotation]) -> list[Annotation]:
    first: dict[Path, Annotation] = {}
    for one in annotations:
        if (other := first.setdefault(one.picture, one)) is not one:
            folder.problems.append(f"{one.picture} is labelled twice: in {other.file} and in {one.file}")
    return list(first.values())


def _unlabelled(
    folder: Folder, annotations: list[Annotation], kind: str, choice: Unlabelled | None, say: Callable[[str], None]
) -> list[Annotation]:
    """A defect that nobody has labelled yet must not be learnt as good, so only YOLO's rule does that unasked."""
    labelled = {annotation.picture for annotation in annotations}
    pictures = [picture for picture in folder.pictures if picture not in labelled]
    choice = choice or UNLABELLED_MEANS.get(kind)
    if not pictures:
        return []
    if choice is None:
        folder.problems += [f"{picture} has no {'mask' if kind == 'masks' else 'labels'}" for picture in pictures]
        folder.problems.append("If such pictures show good parts, add --unlabelled good. Or add --unlabelled skip")
        return []
    fate = "count as good parts" if choice == "good" else "are left out"
    say(f"{len(pictures)} pictures have no labels and {fate}: {_some([picture.name for picture in pictures])}")
    return [Annotation(picture, picture, lambda canvas: None) for picture in pictures if choice == "good"]


def _without_empty_classes(data: Dataset, folder: Folder, kind: str, say: Callable[[str], None]) -> Dataset:
    """A model must not list a class that it never saw: a recipe would count none of it for ever."""
    shown = set().union(*(sample.classes for sample in data.samples))
    if not shown:
        raise SetupError(f"{folder.root} has no labelled defect, so there is nothing to learn")
    empty = [name for index, name in enumerate(data.classes) if index and index not in shown]
    if not empty:
        return data
    # Annotation tools export all the classes that they know, but classes.txt says what the user wants.
    if kind != "YOLO" and (wanted := folder.named("classes.txt")):
        raise SetupError(*(f"{wanted}: no picture shows the class '{name}'" for name in empty))
    say(f"No picture shows these classes, so they are left out: {_some(empty)}")
    return renumbered(data, [name for name in data.classes if name not in empty])


def renumbered(data: Dataset, classes: Sequence[str]) -> Dataset:
    """The same samples, changed in place to count through `classes`, which must have all that they show."""
    table = np.full(256, IGNORE, np.uint8)
    table[[data.classes.index(name) for name in classes]] = range(len(classes))
    for sample in data.samples:
        sample.truth[:], sample.boxes[:, 0] = table[sample.truth], table[sample.boxes[:, 0].astype(int)]
    return replace(data, classes=tuple(classes))


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:MOST_LISTED]) + f" and {len(names) - MOST_LISTED} more" * (len(names) > MOST_LISTED)
