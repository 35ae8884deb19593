"""YOLO: a text file for each picture, with a box or an outline on each line."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from passline import SetupError, folded, read_bytes, read_text, read_yaml

from .canvas import Annotation, Canvas, Classes
from .folder import Folder

LISTS = ("classes.txt", "obj.names", "_darknet.labels")
OVERHANG = 0.1


def files(folder: Folder) -> list[Path]:
    stems = {folded(picture.stem) for picture in folder.pictures}
    return [
        file
        for file in folder.ending(".txt")
        if file.name.casefold() not in LISTS and ("labels" in folder.places(file) or folded(file.stem) in stems)
    ]


def read(folder: Folder, known: Sequence[str]) -> tuple[Classes, list[Annotation]]:
    names = _described(folder) or dict(enumerate(folder.class_list(*LISTS) or known[1:] or ["defect"]))
    classes, annotations = Classes(), []
    with folder.reading(folder.named("data.yaml", *LISTS) or folder.root):
        for name in names.values():
            classes.index(name)
    for file in files(folder):
        with folder.reading(file):
            annotations.append(
                Annotation(file, folder.picture_for(file, stems=[file.stem]), partial(_draw, file, names))
            )
    return classes, annotations


def _described(folder: Folder) -> dict[int, str]:
    """The `names` in a data.yaml, whatever that file is called."""
    others = (file.name.casefold() for file in folder.ending(".yaml", ".yml") if b"names" in read_bytes(file))
    if not (file := folder.named("data.yaml", *others)):
        return {}
    try:
        names = read_yaml(file, as_text=True).plain()["names"]
        pairs = enumerate(names) if isinstance(names, list) else names.items()
        return {int(number): name.strip() for number, name in pairs}
    except (AttributeError, KeyError, TypeError, ValueError):
        raise SetupError(f"{file}: it must list the classes under `names`") from None


def _draw(file: Path, names: dict[int, str], canvas: Canvas) -> None:
    size = np.array((canvas.width, canvas.height))
    for number, line in enumerate(read_text(file).splitlines(), 1):
        if not line.strip():
            continue
        try:
            index, *values = map(float, line.split())
        except ValueError:
            raise ValueError(f"line {number} must be numbers with decimal points, and spaces between them") from None
        if index not in names:
            raise ValueError(f"line {number} has the class {index:g}, which data.yaml or classes.txt does not name")
        if len(values) < 4 or len(values) % 2:
            raise ValueError(f"line {number} must hold a class, and then a box or the points of an outline")
        if not all(-OVERHANG <= value <= 1 + OVERHANG for value in values):
            raise ValueError(f"line {number} must give its coordinates as fractions of the picture, from 0 to 1")
        points = np.reshape(values, (-1, 2)) * size
        if len(points) == 2:
            canvas.rectangle(names[int(index)], [points[0] - points[1] / 2, points[0] + points[1] / 2])
        else:
            canvas.polygon(names[int(index)], points)
