"""The station as a Modbus server that a PLC polls."""

import asyncio
import itertools
import logging
import socket
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from contextvars import ContextVar
from typing import Any

from passline import PLC_BLOCK, VISION_BLOCK, Plc, SetupError

from .wire import Wire

HOLDING_REGISTER_FUNCTIONS = (3, 6, 16, 23)
MOST_CONNECTIONS = 32
log = logging.getLogger(__name__)


class ModbusServer(Wire, Plc):
    """Serves both blocks as holding registers. Modbus has no authentication: whoever can connect can play the PLC."""

    @property
    def where(self) -> str:
        return f"the Modbus server at {self.address}"

    @contextmanager
    def open(self) -> Iterator[None]:
        self._words: Sequence[int] = [0] * len(VISION_BLOCK)
        self._plc_words: Sequence[int] = [0] * len(PLC_BLOCK)
        self._hear: Callable[[Sequence[int]], object] = lambda words: None
        self._clients, self._refusals = Clients(), set[str]()
        self.try_serial_port() if self.serial else self._try_address()
        with closing(asyncio.new_event_loop()) as loop:
            self._server = loop.run_until_complete(self._listen())
            thread = threading.Thread(target=loop.run_forever, daemon=True)
            thread.start()
            try:
                yield
            finally:
                asyncio.run_coroutine_threadsafe(self._server.shutdown(), loop).result()
                loop.call_soon_threadsafe(loop.stop)
                thread.join()

    def listen(self, hear: Callable[[Sequence[int]], object]) -> bool:
        self._hear = hear
        return True

    def read(self) -> Sequence[int]:
        return self._plc_words

    def write(self, words: Sequence[int]) -> None:
        if not self._server.transport:
            raise ConnectionError("the port has gone. Was its adapter unplugged?")
        self._words = words

    def _try_address(self) -> None:
        """pymodbus says only that it could not listen, and not why."""
        try:
            socket.create_server(
                (self.host, self.port), family=socket.AF_INET6 if ":" in self.host else socket.AF_INET
            ).close()
        except OSError as error:
            reason = str(error.strerror).partition(" (while")[0]
            raise SetupError(f"cannot listen on {self.address}: {reason}") from None

    async def _listen(self) -> Any:
        from pymodbus.server import ModbusSerialServer, ModbusTcpServer
        from pymodbus.simulator import DataType, SimData, SimDevice

        registers = SimData(0, count=VISION_BLOCK.stop, values=0, datatype=DataType.REGISTERS)
        device = SimDevice(self.unit, [registers], action=self._answer)
        server: Any
        if self.serial:  # other units may share the line
            server = ModbusSerialServer(device, ignore_missing_devices=True, **self.serial_options)
        else:
            server = ModbusTcpServer(device, address=(self.host, self.port))
            self._clients.watch(server)
        await server.serve_forever(background=True)
        return server

    async def _answer(
        self, function: int, _start: int, address: int, count: int, registers: list[int], written: Any
    ) -> Any:
        """Runs before each request is served, with no pause between, so a reader never sees half an update."""
        from pymodbus.constants import ExcCodes

        if function not in HOLDING_REGISTER_FUNCTIONS:  # coils would share their memory with the registers
            self._refuse(f"a client used function {function}, but there are only holding registers")
            return ExcCodes.ILLEGAL_FUNCTION
        if written is not None:
            if address + count > PLC_BLOCK.stop:
                self._refuse(f"a client wrote registers {address} to {address + count - 1}, but may write only 0 to 7")
                return ExcCodes.ILLEGAL_ADDRESS
            if not self._clients.may_write():
                return ExcCodes.DEVICE_BUSY
            self._plc_words = [*registers[:address], *written, *registers[address + count : PLC_BLOCK.stop]]
            self._hear(self._plc_words)
        registers[VISION_BLOCK.start : VISION_BLOCK.stop] = self._words
        return None

    def _refuse(self, complaint: str) -> None:
        if complaint not in self._refusals and len(self._refusals) < 20:
            self._refusals.add(complaint)
            log.warning("%s: %s", self.where, complaint)


class Clients:
    """Keeps the PLC's blocks in order: once a connection has written, a block delayed on an older one is refused."""

    def __init__(self) -> None:
        self._numbers = itertools.count(1)
        self._open: dict[int, Any] = {}
        self._writer = 0
        self._asking = ContextVar("connection", default=0)

    def watch(self, server: Any) -> None:
        """pymodbus does not say which connection a request came on, except to a tracer of that connection's own."""
        accept = server.callback_new_connection

        def accept_and_number() -> Any:
            number, connection = next(self._numbers), accept()

            def trace(_sending: bool, request: Any) -> Any:
                self._asking.set(number)
                return request

            connection.trace_pdu = trace
            self._open = {old: each for old, each in self._open.items() if not each.is_closing} | {number: connection}
            if len(self._open) > MOST_CONNECTIONS:  # clients that lost power leave theirs open for ever
                self._close(next(old for old in self._open if old != self._writer))
            return connection

        server.callback_new_connection = accept_and_number

    def may_write(self) -> bool:
        asking = self._asking.get()
        if asking != self._writer:
            self._close(min(asking, self._writer))
            self._writer = max(asking, self._writer)
        return asking == self._writer

    def _close(self, number: int) -> None:
        if connection := self._open.pop(number, None):
            connection.close()
