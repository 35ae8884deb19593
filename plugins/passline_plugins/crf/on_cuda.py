"""Mean-field inference on the GPU. The kernels are in kernels.cu."""

import atexit
import threading
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

from passline import Array

from ..gpu import cuda
from .lattice import CORNERS, MIX, STEPS, axis_scales
from .mean_field import LEAST, STRONGEST
from .spatial import gaussian, norms

THREADS = 256
RUN = 4
FIRST_SLOTS = 2**16
ARGUMENTS = {
    "enclose": "PiiiPPiPPP",
    "link": "PPiP",
    "splat": "PPPiiPi",
    "blur": "PiPiPP",
    "normalise": "PPPi",
    "begin": "PiiPPP",
    "smooth_rows": "PiiPiP",
    "update": "PiiiPPifPiPPfPP",
}
OPTIONS = [f"-DLEAST={LEAST:e}f", f"-DSTRONGEST={STRONGEST:e}f"]
_lock = threading.Lock()


def source() -> str:
    return (files("passline_plugins.crf") / "kernels.cu").read_text()


def infer(
    pixels: Array,
    chances: Array,
    iterations: int,
    spatial: tuple[float, float],
    bilateral: tuple[float, float, float],
    check: Callable[[], None],
) -> Array:
    """As on the CPU. `check` would take longer than all the rest, so it is called only if a pixel looks wrong."""
    labels, height, width = chances.shape
    count, leading = height * width, labels - 1
    with _lock, cuda.current():
        gpu = _workbench()
        given, status = gpu.holding("chances", chances), gpu.zeros("status", 12)
        beliefs, leads, rows = (gpu.room(name, chances.nbytes) for name in ("beliefs", "leads", "rows"))
        gpu.launch("begin", count, 1, given, labels, count, beliefs, leads, status)
        if gpu.fetch(status, np.empty(3, np.int32))[2]:
            check()
        lattice = _Lattice(gpu, pixels, np.array([*[bilateral[0]] * 2, *[bilateral[1]] * 3]))
        across, down = (_taps(gpu, name, spatial[0], length) for name, length in (("across", width), ("down", height)))
        for _ in range(iterations):
            gpu.launch("smooth_rows", leading * count, 1, leads, width, leading * count, *across, rows)
            alike = lattice.blurred(leads, leading), lattice.slots, lattice.corners, lattice.weights, bilateral[2]
            gpu.launch("update", count, 1, given, labels, width, count, rows, *down, spatial[1], *alike, beliefs, leads)
        return gpu.fetch(beliefs, np.empty_like(chances))


class _Workbench:
    """The compiled kernels, a stream, and buffers that are kept from one picture to the next."""

    def __init__(self) -> None:
        from pycuda.compiler import SourceModule

        self._cuda = cuda.driver()
        self._module = SourceModule(source(), cuda.compiler(), OPTIONS, no_extern_c=True)
        self._kernels = {name: self._module.get_function(name).prepare(kinds) for name, kinds in ARGUMENTS.items()}
        self._stream, self._buffers = self._cuda.Stream(), dict[str, tuple[int, Any]]()
        self.slots = FIRST_SLOTS
        """How large a table suited the last picture."""

    def room(self, name: str, size: int) -> int:
        if self._buffers.get(name, (0,))[0] < size:
            self._buffers.pop(name, None)
            self._buffers[name] = size, self._cuda.mem_alloc(size)
        return int(self._buffers[name][1])

    def zeros(self, name: str, size: int, byte: int = 0) -> int:
        self._cuda.memset_d8_async(place := self.room(name, size), byte, size, self._stream)
        return place

    def holding(self, name: str, array: Array) -> int:
        self._cuda.memcpy_htod_async(place := self.room(name, array.nbytes), array, self._stream)
        return place

    def fetch(self, place: int, out: Array) -> Array:
        self._cuda.memcpy_dtoh_async(out, place, self._stream)
        self._stream.synchronize()
        return out

    def launch(self, kernel: str, threads: int, planes: int, *arguments: float) -> None:
        blocks = -(-threads // THREADS), planes
        self._kernels[kernel].prepared_async_call(blocks, (THREADS, 1, 1), self._stream, *arguments)


@cache
def _workbench() -> _Workbench:
    atexit.register(_clear_away)
    return _Workbench()


def _clear_away() -> None:
    """Left to itself, pycuda would try this in no context, and complain."""
    with cuda.current():
        _workbench.cache_clear()


class _Lattice:
    def __init__(self, gpu: _Workbench, pixels: Array, sigmas: Array) -> None:
        self._gpu, self._count = gpu, pixels.shape[0] * pixels.shape[1]
        count, packed = (
            self._count,
            MIX[:CORNERS].tobytes() + STEPS.tobytes() + axis_scales(sigmas).tobytes() + bytes(4),
        )
        axes = gpu.holding("axes", np.frombuffer(packed, np.uint8))
        picture = gpu.holding("pixels", pixels), pixels.size // count, pixels.shape[1], count
        self.corners, self.weights = (gpu.room(name, 4 * CORNERS * count) for name in ("corners", "weights"))
        while True:
            self.slots = slots = gpu.slots
            self._table, status = gpu.zeros("table", 8 * slots, 0xFF), gpu.zeros("status", 12)
            gpu.launch("enclose", count, 1, *picture, axes, self._table, slots, self.corners, self.weights, status)
            points, overfull, _ = gpu.fetch(status, np.empty(3, np.int32)).tolist()
            gpu.slots = max(FIRST_SLOTS, 2 ** (3 * points).bit_length(), 4 * slots * overfull)
            if not overfull and 2 * points < slots:
                break
        self._beside = gpu.room("beside", 8 * CORNERS * slots)
        gpu.launch("link", slots, CORNERS, axes, self._table, slots, self._beside)
        gpu.launch("normalise", count, 1, self.blurred(0, 1), self.corners, self.weights, count)

    def blurred(self, values: int, planes: int) -> int:
        """Where the lattice's sums lie, once these planes are splatted and blurred. A null pointer stands for ones."""
        gpu, count, slots = self._gpu, self._count, self.slots
        sums, spare = gpu.zeros("sums", 8 * planes * slots), gpu.room("spare", 8 * planes * slots)
        gpu.launch("splat", -(-count // RUN), planes, values, self.corners, self.weights, count, RUN, sums, slots)
        for axis in range(CORNERS):
            gpu.launch("blur", slots, planes, self._table, slots, self._beside, axis, sums, spare)
            sums, spare = spare, sums
        return sums


def _taps(gpu: _Workbench, name: str, sigma: float, length: int) -> tuple[int, int]:
    kernel = gaussian(sigma, length)
    return gpu.holding(name, np.concatenate([kernel, norms(sigma, length)])), len(kernel) // 2
