"""The tables. A change needs a file in `migrations/versions`, and `REVISION` set to it."""

from datetime import datetime, timedelta, timezone
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
)

REVISION = "1"
EPOCH, MICROSECOND, HOUR = datetime(1970, 1, 1, tzinfo=timezone.utc), timedelta(microseconds=1), timedelta(hours=1)
SERIAL = BigInteger().with_variant(Integer, "sqlite")


class Time(TypeDecorator[datetime]):
    """Microseconds since 1970 UTC, which both databases can divide into periods in the same way."""

    impl = BigInteger
    cache_ok = True

    def process_bind_param(self, value: datetime | None, _: Any) -> int | None:
        return None if value is None else (value - EPOCH) // MICROSECOND

    def process_result_value(self, value: int | None, _: Any) -> datetime | None:
        return None if value is None else EPOCH + value * MICROSECOND


def _required(kind: Any, *names: str, primary_key: bool = False) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False, primary_key=primary_key) for name in names]


metadata = MetaData()

parts = Table(
    "parts",
    metadata,
    Column("seq", SERIAL, primary_key=True),  # the order of arrival, by which a copy knows how far it has got
    Column("id", Text, nullable=False, unique=True),
    *_required(Time, "time"),
    *_required(Text, "station", "lot", "recipe", "part", "verdict", "reason", "cause", "setup"),
    *_required(Text, "machine", "worker", "note"),
    *_required(Boolean, "marginal"),
    *_required(Integer, "code"),
    *_required(JSON, "measurements", "texts", "missed"),
    *_required(Double, "ms", "analysis_ms"),
    Column("serial", Text),
    Column("link_id", Integer),
    Column("acknowledged", Boolean),
    # Any mix of filters is answered from one of these two, without reading the rows that do not match.
    Index("parts_by_time", "time", "id", "station", "recipe", "verdict", "marginal"),
    Index("parts_by_lot", "lot", "time", "id", "station", "recipe", "verdict", "marginal"),
    Index("parts_by_name", "part"),
    Index("parts_by_serial", "serial"),
)

setups = Table("setups", metadata, Column("key", Text, primary_key=True), *_required(JSON, "setup"))

# How many parts there are of each kind in each hour, so that a year's yield needs no pass over its parts.
tallies = Table(
    "tallies",
    metadata,
    *_required(Time, "time", primary_key=True),
    *_required(Text, "station", "lot", "recipe", "verdict", "cause", primary_key=True),
    *_required(Boolean, "marginal", primary_key=True),
    *_required(BigInteger, "parts"),
    sqlite_with_rowid=False,
)

evidence = Table(
    "evidence",
    metadata,
    Column("seq", SERIAL, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    *_required(Text, "station"),
    *_required(BigInteger, "size"),
    *_required(LargeBinary, "overlay"),
    Index("evidence_by_station", "station", "seq", "id", "size"),
    sqlite_autoincrement=True,
)

frames = Table(
    "frames",
    metadata,
    *_required(Text, "id", "view", primary_key=True),
    Column("bits", Integer),
    *_required(LargeBinary, "data"),
)

usage = Table("usage", metadata, Column("station", Text, primary_key=True), *_required(BigInteger, "size"))

reviews = Table(
    "reviews",
    metadata,
    Column("seq", SERIAL, primary_key=True),
    Column("id", Text, nullable=False, index=True),
    *_required(Time, "time"),
    *_required(Text, "by", "finding", "note"),
)

# The last record that was passed on, under a name that says of what and to where.
marks = Table("marks", metadata, Column("name", Text, primary_key=True), *_required(Text, "id"))

accounts = Table("accounts", metadata, Column("name", Text, primary_key=True), *_required(Text, "role", "password"))

tokens = Table(
    "tokens",
    metadata,
    Column("sha256", Text, primary_key=True),
    *_required(Text, "account"),
    Column("expires", Time),
)
