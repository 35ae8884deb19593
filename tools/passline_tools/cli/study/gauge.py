"""`inspect study gauge`"""

import math
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from passline import SetupError

from ..drafts import drafts
from ..extras import require
from ..stored import HERE, Lot, RecipeName, Since, StationName, StationPath, Until, open_store, query_of
from .shared import ReportFile, answer

UNFIT = 1


def gauge(
    file: Annotated[
        Path | None, typer.Argument(metavar="[CSV]", help="A row for each reading. Without it, the records are read.")
    ] = None,
    measurement: Annotated[
        str, typer.Option(help="Its name in the recipe, or a word of its column's heading.")
    ] = "value",
    reference: Annotated[float | None, typer.Option(help="The true value of the one part, for a type 1 study.")] = None,
    tolerance: Annotated[
        float | None,
        typer.Option(help="The upper limit less the lower, in the readings' unit. Records know their own."),
    ] = None,
    by: Annotated[
        str | None, typer.Option(help="Who measures: a column, or in records worker, station, machine or lot. Or none.")
    ] = None,
    decimal: Annotated[Literal["comma", "point"] | None, typer.Option(help="For a CSV that could mean either.")] = None,
    station_path: StationPath = HERE,
    since: Since = None,
    until: Until = None,
    lot: Lot = None,
    recipe: RecipeName = None,
    at: StationName = None,
    out: ReportFile = Path("gauge.html"),
) -> None:
    """Study a measurement: Cg and Cgk with --reference, and otherwise crossed gauge R&R.

    Exits with 1 if the gauge is not capable or not acceptable, and 2 for a bad call or readings that will not do.
    """
    require("studies")
    if not math.isfinite(reference or 0) or (tolerance is not None and not 0 < tolerance < math.inf):
        raise SetupError("--reference must be a number, and --tolerance one above zero")
    if file and (since or until or lot or recipe or at):
        raise SetupError("the filters pick out records, so they do not go with a CSV file")
    if by and reference is not None:
        raise SetupError("a type 1 study has one operator, so --by does not go with --reference")
    by = None if reference is not None or by == "none" else by or ("operator" if file else "worker")
    with drafts(out) as folder:
        from ...reporting.wording import filters
        from ...studies.gauge import Crossed, TypeOne
        from ...studies.gauge_report import show
        from ...studies.readings import from_csv, from_records

        if file:
            readings, source = from_csv(file, measurement, by, decimal), str(file)
        else:
            query = query_of(since, until, lot=lot, recipe=recipe, station=at)
            with open_store(station_path) as store:
                readings = from_records(store, query, measurement, by, named=reference is None)
            source = f"records of {filters(query) or 'all parts'}"
        tolerance = tolerance or readings.tolerance
        try:
            if reference is None:
                study: Crossed | TypeOne = Crossed(readings.all, tolerance)
            elif tolerance:
                study = TypeOne(readings.all, reference, tolerance)
            else:
                raise SetupError("a type 1 study needs --tolerance: the upper limit less the lower")
        except SetupError as error:
            raise SetupError(*error.problems, *(f"left out: {each}" for each in readings.left_out)) from None
        answer(show(study, readings, source), folder / out.name)
    print(f"Wrote {out}.", file=sys.stderr)
    raise typer.Exit(0 if study.is_fit else UNFIT)
