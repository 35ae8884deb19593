"""The station's end of the records. It only queues: a process of its own does whatever could be slow."""

import logging
import math
import os
import threading
import time
from collections import deque
from dataclasses import replace
from importlib.util import find_spec

from typing_extensions import Self

from passline import DRAWN, Frame, Inspection, Line, Mask, Sampler, SetupError, Station
from passline_plugins.records.record import new_id

from .live import LiveServer
from .lot import LotFile, checked_lot
from .writer import Entry, Writer

BATCH_EVERY, RETRY, FRESH = 0.2, 1.0, 0.5
MOST_RECORDS, RECORDS_AT_ONCE = 100_000, 2000
MOST_BYTES, BYTES_AT_ONCE = 256_000_000, 8_000_000
"""Of frames that wait for the store."""
LATE, HUNG = 3.0, 60.0
"""Seconds that a batch may take before there is an alarm, and before its process is killed."""
STARTING = 10.0
"""Further seconds for a new process, which has much to import."""
LINGER = 30.0
"""Seconds for which a loss stays an alarm, so that it is seen."""
log = logging.getLogger("passline.records")


class Recorder:
    def __init__(self, line: Line, station: Station, lot: str | None) -> None:
        assert station.records
        self._line, self._station, self._settings = line, station, station.records
        self._lot_file, self._given_lot = LotFile(self._settings.path), lot and checked_lot(lot)
        self._records: deque[Entry] = deque()
        self._pictures: deque[tuple[Entry, int]] = deque()
        self._bytes_in = self._bytes_out = self._lost_records = self._lost_pictures = 0
        self._lost_at, self._busy_since = -math.inf, math.inf
        self._sampler = Sampler(self._settings.passes)
        self._trouble, self._far_alarms, self._told = "", list[str](), list[str]()
        self._leaving = threading.Event()
        self._latest: Entry | None = None
        self._latest_with_pictures: Entry | None = None
        self.name, self.lot = self._settings.station, ""

    def __enter__(self) -> Self:
        folder = self._settings.path
        if self._settings.url and not find_spec("psycopg"):
            raise SetupError("`records.url` needs a driver. In Passline's source folder: pip install '.[postgres]'")
        nearest = next(each for each in (folder, *folder.parents) if each.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise SetupError(f"the records cannot be kept in {folder}: {nearest} is no folder that this user can write")
        entered = self._lot_file.news() or ""
        self.lot = entered if self._given_lot is None else self._given_lot
        self._live, self._writer = LiveServer(folder, self._line, self), Writer(self._settings, self._line.recipes)
        self._live.listen()
        self._sender = threading.Thread(target=self._keep_up, daemon=True)
        self._sender.start()
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._watcher.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._leaving.set()
        try:
            while self._sender.is_alive() and time.monotonic() < self._busy_since + HUNG:
                self._sender.join(0.05)
            self._watcher.join(RETRY)
            if not self._sender.is_alive():
                self._far_alarms = self._writer.finish()
            self._tell()
        finally:
            records, pictures = self._lost_records + len(self._records), self._lost_pictures + len(self._pictures)
            self._writer.kill()
            self._live.close()
            if records or pictures:
                log.error("%d parts were not recorded, and %d lost their pictures", records, pictures)
        if records:
            raise SetupError(f"the records in {self._settings.path} are incomplete")

    def add(self, inspection: Inspection) -> None:
        self._latest = entry = Entry(new_id(inspection.triggered), self.lot, inspection)
        if inspection.results or not inspection.is_plain:
            self._latest_with_pictures = entry
        self._wait_for_room()
        if len(self._records) >= MOST_RECORDS:
            self.lose(records=1)
            return
        self._records.append(entry._replace(inspection=replace(inspection, results={})))
        if self._sampler.keeps(inspection, has_pictures=bool(inspection.results)):
            self._add_pictures(entry)

    def lose(self, records: int = 0, pictures: int = 0) -> None:
        """Count what will never reach the store, and raise the alarm."""
        self._lost_records += records
        self._lost_pictures += pictures
        self._lost_at = time.monotonic()

    @property
    def latest(self) -> Entry | None:
        """For the screen. On a quick line most plain passes come without pictures, so a moment's older part will do."""
        shown = self._latest_with_pictures
        return shown if shown and time.time() < shown.inspection.triggered + FRESH else self._latest

    @property
    def alarms(self) -> list[str]:
        return [*self.perils, *self._far_alarms]

    @property
    def perils(self) -> list[str]:
        """The alarms that mean that this box is not keeping its records. The PLC hears of these."""
        now = time.monotonic()
        late = now > self._busy_since + LATE and "the store does not answer"
        stuck = [f"records wait in memory: {cause}" for cause in [self._trouble or late] if cause]
        losses = ["records or pictures are being lost, since too many wait"] * (now < self._lost_at + LINGER)
        return [*stuck, *losses]

    def _add_pictures(self, entry: Entry) -> None:
        results = entry.inspection.results.items()
        shown = {name: each for name, each in results if isinstance(each, (Frame, *DRAWN))}
        size = sum(each.pixels.nbytes for each in shown.values() if isinstance(each, Frame))
        size += sum(each.nbytes for each in shown.values() if isinstance(each, Mask))
        if self._bytes_in - self._bytes_out >= MOST_BYTES:
            self.lose(pictures=1)
        elif size:
            self._bytes_in += size
            self._pictures.append((entry._replace(inspection=replace(entry.inspection, results=shown)), size))

    def _wait_for_room(self) -> None:
        """A recording can wait for a store that works. A camera's parts cannot."""
        link = self._station.link
        while len(self._records) >= 2 * RECORDS_AT_ONCE or self._bytes_in - self._bytes_out >= MOST_BYTES / 2:
            is_recording = self._line.part_count is not None and (not link or link.mode == "publish")
            if not is_recording or self._trouble or time.monotonic() > self._busy_since + HUNG:
                return
            time.sleep(0.002)

    def _watch(self) -> None:
        """Apart from the sender, which a hung disk holds up."""
        while not self._leaving.wait(BATCH_EVERY):
            if time.monotonic() > self._busy_since + HUNG:
                self._writer.kill()
            self._tell()
            self._live.listen()
            if (lot := self._lot_file.news()) is not None:
                self.lot = lot

    def _keep_up(self) -> None:
        while True:
            last, began = self._leaving.is_set(), time.monotonic()
            self._busy_since = began + STARTING * (not self._writer.is_running)
            more = self._send()
            self._busy_since = math.inf
            if last and not more:
                return
            if not more:
                self._leaving.wait(RETRY if self._trouble else began + BATCH_EVERY - time.monotonic())

    def _send(self) -> bool:
        """Nothing leaves the queues until the store has it. Returns whether a backlog is left."""
        # By index, since `add` appends meanwhile. Pictures are counted first, so that none goes before its record.
        waiting, count = len(self._pictures), len(self._records)
        records = [self._records[index] for index in range(min(count, RECORDS_AT_ONCE))]
        pictures, size = list[Entry](), 0
        while len(pictures) < waiting and size < BYTES_AT_ONCE and count == len(records):
            entry, more = self._pictures[len(pictures)]
            pictures.append(entry)
            size += more
        receipt = self._writer.write(records, pictures)
        self._trouble, self._far_alarms = receipt.trouble, receipt.alarms
        for _ in records if receipt.has_records else ():
            self._records.popleft()
        if receipt.trouble:
            return receipt.has_records and count > len(records)
        for _ in pictures:
            self._pictures.popleft()
        self._bytes_out += size
        self._lost_pictures += receipt.unusable
        return count > len(records) or waiting > len(pictures)

    def _tell(self) -> None:
        alarms = self.alarms
        for alarm in alarms:
            if alarm not in self._told:
                log.error("ALARM: %s", alarm)
        if self._told and not alarms:
            log.info("the records are being kept again")
        self._told = alarms
