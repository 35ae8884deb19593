"""The PLC link. It has a process to itself, so that no step can hold up the beat or a missed deadline."""

import multiprocessing
import signal
import time
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection
from typing import Any

from typing_extensions import Self

from ._errors import SetupError, describe
from ._publish import Publisher
from ._resources import Plc

BEAT = 0.02
FAREWELL = 0.6
"""Seconds of beats without a result before the link closes: longer than a PLC's usual 500 ms timeout."""
PATIENCE = 20.0


class Link:
    """The station's end. Entering starts the process, and `wait_until_open` tells whether the PLC can reach it."""

    def __init__(self, plc: Plc, publisher: Publisher) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, self._far_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(plc, publisher, self._far_end), daemon=True)

    def __enter__(self) -> Self:
        self._process.start()
        self._far_end.close()
        return self

    def __exit__(self, *_: object) -> None:
        self._pipe.close()
        self._process.join(PATIENCE)
        self._process.kill()

    def wait_until_open(self) -> None:
        try:
            failure = self._pipe.recv() if self._pipe.poll(PATIENCE) else "it did not start in time"
        except EOFError:
            failure = "its process ended"
        if failure:
            raise SetupError(f"the PLC link: {failure}")

    def tell(self, event: str, *arguments: Any) -> None:
        """Call the method `event` of the far end's `Publisher`."""
        try:
            self._pipe.send((event, arguments))
        except OSError:
            raise SetupError("the PLC link has stopped") from None


def _serve(plc: Plc, publisher: Publisher, station: Connection) -> None:
    # Signals reach the whole process group. This process ends when the station's does, however that comes about.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)
    with ExitStack() as stack:
        try:
            stack.enter_context(plc.open())
        except Exception as error:
            with suppress(OSError):
                station.send(describe(error))
            return
        with suppress(EOFError, ConnectionError):
            station.send(None)
            while True:
                plc.write(publisher.block(time.monotonic()))
                if station.poll(BEAT):
                    event, arguments = station.recv()
                    getattr(publisher, event)(*arguments)
        publisher.stop()
        for _ in range(round(FAREWELL / BEAT)):
            plc.write(publisher.block(time.monotonic()))
            time.sleep(BEAT)
