"""What opens and closes: devices and models."""

from abc import abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Annotated

from pydantic import Field

from ._frames import Frame
from ._settings import Settings
from ._units import Duration, Positive


class Resource(Settings):
    """The settings of something that is opened once, before the first part. Its handles go in `_attributes`."""

    def open(self) -> AbstractContextManager[object]:
        """Take hold of the real thing until the context ends. Raise `SetupError` to say why that failed."""
        return nullcontext()


class Device(Resource):
    """A resource that a station file names, by its class name in snake case."""


class Camera(Device):
    """A source of frames."""

    every: Annotated[Duration, Positive] | None = Field(
        default=None, description="The least time between two triggers."
    )

    @abstractmethod
    def grab(self) -> Frame | None:
        """The frame for this trigger, or None if there will be no more. Raising makes this one part ERROR."""

    def frame_count(self) -> int | None:
        """How many frames the open camera will give, if it knows."""
        return None


class Plc(Device):
    """A way to show registers to a controller. It runs in a process of its own."""

    @abstractmethod
    def write(self, words: Sequence[int]) -> None:
        """Replace the whole vision block, so that no reader sees half of it."""
