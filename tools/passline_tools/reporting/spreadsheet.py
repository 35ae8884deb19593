"""Records as CSV."""

import csv
import json
import re
import tempfile
from collections.abc import Iterable
from typing import Any, TextIO

from passline_plugins.records.record import Record

FIELDS = (
    *("id", "time", "station", "lot", "recipe", "part", "serial", "verdict", "marginal", "reason", "code", "review"),
    *("acknowledged", "link_id", "ms", "machine", "worker", "note"),
)
HEADER = (*FIELDS, "limits", "recipe_sha256", "model_sha256", "runtime")
ENCODING = "utf-8-sig"
"""Without the mark, Excel takes the file for another encoding."""
# A spreadsheet that is set to semicolons or tabs starts a cell after each of those as well.
_FORMULA = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@])")


def write_csv(records: Iterable[Record], file: TextIO) -> None:
    """A row for each part, and a column for each measurement. Those are known only after the last part."""
    columns: dict[str, Any] = {}
    with tempfile.TemporaryFile("w+") as rows:
        for record in records:
            found: dict[str, Any] = {f"{name} (text)": text for name, text in record.texts.items()}
            for name, reading in record.measurements.items():
                if reading.values:
                    label = f"{name} ({reading.unit or 'number'})" if reading.unit or name in HEADER else name
                    found[label] = reading.value
            columns |= found
            print(json.dumps([*map(as_cell, [*_fixed(record), *map(found.get, columns)])]), file=rows)
        rows.seek(0)
        writer = csv.writer(file)
        writer.writerow(header := [*HEADER, *map(as_cell, columns)])
        writer.writerows(row + [""] * (len(header) - len(row)) for row in map(json.loads, rows))


def _fixed(record: Record) -> list[Any]:
    setup, plain = record.setup, vars(record) | {"time": record.time.isoformat(timespec="milliseconds")}
    limits = "; ".join(limit.rule for limit in setup.limits if not limit.warn)
    models = " ".join(files.get("model.onnx", "") for files in setup.models.values())
    return [*map(plain.get, FIELDS), limits, setup.recipe_sha256, models, setup.runtime]


def as_cell(value: Any) -> Any:
    """For a CSV file. No spreadsheet takes the result for a formula."""
    if isinstance(value, list):
        return as_cell(value[0] if len(value) == 1 else json.dumps(value, ensure_ascii=False))
    return _FORMULA.sub(r"\1'", value) if isinstance(value, str) else value
