"""Feeds a graph in PyTorch through pinned memory and a CUDA graph."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor

from passline import Array, InspectionError, Model
from passline_plugins.gpu.cuda import OUT_OF_MEMORY
from passline_plugins.gpu.graph import gpu_graph
from passline_plugins.gpu.session import Session, Shape, shapes

from .program import Program

WIDE_TILE, ROOMY_CARD = 2560, 20e9
"""With that many bytes, a 5 MP frame takes one pass, and no pixel is computed twice."""


class Execution(Session):
    def __init__(self, graph: onnx.ModelProto, largest: Shape) -> None:
        super().__init__(largest)
        self._stream = torch.cuda.Stream()  # type: ignore[no-untyped-call]
        with self._on_gpu():
            self._program = Program(graph, "cuda")
            self._pixels = torch.empty(math.prod(largest), dtype=torch.uint8, device="cuda")
            self._log_odds = torch.zeros(1, device="cuda")
        self._host = {"pixels": torch.empty(len(self._pixels), dtype=torch.uint8, pin_memory=True)}
        self._outputs: dict[str, Tensor] = {}

    @staticmethod
    def of(path: Path, precision: str) -> Session:
        info, roomy = Model(path=path.parent).info, torch.cuda.get_device_properties().total_memory > ROOMY_CARD
        graph = gpu_graph(path, precision, info)
        _, largest = shapes(graph, info, max(info.tile, WIDE_TILE * roomy))
        return Execution(graph, largest).proven(path.parent, info)

    @contextmanager
    def _on_gpu(self) -> Iterator[None]:
        try:
            with torch.inference_mode(), torch.cuda.stream(self._stream):
                yield
        except torch.OutOfMemoryError:
            raise InspectionError(OUT_OF_MEMORY) from None

    def _upload(self, tiles: Sequence[Array] | Array, log_odds: float) -> None:
        shape = len(tiles), *tiles[0].shape
        pinned = self._host["pixels"][: math.prod(shape)]
        np.stack(list(tiles), out=pinned.numpy().reshape(shape))
        self._pixels[: len(pinned)].copy_(pinned, non_blocking=True)
        self._log_odds.fill_(log_odds)
        if self._outputs:
            self._outputs["mean"].fill_(math.nan)

    def _enqueue(self, shape: Shape) -> None:
        self._outputs = {}
        self._outputs = self._program(
            {"pixels": self._pixels[: math.prod(shape)].view(shape), "log_odds": self._log_odds}
        )

    def _record(self, shape: Shape) -> torch.cuda.CUDAGraph:
        torch.cuda.empty_cache()  # or the memory of each earlier recording would stay taken
        recording = torch.cuda.CUDAGraph()
        recording.capture_begin(capture_error_mode="thread_local")
        try:
            self._enqueue(shape)
        finally:
            recording.capture_end()
        return recording

    def _download(self, name: str) -> tuple[Array, float]:
        output = self._outputs[name]
        if name not in self._host or len(self._host[name]) < output.numel():
            self._host[name] = torch.empty(output.numel(), dtype=output.dtype, pin_memory=True)
        pinned = self._host[name][: output.numel()].view(output.shape).copy_(output, non_blocking=True)
        mean = self._outputs["mean"].item()  # which waits for the stream
        return pinned.numpy().copy(), mean

    def _free(self) -> None:
        del self._program, self._pixels, self._outputs, self._host
        torch.cuda.empty_cache()
