"""The `conveyor` mode: there is no PLC, and the station itself takes one part at a time from sensor to diverter."""

import math
from collections.abc import Sequence

from ._handshake import Handshake, Part
from ._inspection import ErrorCode
from ._registers import Fault, Outcome, State, next_id


class Conveying(Handshake):
    """Opens the diverter `gate_after` seconds after a part reached the sensor, for `gate_open` seconds.

    It hears whether the sensor is covered, the diverter accepts and the belt moves, and says whether to run and to
    accept. A gap of more than `blind` seconds between readings could hide a part.
    """

    def __init__(self, *, deadline: float, gate_after: float, gate_open: float, blind: float) -> None:
        super().__init__(min(deadline, gate_after))
        self._gate_after, self._gate_open, self._blind = gate_after, gate_open, blind
        self._part: Part | None = None
        self._confirmed = self._covered = False
        self._accepting = True  # until a reading says otherwise
        self._asked = self._clear_at = self._pulsed = -math.inf
        self._last_id = 0

    def tick(self, now: float, loaded: int | None, fault: Fault = Fault.NONE) -> None:
        # After a pulse the diverter needs time to return, but no unjudged part may get near it meanwhile.
        stuck = self._accepting and now > self._pulsed + self._gate_after / 2 and self._asked > -math.inf
        super().tick(now, loaded, fault or (Fault.DIVERTER if stuck else Fault.NONE))
        if self._ready and self.state is not State.RUN and not self._accepting:
            self.state = State.RUN
            self._clear_belt(now)  # it may hold parts that nobody has seen
        self._check_sight(now)
        self._pulsed = now if self._accepts(now) else self._pulsed
        if (part := self._part) and part.passed and now >= part.triggered + self._gate_after + self._gate_open:
            part.settled, self._part = True, None

    def hear(self, now: float, words: Sequence[int], asked: float) -> None:
        covered, accepting, moving = map(bool, words)
        self._check_sight(now)
        self._asked, self._accepting = asked, accepting
        if not moving:
            self._spoil(now, ErrorCode.ABANDONED, "the belt stood still")
            self._clear_belt(now)
        if covered and not self._covered and self.state is State.RUN:
            self._arrive(now, too_early=accepting or now < self._clear_at)
        elif part := self._part:
            self._watch(now, part, asked, covered)
            part.acknowledged = part.acknowledged or (accepting and self._accepts(now))
        if covered:
            self._clear_at = max(self._clear_at, now + self._gate_after)
        self._covered = covered

    def say(self, now: float, beat: int) -> list[int]:
        return [self.state is State.RUN, self._accepts(now)]

    def next_part(self, now: float, *, idle_worker: bool) -> Part | None:
        part = self._part
        if not part or part.started or not part.in_work:
            return None
        part.started = True
        return part

    def _accepts(self, now: float) -> bool:
        part = self._part
        if not (part and part.passed and self._confirmed and self.state is State.RUN):
            return False
        return 0 <= now - part.triggered - self._gate_after < self._gate_open

    def _arrive(self, now: float, *, too_early: bool) -> None:
        self._spoil(now, ErrorCode.TOO_CLOSE, "the next part came before this one had passed the diverter")
        self._clear_belt(now)
        if self.quota > 0:
            self._last_id = next_id(self._last_id)
            self._part, self._confirmed = self._open(now, self._last_id), False
            if too_early:
                self._spoil(now, ErrorCode.TOO_CLOSE, "the part came before the belt was clear")

    def _watch(self, now: float, part: Part, asked: float, covered: bool) -> None:
        """A late picture would show an empty belt, so the part must still cover the sensor once it is taken."""
        self._confirmed |= covered and asked >= part.captured
        if not covered and not self._confirmed:
            self._spoil(now, ErrorCode.MISSED, "the part left the sensor before its pictures were complete")
        elif covered and asked > part.triggered + min(self._gate_after, self._gate_open):
            self._spoil(now, ErrorCode.TOO_CLOSE, "the sensor was covered for too long: parts touch, or one is stuck")

    def _check_sight(self, now: float) -> None:
        if now > self._asked + self._blind:
            self._spoil(now, ErrorCode.ABANDONED, f"the part sensor was not read for {1000 * self._blind:.0f} ms")
            self._clear_belt(now)

    def _clear_belt(self, now: float) -> None:
        self._clear_at = now + self._gate_after + self._gate_open

    def _spoil(self, now: float, code: ErrorCode, reason: str) -> None:
        """Reject the part on the belt, even if it has passed."""
        if part := self._part:
            self._close(now, part, Outcome.error(code, reason))
            if part.passed:
                part.outcome = Outcome.error(code, reason)
            part.settled, self._part = True, None

    def _deliver(self, now: float, part: Part) -> None:
        if not part.passed:
            part.settled, self._part = True, None

    def _leave(self, now: float, state: State, cause: str) -> None:
        self._spoil(now, ErrorCode.ABANDONED, f"given up, because {cause}")
        super()._leave(now, state, cause)
