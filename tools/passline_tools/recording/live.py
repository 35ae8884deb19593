"""What a running station tells the web station. It goes over a socket, so that a full disk can still be reported."""

import base64
import math
import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel

from passline import Frame, Line, State
from passline_plugins.records.record import Record, Setup

from ..overlay import overlay_jpeg
from .lot import LotFile
from .writer import Entry

if TYPE_CHECKING:
    from .recorder import Recorder

PATIENCE, DRAWING_PATIENCE = 2.0, 0.15
DRAWING_SHARE = 0.1
"""Of a core, at most. Large frames on a quick line are therefore drawn less often than the verdict is shown."""


class Live(BaseModel):
    """A station at this moment."""

    state: Literal["running", "waiting", "fault", "stopped", "silent"]
    cause: str = ""
    lot: str = ""
    alarms: list[str] = []
    latest: Record | None = None
    overlay: str | None = None
    """A JPEG in base 64."""
    overlay_of: str = ""
    """The ID of the part that it shows: the latest, or one before."""


def ask(folder: Path) -> Live:
    """The state of the station that keeps its records in `folder`."""
    try:
        with socket.socket(socket.AF_UNIX) as line, _address(folder) as address:
            line.settimeout(PATIENCE)
            line.connect(address)
            return Live.model_validate_json(b"".join(iter(partial(line.recv, 2**20), b"")))
    except (FileNotFoundError, ConnectionRefusedError):
        return Live(state="stopped", lot=LotFile(folder).news() or "")
    except (OSError, ValueError):
        return Live(state="silent", cause="the station does not answer")


class LiveServer:
    """It draws the latest part only when asked, so a screen that nobody has open costs nothing."""

    def __init__(self, folder: Path, line: Line, recorder: "Recorder") -> None:
        self._folder, self._line, self._recorder = folder, line, recorder
        self._socket: socket.socket | None = None
        self._drawn: tuple[str, str | None] = "", None
        self._draw_at = 0.0

    def close(self) -> None:
        if self._socket:
            with suppress(OSError), self._socket, _address(self._folder) as address:
                self._socket.shutdown(socket.SHUT_RDWR)
                Path(address).unlink()

    def listen(self) -> None:
        """Unless it does so already, another run on these records does, or there is no room even for a socket."""
        if self._socket:
            return
        with suppress(OSError):
            self._folder.mkdir(0o750, parents=True, exist_ok=True)
            with _address(self._folder) as address, socket.socket(socket.AF_UNIX) as probe:
                probe.setblocking(False)
                try:
                    return probe.connect(address)
                except (FileNotFoundError, ConnectionRefusedError):
                    Path(address).unlink(missing_ok=True)
                self._socket = socket.create_server(address, family=socket.AF_UNIX)
            threading.Thread(target=self._serve, args=[self._socket], daemon=True).start()

    def _serve(self, server: socket.socket) -> None:
        with suppress(OSError):
            while True:
                with server.accept()[0] as asker, suppress(OSError):
                    asker.settimeout(PATIENCE)
                    asker.sendall(self._live().model_dump_json().encode())

    def _live(self) -> Live:
        (state, cause), recorder = self._line.status, self._recorder
        latest = None
        if entry := recorder.latest:
            id, lot, inspection = entry
            recipe = self._line.recipes[inspection.recipe]
            setup = Setup.of(recipe, inspection.runtime)
            latest = Record.of(inspection, recipe, setup, id=id, station=recorder.name, lot=lot)
            if self._drawn[0] != id and time.monotonic() > self._draw_at:
                self._draw_at = math.inf
                (artist := threading.Thread(target=self._draw, args=[entry], daemon=True)).start()
                artist.join(DRAWING_PATIENCE)
        drawn, overlay = self._drawn
        return Live(
            state="running" if state is State.RUN else "fault" if state is State.FAULT else "waiting",
            cause=cause,
            lot=recorder.lot,
            alarms=recorder.alarms,
            latest=latest,
            overlay=overlay,
            overlay_of=drawn,
        )

    def _draw(self, entry: Entry) -> None:
        began, overlay = time.thread_time(), None
        if any(isinstance(each, Frame) for each in entry.inspection.results.values()):
            with suppress(Exception):  # the verdict must show, with or without it
                overlay = overlay_jpeg(self._line.recipes[entry.inspection.recipe], entry.inspection)
        self._drawn = entry.id, base64.b64encode(overlay).decode() if overlay else None
        self._draw_at = time.monotonic() + (time.thread_time() - began) / DRAWING_SHARE


@contextmanager
def _address(folder: Path) -> Iterator[str]:
    """In the folder, whose permissions guard it. A socket's path must be short, and the folder's may not be."""
    descriptor = os.open(folder, os.O_PATH)
    try:
        yield f"/proc/self/fd/{descriptor}/live"
    finally:
        os.close(descriptor)
