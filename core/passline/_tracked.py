"""The `tracked` mode: a PLC triggers and sorts, with several parts in flight."""

import math
from collections import deque
from collections.abc import Sequence

from ._handshake import Handshake, Part
from ._inspection import ErrorCode
from ._registers import MAGIC, Fault, Outcome, PlcBlock, State, next_id

PLACES = 15
"""Parts in work or awaiting their acknowledgement. The PLC tracks no more than this between camera and gate."""
PAUSE = 0.1
"""Seconds of State 0 before a new offer, so that a person who watches the words can see it."""


class Tracked(Handshake):
    """A PASS is the part's ID, and counts only if the PLC saw that ID captured while the part was in view."""

    def __init__(self, *, deadline: float, timeout: float, last_link_id: int) -> None:
        super().__init__(deadline)
        self.last_link_id = last_link_id
        self._timeout = timeout
        self._plc_beat: int | None = None
        self._heard = self._offer_from = -math.inf
        self._trigger_id = self._armed_id = self._captured_id = 0
        self._awaited = 0
        """Counts the changes of those that the PLC waits for. Writing any other would only get in their way."""
        self._in_view: Part | None = None
        self._results: deque[Part] = deque()

    def tick(self, now: float, loaded: int | None, fault: Fault = Fault.NONE) -> None:
        self._check_silence(now)
        super().tick(now, loaded, fault)

    def hear(self, now: float, words: Sequence[int], asked: float) -> None:
        plc = PlcBlock(*words)
        if plc.magic != MAGIC or plc.beat != plc.beat_again or plc.beat == self._plc_beat:
            return
        self._check_silence(now)
        self._plc_beat, self._heard = plc.beat, now
        if plc.recipe != self.wanted:
            self.wanted, self._ready = plc.recipe, False
            if self.state is not State.FAULT:
                self._leave(now, State.STARTING, f"the PLC wants recipe {plc.recipe}")
        elif self.state is State.STARTING and self._ready and now >= self._offer_from:
            self.last_link_id = next_id(self.last_link_id)
            if self.last_link_id == plc.link_id:  # its echo would prove nothing
                self.last_link_id = next_id(self.last_link_id)
            self.state = State.OFFER
        elif self.state is State.OFFER and plc.link_id == self.last_link_id:
            self.state = State.RUN
        elif self.state is State.RUN and plc.link_id != self.last_link_id:
            self._leave(now, State.STARTING, "the PLC has restarted, or lost sight of the station")
        if self.state is State.RUN:
            self._acknowledge(plc.result_ack)
            self._follow(now, plc.trigger_id)

    def say(self, now: float, beat: int) -> list[int]:
        shown = self._results[0] if self._results else None
        link_id = self.last_link_id if self.state in (State.OFFER, State.RUN) else 0
        return self._block(beat, shown, self._free_places(), link_id, self._armed_id, self._captured_id)

    def headline(self, now: float) -> object:
        return self.state, self._awaited, self._results[0] if self._results else None

    def next_part(self, now: float, *, idle_worker: bool) -> Part | None:
        part = self._in_view
        if not part or part.started or not part.in_work or not self._free_places():
            return None
        part.started = True
        return part

    def armed(self, part: Part, *, for_pulse: bool = False) -> None:
        if part.in_work:
            self._armed_id = part.id
            self._awaited += for_pulse

    def captured(self, now: float, part: Part) -> None:
        super().captured(now, part)
        if part.in_work:
            self._captured_id = part.id
            self._awaited += 1

    def _check_silence(self, now: float) -> None:
        if self.state in (State.OFFER, State.RUN) and now > self._heard + self._timeout:
            self._leave(now, State.STARTING, f"the PLC's Beat has stood still for {1000 * self._timeout:.0f} ms")

    def _acknowledge(self, result_id: int) -> None:
        if self._results and self._results[0].id == result_id:
            part = self._results.popleft()
            part.acknowledged = part.settled = True

    def _follow(self, now: float, trigger_id: int) -> None:
        if (part := self._in_view) and part.id != trigger_id:
            self._in_view = None
            if part.captured > now:
                why = "its pictures were complete" if part.started else "the station had room for it"
                self._close(now, part, Outcome.error(ErrorCode.MISSED, f"the part left the window before {why}"))
        if trigger_id not in (0, self._trigger_id) and self.quota > 0:
            self._trigger_id, self._armed_id, self._captured_id = trigger_id, 0, 0
            self._in_view = self._open(now, trigger_id)

    def _free_places(self) -> int:
        return max(0, PLACES - len(self._results) - sum(part.started and part.in_work for part in self._parts))

    def _deliver(self, now: float, part: Part) -> None:
        part.acknowledged = False
        if part.started or self._free_places():
            self._results.append(part)
        else:
            part.settled = True  # the PLC rejects it without being told
        if len(self._parts) > 8 * PLACES:  # a PLC that never acknowledges must not fill the memory
            for waiting in self._results:
                waiting.settled = True

    def _leave(self, now: float, state: State, cause: str) -> None:
        super()._leave(now, state, cause)
        self._results.clear()
        self._trigger_id = self._armed_id = self._captured_id = 0
        self._in_view, self._offer_from = None, now + PAUSE
