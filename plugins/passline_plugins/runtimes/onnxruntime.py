"""Models on any processor, through ONNX Runtime."""

from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import ClassVar

from passline import Array, Runtime, SetupError


class OnnxRuntime(Runtime):
    """Runs on the CPU, in int8 where the model has such a graph."""

    installation = "Run: pip install onnxruntime"
    provider: ClassVar = "CPUExecutionProvider"

    def installed(self) -> bool:
        return find_spec("onnxruntime") is not None

    def precisions(self) -> Sequence[str]:
        return ["int8", "f32"]

    def load(self, graph: Path, precision: str) -> Callable[[Array], Array]:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.enable_mem_pattern = False  # it would keep a block of memory for each size of picture
        options.intra_op_num_threads = self.threads or 0
        session = onnxruntime.InferenceSession(graph, options, providers=[self.provider], enable_fallback=False)
        if self.provider not in session.get_providers():  # it only logs that, and goes on without
            raise SetupError(f"ONNX Runtime cannot start its {self.provider}. Check its CUDA and cuDNN libraries")
        name = session.get_inputs()[0].name
        return lambda pixels: session.run(None, {name: pixels})[0]


class OnnxRuntimeCuda(OnnxRuntime):
    """Runs on the GPU, with the package onnxruntime-gpu."""

    on_gpu = True
    installation = "Run: pip uninstall onnxruntime && pip install onnxruntime-gpu"
    provider: ClassVar = "CUDAExecutionProvider"

    def installed(self) -> bool:
        if not super().installed():
            return False
        import onnxruntime

        return self.provider in onnxruntime.get_available_providers()

    def precisions(self) -> Sequence[str]:
        return ["f32"]
