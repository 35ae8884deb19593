"""A light on any output."""

from contextlib import AbstractContextManager, nullcontext

from pydantic import Field

import passline
from passline import Output, Wired


class Light(Wired, passline.Light):
    """A lamp on a Modbus coil, or on a BOOL variable of a Beckhoff controller."""

    output: Output = Field(description="Such as `coil 2` or `Main.LeftLamp`.")

    _on: bool = False

    def open(self) -> AbstractContextManager[None]:
        self._on = False
        return nullcontext()

    def switch(self, on: bool) -> None:
        went_off = self._on and not self.bus.get(self.output)
        self._on = on
        self.bus.set(self.output, on)
        if went_off:
            raise ConnectionError(f"{self.output} went off by itself. Did the module restart, or its watchdog trip?")
        if bool(self.bus.get(self.output)) != on:
            raise ConnectionError(f"{self.output} does not stay {'on' if on else 'off'}. Does something else write it?")
