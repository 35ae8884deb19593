"""Models on any processor, through ONNX Runtime."""

from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path

from passline import Array, Runtime


class OnnxRuntime(Runtime):
    """Runs on the CPU, in int8 where the model has such a graph."""

    def installed(self) -> bool:
        return find_spec("onnxruntime") is not None

    def precisions(self) -> Sequence[str]:
        return ["int8", "f32"]

    def load(self, graph: Path, precision: str) -> Callable[[Array], Array]:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.enable_mem_pattern = False  # it would keep a block of memory for each size of picture
        session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        session.disable_fallback()
        name = session.get_inputs()[0].name
        return lambda pixels: session.run(None, {name: pixels})[0]
