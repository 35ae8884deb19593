"""What every GPU runtime does alike: tiles go up, the graph is replayed, and one result comes down."""

import math
import threading
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

import numpy as np
import onnx

from passline import Accelerated, Array, Box, InspectionError, Model, ModelInfo, SetupError

from ..segment import decided, probability
from ..tiling import Tile
from .graph import labels_on_gpu

Shape = tuple[int, ...]
BATCH_PIXELS = 2048**2
LEAST_AGREEMENT = 0.98


def shapes(graph: onnx.ModelProto, info: ModelInfo, side: int) -> tuple[Shape, Shape]:
    """The smallest and the largest input, for tiles of up to `side` pixels."""
    smallest, (width, height) = info.size or (info.stride,) * 2, info.size or (side // info.stride * info.stride,) * 2
    only = graph.graph.input[0].type.tensor_type.shape.dim[0].dim_value if info.fit == "tile" else 1
    return (1, *smallest[::-1], 3), (only or max(1, BATCH_PIXELS // (width * height)), height, width, 3)


class Replayable(Protocol):
    def replay(self) -> None: ...

    def reset(self) -> None: ...


class Session(Accelerated):
    """Runs a `gpu_graph`. A shape that comes twice in a row is recorded as a CUDA graph, until another comes."""

    def __init__(self, largest: Shape) -> None:
        self.batch, self.side, self._largest = largest[0], max(largest[1:3]), largest
        self._last: tuple[Shape, int] | None = None
        self._recording: Replayable | None = None
        self._lock = threading.Lock()

    @abstractmethod
    def _on_gpu(self) -> AbstractContextManager[object]:
        """Within which the other methods are called."""

    @abstractmethod
    def _upload(self, tiles: Sequence[Array] | Array, log_odds: float) -> None: ...

    @abstractmethod
    def _enqueue(self, shape: Shape) -> None: ...

    @abstractmethod
    def _record(self, shape: Shape) -> Replayable: ...

    @abstractmethod
    def _download(self, name: str) -> tuple[Array, float]:
        """A copy of one output, and the mean. Unless the graph has run since the upload, the mean is NaN."""

    @abstractmethod
    def _free(self) -> None: ...

    def __call__(self, tiles: Sequence[Array] | Array) -> Array:
        return self._run(tiles, 0, "output")

    def label(self, tiles: Sequence[Array], log_odds: float) -> Array:
        return self._run(tiles, log_odds, "labels")[:, 0]

    def close(self) -> None:
        with self._lock, self._on_gpu():
            self._forget()
            self._free()

    def proven(self, folder: Path, info: ModelInfo) -> "Session":
        """Itself, once the largest input has fitted in memory and a replay has labelled pixels as the CPU would."""
        try:
            with np.load(folder / Model.REFERENCE) as reference:
                pixels = reference["pixels"]
            for tiles in (np.zeros(self._largest, np.uint8), *[np.zeros_like(pixels[None])] * 2):
                self(tiles)
            if labels_on_gpu(info):
                self._compare_labels(pixels, info)
        except Exception:
            self.close()
            raise
        return self

    def _compare_labels(self, pixels: Array, info: ModelInfo) -> None:
        whole = Box(0, 0, pixels.shape[1] * info.shrink, pixels.shape[0] * info.shrink)
        logits, tile = self([pixels])[0, : len(info.classes)], Tile(whole, whole)
        odds = decided(logits, tile, 0)[0]
        middle = float(odds.mean()) - 1e-3  # so that much is found, whatever the model makes of this pattern
        agreement = np.mean(self.label([pixels], middle)[0] == decided(logits, tile, middle)[1])
        if agreement < LEAST_AGREEMENT:
            raise SetupError(
                f"it labels only {agreement:.0%} of the pixels as the CPU does at {probability(middle):.0%}"
            )

    def _run(self, tiles: Sequence[Array] | Array, log_odds: float, wanted: str) -> Array:
        shape = len(tiles), *tiles[0].shape
        if any(size > most for size, most in zip(shape, self._largest, strict=True)):
            raise InspectionError(f"the GPU is set up for pixels of up to shape {self._largest}, and not {shape}")
        with self._lock, self._on_gpu():
            self._upload(tiles, log_odds)
            # cuDNN sets itself up for each thread, which it cannot do while it is being recorded.
            if (this := (shape, threading.get_ident())) == self._last:
                self._recording = self._recording or self._record(shape)
                self._recording.replay()
            else:
                self._forget()
                self._enqueue(shape)
                self._last = this
            result, mean = self._download(wanted)
        if not math.isfinite(mean):
            raise InspectionError("the GPU gave no output, or one with NaN or infinite values")
        return result

    def _forget(self) -> None:
        if self._recording:
            self._recording.reset()
        self._last = self._recording = None
