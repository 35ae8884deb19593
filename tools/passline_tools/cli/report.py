"""`inspect report`"""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from passline import SetupError

from .extras import require
from .stored import HERE, Lot, OneVerdict, RecipeName, Since, StationName, StationPath, Until, open_store, query_of


def report(
    out: Annotated[Path, typer.Option(help="The file to write: .pdf, .html or .csv.")],
    station_path: StationPath = HERE,
    workpiece: Annotated[str | None, typer.Option(help="Report on the part of this name or serial number.")] = None,
    lot: Lot = None,
    since: Since = None,
    until: Until = None,
    recipe: RecipeName = None,
    station: StationName = None,
    verdict: OneVerdict = None,
) -> None:
    """Write a report on a workpiece, a lot or a stretch of time, or the records themselves as CSV."""
    from ..reporting.spreadsheet import ENCODING, write_csv

    if (kind := out.suffix.lower()) not in (".pdf", ".html", ".csv"):
        raise SetupError(f"--out {out} must end in .pdf, .html or .csv")
    query = query_of(since, until, workpiece=workpiece, lot=lot, recipe=recipe, station=station, verdict=verdict)
    out.parent.mkdir(parents=True, exist_ok=True)
    # A failure on the way leaves no half of a report, and spares an earlier one.
    with open_store(station_path) as store, tempfile.TemporaryDirectory(dir=out.parent) as folder:
        draft = Path(folder, out.name)
        if not (count := store.count(query)):
            raise SetupError("no recorded part matches")
        if kind == ".csv":
            with draft.open("w", encoding=ENCODING, newline="") as file:
                write_csv(store.each(query), file)
        else:
            require("web")
            from ..reporting.contents import report_on

            made = report_on(store, query)
            draft.write_bytes(made.pdf() if kind == ".pdf" else made.html().encode())
        draft.replace(out)
    print(f"Wrote {out}, on {count:,} part{'s' * (count != 1)}.")
