"""The handshake: which part is where, and what the outside may be told. It has no I/O and no clock of its own.

Times are seconds on any one clock. `_tracked`, `_publish` and `_conveying` hold what differs between the modes.
"""

import math
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ._inspection import ErrorCode, Verdict
from ._registers import MAGIC, VERDICT_WORDS, Fault, Outcome, State, VisionHead, next_id

NOTHING = Outcome()


@dataclass(eq=False, slots=True)
class Part:
    """One trigger, from when it comes until its fate is settled. Only this object can receive its result."""

    id: int
    recipe: int
    triggered: float
    dropped: int = 0
    started: bool = False
    captured: float = math.inf
    outcome: Outcome = NOTHING
    judged: float = math.inf
    acknowledged: bool | None = None
    settled: bool = False

    @property
    def in_work(self) -> bool:
        return self.outcome is NOTHING and not self.settled

    @property
    def passed(self) -> bool:
        return self.outcome.verdict is Verdict.PASS


class Handshake(ABC):
    """What all modes share: readiness, deadlines, and that a part is judged once."""

    def __init__(self, deadline: float) -> None:
        self.deadline = deadline
        self.state, self.fault = State.STARTING, Fault.NONE
        self.warning = Fault.NONE
        """Shown in place of no fault. It stops no part."""
        self.cause = ""
        """Why the state was last left, in words."""
        self.wanted = self.loaded = 0
        self.quota = math.inf
        """How many more parts may be taken."""
        self._ready = self._stopped = False
        self._parts: deque[Part] = deque()
        self._not_passed = 0

    def tick(self, now: float, loaded: int | None, fault: Fault = Fault.NONE) -> None:
        """Time has passed. `loaded` is the recipe that the pipeline is ready for, if any."""
        self._ready = loaded == self.wanted and not fault and not self._stopped
        self.loaded = self.loaded if loaded is None else loaded
        self._expire(now)
        if self._stopped:
            return
        if fault and fault is not self.fault:
            self._leave(now, State.FAULT, fault.meaning)
        elif self.fault and not fault:
            self._leave(now, State.STARTING, "the fault has cleared")
        elif not self._ready and self.state in (State.OFFER, State.RUN):
            self._leave(now, State.STARTING, "the pipeline is not ready")
        self.fault = fault

    @abstractmethod
    def hear(self, now: float, words: Sequence[int], asked: float) -> None:
        """Words have come from the PLC or the conveyor. They were read no earlier than `asked`."""

    @abstractmethod
    def say(self, now: float, beat: int) -> list[int]:
        """The words for the PLC or the conveyor."""

    def headline(self, now: float) -> object:
        """Changes whenever there is something to say that cannot wait for the next beat."""
        return self.say(now, 0)

    @abstractmethod
    def next_part(self, now: float, *, idle_worker: bool) -> Part | None:
        """The cameras are free: the part to photograph now, if any."""

    def next_trigger(self) -> float:
        """When a part will be due that nothing from outside announces."""
        return math.inf

    def armed(self, part: Part, *, for_pulse: bool = False) -> None:  # noqa: B027 - only a tracking PLC asks
        """The cameras have dropped their old frames, and wait for this part, or `for_pulse` from the PLC."""

    def captured(self, now: float, part: Part) -> None:
        """Every view of the part is complete."""
        part.captured = now

    def judge(self, now: float, part: Part, outcome: Outcome) -> None:
        """A verdict has come. If the part has one already, or was given up, that stands."""
        self._expire(now)
        self._close(now, part, outcome)

    def cancel(self, part: Part) -> None:
        """The cameras have run out, so this trigger was no part."""
        if part.in_work:
            part.settled = True
            self._parts.remove(part)
        self.quota = 0

    def stop(self, now: float) -> None:
        """The station is going down, so no result may be left standing."""
        self._leave(now, State.STARTING, "the station is stopping")
        self._stopped, self._ready, self.fault = True, False, Fault.NONE

    @property
    def status(self) -> tuple[State, str]:
        """The state, and why it is not RUN."""
        return self.state, "" if self.state is State.RUN else self.cause

    @property
    def busy(self) -> bool:
        """Whether a part still waits for its verdict."""
        return any(part.in_work for part in self._parts)

    @property
    def unsettled(self) -> Sequence[Part]:
        """The parts that `settled` has yet to give."""
        return self._parts

    def settled(self) -> Iterator[Part]:
        """The parts to which nothing more will happen, each once, in the order of their triggers."""
        while self._parts and self._parts[0].settled:
            yield self._parts.popleft()

    @abstractmethod
    def _deliver(self, now: float, part: Part) -> None:
        """Pass on a verdict that has just become final."""

    def _open(self, now: float, part_id: int) -> Part:
        self.quota -= 1
        self._parts.append(part := Part(part_id, self.loaded, now))
        return part

    def _close(self, now: float, part: Part, outcome: Outcome) -> None:
        if part.in_work:
            part.outcome, part.judged = outcome, now
            if not part.passed:
                self._not_passed = next_id(self._not_passed)
            self._deliver(now, part)

    def _expire(self, now: float) -> None:
        for part in self._parts:
            if now <= part.triggered + self.deadline:
                break
            if part.in_work:
                reason = f"not judged within the deadline of {1000 * self.deadline:.0f} ms"
                self._close(now, part, Outcome.error(ErrorCode.TOO_LATE, reason))

    def _leave(self, now: float, state: State, cause: str) -> None:
        """Give up every part. A worker's late reply then finds its part closed."""
        self.state, self.cause = state, cause
        for part in self._parts:
            self._close(now, part, Outcome.error(ErrorCode.ABANDONED, f"given up, because {cause}"))
            part.settled = True

    def _block(
        self, beat: int, shown: Part | None, free: int = 0, link_id: int = 0, armed: int = 0, captured: int = 0
    ) -> list[int]:
        result_id, outcome = (shown.id, shown.outcome) if shown else (0, NOTHING)
        return VisionHead(
            beat=beat,
            magic=MAGIC,
            link_id=link_id,
            state=self.state,
            recipe=self.loaded,
            armed_id=armed,
            captured_id=captured,
            result_id=result_id,
            pass_id=result_id if outcome.verdict is Verdict.PASS else 0,
            verdict=VERDICT_WORDS[outcome.verdict],
            reason=outcome.code,
            free_places=free,
            fault=self.fault or self.warning,
            not_passed=self._not_passed,
        ).block(outcome)
