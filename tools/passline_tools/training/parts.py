"""`parts.csv`, which says what physical part each picture shows."""

import csv
import io
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

from .labels.folder import Folder, read_text, split_named


def read_parts(folder: Folder, pictures: Sequence[Path]) -> dict[Path, tuple[str, str]]:
    """The part and the split of each picture. Without the file, each picture is a part of its own."""
    parts = {picture: (folder.name_of(picture), "") for picture in pictures}
    if file := folder.named("parts.csv"):
        with folder.reading(file):
            rows = _rows(file)
            for picture in pictures:
                with folder.reading(file):
                    parts[picture] = _entry(
                        rows[picture.stem.casefold()] + rows[picture.name.casefold()], picture, folder
                    )
    return parts


def _rows(file: Path) -> dict[str, list[dict[str, str]]]:
    """The rows, by the name of their picture."""
    text = read_text(file).strip()
    delimiter = max(",;\t", key=text.partition("\n")[0].count)
    try:
        header, *lines = [
            [cell.strip() for cell in line] for line in csv.reader(io.StringIO(text), delimiter=delimiter)
        ] or [[]]
    except csv.Error as error:
        raise ValueError(error) from None
    columns = [name.casefold() for name in header]
    if columns.count("image") != 1 or columns.count("part") != 1:
        raise ValueError("its first line must name the columns image and part")
    rows = defaultdict(list)
    for line in lines:
        row = defaultdict(str, zip(columns, line, strict=False))
        rows[PureWindowsPath(row["image"]).name.casefold()].append(row)
    return rows  # type: ignore[return-value]


def _entry(rows: list[dict[str, str]], picture: Path, folder: Folder) -> tuple[str, str]:
    def fits(row: dict[str, str]) -> bool:
        """Pictures of one name are told apart by their folders."""
        places = [place.casefold() for place in PureWindowsPath(row["image"]).parts[:-1]]
        return set(places) <= set(folder.places(picture)) and folder.split_of(picture) in (
            "",
            split_named(row["split"]),
        )

    entries = {
        (" ".join(row["part"].casefold().split()), row["split"]) for row in [row for row in rows if fits(row)] or rows
    }
    if len(entries) > 1:
        raise ValueError(f"its rows for {picture.name} disagree")
    part, split = entries.pop() if entries else ("", "")
    if not part:
        raise ValueError(f"it gives no part for {picture.name}")
    if split and not split_named(split):
        raise ValueError(f"the split of {picture.name} is '{split}', but must be train, val or test")
    return part, split_named(split)
