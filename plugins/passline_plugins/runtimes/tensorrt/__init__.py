"""Models on NVIDIA cards and Jetsons, through TensorRT 10, 11 or TensorRT-RTX."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from passline import Accelerated, Runtime

EDITIONS = ("tensorrt", "tensorrt_rtx")
PRECISIONS = ("f16", "f32")


def edition() -> str | None:
    return next(filter(find_spec, EDITIONS), None)


class TensorRt(Runtime):
    """Runs on the GPU, from an engine that is built once for each model and kept."""

    on_gpu = True
    installation = "In Passline's source folder, run: pip install '.[tensorrt]'"

    def installed(self) -> bool:
        return bool(edition()) and all(map(find_spec, ("pycuda", "onnx", "cuda")))

    def precisions(self) -> Sequence[str]:
        from ...gpu import cuda

        cuda.driver()
        return PRECISIONS

    def load(self, graph: Path, precision: str) -> Accelerated:
        from ...gpu import cuda
        from .engines import Blueprint
        from .execution import Execution

        blueprint = Blueprint(graph.parent, precision)
        with cuda.current():
            execution = Execution(*blueprint.started(), blueprint.largest)
        return execution.proven(graph.parent, blueprint.info)
