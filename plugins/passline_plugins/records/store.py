"""Writes records and finds them, on SQLite and PostgreSQL alike."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any

import sqlalchemy as sql
from typing_extensions import Self

from passline import Frame, RecordSettings, Verdict

from .database import Database
from .pictures import Evidence, Original
from .record import PHOTOS, Count, Finding, Query, Record, Review, Setup
from .schema import EPOCH, HOUR, MICROSECOND, evidence, frames, parts, reviews, setups, tallies, usage

PAGE = 1000
ALL = Query()
_STORED = {column.name for column in parts.c} - {"seq", "setup"}
_KIND = [column.name for column in tallies.primary_key]
_REVIEW_ORDER = reviews.c.time, reviews.c.seq  # one that was forwarded can arrive after a later one
_LATEST_REVIEW = (
    sql.select(reviews.c.finding).where(reviews.c.id == parts.c.id).order_by(*map(sql.desc, _REVIEW_ORDER)).limit(1)
)
_RECORDS = sql.select(
    parts,
    _LATEST_REVIEW.scalar_subquery().label("review"),
    sql.exists().where(evidence.c.id == parts.c.id).label("has_pictures"),
)


class Store:
    """Threads may share it. Any method can raise `StoreError`."""

    def __init__(self, where: Path | str) -> None:
        """`where` is a folder, or a PostgreSQL URL."""
        self.database = Database(where)
        self._setups: dict[str, Setup] = {}

    @staticmethod
    def of(settings: RecordSettings) -> "Store":
        """The central store if the station has one, and otherwise its own."""
        return Store(settings.url or settings.path)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()

    def add(self, records: Sequence[Record]) -> None:
        """Store all or none. One that is there already is passed over, so it is safe to try again."""
        if not records:
            return
        rows = {record.id: _row(record) for record in records}
        used, insert = {record.setup.key: record.setup for record in records}, self.database.insert
        with self.database.writing() as connection:
            described = [{"key": key, "setup": used[key].model_dump()} for key in sorted(used)]
            connection.execute(insert(setups).on_conflict_do_nothing(), described)
            new = connection.scalars(insert(parts).on_conflict_do_nothing().returning(parts.c.id), [*rows.values()])
            kinds = Counter((_hour(rows[id]["time"]), *(rows[id][name] for name in _KIND[1:])) for id in new)
            if counted := [dict(zip(_KIND, kind, strict=True), parts=kinds[kind]) for kind in sorted(kinds)]:
                connection.execute(self._adding(tallies.c.parts), counted)

    def add_evidence(self, pictures: Mapping[str, Evidence], station: str, quota: int) -> None:
        """Store pictures by record ID, and drop the station's oldest to keep within `quota` bytes."""
        if not pictures:
            return
        insert = self.database.insert(evidence).on_conflict_do_nothing().returning(evidence.c.id)
        with self.database.writing() as connection:
            added = 0
            for id, each in pictures.items():
                row = {"id": id, "station": station, "size": each.size, "overlay": each.overlay}
                if each.size <= quota and connection.scalar(insert, row):
                    added += each.size
                    for view, original in each.originals.items():
                        connection.execute(frames.insert(), {"id": id, "view": view, **original._asdict()})
            grow = self._adding(usage.c.size).returning(usage.c.size)
            used = connection.execute(grow, {"station": station, "size": added}).scalar_one()
            if self.database.is_nearly_full:  # pictures must not take the room that the records need
                quota = min(quota, used - added)
            if used > quota:
                connection.execute(grow, {"station": station, "size": -_evict(connection, station, used - quota)})

    def add_review(self, id: str, finding: Finding, by: str, note: str = "") -> Review:
        """Confirm or dispute a record. The record and any earlier reviews stay as they are."""
        review = Review(time=datetime.now(timezone.utc), by=by, finding=finding, note=note)
        with self.database.writing() as connection:
            connection.execute(reviews.insert(), {"id": id, **review.model_dump()})
        return review

    def get(self, id: str) -> Record | None:
        return next(iter(self._records(_RECORDS.where(parts.c.id == id))), None)

    def search(
        self, query: Query = ALL, limit: int = 50, *, after: Record | None = None, oldest_first: bool = False
    ) -> list[Record]:
        """One page, newest first. The next page is the one `after` its last record."""
        order, matches = (parts.c.time, parts.c.id), _matches(parts, query)
        if after:
            here, there = sql.tuple_(*order), (after.time, after.id)
            matches.append(here > there if oldest_first else here < there)
        ordering = [column.asc() if oldest_first else column.desc() for column in order]
        return self._records(_RECORDS.where(*matches).order_by(*ordering).limit(limit))

    def rejects(self, query: Query, limit: int) -> list[Record]:
        """The latest that are FAIL or ERROR, newest first."""
        # Counting is quick, while a search that finds nothing has to read all of an index.
        kinds = {count.verdict for count in self.counts(query)} & {Verdict.FAIL, Verdict.ERROR}
        found = [record for kind in kinds for record in self.search(query.but(verdict=kind), limit)]
        return sorted(found, key=lambda record: (record.time, record.id), reverse=True)[:limit]

    def each(self, query: Query = ALL) -> Iterator[Record]:
        """All that match, oldest first. Only a page is in memory at a time."""
        last = None
        while page := self.search(query, PAGE, after=last, oldest_first=True):
            yield from page
            last = page[-1]

    def count(self, query: Query = ALL) -> int:
        return sum(count.parts for count in self.counts(query))

    def counts(self, query: Query = ALL, every: timedelta | None = None, origin: datetime = EPOCH) -> list[Count]:
        """How many parts there are of each kind: in all, or in periods of `every`, one of which starts at `origin`."""
        step, phase = (every // MICROSECOND, (origin - EPOCH) % every // MICROSECOND) if every else (0, 0)
        by_hour = not (step % (HOUR // MICROSECOND) or phase % (HOUR // MICROSECOND))
        found: Counter[tuple[Any, ...]] = Counter()
        with self.database.reading() as connection:
            for table, part in _split(query) if by_hour else [(parts, query)]:
                time = sql.type_coerce(table.c.time, sql.BigInteger)
                period = [((time - phase) // step).label("period")] if step else []
                kind = table.c.verdict, table.c.marginal, table.c.cause, *period
                total = sql.func.sum(tallies.c.parts) if table is tallies else sql.func.count()
                for row in connection.execute(sql.select(total, *kind).where(*_matches(table, part)).group_by(*kind)):
                    found[tuple(row[1:])] += int(row[0])
        return [
            Count(EPOCH + (at[0] * step + phase) * MICROSECOND if at else None, Verdict(verdict), marginal, cause, n)
            for (verdict, marginal, cause, *at), n in found.items()
        ]

    def names(self) -> dict[str, list[str]]:
        """The stations, recipes and lots that were in use lately, newest first."""
        columns = tallies.c.station, tallies.c.recipe, tallies.c.lot
        with self.database.reading() as connection:
            rows = connection.execute(sql.select(*columns).order_by(tallies.c.time.desc()).limit(5000)).all()
        used = ([*filter(None, dict.fromkeys(row[index] for row in rows))][:200] for index in range(len(columns)))
        return dict(zip((column.name for column in columns), used, strict=True))

    def reviews(self, id: str) -> list[Review]:
        """Oldest first."""
        with self.database.reading() as connection:
            rows = connection.execute(reviews.select().where(reviews.c.id == id).order_by(*_REVIEW_ORDER))
            return [Review(**row) for row in rows.mappings()]

    def overlay(self, id: str) -> bytes | None:
        with self.database.reading() as connection:
            found: bytes | None = connection.scalar(sql.select(evidence.c.overlay).where(evidence.c.id == id))
        return found

    def views(self, id: str) -> list[str]:
        with self.database.reading() as connection:
            return sorted(connection.scalars(sql.select(frames.c.view).where(frames.c.id == id)))

    def originals(self, id: str) -> dict[str, Original]:
        """By view. Empty if the pictures were not kept, or have made room for later ones."""
        with self.database.reading() as connection:
            rows = connection.execute(frames.select().where(frames.c.id == id))
            return {row.view: Original(row.data, row.bits) for row in rows}

    def frames(self, id: str) -> dict[str, Frame]:
        """The `originals` as `Engine.inspect` takes them, with the very pixels that were judged."""
        return {view: original.frame() for view, original in self.originals(id).items()}

    def arrivals(self, table: sql.Table, after: str | None, limit: int) -> list[str]:
        """The IDs that came into `parts` or `evidence` next after this one, or first if it is not there."""
        seq = sql.select(table.c.seq).where(table.c.id == after).scalar_subquery().correlate(None)
        ids = sql.select(table.c.id).where(table.c.seq > sql.func.coalesce(seq, 0)).order_by(table.c.seq).limit(limit)
        with self.database.reading() as connection:
            return list(connection.scalars(ids))

    def get_all(self, ids: Sequence[str]) -> list[Record]:
        """In the order of their arrival."""
        return self._records(_RECORDS.where(parts.c.id.in_(ids)).order_by(parts.c.seq))

    def _records(self, statement: sql.Select[Any]) -> list[Record]:
        with self.database.reading() as connection:
            rows = connection.execute(statement).mappings().all()
            if unknown := {row["setup"] for row in rows} - self._setups.keys():
                for key, setup in connection.execute(setups.select().where(setups.c.key.in_(unknown))):
                    self._setups[key] = Setup(**setup)
        return [Record.model_validate({**row, "setup": self._setups[row["setup"]]}) for row in rows]

    def _adding(self, column: sql.ColumnClause[int]) -> Any:
        """An INSERT that adds to `column` if its row is there."""
        table: Any = column.table
        insert = self.database.insert(table)
        more = {column.name: column + insert.excluded[column.name]}
        return insert.on_conflict_do_update(index_elements=table.primary_key.columns, set_=more)


def _row(record: Record) -> dict[str, Any]:
    return record.model_dump(include=_STORED) | {"setup": record.setup.key, "verdict": record.verdict.value}


def _evict(connection: sql.Connection, station: str, excess: int) -> int:
    """Returns the bytes freed. What a manager has reviewed goes last."""
    freed, reviewed = 0, sql.exists().where(reviews.c.id == evidence.c.id)
    oldest = sql.select(evidence.c.id, evidence.c.size).where(evidence.c.station == station).order_by(evidence.c.seq)
    for candidates in oldest.where(~reviewed), oldest:
        while freed < excess and (batch := connection.execute(candidates.limit(100)).all()):
            doomed = []
            for id, size in batch:
                if freed < excess:
                    freed += size
                    doomed.append(id)
            for table in evidence, frames:
                connection.execute(table.delete().where(table.c.id.in_(doomed)))
    return freed


def _hour(time: datetime) -> datetime:
    return time.replace(minute=0, second=0, microsecond=0)


def _split(query: Query) -> list[tuple[sql.Table, Query]]:
    """The whole hours come from the tallies, and the ends from the parts."""
    since, until = query.since, query.until
    first, last = since and _hour(since + HOUR - MICROSECOND), until and _hour(until)
    if (query.serial, query.workpiece, query.review) != (None, None, None) or (first and last and first > last):
        return [(parts, query)]
    ends = [query.but(since=start, until=end) for start, end in ((since, first), (last, until)) if start != end]
    return [(tallies, query.but(since=first, until=last)), *((parts, end) for end in ends)]


def _matches(table: sql.Table, query: Query) -> list[sql.ColumnElement[bool]]:
    special = {"since", "until", "workpiece", "review", "photos"}
    wanted = query.model_dump(mode="json", exclude_none=True, exclude=special)
    matches = [table.c[name] == value for name, value in wanted.items()]
    if query.since:
        matches.append(table.c.time >= query.since)
    if query.until:
        matches.append(table.c.time < query.until)
    if query.workpiece is not None:
        matches.append((parts.c.part == query.workpiece) | (parts.c.serial == query.workpiece))
    if query.photos is not None:
        is_photo = table.c.station.endswith(PHOTOS)
        matches.append(is_photo if query.photos else ~is_photo)
    if query.review:
        matches += [parts.c.id.in_(sql.select(reviews.c.id)), _LATEST_REVIEW.scalar_subquery() == query.review]
    return matches
