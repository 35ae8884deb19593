"""The readings of a gauge study, from a CSV file or from the records."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from passline import SetupError, Verdict, folded
from passline_plugins.records.record import Query
from passline_plugins.records.store import Store
from passline_plugins.spreadsheet import Sheet

from .gauge import Reading

MOST_RECORDS = 10_000
FIELDS = "worker", "station", "machine", "lot"


class Readings(NamedTuple):
    name: str
    unit: str | None
    all: Sequence[Reading]
    tolerance: float | None = None
    left_out: Sequence[str] = ()
    recipe_sha256: str = ""


def from_csv(path: Path, measurement: str, by: str | None, decimal: str | None) -> Readings:
    """A row for each reading. `measurement` and `by` are words in the headings of their columns."""
    for word in filter(None, (measurement, by)):
        if not word.isalnum():
            raise SetupError(f"name a column by one word of its heading, and not by '{word}'")
    value, operator = folded(measurement), by and folded(by)
    sheet = Sheet(path, "part", *filter(None, [operator]), value)
    values = _numbers(sheet, value, decimal)
    parts, operators = _names(sheet, "part"), _names(sheet, operator) if operator else [""] * len(values)
    return Readings(measurement, sheet.unit(value), list(map(Reading, parts, operators, values)))


def _numbers(sheet: Sheet, column: str, decimal: str | None) -> list[float]:
    if not decimal:
        try:
            return sheet.numbers(column)[0]
        except SetupError as error:  # micrometres have three decimals, and so look like thousands
            raise SetupError(f"{error}{', or give --decimal comma or point' * ('may be' in str(error))}") from None
    mark = "," if decimal == "comma" else "."
    for text in sheet.texts(column):
        if not re.fullmatch(rf"[-+]?\d{{1,15}}(?:[{mark}]\d*)?", text):
            raise SetupError(f"{sheet.path}: '{text}' is not a plain number with a decimal {decimal}")
    return [float(text.replace(mark, ".")) for text in sheet.texts(column)]


def _names(sheet: Sheet, column: str) -> list[str]:
    if not all(texts := sheet.texts(column)):
        raise SetupError(f"{sheet.path}: reading {texts.index('') + 1} has no {column}. Fill it in on every row")
    return _one_spelling(texts)


def _one_spelling(names: Sequence[str]) -> list[str]:
    """People type them, so letter case and spacing do not count."""
    first: dict[str, str] = {}
    return [first.setdefault(folded(name).replace(" ", ""), name) for name in names]


def from_records(store: Store, query: Query, measurement: str, by: str | None, *, named: bool) -> Readings:
    """Unless the parts are `named`, only serial numbers tell them apart: each repeat may have a file of its own."""
    if by and by not in FIELDS:
        raise SetupError(f"in the records, --by is one of: {', '.join(FIELDS)}, none")
    if not (records := store.search(query, MOST_RECORDS + 1, oldest_first=True)):
        raise SetupError("no recorded part matches")
    if len(records) > MOST_RECORDS:
        raise SetupError(f"more than {MOST_RECORDS:,} records match. Pick out the study by --lot, --since or --until")
    if len({record.setup.recipe_sha256 for record in records}) > 1:
        raise SetupError(
            "several recipes, or versions of one, judged these parts. Pick one by --recipe, --lot or --since"
        )
    if measurement not in (known := {name for record in records for name in record.measurements}):
        raise SetupError(f"give --measurement as one of: {', '.join(sorted(known)) or 'these records have none'}")
    usable, left_out = [], []
    for record in records:
        reading = record.measurements.get(measurement)
        if record.verdict is Verdict.ERROR or not reading or len(reading.values) != 1:
            why = record.reason if record.verdict is Verdict.ERROR or not reading else f"{len(reading.values)} values"
            left_out.append(f"{record.serial or record.part} ({why})")
        elif by and not getattr(record, by):
            raise SetupError(f"the record of {record.part} names no {by}. Choose --by from: {', '.join(FIELDS)}, none")
        else:
            usable.append((record, reading))
    if len(units := {reading.unit for _, reading in usable}) != 1:
        raise SetupError(f"{measurement} must have one value on each part, and always in one unit")
    parts = _one_spelling([record.serial or (record.part if named else "") for record, _ in usable])
    operators = _one_spelling([getattr(record, by) if by else "" for record, _ in usable])
    values = [float(reading.values[0]) for _, reading in usable]
    setup, unit = records[0].setup, units.pop()
    low, high = setup.tolerance(measurement, unit)
    tolerance = high - low if low is not None and high is not None and high > low else None
    return Readings(
        measurement, unit, list(map(Reading, parts, operators, values)), tolerance, left_out, setup.recipe_sha256
    )
