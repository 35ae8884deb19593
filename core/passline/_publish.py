"""The `publish` mode: the station triggers itself, and the PLC only reads the latest result."""

from collections.abc import Sequence

from ._handshake import Handshake, Part
from ._inspection import Verdict
from ._pace import Pace
from ._registers import Fault, State, next_id


class Publisher(Handshake):
    """Takes a part whenever a worker is idle, but no sooner than `every` seconds after the last."""

    def __init__(self, *, deadline: float, hold: float, every: float) -> None:
        super().__init__(deadline)
        self._hold, self._pace = hold, Pace(every)
        self._last_id = 0
        self._shown: Part | None = None
        self._on_trial = False

    def tick(self, now: float, loaded: int | None, fault: Fault = Fault.NONE) -> None:
        super().tick(now, loaded, fault)
        self._on_trial |= bool(fault)
        if self._ready and not self._on_trial:
            self.state = State.RUN

    def hear(self, now: float, words: Sequence[int], asked: float) -> None:
        """The PLC has no say."""

    def say(self, now: float, beat: int) -> list[int]:
        shown = self._shown
        return self._block(beat, shown if shown and now < shown.judged + self._hold else None)

    def next_part(self, now: float, *, idle_worker: bool) -> Part | None:
        if not (self._ready and idle_worker and self.quota > 0 and now >= self._pace.due):
            return None
        self._last_id = next_id(self._last_id)
        part = self._open(now, self._last_id)
        part.dropped = self._pace.take(now)
        return part

    def next_trigger(self) -> float:
        return self._pace.due

    def _deliver(self, now: float, part: Part) -> None:
        part.settled = True
        if self._ready and not part.outcome.reason:  # after a fault, RUN needs a part that came all the way through
            self._on_trial, self.state = False, State.RUN
        overtaken = self._shown and self._shown.triggered > part.triggered
        if not overtaken or part.outcome.verdict in (Verdict.FAIL, Verdict.ERROR):
            self._shown = part

    def _leave(self, now: float, state: State, cause: str) -> None:
        super()._leave(now, state, cause)
        if self._shown and self._shown.outcome.verdict is not Verdict.ERROR:
            self._shown = None

    def stop(self, now: float) -> None:
        super().stop(now)
        self._shown = None
