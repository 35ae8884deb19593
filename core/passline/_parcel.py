"""Values in shared memory."""

import errno
import fcntl
import mmap
import os
import pickle
import struct
from contextlib import suppress
from typing import Any

HEADER = struct.Struct("QQ")
ALIGNMENT = 64
WORTH_MAPPING = 200_000
"""Fewer bytes are copied sooner than they are mapped."""
MOST_KEPT = 8
_kept: list[int] = []
"""Files to use again, since fresh memory for a large frame costs milliseconds to get and to give back."""


class Parcel:
    """A value in a nameless file in memory. It can be passed on unopened, and no process can leave it behind.

    Arrays are not pickled: their bytes are stored as they are, and are used where they lie.
    """

    def __init__(self, descriptor: int) -> None:
        """Takes over any open file, which can then be sent along with a message."""
        self.descriptor = descriptor

    def __del__(self, close: Any = os.close) -> None:
        close(self.descriptor)

    @staticmethod
    def of(value: object, vacant: "Parcel | None" = None) -> "Parcel":
        arrays: list[pickle.PickleBuffer] = []
        outline = pickle.dumps(value, 5, buffer_callback=arrays.append)
        parcel, places, end = vacant or Parcel.vacant(), [], ALIGNMENT
        for array in map(pickle.PickleBuffer.raw, arrays):
            places.append(slice(end, end + len(array)))
            end += parcel._write(array, end) + -len(array) % ALIGNMENT
        length = end + parcel._write(pickle.dumps((outline, places)), end)
        parcel._write(HEADER.pack(end, length), 0)
        return parcel

    @staticmethod
    def vacant() -> "Parcel":
        """A parcel is locked for as long as any process holds it or an array from it. The kernel keeps that count."""
        for file in _kept:
            parcel = Parcel(os.open(f"/proc/self/fd/{file}", os.O_RDWR))
            with suppress(BlockingIOError):
                fcntl.flock(parcel.descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return parcel
        file = os.open("/dev/shm", os.O_TMPFILE | os.O_RDWR, 0o600)
        if len(_kept) >= MOST_KEPT:
            return Parcel(file)
        _kept.append(file)
        return Parcel.vacant()

    def open(self, *, keep: bool = False) -> Any:
        """The value, with read-only arrays. To `keep` it for long, they are copied, since each map costs a file."""
        end, length = HEADER.unpack(os.pread(self.descriptor, HEADER.size, 0))
        if keep or length < WORTH_MAPPING:
            memory = memoryview(os.pread(self.descriptor, length, 0))
        else:
            memory = memoryview(mmap.mmap(self.descriptor, length, mmap.MAP_SHARED | mmap.MAP_POPULATE, mmap.PROT_READ))
        outline, places = pickle.loads(memory[end:])
        return pickle.loads(outline, buffers=[memory[place] for place in places])

    def _write(self, data: bytes | memoryview, place: int) -> int:
        if os.pwrite(self.descriptor, data, place) < len(data):  # the rest would be an earlier part's pixels
            raise OSError(errno.ENOSPC, "/dev/shm is full")
        return len(data)
