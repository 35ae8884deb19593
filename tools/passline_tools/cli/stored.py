"""What the commands that read records take."""

from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from passline import RecordSettings, SetupError, Station, Verdict, load_station

if TYPE_CHECKING:
    from passline_plugins.records.record import Query
    from passline_plugins.records.store import Store

StationPath = Annotated[Path, typer.Option("--station", help="The station file that says where the records are.")]
Since = Annotated[str | None, typer.Option(help="From this date or time, as in 2027-01-31 or 2027-01-31T14:00.")]
Until = Annotated[str | None, typer.Option(help="Up to this time, or to the end of this date.")]
Lot = Annotated[str | None, typer.Option(help="Only this lot.")]
RecipeName = Annotated[str | None, typer.Option("--recipe", help="Only what the recipe of this name judged.")]
StationName = Annotated[str | None, typer.Option("--at", help="Only the station of this name, in a shared database.")]
OneVerdict = Annotated[Verdict | None, typer.Option(case_sensitive=False, help="Only parts with this verdict.")]
HERE = Path("station.yaml")


def station_with_records(path: Path) -> tuple[Station, RecordSettings]:
    """A station file that names no records gets the usual place, beside it."""
    station = load_station(path / HERE if path.is_dir() else path)
    settings = station.records or RecordSettings(path=(path if path.is_dir() else path.parent) / "records")
    return station, settings


def open_store(path: Path) -> "Store":
    """The store of a station file. It is not made if it is missing."""
    from passline_plugins.records.database import FILE
    from passline_plugins.records.store import Store

    _, settings = station_with_records(path)
    if not settings.url and not (settings.path / FILE).exists():
        raise SetupError(
            f"there are no records in {settings.path}. A run keeps them if its station file has `records:`"
        )
    return Store.of(settings)


def query_of(since: str | None, until: str | None, **others: object) -> "Query":
    from passline_plugins.records.record import Query

    times = {"since": since and _moment(since), "until": until and _moment(until, whole_day=True)}
    return Query.model_validate({name: time for name, time in times.items() if time} | others)


def _moment(text: str, *, whole_day: bool = False) -> datetime:
    from passline_plugins.records.record import in_utc

    try:
        time = datetime.fromisoformat(text.replace("Z", "+00:00"))
        return in_utc(time + timedelta(days=whole_day and len(text) <= len("2027-01-31")))
    except (ValueError, OverflowError):
        raise SetupError(f"'{text}' is not a time. Write it as 2027-01-31 or 2027-01-31T14:00") from None
