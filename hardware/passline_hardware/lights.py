"""A light on any output."""

from pydantic import Field

import passline
from passline import Output, Wired


class Light(Wired, passline.Light):
    """A lamp on a Modbus coil, or on a BOOL variable of a Beckhoff controller."""

    output: Output = Field(description="Such as `coil 2` or `Main.LeftLamp`.")

    def switch(self, on: bool) -> None:
        self.bus.set(self.output, on)
        if bool(self.bus.get(self.output)) != on:
            raise ConnectionError(f"{self.output} does not stay {'on' if on else 'off'}. Does something else write it?")
