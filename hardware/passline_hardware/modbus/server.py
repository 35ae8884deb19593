"""The station as a Modbus server that a PLC polls."""

import asyncio
import logging
import socket
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from contextvars import ContextVar
from typing import Any

from passline import PLC_BLOCK, VISION_BLOCK, Plc, SetupError

from .clients import Clients
from .wire import Wire

HOLDING_REGISTER_FUNCTIONS = (3, 6, 16, 23)
_request = ContextVar("request", default="a malformed request")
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
            server = ModbusSerialServer(
                device, ignore_missing_devices=True, trace_pdu=self._trace, **self.serial_options
            )
        else:
            server = ModbusTcpServer(device, address=(self.host, self.port), trace_pdu=self._trace)
            self._clients.watch(server)
        await server.serve_forever(background=True)
        return server

    async def _answer(
        self, function: int, _start: int, address: int, count: int, registers: list[int], written: Any
    ) -> Any:
        """Runs before each request is served, with no pause between, so a reader never sees half an update."""
        from pymodbus.constants import ExcCodes

        if function not in HOLDING_REGISTER_FUNCTIONS:  # coils would share their memory with the registers
            return ExcCodes.ILLEGAL_FUNCTION
        if written is not None:
            if address + count > PLC_BLOCK.stop:
                return ExcCodes.ILLEGAL_ADDRESS
            if not self._clients.may_write():
                return ExcCodes.DEVICE_BUSY
            self._plc_words = [*registers[:address], *written, *registers[address + count : PLC_BLOCK.stop]]
            self._hear(self._plc_words)
        registers[VISION_BLOCK.start : VISION_BLOCK.stop] = self._words
        return None

    def _trace(self, sending: bool, message: Any) -> Any:
        """Logs each kind of refusal once. Some are made by pymodbus, and never reach `_answer`."""
        if not sending:
            request = f"a malformed request with function {message.function_code & 0x7F}"
            if hasattr(message, "address"):
                request = (
                    f"function {message.function_code} for {getattr(message, 'count', 0) or 1} at {message.address}"
                )
            _request.set(f"{request}, unit {message.dev_id}")
        elif message.isError() and _request.get() not in self._refusals and len(self._refusals) < 20:
            self._refusals.add(_request.get())
            offer = f"Unit {self.unit} has holding registers: write 8 at 0, and read 49 at 100"
            log.warning("%s refused %s. %s", self.where, _request.get(), offer)
        return message
