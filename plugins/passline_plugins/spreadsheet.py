"""Reads columns from a CSV file, as spreadsheets and people save one."""

import csv
import io
import itertools
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from passline import SetupError, folded, read_text

MOST_ROWS = 500_000
HEADER_WITHIN = 30  # lines


class Sheet:
    """The rows under the first line that names all the `wanted` columns. It is `SetupError` if there is none.

    A heading fits if it holds the wanted word, in any case. It may end in a unit, as in `Spark area (mm²)`.
    """

    def __init__(self, path: Path, *wanted: str, optional: Sequence[str] = ()) -> None:
        self.path, text = path, read_text(path).replace("\0", "")  # which fixed-width exports pad with
        start, self._delimiter = self._find_header(text, wanted)
        (_, self._header), *body = self._read(text, start)
        self._columns = {name: self._column(name) for name in (*wanted, *optional) if _fitting(self._header, name)}
        self._rows = [(line, cells) for line, cells in body if cells != self._header]
        width = max(index for index, heading in enumerate(self._header, 1) if heading)
        for line, cells in self._rows:
            if any(cells[width:]):
                raise self._problem(line, "there are more cells than headings. Does one hold a comma, as 1,5 does?")

    def unit(self, name: str) -> str:
        """What stands in brackets in a column's heading, with `mm²` as `mm2`, or nothing."""
        match = re.search(r"[(\[](.*)[)\]]", unicodedata.normalize("NFKC", self._header[self._columns[name]]))
        return match[1] if match else ""

    def texts(self, name: str) -> list[str]:
        """An optional column that is not there is empty."""
        index = self._columns.get(name)
        return [cells[index] if index is not None and index < len(cells) else "" for _, cells in self._rows]

    def numbers(self, *names: str) -> list[list[float]]:
        """These columns, which all use a decimal point or all a decimal comma."""
        cells = [(line, text) for name in names for (line, _), text in zip(self._rows, self.texts(name), strict=True)]
        pointed = self._delimiter == "," and not any("," in text for _, text in cells)
        readings = [[_number(text, mark) for _, text in cells] for mark in ("." if pointed else ".,")]
        best = min(readings, key=lambda reading: reading.count(None))
        other = readings[-1] if None not in readings[-1] else best
        numbers = []
        for (line, text), number, rival in zip(cells, best, other, strict=True):
            if number is None:
                raise self._problem(
                    line, f"'{text}' is not a number like the others" if text else "a number is missing"
                )
            if number != rival:
                remedy = "Save it with no thousands marks, or with one more decimal"
                raise self._problem(line, f"'{text}' may be {number:g} or {rival:g}. {remedy}")
            numbers.append(number)
        return [numbers[index * len(self._rows) :][: len(self._rows)] for index in range(len(names))]

    def _find_header(self, text: str, wanted: Sequence[str]) -> tuple[int, str]:
        """How many lines lie above the header, and the delimiter under which it appears."""
        lines = list(itertools.islice(io.StringIO(text[: csv.field_size_limit()], ""), HEADER_WITHIN))
        for delimiter in ";\t,|":
            reader, start = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 0
            for cells in reader:
                fits = [_fitting(cells, name) for name in wanted]
                if all(fits) and len(set().union(*fits)) >= len(wanted):
                    return start, delimiter
                start = reader.line_num
        raise SetupError(f"{self.path} needs a line with the headings {' and '.join(wanted)}. Save it as CSV in UTF-8")

    def _read(self, text: str, start: int) -> list[tuple[int, list[str]]]:
        """The rows that hold anything, each with its line. Strictly, since an open quote would swallow the rest."""
        lines = itertools.islice(io.StringIO(text, ""), start, None)
        reader = csv.reader(lines, delimiter=self._delimiter, skipinitialspace=True, strict=True)
        rows, line = [], start + 1
        try:
            for cells in itertools.islice(reader, MOST_ROWS + 1):
                if any(cells := [cell.strip() for cell in cells]):
                    rows.append((line, cells))
                line = start + reader.line_num + 1
            if next(reader, None) is not None:
                raise SetupError(f"{self.path} has more than {MOST_ROWS:,} rows, which is the limit")
        except csv.Error as error:
            raise self._problem(line, f"a cell that starts with a quote must end with one ({error})") from None
        return rows

    def _column(self, name: str) -> int:
        first, *more = _fitting(self._header, name)
        if more:
            both = f"'{self._header[first]}' and '{self._header[more[0]]}'"
            raise SetupError(f"{self.path}: {both} could both be the {name}. Rename one")
        return first

    def _problem(self, line: int, message: str) -> SetupError:
        return SetupError(f"{self.path}:{line}: {message}")


def _fitting(headings: list[str], name: str) -> list[int]:
    """A heading that is just the name goes before those that only hold it."""
    words = [re.findall(r"[^\W_]+", re.split(r"[(\[]", folded(heading))[0]) for heading in headings]
    holding = [index for index, own in enumerate(words) if name in own]
    return [index for index in holding if words[index] == [name]] or holding


def _number(text: str, mark: str) -> float | None:
    group = "[,' \u00a0\u202f\u2019]" if mark == "." else "[.' \u00a0\u202f\u2019]"
    whole = rf"[1-9]\d{{0,2}}(?:{group}\d{{3}})+|\d+|(?=[{mark}]\d)"
    if not re.fullmatch(rf"[-+]?(?:{whole})(?:[{mark}]\d*)?(?:[eE][-+]?\d{{1,2}})?", text):
        return None
    return float(re.sub(group, "", text).replace(mark, "."))
