"""The station as a Modbus TCP server that a PLC polls."""

import asyncio
import logging
import socket
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from pydantic import Field

from passline import PLC_BLOCK, VISION_BLOCK, Plc, SetupError

HOLDING_REGISTER_FUNCTIONS = (3, 6, 16, 23)


class ModbusServer(Plc):
    """Serves the vision block as holding registers. Modbus has no authentication: whoever can connect can read."""

    host: str = Field(
        default="127.0.0.1", min_length=1, description="The address to listen on. The default is this box alone."
    )
    port: int = Field(default=502, ge=1, le=65535)
    unit: int = Field(default=1, ge=1, le=255, description="The unit ID to answer.")

    @contextmanager
    def open(self) -> Iterator[None]:
        self._words: Sequence[int] = [0] * len(VISION_BLOCK)
        self._check_address()
        logging.getLogger("pymodbus").setLevel(logging.CRITICAL)  # it logs a hex dump for every request it refuses
        loop = asyncio.new_event_loop()
        server = loop.run_until_complete(self._listen())
        thread = threading.Thread(target=loop.run_forever, daemon=True)
        thread.start()
        try:
            yield
        finally:
            asyncio.run_coroutine_threadsafe(server.shutdown(), loop).result()
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            loop.close()

    def write(self, words: Sequence[int]) -> None:
        self._words = words

    def _check_address(self) -> None:
        """pymodbus says only that it could not listen, and not why."""
        try:
            family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
            with socket.socket(family) as probe:
                probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                probe.bind((self.host, self.port))
        except OSError as error:
            raise SetupError(f"cannot listen on {self.host} port {self.port}: {error.strerror}") from None

    async def _listen(self) -> Any:
        from pymodbus.server import ModbusTcpServer
        from pymodbus.simulator import DataType, SimData, SimDevice

        registers = SimData(0, count=VISION_BLOCK.stop, values=0, datatype=DataType.REGISTERS)
        server = ModbusTcpServer(SimDevice(self.unit, [registers], action=self._answer), address=(self.host, self.port))
        await server.serve_forever(background=True)
        return server

    async def _answer(
        self, function: int, _start: int, address: int, count: int, registers: list[int], written: Any
    ) -> Any:
        """Runs before each request is served, with no pause between, so a reader never sees half an update."""
        from pymodbus.constants import ExcCodes

        if function not in HOLDING_REGISTER_FUNCTIONS:  # coils would share their memory with the registers
            return ExcCodes.ILLEGAL_FUNCTION
        if written is not None and address + count > PLC_BLOCK.stop:
            return ExcCodes.ILLEGAL_ADDRESS
        registers[VISION_BLOCK.start : VISION_BLOCK.stop] = self._words
        return None
