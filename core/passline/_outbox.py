"""What the link has to tell the first process. The link never waits for it to listen."""

import logging
import time
from collections import deque
from contextlib import suppress
from typing import Any

from ._channel import Channel, brief
from ._handshake import Part
from ._parcel import Parcel

PULSE = 0.25
"""Seconds between signs of life."""
WITH_PICTURES = 16
"""How many waiting reports keep their frames."""
LIMIT = 500
"""Each waiting report holds a file open, and a process may have 1024."""


class Outbox(logging.Handler):
    """It carries the log too, since writing to a full pipe would block."""

    def __init__(self, main: Channel) -> None:
        super().__init__()
        main.set_waiting(False)
        self._main = main
        self._waiting: deque[tuple[tuple[Any, ...], list[Parcel]]] = deque()
        self._dropped = 0
        self._pulse_at = 0.0

    @property
    def backlog(self) -> int:
        return len(self._waiting)

    def emit(self, record: logging.LogRecord) -> None:
        if self.backlog < LIMIT:
            self.add("log", record.levelno, brief(self.format(record)))

    def add(self, *message: Any) -> None:
        self._waiting.append((message, []))

    def add_part(self, part: Part, name: str, evidence: Parcel | None, frames: Parcel | None) -> None:
        if self.backlog >= LIMIT:
            self._dropped += 1
            return
        shed = bool(frames) and self.backlog >= WITH_PICTURES
        parcels = {"evidence": evidence, "frames": None if shed else frames}
        sent = {key: parcel for key, parcel in parcels.items() if parcel}
        self._waiting.append((("part", part, name, shed, list(sent)), list(sent.values())))

    def send(self) -> None:
        """Send what can be sent at once."""
        if not self._waiting and (now := time.monotonic()) > self._pulse_at:
            self.add("pulse", self._dropped)
            self._pulse_at, self._dropped = now + PULSE, 0
        with suppress(BlockingIOError):
            while self._waiting:
                message, parcels = self._waiting[0]
                with suppress(ConnectionError):  # the first process has gone, and the link is on its way down
                    self._main.send(*message, parcels=parcels)
                self._waiting.popleft()

    def drain(self) -> None:
        """The link is closed, so now it can wait."""
        self.add("pulse", self._dropped)
        self._main.set_waiting(True)
        self.send()
