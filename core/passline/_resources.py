"""What opens and closes: devices and models."""

import hashlib
from abc import abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Annotated

from pydantic import AfterValidator, Field

from ._frames import Frame
from ._settings import Settings
from ._units import Duration, Positive, ms

Time = Annotated[Duration, Positive]
"""A setting for a length of time that is more than zero."""


class Resource(Settings):
    """The settings of something that is opened before the first part. Its handles go in `_attributes`."""

    def open(self) -> AbstractContextManager[object]:
        """Take hold of the real thing until the context ends.

        Raise `SetupError` for what a person must mend, and `ConnectionError` for what may come back by itself.
        """
        return nullcontext()


class Device(Resource):
    """A resource that a station file names, by its class name in snake case. After a failure it is opened again."""

    @property
    def bus(self) -> "Device":
        """The device whose connection this one uses."""
        return self

    @property
    def where(self) -> str:
        """Names the connection for people. Only one process on the box may hold it."""
        settings = hashlib.sha256(repr(self).encode()).hexdigest()  # they may hold a password
        return f"the {type(self).__name__} {settings[:6]}"


class Camera(Device):
    """A source of frames."""

    every: Time | None = Field(default=None, description="The least time between two triggers that no PLC gives.")

    @property
    def hardware_triggered(self) -> bool:
        """Whether a pulse on a wire starts the exposure."""
        return False

    @property
    def may_lag(self) -> bool:
        """Whether frames can fall behind unnoticed, so that it must not be used to sort parts."""
        return False

    def arm(self) -> None:
        """Drop every earlier frame, and start the exposure if software does that. All cameras are armed together."""

    @abstractmethod
    def grab(self) -> Frame | None:
        """A frame exposed after `arm`, or None if there will be no more.

        Raising makes this part ERROR. After anything but `LostFrame`, the camera is also opened again.
        """

    def frame_count(self) -> int | None:
        """How many frames the open camera will give, if it knows."""
        return None

    def skip(self, frames: int) -> None:
        """For a recording that was opened again: pass over the frames that were already used."""

    def recorded(self, view: str, views: Sequence[str]) -> "Camera | None":
        """For a recording that keeps its `views` apart: a camera for one of them, which then needs no light."""
        return None


class Light(Device):
    """A lamp that `strobe` switches."""

    settle: Duration = Field(default=ms(5), description="From the confirmed switching on to full brightness.")

    @abstractmethod
    def switch(self, on: bool) -> None:
        """Return only once that is confirmed, and raise if the lamp did not stay on. While on, this is repeated."""


class Peer(Device):
    """The other end of a link, with which words are exchanged in a cycle. One thread makes all the calls."""

    cycle: Time = Field(default=ms(1), description="The time from one read to the next.")

    @abstractmethod
    def read(self) -> Sequence[int]: ...

    @abstractmethod
    def write(self, words: Sequence[int]) -> None: ...

    def listen(self, hear: Callable[[Sequence[int]], object]) -> bool:
        """A server can promise to `hear` each block, in order, and that `write` never waits, whichever thread calls."""
        return False


class Plc(Peer):
    """A way to a controller. It reads the PLC block and writes the vision block, each whole, as unsigned words."""

    def probe(self) -> None:
        """For `inspect doctor`: raise if the vision block is not there, without writing to it."""


class Belt(Peer):
    """A belt with a part sensor and a diverter. It reads (covered, accepting, moving), and writes (run, accept).

    Once the writes cease, something outside the box must stop the belt and return the diverter to reject.
    """

    gate_after: Time = Field(description="From a part reaching the sensor to the diverter opening for it.")
    gate_open: Time = Field(description="How long the diverter stays open: a little more than one part takes to pass.")
    blind: Time = Field(default=ms(100), description="Less than the time for which a part, or a gap, is at the sensor.")


class Io(Device):
    """Single inputs and outputs by name, such as `coil 3` or `Main.LeftLamp`."""

    output_delay: Duration = Field(
        default=ms(20), description="From a confirmed write to the terminal. In a PLC, that is up to two task cycles."
    )

    @abstractmethod
    def point(self, name: str, *, output: bool) -> str:
        """The one way to spell a point, or `SetupError` if there can be no such point. It needs no connection."""

    @abstractmethod
    def get(self, point: str) -> int: ...

    @abstractmethod
    def set(self, point: str, value: bool | int) -> None: ...


class InputText(str):
    """How an `Input` is told from other text once it is read."""


class OutputText(str):
    """How an `Output` is told from other text once it is read."""


Input = Annotated[str, AfterValidator(InputText)]
"""A setting of a `Wired` device that names a point to read. No two settings may name the same one."""
Output = Annotated[str, AfterValidator(OutputText)]
"""A setting of a `Wired` device that names a point to write. No two settings may name the same one."""


class Wired(Device):
    """A device on the points of an `Io`."""

    io: str = Field(alias="with", description="The name of the device that it is wired to.")

    def wire_to(self, bus: Io) -> None:
        self._bus = bus

    @property
    def bus(self) -> Io:
        return self._bus
