"""Reads columns from a CSV file, as spreadsheets and people save one."""

import csv
import io
import re
import unicodedata
from pathlib import Path

from passline import SetupError

MOST_BYTES = 5_000_000
HEADER_WITHIN = 30  # rows


class Sheet:
    """The rows under the first line that names all the `wanted` columns. It is `SetupError` if there is none.

    A heading fits if it holds the wanted word, in any case. It may end in a unit, as in `Spark area (mm²)`.
    """

    def __init__(self, path: Path, *wanted: str) -> None:
        self.path = path
        rows, self._delimiter = self._table(wanted)
        (_, self._header), *body = rows
        self._columns = {name: self._column(name) for name in wanted}
        self._rows = [(line, cells) for line, cells in body if any(cells) and cells != self._header]
        width = max(index for index, heading in enumerate(self._header, 1) if heading)
        for line, cells in self._rows:
            if any(cells[width:]):
                raise self._problem(line, "there are more cells than headings. Has a decimal comma split a number?")

    def unit(self, name: str) -> str:
        """What stands in brackets in a column's heading, with `mm²` as `mm2`, or nothing."""
        match = re.search(r"[(\[](.*)[)\]]", unicodedata.normalize("NFKC", self._header[self._columns[name]]))
        return match[1] if match else ""

    def texts(self, name: str) -> list[str]:
        index = self._columns[name]
        return [cells[index] if index < len(cells) else "" for _, cells in self._rows]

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

    def _table(self, wanted: tuple[str, ...]) -> tuple[list[tuple[int, list[str]]], str]:
        """The rows from the header on, each with its line, and the delimiter under which that header appears."""
        try:
            if self.path.stat().st_size > MOST_BYTES:
                raise SetupError(f"{self.path} is larger than {MOST_BYTES // 10**6} MB")
            text = self.path.read_text("utf-8-sig", "replace")
            for delimiter in ";\t,|":
                reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
                rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
                for start, (_, cells) in enumerate(rows[:HEADER_WITHIN]):
                    fits = [_fitting(cells, name) for name in wanted]
                    if all(fits) and len(set().union(*fits)) >= len(wanted):
                        return rows[start:], delimiter
        except OSError as error:
            raise SetupError(f"cannot read {self.path}: {error.strerror}") from None
        except csv.Error as error:
            raise SetupError(f"cannot read {self.path}: {error}. Save it as CSV in UTF-8") from None
        raise SetupError(f"{self.path} needs a line with the headings {' and '.join(wanted)}. Save it as CSV in UTF-8")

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
    words = [re.findall(r"[^\W_]+", re.split(r"[(\[]", heading)[0].casefold()) for heading in headings]
    holding = [index for index, own in enumerate(words) if name in own]
    return [index for index in holding if words[index] == [name]] or holding


def _number(text: str, mark: str) -> float | None:
    group = "[,' \u00a0\u202f\u2019]" if mark == "." else "[.' \u00a0\u202f\u2019]"
    whole = rf"[1-9]\d{{0,2}}(?:{group}\d{{3}})+|\d+|(?=[{mark}]\d)"
    if not re.fullmatch(rf"[-+]?(?:{whole})(?:[{mark}]\d*)?(?:[eE][-+]?\d{{1,2}})?", text):
        return None
    return float(re.sub(group, "", text).replace(mark, "."))
