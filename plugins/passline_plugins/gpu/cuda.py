"""The GPU through pycuda, in the context that TensorRT and PyTorch use too."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from typing import Any

from passline import InspectionError, SetupError

LEAST_CAPABILITY = (7, 5)
OUT_OF_MEMORY = "the GPU is out of memory. Stop other programs that use it, or set fewer workers"


def has_pycuda() -> bool:
    return find_spec("pycuda") is not None


@cache
def driver() -> Any:
    """`pycuda.driver`, ready for use. What is wrong with the box is put in words."""
    try:
        import pycuda.driver
    except ImportError as error:
        remedy = "Install the NVIDIA driver" if "libcuda" in str(error) else "Install pycuda again, for this CUDA"
        raise SetupError(f"pycuda does not load ({error}). {remedy}") from None
    try:
        pycuda.driver.init()
        card = pycuda.driver.Device(0)
    except pycuda.driver.Error as error:
        raise SetupError(
            f"CUDA finds no GPU ({error}). See that nvidia-smi works for this user, and check CUDA_VISIBLE_DEVICES"
        ) from None
    if card.compute_capability() < LEAST_CAPABILITY and not card.integrated:
        raise SetupError(f"the {card.name()} is too old: a card must be of the Turing generation or later")
    return pycuda.driver


def card() -> str:
    device = driver().Device(0)
    return "{} (compute capability {}.{})".format(device.name(), *device.compute_capability())


@cache
def _context() -> Any:
    return driver().Device(0).retain_primary_context()


@contextmanager
def current() -> Iterator[Any]:
    """Gives the driver. The context is left on no thread's stack, so any thread may come next, or the exit."""
    cuda = driver()
    try:
        _context().push()
        try:
            yield cuda
        finally:
            _context().pop()
    except cuda.MemoryError:
        raise InspectionError(OUT_OF_MEMORY) from None


def compiler() -> str:
    if found := shutil.which("nvcc") or shutil.which("nvcc", path="/usr/local/cuda/bin"):
        return found
    raise SetupError("CUDA's compiler nvcc is missing. Install the CUDA toolkit, or add its bin folder to PATH")


class Recording:
    """A CUDA graph of all that `enqueue` puts on a stream. pycuda has no calls for these."""

    def __init__(self, stream: int, enqueue: Callable[[], None]) -> None:
        from cuda.bindings import driver

        self._calls, self._stream = driver, stream
        _checked(driver.cuStreamBeginCapture(stream, driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_THREAD_LOCAL))
        try:
            enqueue()
        finally:
            ended = driver.cuStreamEndCapture(stream)
        graph = _checked(ended)
        self._launchable = _checked(driver.cuGraphInstantiate(graph, 0))
        driver.cuGraphDestroy(graph)

    def replay(self) -> None:
        _checked(self._calls.cuGraphLaunch(self._launchable, self._stream))

    def reset(self) -> None:
        self._calls.cuGraphExecDestroy(self._launchable)


def _checked(answer: tuple[Any, ...]) -> Any:
    status, *results = answer
    if status:
        raise InspectionError(f"CUDA failed with {status.name}")
    return results[0] if results else None
