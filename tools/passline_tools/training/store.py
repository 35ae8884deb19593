"""Keeps decoded pixels in a temporary file, so that a set may be larger than the memory."""

import math
import tempfile
from typing import IO

import numpy as np

from passline import Array, SetupError


class Store:
    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._places = file, list[tuple[int, tuple[int, ...]]]()

    def add(self, pixels: Array) -> None:
        self._places.append((self._file.tell(), pixels.shape))
        try:
            self._file.write(pixels.tobytes())
            self._file.flush()
        except OSError as error:
            raise SetupError(f"cannot write to {tempfile.gettempdir()}: {error.strerror}. Set TMPDIR") from None

    def arrays(self) -> list[Array]:
        """All that were added, mapped from the file. They outlive it."""
        whole = np.asarray(np.memmap(self._file, np.uint8, "r+"))
        return [whole[start : start + math.prod(shape)].reshape(shape) for start, shape in self._places]
