"""The connections of a Modbus TCP server."""

import itertools
import time
from contextvars import ContextVar
from typing import Any

MOST_CONNECTIONS = 32


class Clients:
    """Keeps the PLC's blocks in order: once a connection has written, a block delayed on an older one is refused."""

    def __init__(self) -> None:
        self._numbers = itertools.count(1)
        self._open: dict[int, Any] = {}
        self._spoke: dict[int, float] = {}
        self._writer = 0
        self._asking = ContextVar("connection", default=0)

    def watch(self, server: Any) -> None:
        """pymodbus does not say which connection a request came on, except to a tracer of that connection's own."""
        accept = server.callback_new_connection

        def accept_and_number() -> Any:
            number, connection = next(self._numbers), accept()
            connected, trace = connection.callback_connected, connection.trace_pdu

            def connect_and_make_room() -> None:
                """Not sooner: of many that are accepted at once, none can be closed until it is connected."""
                self._make_room()
                self._open[number] = connection
                connected()

            def trace_and_note(sending: bool, message: Any) -> Any:
                self._asking.set(number)
                if number in self._open:
                    self._spoke[number] = time.monotonic()
                return trace(sending, message)

            connection.callback_connected, connection.trace_pdu = connect_and_make_room, trace_and_note
            return connection

        server.callback_new_connection = accept_and_number

    def _make_room(self) -> None:
        """Clients that lost power leave their connections open for ever."""
        for number in [number for number in self._spoke if not self._open[number].transport]:
            self._close(number)
        if len(self._open) >= MOST_CONNECTIONS:
            self._close(min(self._open.keys() - {self._writer}, key=lambda each: (self._spoke.get(each, 0), each)))

    def may_write(self) -> bool:
        asking = self._asking.get()
        if asking != self._writer:
            self._close(min(asking, self._writer))
            self._writer = max(asking, self._writer)
        return asking == self._writer

    def _close(self, number: int) -> None:
        self._spoke.pop(number, None)
        if (connection := self._open.pop(number, None)) and connection.transport:  # pymodbus 3.16 cannot close twice
            connection.close()
