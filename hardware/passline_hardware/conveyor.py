"""A belt, its part sensor and its diverter, on the points of an I/O module."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Annotated

from pydantic import Field, model_validator
from typing_extensions import Self

from passline import Belt, Input, Io, Output, Ratio, SetupError, Time, Wired, ms, next_id, percent

Word = Annotated[int, Field(ge=0, le=65535)]


class Conveyor(Wired, Belt):
    """Outputs stay as they are when the box dies, so the module needs a watchdog. It is tried before the first part."""

    run: Output = Field(description="On runs the belt.")
    accept: Output = Field(description="On opens the way to the good parts. Off, or without power, it must reject.")
    sensor: Input = Field(description="On while a part is in front of the camera.")
    rejecting: Input | None = Field(default=None, description="A switch that is on while the diverter is at reject.")
    moving: Input | None = Field(default=None, description="On while the belt really moves.")
    watchdog: Time = Field(
        default=ms(300), description="The module clears its outputs after this long without a write."
    )
    feed: Output | None = Field(default=None, description="A register, for a watchdog that wants a changing number.")
    setup: list[tuple[Output, Word]] = Field(default=[], description="[point, value] to write at each connection.")
    speed: Ratio = percent(100)
    speed_output: Output | None = Field(default=None, description="The register that takes the speed.")
    full_speed: Word = Field(default=1000, description="Its value for 100 %.")
    cycle: Time = Field(default=ms(5), description="The time from one reading of the sensor to the next.")
    _watchdog_works: bool | None = None

    @model_validator(mode="after")
    def _can_be_safe(self) -> Self:
        # A diverter that sticks is given half of the way to return, and the box may die in that time.
        reach = self.gate_after.to("s") / (2 if self.rejecting else 1)
        if self.watchdog.to("s") + self.blind.to("s") >= reach:
            raise ValueError(
                f"`watchdog` and `blind` together must be shorter than {'half of ' * bool(self.rejecting)}"
                "`gate_after`, or an open diverter could take a part that nobody saw"
            )
        if not self.cycle < self.blind < self.gate_open:
            raise ValueError("`blind` must be longer than `cycle`, and shorter than `gate_open`")
        if not 0 < self.speed.to("%") <= 100 or (self.speed.to("%") < 100 and not self.speed_output):
            raise ValueError("`speed` lies between 0 % and 100 %, and needs a `speed_output`")
        return self

    def wire_to(self, bus: Io) -> None:
        super().wire_to(bus)
        if any(bus.point(each, output=True).startswith("coil ") for each in (self.feed, self.speed_output) if each):
            raise SetupError("`feed` and `speed_output` take numbers, so each needs a register")

    @contextmanager
    def open(self) -> Iterator[None]:
        self._count = 0
        self._set_up_module()
        self.write([False, False])
        if self._watchdog_works is None:  # once only, or a module without one would jog the belt for ever
            self._watchdog_works = self._try_watchdog()
        if not self._watchdog_works:
            raise ConnectionError(
                f"the module did not switch {self.run} off after {self.watchdog} of silence, so the belt would "
                "run on if this box died. Set up the module's watchdog, and start the station again"
            )
        try:
            yield
        finally:
            with suppress(ConnectionError):  # then the watchdog does it
                self.write([False, False])

    def read(self) -> Sequence[int]:
        covered = self.bus.get(self.sensor)
        accepting = not self.bus.get(self.rejecting) if self.rejecting else self.bus.get(self.accept)
        return covered, accepting, self.bus.get(self.moving) if self.moving else True

    def write(self, words: Sequence[int]) -> None:
        run, accept = map(bool, words)
        self.bus.set(self.accept, accept)
        if self.speed_output and run:  # each time, since a module that restarts forgets it
            self.bus.set(self.speed_output, round(self.full_speed * self.speed.to("%") / 100))
        self.bus.set(self.run, run)
        if self.feed:
            self._count = next_id(self._count)
            self.bus.set(self.feed, self._count)

    def _set_up_module(self) -> None:
        for point, value in self.setup:
            self.bus.set(point, value)

    def _try_watchdog(self) -> bool:
        """Run the belt for a moment, with the diverter at reject, and fall silent."""
        if self.read()[1]:
            raise ConnectionError("the diverter is not at reject, so the belt stays stopped")
        self.write([True, False])
        time.sleep(self.watchdog.to("s") + self.blind.to("s"))
        self._set_up_module()  # some refuse every request until their watchdog is reset
        still_running = self.bus.get(self.run)
        self.write([False, False])
        return not still_running
