"""Feeds a TensorRT execution context through pycuda."""

import math
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from passline import Array, InspectionError

from ...gpu import cuda
from ...gpu.session import Session, Shape
from .engines import failure

TYPES = {"pixels": np.uint8, "log_odds": np.float32, "output": np.float32, "mean": np.float32, "labels": np.uint8}
NAN_BITS = 0xFFFFFFFF


class Execution(Session):
    """Each tensor has one buffer on the GPU and one in pinned memory, both as large as it can ever be."""

    def __init__(self, engine: Any, context: Any, largest: Shape) -> None:
        super().__init__(largest)
        self._cuda, self._engine, self._context = cuda.driver(), engine, context
        self._stream = self._cuda.Stream()
        self._reshape(largest)
        self._host = {
            name: self._cuda.pagelocked_empty(math.prod(self._shape_of(name)), TYPES[name]) for name in engine
        }
        self._device = {name: self._cuda.mem_alloc(buffer.nbytes) for name, buffer in self._host.items()}
        for name, memory in self._device.items():
            if not context.set_tensor_address(name, int(memory)):
                raise InspectionError(failure(f"take the buffer for {name}"))

    def _on_gpu(self) -> AbstractContextManager[object]:
        return cuda.current()

    def _upload(self, tiles: Sequence[Array] | Array, log_odds: float) -> None:
        pixels = np.stack(list(tiles), out=self._pinned("pixels", (len(tiles), *tiles[0].shape)))
        self._cuda.memcpy_htod_async(self._device["pixels"], pixels, self._stream)
        if "log_odds" in self._device:
            bits = int(np.float32(log_odds).view(np.uint32))
            self._cuda.memset_d32_async(self._device["log_odds"], bits, 1, self._stream)
        self._cuda.memset_d32_async(self._device["mean"], NAN_BITS, 1, self._stream)

    def _enqueue(self, shape: Shape) -> None:
        self._reshape(shape)
        self._execute()

    def _record(self, shape: Shape) -> cuda.Recording:
        return cuda.Recording(self._stream.handle, self._execute)

    def _download(self, name: str) -> tuple[Array, float]:
        result, mean = self._pinned(name, self._shape_of(name)), self._host["mean"]
        self._cuda.memcpy_dtoh_async(result, self._device[name], self._stream)
        self._cuda.memcpy_dtoh_async(mean, self._device["mean"], self._stream)
        self._stream.synchronize()
        return result.copy(), float(mean[0])

    def _free(self) -> None:
        del self._context, self._engine, self._device, self._host, self._stream

    def _reshape(self, shape: Shape) -> None:
        if not self._context.set_input_shape("pixels", shape):
            raise InspectionError(failure(f"take pixels of shape {shape}"))

    def _execute(self) -> None:
        if not self._context.execute_async_v3(self._stream.handle):
            raise InspectionError(failure("run the engine"))

    def _shape_of(self, name: str) -> Shape:
        return tuple(self._context.get_tensor_shape(name))

    def _pinned(self, name: str, shape: Shape) -> Array:
        view: Array = self._host[name][: math.prod(shape)].reshape(shape)
        return view
