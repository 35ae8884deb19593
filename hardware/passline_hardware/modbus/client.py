"""The station as a Modbus client: of a PLC that is a server, or of an I/O module."""

import re
import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

from pydantic import Field, model_validator
from typing_extensions import Self

from passline import PLC_BLOCK, VISION_BLOCK, Io, Plc, SetupError, Time, ms

from .wire import Wire

POINT = re.compile(r"(coil|input|register) ?(\d{1,5})", re.IGNORECASE)
REFUSALS = {1: "it does not know the function", 2: "it has no such address", 3: "the value is illegal"}


class ModbusClient(Wire, Plc, Io):
    """Connects to a Modbus server. Its points are `coil N`, `input N` and `register N`, counted from zero."""

    plc_block: int = Field(default=PLC_BLOCK.start, ge=0, le=65528, description="Where the PLC keeps its 8 words.")
    vision_block: int = Field(default=VISION_BLOCK.start, ge=0, le=65487, description="Where the station's 49 go.")
    timeout: Time = Field(default=ms(300), description="How long an answer may take.")

    @model_validator(mode="after")
    def _blocks_lie_apart(self) -> Self:
        if -len(VISION_BLOCK) < self.vision_block - self.plc_block < len(PLC_BLOCK):
            raise ValueError("the 8 words of `plc_block` and the 49 of `vision_block` overlap")
        return self

    @property
    def where(self) -> str:
        return f"the Modbus device at {self.address}" + ("" if self.serial else f", unit {self.unit}")

    @contextmanager
    def open(self) -> Iterator[None]:
        from pymodbus.client import ModbusSerialClient, ModbusTcpClient

        # No retries: they would repeat writes, and a late reply would answer the next request.
        options: dict[str, Any] = {"timeout": self.timeout.to("s"), "retries": 0, "trace_pdu": self._note_function}
        self._client: Any
        if self.serial:
            self.try_serial_port()
            self._client = ModbusSerialClient(**self.serial_options, **options)
        else:
            self._client = ModbusTcpClient(self.host, port=self.port, **options)
        with closing(self._client):
            if not self._client.connect():
                raise ConnectionError(self._why_unreachable())
            yield

    def read(self) -> Sequence[int]:
        return self._registers(self.plc_block, len(PLC_BLOCK))

    def write(self, words: Sequence[int]) -> None:
        self._ask(f"the vision block at {self.vision_block}", self._client.write_registers, self.vision_block, [*words])

    def probe(self) -> None:
        self._registers(self.vision_block, len(VISION_BLOCK))

    def point(self, name: str, *, output: bool) -> str:
        match = POINT.fullmatch(name.strip())
        if not match or int(match[2]) > 65535:
            raise SetupError(f"'{name}' is not a Modbus point. Write `coil 0`, `input 0` or `register 0`")
        if output and match[1].lower() == "input":
            raise SetupError(f"'{name}' cannot be written. Use a coil or a register")
        return f"{match[1].lower()} {int(match[2])}"

    def get(self, point: str) -> int:
        table, address = self.point(point, output=False).split()
        if table == "register":
            return self._registers(int(address), 1)[0]
        read = self._client.read_coils if table == "coil" else self._client.read_discrete_inputs
        return int(self._ask(point, read, int(address)).bits[0])

    def set(self, point: str, value: bool | int) -> None:
        table, address = self.point(point, output=True).split()
        if table == "coil":
            self._ask(point, self._client.write_coil, int(address), bool(value))
        else:
            self._ask(point, self._client.write_register, int(address), int(value))

    def _registers(self, address: int, count: int) -> list[int]:
        read = partial(self._client.read_holding_registers, count=count)
        words: list[int] = self._ask(f"register {address}", read, address).registers
        if len(words) != count:
            raise ConnectionError(f"it answered with {len(words)} registers, and not {count}")
        return words

    def _ask(self, subject: str, request: Callable[..., Any], *arguments: Any) -> Any:
        from pymodbus import ModbusException

        if not self._client.connected:  # pymodbus would reconnect unseen, to a device that may have restarted
            raise ConnectionError("the connection was lost")
        try:
            reply = request(*arguments, device_id=self.unit)
        except (ModbusException, OSError):
            self._client.close()
            raise ConnectionError(f"unit {self.unit} does not answer. Check the cable, and the unit ID") from None
        if reply.function_code & 0x7F != self._function:  # RTU numbers no requests, and pymodbus 3.16 takes any reply
            self._client.close()
            raise ConnectionError(f"unit {self.unit} does not answer in step. Is `timeout` too short for it?")
        if reply.isError():
            reason = REFUSALS.get(reply.exception_code, f"Modbus exception {reply.exception_code}")
            raise ConnectionError(f"it refuses {subject}: {reason}")
        return reply

    def _note_function(self, sending: bool, message: Any) -> Any:
        if sending:
            self._function = message.function_code
        return message

    def _why_unreachable(self) -> str:
        """pymodbus does not say."""
        try:
            if not self.serial:
                socket.create_connection((self.host, self.port), self.timeout.to("s")).close()
        except OSError as error:
            return f"cannot connect: {error.strerror or error}. Check its power, the cable and the address"
        return "cannot connect"
