"""A camera over the simulated belt: it shows whatever is in front of it when it is asked."""

import json
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache

from pydantic import Field

from passline import Camera, Frame, LostFrame, read_frame

from .cable import LOOPBACK


class SimCamera(Camera):
    """The camera of `inspect plc sim`, which writes its settings."""

    port: int = Field(ge=1, le=65535, description="Where the simulator tells what is in view.")
    view: str = Field(default="", description="The recipe's name for this camera.")

    @contextmanager
    def open(self) -> Iterator[None]:
        self._read = lru_cache(16)(read_frame)
        try:
            connection = socket.create_connection((LOOPBACK, self.port), timeout=5)
        except OSError:
            raise ConnectionError(f"no simulated line is running on port {self.port}") from None
        with connection, connection.makefile("rw", encoding="utf-8") as self._line:
            yield

    def grab(self) -> Frame:
        print(json.dumps(self.view), file=self._line, flush=True)
        if not (answer := self._line.readline()):
            raise ConnectionError("the simulated line has stopped")
        name, path, fault = json.loads(answer)
        if fault:
            raise LostFrame(fault, name)
        frame = self._read(path)
        return replace(frame, part=name, bits=frame.depth())
