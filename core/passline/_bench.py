"""A run with no link. Nothing acts on its verdicts, so it needs no deadline and stays in one process."""

import itertools
import math
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack

from typing_extensions import Self

from ._acquisition import Acquisition, Exposure
from ._claims import by_bus, claim, connect
from ._errors import InspectionError, SetupError, describe
from ._inspection import ErrorCode, Inspection, Verdict
from ._orders import Orders
from ._pace import Pace
from ._profile import with_camera
from ._registers import State

RETRY = 0.5
STALL = 10.0
"""Seconds over one part after which a screen must stop showing the verdict of the part before."""


class Bench:
    def __init__(self, orders: Orders, record: Callable[[Inspection], None]) -> None:
        self._orders, self._engine, self._record = orders, orders.engine(0), record
        self._acquisition = Acquisition({0: orders.sources[0]}, self._switch)
        self._stopping = False
        self._busy_since = math.inf

    @property
    def status(self) -> tuple[State, str]:
        if time.monotonic() > self._busy_since + STALL:
            return State.FAULT, f"a part has been in work for over {STALL:g} s"
        return State.RUN, ""

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            for bus, lights in by_bus(list(self._orders.lights.values())):
                stack.enter_context(claim(bus))
                try:
                    stack.enter_context(connect(bus, lights))
                except ConnectionError as error:
                    raise SetupError(f"{bus.where}: {error}") from None
            self.part_count = stack.enter_context(self._acquisition).part_count
            self.in_use = stack.enter_context(self._engine).in_use
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def run(self, count: int | None) -> Iterator[Inspection]:
        pace = Pace(self._orders.every)
        for number in itertools.islice(itertools.count(1), count):
            if (wait := pace.due - time.monotonic()) > 0:
                time.sleep(wait)
            triggered, clock = time.monotonic(), time.time()
            pace.take(triggered)
            self._busy_since = triggered
            inspection = None if self._stopping else self._inspect(number)
            self._busy_since = math.inf
            if not inspection:
                return
            inspection.ms, inspection.triggered = 1000 * (time.monotonic() - triggered), clock
            if self._orders.profile:
                inspection.profile = with_camera(inspection.profile, inspection.ms - inspection.analysis_ms)
            self._record(inspection)
            yield inspection

    def stop(self) -> None:
        self._stopping = True

    def _inspect(self, number: int) -> Inspection | None:
        if not (exposure := self._take()):
            return None
        name = exposure.name or str(number)
        if exposure.fault:
            return Inspection(name, Verdict.ERROR, exposure.fault, ErrorCode.NO_FRAME)
        return self._engine.inspect({**exposure.frames}, name)

    def _take(self) -> Exposure | None:
        if self._acquisition.broken:
            self._acquisition.__exit__()
            try:
                self._acquisition.__enter__()
            except SetupError as error:
                time.sleep(RETRY)
                return Exposure("", {}, str(error))
        return self._acquisition.take(0)

    def _switch(self, light: str, on: bool) -> None:
        try:
            self._orders.lights[light].switch(on)
        except Exception as error:
            raise InspectionError(f"the light {light} failed: {describe(error)}") from error
