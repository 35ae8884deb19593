"""Messages between the station's processes. Pixels travel beside them, in shared memory."""

import os
import pickle
import select
import socket
from collections.abc import Sequence
from typing import Any

from ._parcel import Parcel

LONGEST_MESSAGE = 16384
LONGEST_TEXT = 1000
MOST_PARCELS = 2


class Channel:
    """One end of a pair of sockets. A message comes whole or not at all, so a frozen sender blocks nobody."""

    def __init__(self, end: socket.socket) -> None:
        self._end = end
        end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, LONGEST_MESSAGE)  # bounds the parcels under way

    @staticmethod
    def pair() -> tuple["Channel", "Channel"]:
        near, far = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        return Channel(near), Channel(far)

    def detach(self) -> int:
        return self._end.detach()

    def fileno(self) -> int:
        return self._end.fileno()

    def close(self) -> None:
        self._end.close()

    def hang_up(self) -> None:
        """Tell the far end that nothing more will come, and go on listening."""
        self._end.shutdown(socket.SHUT_WR)

    def set_waiting(self, waiting: bool) -> None:
        """Without it, a call that would wait raises `BlockingIOError`."""
        self._end.setblocking(waiting)

    def poll(self, seconds: float) -> bool:
        watch = select.poll()
        watch.register(self, select.POLLIN)
        return bool(watch.poll(1000 * seconds))

    def send(self, *message: Any, parcels: Sequence[Parcel] = ()) -> None:
        socket.send_fds(self._end, [pickle.dumps(message)], [parcel.descriptor for parcel in parcels])

    def receive(self) -> tuple[Any, ...]:
        """The items of the next message, and then its parcels. Raises `ConnectionError` once the far end has gone."""
        message, descriptors, _, _ = socket.recv_fds(self._end, LONGEST_MESSAGE, MOST_PARCELS)
        if not message:
            raise ConnectionResetError
        for descriptor in descriptors:  # a program that a plugin runs must not keep them open
            os.set_inheritable(descriptor, False)
        return *pickle.loads(message), *map(Parcel, descriptors)


def brief(text: str) -> str:
    """Text that fits in a message."""
    return text if len(text) <= LONGEST_TEXT else f"{text[:LONGEST_TEXT]}..."
