"""Messages between the station's processes. Pixels travel beside them, in shared memory."""

import mmap
import os
import pickle
import select
import socket
import tempfile
from collections.abc import Sequence
from typing import Any

LONGEST_MESSAGE = 16384
LONGEST_TEXT = 1000
MOST_PARCELS = 2
ALIGNMENT = 64


class Parcel:
    """A value in a nameless file in memory, which can be passed on unopened and is freed with its last holder.

    Arrays are not pickled: their bytes are stored as they are, and are used where they lie.
    """

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor

    def __del__(self, close: Any = os.close) -> None:
        close(self.descriptor)

    @staticmethod
    def of(value: object) -> "Parcel":
        arrays: list[pickle.PickleBuffer] = []
        outline = pickle.dumps(value, 5, buffer_callback=arrays.append)
        with tempfile.TemporaryFile(dir="/dev/shm") as file:
            file.write(pickle.dumps((outline, [array.raw().nbytes for array in arrays])))
            for array in arrays:
                file.write(bytes(-file.tell() % ALIGNMENT))
                file.write(array.raw())
            return Parcel(os.dup(file.fileno()))

    def open(self, *, keep: bool = False) -> Any:
        """The value, with read-only arrays. To `keep` it for long, they are copied, since each map costs a file."""
        memory = mmap.mmap(self.descriptor, 0, mmap.MAP_SHARED | mmap.MAP_POPULATE, mmap.PROT_READ)
        outline, sizes = pickle.load(memory)
        view, place, arrays = memoryview(memory[:] if keep else memory), memory.tell(), []
        for size in sizes:
            place += -place % ALIGNMENT
            arrays.append(view[place : place + size])
            place += size
        return pickle.loads(outline, buffers=arrays)


class Channel:
    """One end of a pair of sockets. A message comes whole or not at all, so a frozen sender blocks nobody."""

    def __init__(self, end: socket.socket) -> None:
        self._end = end
        end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, LONGEST_MESSAGE)  # bounds the parcels under way

    def fileno(self) -> int:
        return self._end.fileno()

    def close(self) -> None:
        self._end.close()

    def hang_up(self) -> None:
        """Tell the far end that nothing more will come, and go on listening."""
        self._end.shutdown(socket.SHUT_WR)

    def never_wait(self) -> None:
        """From now on, raise `BlockingIOError` where a call would wait."""
        self._end.setblocking(False)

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
        return *pickle.loads(message), *map(Parcel, descriptors)


def brief(text: str) -> str:
    """Text that fits in a message."""
    return text if len(text) <= LONGEST_TEXT else f"{text[:LONGEST_TEXT]}..."
