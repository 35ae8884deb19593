"""A thread for each connection of the link, so that a silent device holds up nothing else."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue

from ._channel import brief
from ._claims import claim, connect
from ._errors import SetupError, describe
from ._resources import Device, Light, Peer, Plc

RETRY = 0.2
REFRESH = 0.1
"""Seconds between writes to a light that is on, so that no watchdog clears it."""
HANDOVER = 3.0
"""Seconds to wait for a connection that a station on its way down still holds."""
log = logging.getLogger(__name__)

Hear = Callable[[Sequence[int], float], None]
"""Takes words from the peer, and the time at which they were asked for."""


class Port:
    """Keeps one bus connected. It exchanges words if the link's peer is on it, and switches the lights that are."""

    def __init__(self, bus: Device, devices: Sequence[Device], hear: Hear | None, *, may_refuse: bool) -> None:
        """With `may_refuse`, a `SetupError` at the first attempt is left for the owner to report."""
        self._may_refuse = may_refuse
        self.bus, self.devices, self._hear = bus, devices, hear
        self.peer = next((device for device in devices if isinstance(device, Peer)), None)
        self.up = self.tried = self._listening = self._closing = False
        self.refusal = ""
        """What a person must mend before it can connect."""
        self._trouble = ""
        self._words: deque[Sequence[int]] = deque(maxlen=1)
        self._switchings: deque[tuple[Light, bool, Callable[[str], None]]] = deque()
        self._wake: SimpleQueue[None] = SimpleQueue()
        self._thread = threading.Thread(target=self._stay_connected, daemon=True)
        self._thread.start()

    @property
    def failed(self) -> bool:
        """Whether a light or the conveyor is out of reach. A PLC's absence is the handshake's business."""
        return self.tried and not self.up and not all(isinstance(device, Plc) for device in self.devices)

    def show(self, words: Sequence[int]) -> None:
        """Have these words written, in place of any that are still waiting."""
        if self._listening and self.peer:
            try:
                return self.peer.write(words)
            except Exception:
                self._listening = False  # so that our own thread meets the failure, and deals with it
        self._words.append(words)
        if self.up:
            self._wake.put(None)

    def switch(self, light: Light, on: bool, done: Callable[[str], None]) -> None:
        """`done` is called from another thread, with the failure or with nothing."""
        self._switchings.append((light, on, done))
        self._wake.put(None)

    def close(self, patience: float) -> None:
        self._closing = True
        self._wake.put(None)
        self._thread.join(patience)

    def _stay_connected(self) -> None:
        while not self._closing:
            try:
                with claim(self.bus, HANDOVER):
                    self._reconnect()
            except SetupError as error:
                self._fail(error)

    def _reconnect(self) -> None:
        while not self._closing:
            try:
                with connect(self.bus, self.devices):
                    self._serve()
            except (Exception, SystemExit) as error:
                self._fail(error)

    def _fail(self, error: BaseException) -> None:
        trouble, self._listening = brief(describe(error)), False
        if isinstance(error, SetupError) and self._may_refuse and not self.tried:
            self.refusal = trouble
        elif trouble != self._trouble:
            log.warning("%s: %s", self.bus.where, trouble)
        self.up, self.tried, self._trouble = False, True, trouble
        while self._switchings:
            self._switchings.popleft()[2](trouble)
        time.sleep(RETRY)

    def _serve(self) -> None:
        peer, hear = self.peer, self._hear
        self._listening = bool(peer and peer.listen(lambda words: hear and hear(words, time.monotonic())))
        polled = hear and not self._listening
        cycle, read_at = peer.cycle.to("s") if peer else 0, 0.0
        lit: Light | None = None
        refresh_at = 0.0
        while not self._closing:
            if self._switchings:
                light, on, done = self._switchings[0]
                light.switch(on)
                self._switchings.popleft()
                lit, refresh_at = light if on else None, time.monotonic() + REFRESH
                done("")
            elif lit and time.monotonic() >= refresh_at:
                lit.switch(True)
                refresh_at = time.monotonic() + REFRESH
            if self._words and (words := self._words.pop()) and peer and not self._listening:
                peer.write(words)
            if peer and hear and polled and (now := time.monotonic()) >= read_at:
                read_at = now + cycle
                hear(peer.read(), now)
            if self._trouble:
                log.info("%s: connected", self.bus.where)
            self.up, self.tried, self._trouble = True, True, ""
            self._sleep(max(0, read_at - time.monotonic()) if polled else REFRESH if lit else None)

    def _sleep(self, seconds: float | None) -> None:
        while not self._wake.empty():
            self._wake.get()
        if not (self._switchings or self._words or self._closing):
            with suppress(Empty):
                self._wake.get(timeout=seconds)
