"""The link's process: it joins the handshake to the PLC and the pipeline, and does nothing that could block."""

import logging
import math
import os
import select
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial

from ._channel import Channel
from ._claims import by_bus
from ._conveying import Conveying
from ._errors import SetupError
from ._handshake import Handshake, Part
from ._journal import Journal
from ._orders import Orders
from ._outbox import LIMIT, Outbox
from ._pipeline import Pipeline
from ._ports import Port
from ._processes import Nursery, hurry
from ._publish import Publisher
from ._registers import Fault, next_id
from ._resources import Belt
from ._tracked import Tracked

BEAT = 0.02
FAREWELL = 0.6
"""Seconds of beats without a result before the link closes: longer than a PLC's usual 500 ms timeout."""
DRAIN = 1.0
"""Seconds that a stop leaves for the parts in work."""


def serve(main: Channel, nursery: Nursery, orders: Orders, taken: Mapping[int, int], first: bool) -> None:
    """On the `first` start, what cannot be opened ends the run. Later, it is a fault that may pass."""
    outbox = Outbox(main)
    logging.basicConfig(handlers=[outbox], format="%(message)s", level=logging.WARNING, force=True)
    for package in ("passline", "passline_hardware"):
        logging.getLogger(package).setLevel(logging.INFO)
    link = Link(main, outbox, nursery, orders, taken, first)
    try:
        link.run()
    finally:
        link.close()
        outbox.drain()
    main.send("done")


class Link:
    def __init__(
        self, main: Channel, outbox: Outbox, nursery: Nursery, orders: Orders, taken: Mapping[int, int], first: bool
    ) -> None:
        assert orders.station.link
        self._main, self._outbox, self._orders, self._settings = main, outbox, orders, orders.station.link
        self._journal = Journal(orders.station)
        self._handshake = self._choose_handshake()
        self._events: deque[Callable[[float], None]] = deque()
        self._alarm, self._ring = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        hear = None if self._settings.mode == "publish" else self._heard
        devices = [orders.station.devices[self._settings.device], *orders.lights.values()]
        hurry(priority=2)
        self._ports = [Port(bus, on_it, hear, may_refuse=first) for bus, on_it in by_bus(devices)]
        self._pipeline = Pipeline(orders, taken, self._handshake, nursery, self._switch, may_refuse=first)
        self._settled: deque[Part] = deque()
        self._announced = -math.inf
        self._opening = True
        self._going = self._stopping = self._orphaned = False
        self._beat, self._beat_at, self._headline = 0, 0.0, object()
        self._end_at = math.inf
        self._status = self._handshake.status

    def run(self) -> None:
        while (now := time.monotonic()) < self._end_at:
            self._step(now)
            self._wait(now)

    def close(self) -> None:
        self._outbox.add("closing")
        self._handshake.stop(now := time.monotonic())
        while time.monotonic() < now + FAREWELL * (not self._opening):
            self._say(time.monotonic())
            self._report()
            self._wait(time.monotonic())
        self._pipeline.close(now)
        self._report()
        for port in self._ports:
            port.close(patience=2)

    def _step(self, now: float) -> None:
        """The path of a part: a trigger is heard, dispatched to the workers, said to the PLC, and then reported."""
        loaded, fault = self._pipeline.tend(now)
        if any(port.failed for port in self._ports):
            fault = fault or Fault.IO
        connected = all(port.tried for port in self._ports)
        self._handshake.tick(now, loaded if self._going and connected else None, fault)
        # A recording can wait for whoever reads the reports. A line cannot.
        waits = self._settings.mode == "publish" and self._pipeline.part_count is not None
        self._pipeline.dispatch(now, take_more=not (waits and self._outbox.backlog))
        self._say(now)
        self._report()
        self._journal.note(now, self._handshake)
        if (status := self._handshake.status) != self._status and self._outbox.backlog < LIMIT:
            self._status = status
            self._outbox.add("status", *status)
        if self._opening:
            self._open(ready=loaded is not None and connected)
        if self._stopping and not self._handshake.unsettled:
            self._end_at = now
        elif self._handshake.quota <= 0 and not self._handshake.busy:
            self._end_at = min(self._end_at, now + self._last_stretch())

    def _open(self, *, ready: bool) -> None:
        problems = [f"the PLC link: {port.refusal}" for port in self._ports if port.refusal]
        if problems := problems or [*filter(None, [self._pipeline.refusal])]:
            raise SetupError(*problems)
        if ready:
            self._opening = False
            self._outbox.add("ready", self._pipeline.part_count, self._pipeline.in_use)

    def _last_stretch(self) -> float:
        """A stop rejects the parts on their way to the gate, so the last ones get the time to arrive."""
        peer = self._ports[0].peer
        travel = peer.gate_after.to("s") + peer.gate_open.to("s") if isinstance(peer, Belt) else 0
        return max(self._settings.hold.to("s"), travel)

    def _say(self, now: float) -> None:
        if (headline := self._handshake.headline(now)) != self._headline or now >= self._beat_at:
            self._beat, self._beat_at, self._headline = next_id(self._beat), now + BEAT, headline
            self._ports[0].show(self._handshake.say(now, self._beat))

    def _report(self) -> None:
        self._settled.extend(self._handshake.settled())
        while self._settled and (dossier := self._pipeline.dossier(self._settled[0])):
            frames = dossier.frames if self._orders.evidence else None
            self._outbox.add_part(self._settled.popleft(), dossier.name, dossier.evidence, frames)
        if not self._outbox.backlog:
            self._announce(before=time.monotonic() - BEAT)
        self._outbox.send()

    def _announce(self, before: float) -> None:
        """Should this process be killed, the first one reports its parts. Waking that any sooner would delay them."""
        for part in (*self._settled, *self._handshake.unsettled):
            if self._announced < part.triggered < before:
                self._announced = part.triggered
                self._outbox.add("begun", Part(part.id, part.recipe, part.triggered))

    def _wait(self, now: float) -> None:
        workers = {worker.child.channel.fileno(): worker for worker in self._pipeline.workers if worker.child}
        trigger_at = self._handshake.next_trigger()
        until = min(self._beat_at, trigger_at if trigger_at > now else math.inf)
        sources = [self._alarm, *workers, *([] if self._orphaned else [self._main.fileno()])]
        for source in select.select(sources, [], [], max(0, until - time.monotonic()))[0]:
            if source == self._alarm:
                os.read(source, 4096)
                while self._events:
                    self._events.popleft()(time.monotonic())
            elif source in workers:
                self._pipeline.hear(time.monotonic(), workers[source])
            else:
                self._obey(time.monotonic())

    def _obey(self, now: float) -> None:
        try:
            order, *details = self._main.receive()
        except ConnectionError:
            self._orphaned, self._end_at = True, now
            return
        if order == "go":
            self._going, self._handshake.quota = True, min(self._handshake.quota, details[0])
        elif order == "warn":
            self._handshake.warning = details[0]
        else:
            self._stopping, self._handshake.quota, self._end_at = True, 0, min(self._end_at, now + DRAIN)

    def _post(self, event: Callable[[float], None]) -> None:
        """From any thread: have the link's own thread call `event` with the time."""
        self._events.append(event)
        with suppress(BlockingIOError):
            os.write(self._ring, b".")

    def _heard(self, words: Sequence[int], asked: float) -> None:
        self._post(partial(self._hear, words, asked))

    def _hear(self, words: Sequence[int], asked: float, now: float) -> None:
        self._handshake.hear(now, words, asked)
        self._journal.heard(words)

    def _switch(self, name: str, on: bool, done: Callable[[str], None]) -> None:
        light = self._orders.lights[name]
        port = next(port for port in self._ports if port.bus is light.bus)
        port.switch(light, on, lambda failure: self._post(lambda _: done(failure)))

    def _choose_handshake(self) -> Handshake:
        link, deadline = self._settings, self._settings.deadline.to("s")
        if isinstance(belt := self._orders.station.devices[link.device], Belt):
            after, open_for, blind = (each.to("s") for each in (belt.gate_after, belt.gate_open, belt.blind))
            return Conveying(deadline=deadline, gate_after=after, gate_open=open_for, blind=blind)
        if link.mode == "publish":
            return Publisher(deadline=deadline, hold=link.hold.to("s"), every=self._orders.every)
        return Tracked(deadline=deadline, timeout=link.timeout.to("s"), last_link_id=self._journal.last_link_id())
