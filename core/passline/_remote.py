"""The first process's end of the link. It turns reports into inspections, and restarts the link if that is lost."""

import logging
import math
import threading
import time
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from queue import SimpleQueue
from typing import Any, Protocol

from typing_extensions import Self

from ._errors import SetupError, describe
from ._handshake import Part
from ._inspection import ErrorCode, Inspection
from ._link import serve
from ._orders import Orders
from ._outbox import PULSE, WITH_PICTURES
from ._parcel import Parcel
from ._processes import Fresh
from ._profile import with_camera
from ._registers import Fault, Outcome, State

SILENT_PULSES = 6
SLOW_PULSES = 120
"""For a link that is starting or closing."""
LIMIT = 100_000
"""Inspections that may wait for a slow reader."""
log = logging.getLogger(__name__)


class Records(Protocol):
    def add(self, inspection: Inspection) -> None: ...

    def lose(self, records: int = 0, pictures: int = 0) -> None:
        """Count the parts that the link had to drop, and the rejects and marginal parts whose pictures it did."""

    @property
    def perils(self) -> list[str]:
        """Why records are not being kept on this box."""


class Remote:
    """A thread listens, so that a slow reader of the inspections holds up nothing, not even the records."""

    def __init__(self, orders: Orders, records: Records | None) -> None:
        assert orders.station.link
        self._orders, self._mode, self._records = orders, orders.station.link.mode, records
        self._inbox: SimpleQueue[Inspection | tuple[int, str] | SetupError | None] = SimpleQueue()
        self._taken: Counter[int] = Counter()
        self._begun: deque[Part] = deque()
        self._count: float | None = None
        self._ready = self._stopping = self._leaving = False
        self._unreported = self._without_pictures = 0
        self._complain_at = 0.0
        self.part_count: int | None = None
        self.in_use: list[str] = []
        self.status = State.STARTING, ""

    def __enter__(self) -> Self:
        self._start()
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()
        try:
            next(self._read(), None)  # the first None is the sign that the link is ready
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping = self._leaving = True
        with suppress(OSError):
            self._link.channel.hang_up()
        self._listener.join()

    def run(self, count: int | None) -> Iterator[Inspection]:
        self._count = count or math.inf
        self._tell("go", self._count)
        return self._read()

    def stop(self) -> None:
        self._stopping = True
        self._tell("stop")

    def _read(self) -> Iterator[Inspection]:
        while (item := self._inbox.get()) is not None:
            if isinstance(item, SetupError):
                raise item
            if isinstance(item, Inspection):
                yield item
            else:
                log.log(item[0], "%s", item[1])

    def _tell(self, *order: Any) -> None:
        with suppress(OSError):  # the link is being replaced, and its successor gets the order
            self._link.channel.send(*order)

    def _start(self) -> None:
        self._link = Fresh(serve, self._orders, self._taken, not self._ready)
        self._warning = Fault.NONE

    def _listen(self) -> None:
        try:
            while trouble := self._follow_link():
                if not self._ready:
                    raise SetupError(trouble)
                self._give_up_parts(trouble)
                if self._stopping:
                    break
                self.status = State.STARTING, trouble
                self._inbox.put((logging.ERROR, f"{trouble} (starting the link again)"))
                self._start()
                if self._stopping:
                    self._tell("stop")
        except Exception as error:
            self._inbox.put(SetupError(describe(error)))
        self._complain(at_once=True)
        self._inbox.put(None)

    def _follow_link(self) -> str:
        """Returns why the link was lost, or nothing if it finished."""
        channel, patience, closing = self._link.channel, SLOW_PULSES, False
        try:
            # Counted in pulses, so that a pause of the whole box does not look like a hung link.
            while any(channel.poll(PULSE) for _ in range(patience)):
                message = channel.receive()
                closing |= message[0] == "closing"
                patience = SLOW_PULSES if closing else SILENT_PULSES
                if message[0] in ("done", "failed"):
                    return message[1] if message[0] == "failed" else ""
                self._hear(message)
            return "the link process hung"
        except ConnectionError:
            return "the link process died"
        finally:
            self._link.end()

    def _hear(self, message: tuple[Any, ...]) -> None:
        match message:
            case "ready", part_count, in_use:
                self.part_count, self.in_use = part_count, in_use
                if self._count is not None:
                    self._tell("go", self._count - self._taken.total())
                if not self._ready:
                    self._ready = True
                    self._inbox.put(None)
            case "status", state, cause:
                self.status = state, cause
            case "log", level, text if self._inbox.qsize() < LIMIT:
                self._inbox.put((level, text))
            case "pulse", dropped:
                self._unreported += dropped
                self._watch_records(dropped)
            case "begun", part if not self._replays:  # a new link takes a recording's parts again
                self._begun.append(part)
            case "part", part, name, shed, keys, *parcels:
                self._report(part, name, dict(zip(keys, parcels, strict=True)), shed=shed)
        self._complain()

    @property
    def _replays(self) -> bool:
        """Whether the parts come from a recording, at the station's own pace."""
        return self._mode == "publish" and self.part_count is not None

    def _watch_records(self, dropped: int) -> None:
        if not self._records:
            return
        if dropped:
            self._records.lose(records=dropped)
        if (warning := Fault.RECORDS if self._records.perils else Fault.NONE) is not self._warning:
            self._warning = warning
            self._tell("warn", warning)

    def _give_up_parts(self, trouble: str) -> None:
        for part in list(self._begun):
            part.outcome = Outcome.error(ErrorCode.ABANDONED, f"given up, because {trouble}")
            part.judged = time.monotonic()
            self._report(part, "", {}, shed=False)

    def _report(self, part: Part, name: str, parcels: dict[str, Parcel], *, shed: bool) -> None:
        """`shed` says that the link had the part's frames, and no room to keep them."""
        while self._begun and self._begun[0].triggered <= part.triggered:
            self._begun.popleft()
        self._taken[part.recipe] += 1
        inspection = self._inspection(part, name, parcels, shed=shed)
        if self._records:
            self._records.add(inspection)
            if shed and not inspection.is_plain:
                self._records.lose(pictures=1)
        self._wait_for_reader()
        self._hand_over(inspection)

    def _hand_over(self, inspection: Inspection) -> None:
        if inspection.results and (not self._orders.pictures or self._inbox.qsize() >= WITH_PICTURES):
            self._without_pictures += self._orders.pictures
            inspection = replace(inspection, results={})
        if self._inbox.qsize() < LIMIT:
            self._inbox.put(inspection)
        else:
            self._unreported += 1

    def _wait_for_reader(self) -> None:
        """A recording has no hurry, and its link takes no more parts while a report is waiting."""
        while self._replays and self._inbox.qsize() >= WITH_PICTURES and not self._leaving:
            time.sleep(0.005)

    def _inspection(self, part: Part, name: str, parcels: dict[str, Parcel], *, shed: bool) -> Inspection:
        """The link has the last word: a part that passed too late is ERROR."""
        outcome, evidence = part.outcome, parcels.get("evidence")
        assert outcome.verdict
        found: Inspection
        found, wanted = evidence.open(keep=True) if evidence else (Inspection("", outcome.verdict), True)
        results = {}
        if "frames" in parcels and (wanted or outcome.reason):
            results = self._orders.recipes[part.recipe].place(parcels["frames"].open(keep=True)) | {**found.results}
        elif shed and (wanted or outcome.reason):
            self._without_pictures += 1
        if self._orders.profile:
            found.profile = with_camera(found.profile, 1000 * (min(part.captured, part.judged) - part.triggered))
        return replace(
            found,
            part=name or str(self._taken.total()),
            verdict=outcome.verdict,
            reason=outcome.reason or found.reason,
            code=outcome.code,
            ms=1000 * (part.judged - part.triggered),
            warnings=() if outcome.reason else found.warnings,
            results=results,
            dropped=part.dropped,
            id=part.id,
            recipe=part.recipe,
            acknowledged=part.acknowledged,
            triggered=time.time() - (time.monotonic() - part.triggered),
        )

    def _complain(self, *, at_once: bool = False) -> None:
        if (self._unreported or self._without_pictures) and (at_once or time.monotonic() > self._complain_at):
            losses = f"{self._without_pictures} parts lost their pictures, and {self._unreported} went unreported"
            self._inbox.put((logging.WARNING, f"the output cannot keep up with the line: {losses}"))
            self._unreported, self._without_pictures, self._complain_at = 0, 0, time.monotonic() + 10
