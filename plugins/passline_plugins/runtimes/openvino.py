"""Models on x86-64 processors, through OpenVINO."""

from collections.abc import Callable, Sequence
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from passline import Array, Runtime


class OpenVino(Runtime):
    """Runs on the CPU, in int8 or bf16 where it can."""

    installation = "On x86-64, run: pip install openvino"

    @cached_property
    def _core(self) -> Any:
        import openvino

        return openvino.Core()

    def installed(self) -> bool:
        return find_spec("openvino") is not None

    def precisions(self) -> Sequence[str]:
        capabilities = self._core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        return [*(precision for precision in ("int8", "bf16") if precision.upper() in capabilities), "f32"]

    def load(self, graph: Path, precision: str) -> Callable[[Array], Array]:
        # Left to itself, OpenVINO picks bf16 on some processors, and results would differ between boxes.
        settings = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_PRECISION_HINT": "bf16" if precision == "bf16" else "f32"}
        if self.threads:  # unpinned, or every worker would choose the first core
            settings |= {"INFERENCE_NUM_THREADS": str(self.threads), "ENABLE_CPU_PINNING": "NO"}
        model = self._core.read_model(graph)
        # With one picture at a time, a graph of one size has no open shape left, and runs up to twice as fast.
        model.reshape([1, *model.input().partial_shape[1:]])
        request = self._core.compile_model(model, "CPU", settings).create_infer_request()
        return lambda pixels: request.infer(pixels)[0]
