"""The `publish` mode of the PLC contract, free of I/O and of the clock."""

import math

from ._inspection import ErrorCode, Verdict
from ._registers import Outcome, State, next_id, vision_block

GRACE = 1.0
"""Seconds that the pipeline may overrun before it counts as stalled."""


class Publisher:
    """Decides what the PLC reads, from what the pipeline reports. Times are seconds on any one clock."""

    def __init__(self, *, deadline: float, hold: float) -> None:
        self._deadline, self._hold = deadline, hold
        self._state = State.STARTING
        self._beat = self._result_id = self._not_passed = 0
        self._outcome = Outcome()
        self._shown_until = -math.inf
        self._due: float | None = None
        self._stalls_at = math.inf

    def ready(self, now: float) -> None:
        """Everything is loaded and checked."""
        self._state = State.RUN
        self.idle(now, now)

    def idle(self, now: float, until: float) -> None:
        """No part is in work, and the next trigger is planned for `until`."""
        self._advance(now)
        self._due, self._stalls_at = None, until + self._deadline + GRACE

    def trigger(self, now: float) -> None:
        """A part's deadline starts to run."""
        self._advance(now)
        self._recover()
        self._due = now + self._deadline
        self._stalls_at = self._due + GRACE

    def finish(self, now: float, outcome: Outcome) -> None:
        """The part is judged. If that took too long, its ERROR is out already and stands."""
        self._advance(now)
        if self._due is not None:
            self._state = State.RUN
            self._show(now, outcome)
        self.idle(now, now)
        self._recover()

    def stop(self) -> None:
        """The station is going down, so no result may be left standing."""
        self._state, self._due = State.STARTING, None
        self._shown_until, self._stalls_at = -math.inf, math.inf

    def block(self, now: float) -> list[int]:
        """The vision block, with a new beat."""
        self._advance(now)
        self._beat = next_id(self._beat)
        shown = now < self._shown_until
        return vision_block(
            beat=self._beat,
            state=self._state,
            result_id=self._result_id if shown else 0,
            outcome=self._outcome if shown else Outcome(),
            not_passed=self._not_passed,
        )

    def _advance(self, now: float) -> None:
        if self._due is not None and now > self._due:
            self._due = None
            self._show(now, Outcome(Verdict.ERROR, ErrorCode.TOO_LATE))
        if now > self._stalls_at:
            self._state = State.FAULT
            if self._outcome.verdict is not Verdict.ERROR:
                self._shown_until = -math.inf

    def _recover(self) -> None:
        if self._state is State.FAULT:
            self._state = State.STARTING  # until a part comes through in time

    def _show(self, now: float, outcome: Outcome) -> None:
        self._result_id, self._outcome, self._shown_until = next_id(self._result_id), outcome, now + self._hold
        if outcome.verdict is not Verdict.PASS:
            self._not_passed = next_id(self._not_passed)
