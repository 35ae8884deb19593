"""Moves parts from the camera process to the analysis processes, and replaces a process that hangs or dies."""

import logging
import math
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from ._errors import describe
from ._handshake import Handshake, Part
from ._inspection import ErrorCode, Verdict
from ._orders import Orders
from ._parcel import Parcel
from ._processes import Forked, Nursery
from ._registers import Fault, Outcome
from ._worker import Worker
from ._workers import analyse, photograph

GRACE = 1.0
"""Seconds that a worker may overrun its part's deadline, or the pipeline lack a stage, before it is a fault."""
MOST_LOSSES = 5
CAMERA_PATIENCE = 30.0
ANALYSIS_PATIENCE = 1800.0  # building an engine for a GPU takes minutes
log = logging.getLogger(__name__)

Switch = Callable[[str, bool, Callable[[str], None]], None]
"""Switches a light, and calls back with the failure, or with nothing once it is confirmed."""


@dataclass
class Dossier:
    """What the workers have made of a part. The link passes it on unopened."""

    name: str = ""
    frames: Parcel | None = None
    evidence: Parcel | None = None


class Pipeline:
    def __init__(
        self,
        orders: Orders,
        taken: Mapping[int, int],
        handshake: Handshake,
        nursery: Nursery,
        switch: Switch,
        *,
        may_refuse: bool,
    ) -> None:
        """With `may_refuse`, cameras or a first recipe that never get ready are left for the owner to report."""
        self._may_refuse, self.refusal = may_refuse, ""
        self._nursery = nursery
        self._orders, self._handshake, self._switch, self._taken = orders, handshake, switch, Counter(taken)
        spawn = partial(nursery.start, "camera", photograph, orders.sources, self._taken)
        self._camera = Worker("camera", spawn, CAMERA_PATIENCE)
        self._analysts: list[Worker] = []
        self._dossiers: dict[Part, Dossier] = {}
        self._queue: list[Part] = []
        self._finished = self._alarm_until = -math.inf
        self._alarm, self._losses = Fault.NONE, 0
        self.part_count: int | None = None
        self.in_use: list[str] = []
        self._load(-math.inf, 0)

    @property
    def workers(self) -> list[Worker]:
        return [self._camera, *self._analysts]

    @property
    def _whole(self) -> bool:
        return self._camera.ready and any(analyst.ready for analyst in self._analysts)

    def tend(self, now: float) -> tuple[int | None, Fault]:
        """Keep the workers alive and on the recipe wanted. Returns the one that they are ready for, and any fault."""
        self._nursery.check(now)
        wanted = self._handshake.wanted
        if wanted != self._recipe and wanted in self._orders.recipes:
            self._load(now, wanted)
        for worker in self.workers:
            if now > worker.due:
                if worker.part and worker is not self._camera and self._finished <= worker.began:
                    self._raise_alarm(now, Fault.STALLED)
                self._lose(now, worker, f"the {worker.role} process {'hung' if worker.ready else 'did not get ready'}")
            try:
                worker.start_if_due(now)
            except OSError as error:
                self._lose(now, worker, f"the {worker.role} process cannot be started: {describe(error)}")
        self._warm |= (
            self._whole and all(worker.ready or worker.trouble for worker in self.workers) and not self.refusal
        )
        self._may_refuse &= not self._warm
        fault = self._fault(now)
        return self._recipe if self._warm else None, fault if wanted == self._recipe else Fault.UNKNOWN_RECIPE

    def dispatch(self, now: float, *, take_more: bool) -> None:
        """Give every idle worker what it can do."""
        self._queue = [part for part in self._queue if part.in_work]
        for analyst in self._analysts:
            if analyst.idle and self._queue:
                self._analyse(now, analyst)
        if take_more and self._camera.idle:
            idle = any(analyst.idle for analyst in self._analysts)
            if part := self._handshake.next_part(now, idle_worker=idle):
                self._photograph(now, part)

    def hear(self, now: float, worker: Worker) -> None:
        """Take one message from a worker."""
        assert worker.child
        try:
            message = worker.child.channel.receive()
        except BlockingIOError:
            return
        except ConnectionError:
            message = "failed", f"the {worker.role} process died"
        if message[0] == "failed":
            self._lose(now, worker, message[1])
        elif worker is self._camera:
            self._hear_camera(now, message)
        else:
            self._hear_analyst(now, worker, message)

    def dossier(self, part: Part) -> Dossier | None:
        """Hand over what there is on a settled part, or None while the evidence for its verdict is being packed."""
        if not part.outcome.reason and any(analyst.part is part for analyst in self._analysts):
            return None
        return self._dossiers.pop(part, Dossier())

    def close(self, now: float) -> None:
        for worker in self.workers:
            worker.end(now, patience=GRACE if worker.idle else 0)

    def _load(self, now: float, recipe: int) -> None:
        """New processes, so that nothing of the last recipe remains."""
        for analyst in self._analysts:
            analyst.end(now)
        task = self._orders.engine(recipe), self._orders.picture_choice()
        spawn = partial(self._nursery.start, "worker", analyse, *task)
        self._analysts = [Worker("analysis", spawn, ANALYSIS_PATIENCE) for _ in range(self._orders.station.workers)]
        self._recipe, self._warm, self._whole_at, self._usual = recipe, False, now, 0.0

    def _fault(self, now: float) -> Fault:
        if self._whole:
            self._whole_at = now
        elif now > self._whole_at + GRACE and any(worker.trouble for worker in self.workers):
            return Fault.CAMERA if self._camera.trouble else Fault.STALLED if self._warm else Fault.RECIPE_FAILED
        return self._alarm if now < self._alarm_until else Fault.NONE

    def _raise_alarm(self, now: float, fault: Fault) -> None:
        """Long enough for a PLC to see. Whether the trouble has passed, only the next parts can show."""
        self._alarm, self._alarm_until, self._losses = fault, now + GRACE / 2, 0

    def _give_up(self, now: float, worker: Worker, code: ErrorCode, why: str) -> None:
        if worker.part:
            self._handshake.judge(now, worker.part, Outcome.error(code, why))
            self._losses += self.part_count is None  # a recording's bad files are no fault of the station
            if self._losses >= MOST_LOSSES:
                log.warning("%d parts in a row were lost, the last because: %s", self._losses, why)
                self._raise_alarm(now, Fault.CAMERA if worker is self._camera else Fault.STALLED)

    def _photograph(self, now: float, part: Part) -> None:
        pulsed = any(source.camera.hardware_triggered for source in self._orders.sources[part.recipe])
        self._camera.send(part.recipe, pulsed)
        self._camera.give(now, part, due=part.triggered + self._handshake.deadline + GRACE)
        self._taken[part.recipe] += 1
        if not pulsed:  # the PLC does not wait for ArmedId, so it is not worth a message
            self._handshake.armed(part)

    def _analyse(self, now: float, analyst: Worker) -> None:
        # Under overload, the oldest part is always about to be late. Taking it first would make every part late.
        feasible = (part for part in self._queue if now + self._usual < part.triggered + self._handshake.deadline)
        self._queue.remove(part := next(feasible, self._queue[-1]))
        frames = self._dossiers[part].frames
        assert frames
        analyst.send(parcels=[frames])
        analyst.give(now, part, due=now + self._handshake.deadline + GRACE)

    def _hear_camera(self, now: float, message: tuple[Any, ...]) -> None:
        camera, part, handshake = self._camera, self._camera.part, self._handshake
        match message:
            case "ready", count:
                self.part_count = count
                self._welcome(camera)
            case ("armed",) if part:
                handshake.armed(part, for_pulse=True)
            case "switch", light, on:
                self._switch(light, on, partial(self._confirm, camera.child))
            case "captured", name, frames if part:
                camera.rest()
                if part.in_work:
                    self._dossiers[part] = Dossier(name, frames)
                    self._queue.append(part)
                    handshake.captured(now, part)
            case "lost", name, reason, broken if part:
                if part.in_work:
                    self._dossiers[part] = Dossier(name)
                self._give_up(now, camera, ErrorCode.NO_FRAME, reason)
                camera.rest()
                if broken:
                    camera.ready, camera.due = False, now + GRACE
            case ("ended",) if part:
                camera.rest()
                handshake.cancel(part)

    def _hear_analyst(self, now: float, analyst: Worker, message: tuple[Any, ...]) -> None:
        match message:
            case "ready", in_use:
                self.in_use = in_use
                self._welcome(analyst)
            case "judged", verdict, code, values if analyst.part:
                self._finished, self._losses, self._usual = now, 0, max(now - analyst.began, 0.9 * self._usual)
                self._handshake.judge(now, analyst.part, Outcome(Verdict(verdict), code, values))
            case "evidence", evidence if analyst.part:
                if dossier := self._dossiers.get(analyst.part):
                    dossier.evidence = evidence
                analyst.rest()

    def _confirm(self, asker: Forked | None, failure: str) -> None:
        if asker is self._camera.child:
            self._camera.send(failure)

    def _welcome(self, worker: Worker) -> None:
        if worker.trouble:
            log.info("the %s is back", worker.role)
        worker.rest()

    def _lose(self, now: float, worker: Worker, why: str) -> None:
        if self._may_refuse and (worker is self._camera or self._recipe == 0):
            self.refusal = self.refusal or why
        elif why != worker.trouble:
            log.warning("%s (starting the %s again)", why, worker.role)
        self._give_up(now, worker, ErrorCode.WORKER_LOST, why)
        if worker is self._camera:
            for light in self._orders.lights:
                self._switch(light, False, lambda _: None)
        worker.end(now)
        worker.trouble = why
