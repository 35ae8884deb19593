"""The record store, on SQLite and on a real PostgreSQL."""

import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from passline import Frame, load_recipe
from passline_plugins.records.database import StoreError
from passline_plugins.records.pictures import Evidence, Original
from passline_plugins.records.record import Query, Setup
from passline_plugins.records.schema import REVISION, metadata
from passline_plugins.records.store import Store
from records import AWKWARD, START, record
from support import recipe_text, write


@pytest.fixture(params=["sqlite", "postgresql"])
def where(request):
    return Path("odd? 100% #1") if request.param == "sqlite" else request.getfixturevalue("postgres").new_database()


@pytest.fixture
def store(where):
    with Store(where) as store:
        yield store


def test_the_migrations_make_the_schema_and_a_later_one_is_refused(store, where):
    with store.database.writing() as connection:
        context = MigrationContext.configure(connection)
        assert (compare_metadata(context, metadata), context.get_current_revision()) == ([], REVISION)
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = 'future'")
    with Store(where) as again, pytest.raises(StoreError, match="later Passline"):
        again.count()


def test_a_record_comes_back_as_it_was_and_only_once(store):
    part = record(lot=AWKWARD, serial="SN-1", part="caf\udce9\0.png", texts={"code": ["a", "b"]}, acknowledged=False)
    store.add([part, part])
    store.add([part, other := record(1)])
    assert store.search() == [other, part]
    assert (store.count(), store.search(Query(lot=AWKWARD)), store.get("x")) == (2, [part], None)
    assert store.search(Query(workpiece="SN-1")) == store.search(Query(serial="SN-1")) == [part]


def test_text_of_any_length_is_stored(store):
    noise = "".join(chr(0x20000 + random.Random(index).randrange(40_000)) for index in range(5000))
    store.add([record(**dict.fromkeys(["lot", "recipe", "part", "serial", "cause", "reason"], noise))])
    assert store.count() == 1


def test_search_and_counts_agree_with_a_plain_filter(store):
    chance = random.Random(0)
    choices = {"station": "ab", "lot": ["", "1", "2"], "recipe": "xy", "verdict": ["PASS", "FAIL", "ERROR"]}
    parts = [
        record(chance.randrange(0, 400, 5), **{name: chance.choice(values) for name, values in choices.items()})
        for _ in range(1200)
    ]
    store.add(parts[:700])
    store.add(parts[500:])
    parts.sort(key=lambda part: (part.time, part.id))
    assert list(store.each()) == parts
    for _ in range(40):
        wanted = {name: chance.choice(values) for name, values in choices.items() if chance.random() < 0.4}
        since, until = (START + timedelta(minutes=chance.randrange(-30, 430, 15)) for _ in "ab")
        query = Query(since=since, until=until if chance.random() < 0.7 else None, **wanted)
        matching = [
            part
            for part in parts
            if since <= part.time < (query.until or part.time + timedelta(1))
            and all(getattr(part, name) == value for name, value in wanted.items())
        ]
        first = store.search(query, 7)
        assert first + (store.search(query, 7, after=first[-1]) if first else []) == matching[::-1][:14]
        assert store.rejects(query, 9) == [part for part in matching[::-1] if part.verdict != "PASS"][:9]
        every = timedelta(minutes=chance.choice([10, 60, 120]))
        periods = Counter((part.time - (part.time - START) % every, part.verdict) for part in matching)
        assert {(count.start, count.verdict): count.parts for count in store.counts(query, every, START)} == periods


@pytest.mark.parametrize("shape, kind", [((30, 40), np.uint8), ((30, 40, 3), np.uint16)])
def test_frames_come_back_exactly(store, shape, kind):
    pixels = np.random.default_rng(0).integers(0, np.iinfo(kind).max, shape, kind)
    store.add_evidence({"a": Evidence(b"jpeg", {"left": Original.of(Frame(pixels, bits=16))})}, "line-1", 10**6)
    (view, frame), *others = store.frames("a").items()
    assert (view, frame.bits, frame.pixels.dtype, others, store.overlay("a")) == ("left", 16, kind, [], b"jpeg")
    assert np.array_equal(frame.pixels, pixels)


def test_the_quota_drops_a_stations_oldest_pictures_and_spares_what_was_reviewed(store):
    store.add(parts := [record(minute) for minute in range(8)])
    store.add_review(parts[1].id, "disputed", "mia")
    hundred_bytes = Evidence(bytes(40), {"": Original(bytes(60))})
    store.add_evidence({parts[0].id: hundred_bytes}, "another", 400)
    for part in [*parts[1:], parts[-1]]:
        store.add_evidence({part.id: hundred_bytes}, "line-1", 400)
    store.add_evidence({parts[2].id: Evidence(bytes(401), {})}, "line-1", 400)
    kept = [True, True, False, False, False, True, True, True]
    assert [part.has_pictures for part in store.each()] == [bool(store.originals(part.id)) for part in parts] == kept


def test_a_review_overwrites_nothing_and_the_latest_counts(store):
    store.add([kept := record(), withdrawn := record(1), record(2)])
    for part, finding in (kept, "disputed"), (withdrawn, "disputed"), (withdrawn, "confirmed"):
        store.add_review(part.id, finding, "mia", AWKWARD)
    assert store.search(Query(review="disputed")) == [kept.model_copy(update={"review": "disputed"})]
    assert [(each.finding, each.note) for each in store.reviews(withdrawn.id)] == [
        ("disputed", AWKWARD),
        ("confirmed", AWKWARD),
    ]


def test_no_writer_starts_while_another_commits(monkeypatch):
    """A commit may checkpoint after SQLite has let go of its own lock."""
    monkeypatch.setattr("passline_plugins.records.database.PATIENCE", 0.05)
    with Store(Path("records")) as first, Store(Path("records")) as second:
        with first.database.writing() as connection:
            connection.commit()
            with pytest.raises(StoreError, match="locked"):
                second.add([record()])
            assert second.count() == 0
        second.add([record()])
        assert first.count() == 1


def test_stations_share_a_database_from_its_first_moment(postgres):
    def work(station):
        with Store(url) as store:
            for minute in range(5):
                store.add([record(minute, station=station), shared])
            return store.count(Query(station=station))

    url, shared = postgres.new_database(), record()
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(work, "abcd")) == [5] * 4
    assert work("line-1") == 6


@pytest.mark.parametrize(
    "rule, unit, limits",
    [
        ("every length in 1..2 in", "mm", (25.4, 50.8)),
        ("no length > 3 mm", "mm", (None, 3)),
        ("no length in 1..2 mm", "mm", (None, None)),
        ("every length > 3 mm, every length >= 4 mm, every length < 9 mm", "mm", (4, 9)),
        ("every length < 30 px", "mm", (None, None)),
        ("every length != 3 mm", "mm", (None, None)),
    ],
)
def test_limits_are_stored_in_the_unit_of_the_measurement(rule, unit, limits):
    steps = "capture: {scale: 0.1 mm/px}, threshold: {keep: dark}, blobs, {each: blobs, do: [length]}"
    text = recipe_text(steps, f"require: [{rule}]\nwarn: [no length > 1 um]\npresence: sensor")
    assert Setup.of(load_recipe(write("recipe.yaml", text)), "").tolerance("length", unit) == limits
