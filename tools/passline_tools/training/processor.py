"""What a network is trained on, and in which arithmetic."""

import ctypes
import os
import platform
from dataclasses import dataclass

import numpy as np
import torch

from passline import Array, ModelInfo, SetupError

from .networks import Network
from .plan import Arithmetic, DeviceName

TYPES = {"bf16": torch.bfloat16, "f16": torch.float16, "f32": torch.float32}
MOST_WORKERS = 6
M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4


class Processor:
    """Mixed precision is used where the hardware has it. The weights always stay in f32."""

    def __init__(self, device: DeviceName, precision: Arithmetic) -> None:
        if device == "cuda" and not torch.cuda.is_available():
            raise SetupError("PyTorch finds no CUDA device. Check the driver, or use --device cpu")
        self.device = "cuda" if device != "cpu" and torch.cuda.is_available() else "cpu"
        self.precision = self._fastest() if precision == "auto" else precision
        self.workers = min(len(os.sched_getaffinity(0)) - 1, MOST_WORKERS) if self.device == "cuda" else 0
        """How many processes draw the batches."""
        if platform.libc_ver()[0] == "glibc":
            # It would hand each large tensor back to the system, and fault it in again page by page in the next step.
            ctypes.CDLL(None).mallopt(M_MMAP_MAX, 0)
            ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, 2**31 - 1)

    def _fastest(self) -> str:
        if self.device == "cuda":
            return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "f16"
        return "bf16" if torch.cpu._is_avx512_bf16_supported() else "f32"

    def place(self, network: Network) -> Network:
        network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        return network

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device, TYPES[self.precision], enabled=self.precision != "f32")

    def scaler(self) -> torch.GradScaler:
        return torch.GradScaler(self.device, enabled=self.precision == "f16")


@dataclass(frozen=True)
class Live:
    """A PyTorch network in the place of an open model, so that it is scored by the code that inspects parts."""

    network: Network
    info: ModelInfo

    def output(self, pixels: Array) -> Array:
        with torch.inference_mode():
            output: Array = self.network(self.network.stack([np.ascontiguousarray(pixels)]))[0].cpu().numpy()
        return output
