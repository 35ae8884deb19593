"""`inspect report`"""

from pathlib import Path
from typing import Annotated, Literal

import typer

from passline import SetupError

from .drafts import drafts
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
    review: Annotated[Literal["confirmed", "disputed"] | None, typer.Option(help="Only parts reviewed so.")] = None,
    photos: Annotated[bool | None, typer.Option(help="Only uploaded photos, or none of them.")] = None,
) -> None:
    """Write a report on a workpiece, a lot or a stretch of time, or the records themselves as CSV."""
    from ..reporting.spreadsheet import ENCODING, write_csv

    picked = {"workpiece": workpiece, "lot": lot, "recipe": recipe, "station": station, "verdict": verdict}
    query = query_of(since, until, **picked, review=review, photos=photos)
    with drafts(out, (".pdf", ".html", ".csv")) as folder, open_store(station_path) as store:
        if not store.count(query):
            raise SetupError("no recorded part matches")
        if out.suffix.lower() == ".csv":
            with (folder / out.name).open("w", encoding=ENCODING, newline="") as file:
                write_csv(store.each(query), file)
        else:
            require("web")
            from ..reporting.contents import report_on

            report_on(store, query).save(folder / out.name)
            query = query.for_yield()
        count = store.count(query)
    print(f"Wrote {out}, on {count:,} part{'s' * (count != 1)}.")
