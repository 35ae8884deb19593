"""What the link writes down: its changes of state for people, and its LinkId for the next start."""

import hashlib
import logging
import math
import os
import random
from collections.abc import Sequence
from pathlib import Path

from ._handshake import Handshake
from ._registers import MAGIC, MAX_ID, Fault, PlcBlock, State
from ._station import Station
from ._tracked import Tracked

IMPATIENCE = 5.0
"""Seconds without a PLC after which the log says what it is waiting for."""
log = logging.getLogger(__name__)


class Journal:
    def __init__(self, station: Station) -> None:
        assert station.link
        self._tracked = station.link.mode == "tracked"
        self._where = station.devices[station.link.device].bus.where
        home = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")  # noqa: PTH111 - never raises
        self._file = Path(home, "passline", f"link-{hashlib.sha256(self._where.encode()).hexdigest()[:16]}")
        self._noted: tuple[State, Fault, int] = State.STARTING, Fault.NONE, 0
        self._complain_at = math.inf
        self._last: PlcBlock | None = None
        self._misaligned = False

    def last_link_id(self) -> int:
        """Without the file, a random one makes a repeat as unlikely as it can be."""
        try:
            return int(self._file.read_text())
        except (OSError, ValueError):
            return random.randint(1, MAX_ID)

    def heard(self, words: Sequence[int]) -> None:
        if not self._tracked:
            return
        self._last = PlcBlock(*words)
        misaligned = self._last.magic != MAGIC and any(words)
        if misaligned and not self._misaligned:
            log.warning("the PLC's block is ignored: %s", self._last.misalignment())
        self._misaligned = misaligned

    def note(self, now: float, handshake: Handshake) -> None:
        if (news := (handshake.state, handshake.fault, handshake.wanted)) != self._noted:
            self._noted, self._complain_at = news, math.inf
            self._tell(handshake)
        if self._tracked and handshake.state in (State.STARTING, State.OFFER):
            if self._complain_at == math.inf:
                self._complain_at = now + IMPATIENCE
            elif now > self._complain_at > 0:
                self._complain_at = 0
                log.warning("still waiting on %s: %s", self._where, self._awaited(handshake))

    def _tell(self, handshake: Handshake) -> None:
        if handshake.state is State.RUN:
            log.info("RUN with recipe %d on %s", handshake.loaded, self._where)
        elif handshake.state is State.FAULT:
            log.error("FAULT %d with recipe %d: %s", handshake.fault, handshake.wanted, handshake.fault.meaning)
        elif handshake.state is State.STARTING:
            log.warning("State 0, in which parts are rejected: %s", handshake.cause)
        elif isinstance(handshake, Tracked):  # an offer: no part is in work, so the disk can delay no verdict
            try:
                self._file.parent.mkdir(parents=True, exist_ok=True)
                self._file.write_text(str(handshake.last_link_id))
            except OSError as error:
                log.warning("cannot keep the LinkId in %s: %s", self._file, error.strerror)

    def _awaited(self, handshake: Handshake) -> str:
        if handshake.state is State.OFFER:
            return "the PLC does not echo the LinkId. Does it read the vision block, and call the function block?"
        if not self._last or self._last.magic != MAGIC:
            return "no block has come from the PLC. Check the cable, the addresses, and that its program runs"
        if self._last.beat != self._last.beat_again:
            return "the PLC's two Beats differ. It must write all eight words in one request"
        return "the PLC's Beat does not advance, or the recipe is still loading"
