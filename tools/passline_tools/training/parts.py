"""`parts.csv`, which says what physical part each picture shows."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from passline import folded
from passline_plugins.spreadsheet import Sheet

from .labels.folder import Folder, split_named


class Row(NamedTuple):
    places: set[str]
    """The folders in the picture's path, as it was written."""
    part: str
    split: str


def read_parts(folder: Folder, pictures: Sequence[Path]) -> dict[Path, tuple[str, str]]:
    """The part and the split of each picture. Without the file, each picture is a part of its own."""
    parts = {picture: (folder.name_of(picture), "") for picture in pictures}
    if file := folder.named("parts.csv"):
        with folder.reading(file):
            rows = _rows(file)
            for picture in pictures:
                with folder.reading(file):
                    parts[picture] = _entry(rows[folded(picture.stem)] + rows[folded(picture.name)], picture, folder)
    return parts


def _rows(file: Path) -> dict[str, list[Row]]:
    """By the name of their picture."""
    sheet, rows = Sheet(file, "image", "part", optional=["split"]), defaultdict(list)
    for image, part, split in zip(*map(sheet.texts, ("image", "part", "split")), strict=True):
        path = PureWindowsPath(folded(image))
        rows[path.name].append(Row(set(path.parts[:-1]), folded(part), split_named(split) or split))
    return rows


def _entry(rows: list[Row], picture: Path, folder: Folder) -> tuple[str, str]:
    """Pictures of one name are told apart by their folders."""
    places, own_split = set(folder.places(picture)), folder.split_of(picture)
    fitting = [row for row in rows if row.places <= places and (not own_split or row.split in ("", own_split))]
    entries = {(row.part, row.split) for row in fitting or rows}
    if len(entries) > 1:
        raise ValueError(f"its rows for {picture.name} disagree")
    part, split = entries.pop() if entries else ("", "")
    if not part:
        raise ValueError(f"it gives no part for {picture.name}")
    if split and not split_named(split):
        raise ValueError(f"the split of {picture.name} is '{split}', but must be train, val or test")
    return part, split
