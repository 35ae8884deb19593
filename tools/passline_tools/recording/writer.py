"""The process that encodes pictures and writes to the store, and the station's handle on it."""

import os
import pickle
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from multiprocessing.connection import Connection, Pipe
from typing import TYPE_CHECKING, NamedTuple

import cv2

from passline import Frame, Inspection, Recipe, RecordSettings, SetupError, start_process
from passline_plugins.records.pictures import Evidence, Original, as_jpeg
from passline_plugins.records.record import Record, Setup

from ..overlay import overlay_jpeg

if TYPE_CHECKING:
    from passline_plugins.records.store import Store

LAST_WORDS = 8.0
NICENESS = 10


class Entry(NamedTuple):
    id: str
    lot: str
    inspection: Inspection


class Receipt(NamedTuple):
    has_records: bool
    trouble: str
    """Why the records, or else the pictures, are not stored."""
    unusable: int
    alarms: list[str]


class Writer:
    """A process that has ended is replaced at the next `write`."""

    def __init__(self, settings: RecordSettings, recipes: Mapping[int, Recipe]) -> None:
        self._orders = settings, recipes
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def is_running(self) -> bool:
        return bool(self._process)

    def kill(self) -> None:
        if process := self._process:
            self._process = None
            process.kill()
            with suppress(subprocess.TimeoutExpired):  # a dead disk can hold even a killed process
                process.wait(1)

    def write(self, records: Sequence[Entry], pictures: Sequence[Entry]) -> Receipt:
        try:
            if not self._process:
                self._start()
            self._channel.send((records, [*map(_packed, pictures)]))
            receipt: Receipt = self._channel.recv()
        except (OSError, EOFError):
            self.kill()
            return Receipt(False, "the process that writes them has ended", 0, [])
        return receipt

    def finish(self) -> list[str]:
        """Let it pass on what is left. Returns its last alarms."""
        with suppress(OSError, EOFError):
            if self._process:
                self._channel.send(None)
                return list(self._channel.recv()) if self._channel.poll(LAST_WORDS) else []
        return []

    def _start(self) -> None:
        self._channel, far = Pipe()
        with far:
            self._process = start_process("store", _main, far.fileno())
        self._channel.send(self._orders)


def _packed(entry: Entry) -> bytes:
    """A plugin's finding may not be able to leave its process. That costs its outline, and not the frames."""
    try:
        return pickle.dumps(entry, 5)
    except Exception:
        frames = {name: each for name, each in entry.inspection.results.items() if isinstance(each, Frame)}
        entry.inspection.results = frames
        return pickle.dumps(entry, 5)


def _evidence(recipe: Recipe, inspection: Inspection) -> Evidence:
    frames = [each for each in inspection.results.values() if isinstance(each, Frame)]
    originals = {view: Original.of(frame) for view, frame in zip(recipe.views, frames, strict=False)}
    try:
        return Evidence(overlay_jpeg(recipe, inspection), originals)
    except Exception:  # the frames matter more than the drawing
        return Evidence(as_jpeg(frames[0].eight_bit()), originals)


def _main(descriptor: int) -> None:
    from passline_plugins.records.forwarding import Forwarding
    from passline_plugins.records.store import Store

    os.nice(NICENESS)
    cv2.setNumThreads(1)
    channel = Connection(descriptor)
    with suppress(EOFError, OSError):  # the station has gone
        settings, recipes = channel.recv()
        with Store(settings.path) as store:
            forwarding, clerk = Forwarding(store, settings), _Clerk(store, settings, recipes)
            while batch := channel.recv():
                receipt = clerk.file(*batch)
                channel.send(receipt._replace(alarms=[*receipt.alarms, *forwarding.alarms]))
            forwarding.finish()
        channel.send(forwarding.alarms)


class _Clerk:
    def __init__(self, store: "Store", settings: RecordSettings, recipes: Mapping[int, Recipe]) -> None:
        self._store, self._settings, self._recipes = store, settings, recipes
        self._setup = cache(lambda number, runtime: Setup.of(recipes[number], runtime))

    def file(self, entries: Sequence[Entry], packed: Sequence[bytes]) -> Receipt:
        """The records go first, since encoding the pictures takes far longer."""
        has_records, trouble, pictures = False, "", {}
        try:
            self._store.add([*map(self._record, entries)])
            has_records = True
            for each in packed:
                with suppress(Exception):  # the receipt counts it
                    id, _, inspection = pickle.loads(each)
                    pictures[id] = _evidence(self._recipes[inspection.recipe], inspection)
            self._store.add_evidence(pictures, self._settings.station, self._settings.quota)
        except SetupError as error:
            trouble = str(error)
        alarms = ["the disk is nearly full, so new pictures replace old ones"] * self._store.database.is_nearly_full
        return Receipt(has_records, trouble, len(packed) - len(pictures), alarms)

    def _record(self, entry: Entry) -> Record:
        id, lot, inspection = entry
        recipe, setup = self._recipes[inspection.recipe], self._setup(inspection.recipe, inspection.runtime)
        return Record.of(inspection, recipe, setup, id=id, station=self._settings.station, lot=lot)
