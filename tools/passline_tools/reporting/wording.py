"""How reports and pages write times, units and selections."""

import math
from datetime import datetime

from passline_plugins.records.record import Query


def when(time: datetime) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M:%S %Z}"


def filters(query: Query) -> str:
    given = {name: when(value) if isinstance(value, datetime) else value for name, value in query if value is not None}
    return ", ".join(f"{name} {value}" for name, value in given.items())


def typeset(unit: str | None) -> str:
    return (unit or "").replace("2", "²").replace("3", "³")


def labelled(name: str, unit: str | None) -> str:
    return f"{name} ({typeset(unit)})" if unit else name


def as_index(value: float) -> str:
    """A capability index, rounded down so that none reads as 1.33 that falls short of it."""
    return f"{math.floor(100 * value) / 100:.2f}"
