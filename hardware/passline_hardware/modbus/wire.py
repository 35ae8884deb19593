"""What a Modbus server and a Modbus client have in common: the wire, which is TCP or a serial line."""

import logging
from typing import Any, Literal

from pydantic import Field, model_validator
from typing_extensions import Self

from passline import Device

# It logs a hex dump for every request that goes wrong. We name the cause instead.
logging.getLogger("pymodbus").setLevel(logging.CRITICAL)


class Wire(Device):
    host: str = Field(default="127.0.0.1", min_length=1, description="The default is this box alone.")
    port: int = Field(default=502, ge=1, le=65535)
    serial: str | None = Field(default=None, description="A serial port such as /dev/ttyUSB0, for RTU in place of TCP.")
    baud: int = Field(default=115200, gt=0)
    parity: Literal["none", "even", "odd"] = "none"
    stop_bits: Literal[1, 2] = 1
    unit: int = Field(default=1, ge=1, le=255, description="The unit ID.")

    @model_validator(mode="after")
    def _one_wire(self) -> Self:
        if self.serial and self.model_fields_set & {"host", "port"}:
            raise ValueError("give `serial` for RTU, or `host` and `port` for TCP, but not both")
        if not self.serial and self.model_fields_set & {"baud", "parity", "stop_bits"}:
            raise ValueError("`baud`, `parity` and `stop_bits` need `serial`")
        return self

    @property
    def address(self) -> str:
        return self.serial or f"{self.host} port {self.port}"

    @property
    def serial_options(self) -> dict[str, Any]:
        return {
            "port": self.serial,
            "baudrate": self.baud,
            "parity": self.parity[0].upper(),
            "stopbits": self.stop_bits,
        }

    def try_serial_port(self) -> None:
        """pymodbus says only that it could not open a port, and not why."""
        import termios

        import serial

        try:
            serial.Serial(**self.serial_options, exclusive=True).close()
        except (OSError, ValueError, termios.error) as error:
            raise ConnectionError(f"cannot open the serial port: {error.args[-1]}") from None
