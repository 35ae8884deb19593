"""The PLC's half of the `tracked` handshake. `inspect plc export` writes the same rungs in Structured Text."""

import math
from collections.abc import Sequence

from passline import MAGIC, PlcBlock, State, VisionHead, next_id

SLOTS = 16
NO_VISION = VisionHead(*[0] * len(VisionHead._fields))


class Rungs:
    """One run of the PLC program. A restart is a new object."""

    def __init__(self, *, recipe: int = 0, timeout: float = 0.5, confirm_capture: bool = True) -> None:
        """Without `confirm_capture` the handshake is unsound, which shows that a proof can fail."""
        self.recipe, self._timeout, self._confirm_capture = recipe, timeout, confirm_capture
        self.counter = 0
        self.running = False
        self._vision, self._adopted = NO_VISION, -math.inf
        self._beat = self._link_id = self._trigger_id = 0
        self._window = True  # a part that is in the window at the start gets no ID
        self._seen, self._passed = [0] * SLOTS, [0] * SLOTS

    def scan(self, now: float, words: Sequence[int], window: bool) -> PlcBlock:
        if words[1] == MAGIC and words[0] == words[-1] != self._vision.beat:
            self._vision, self._adopted = VisionHead(*words[: len(NO_VISION)]), now
        vision = self._vision
        self._join(now, vision)

        if window and not self._window and self.running:
            self._trigger_id = self.counter = next_id(self.counter)
            self._seen[self.counter % SLOTS] = self._passed[self.counter % SLOTS] = 0
        if not window:
            self._trigger_id = 0
        self._window = window

        if self._trigger_id and (vision.captured_id == self._trigger_id or not self._confirm_capture):
            self._seen[self._trigger_id % SLOTS] = self._trigger_id
        slot = vision.result_id % SLOTS
        if self.running and vision.result_id > 0 and vision.pass_id == self._seen[slot] == vision.result_id:
            self._passed[slot] = vision.result_id

        self._beat = next_id(self._beat)
        return PlcBlock(
            self._beat, MAGIC, self._link_id, self.recipe, self._trigger_id, vision.result_id, 0, self._beat
        )

    def accepts(self, part_id: int) -> bool:
        """The decision at the gate."""
        slot = part_id % SLOTS
        accepted = part_id != 0 and self._passed[slot] == part_id
        for table in (self._seen, self._passed):
            if table[slot] == part_id:
                table[slot] = 0
        return accepted

    def _join(self, now: float, vision: VisionHead) -> None:
        if now > self._adopted + self._timeout or vision.recipe != self.recipe:
            self._link_id = 0
        elif vision.state == State.OFFER:
            self._link_id = vision.link_id
        elif vision.state != State.RUN or vision.link_id != self._link_id:
            self._link_id = 0
        self.running = self._link_id != 0 and vision.state == State.RUN
        if not self.running:
            self._trigger_id, self._seen, self._passed = 0, [0] * SLOTS, [0] * SLOTS
