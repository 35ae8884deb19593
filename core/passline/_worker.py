"""One place in the pipeline, and the process that fills it for the time being."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from ._handshake import Part
from ._parcel import Parcel
from ._processes import Forked

RETRY = 0.5
"""Seconds between attempts to start a worker that failed to get ready."""


class Worker:
    """It has one part at a time, so the link always knows what its loss costs."""

    def __init__(self, role: str, spawn: Callable[[], Forked], patience: float) -> None:
        """A new process has `patience` seconds to get ready."""
        self.role, self._spawn, self._patience = role, spawn, patience
        self.child: Forked | None = None
        self.ready = False
        self.part: Part | None = None
        self.began = self._start_at = -math.inf
        self.due = math.inf
        """When it counts as hung."""
        self.trouble = ""
        """Why its last process ended, until the next is ready."""

    @property
    def idle(self) -> bool:
        return self.ready and not self.part

    def start_if_due(self, now: float) -> None:
        if not self.child and now >= self._start_at:
            self.child, self.due = self._spawn(), now + self._patience

    def give(self, now: float, part: Part, due: float) -> None:
        self.part, self.began, self.due = part, now, due

    def send(self, *message: Any, parcels: Sequence[Parcel] = ()) -> None:
        with suppress(OSError):  # it has died, which the link is about to hear
            if self.child:
                self.child.channel.send(*message, parcels=parcels)

    def rest(self) -> None:
        self.ready, self.part, self.due, self.trouble = True, None, math.inf, ""

    def end(self, now: float, patience: float = 0) -> None:
        if self.child:
            self.child.end(patience)
        self._start_at = now if self.ready else now + RETRY
        self.child, self.ready, self.part, self.due = None, False, None, math.inf
