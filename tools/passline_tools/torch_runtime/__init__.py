"""Models on an NVIDIA card without TensorRT. It registers as a third party's runtime would."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from passline import Accelerated, Runtime, SetupError


class Torch(Runtime):
    """Runs on the GPU, through PyTorch."""

    on_gpu = True
    installation = "In Passline's source folder, run: pip install '.[torch]'"

    def installed(self) -> bool:
        return all(map(find_spec, ("torch", "onnx")))

    def precisions(self) -> Sequence[str]:
        import torch

        if not torch.version.cuda:
            raise SetupError("this PyTorch was built without CUDA. Install a CUDA build, as pytorch.org describes")
        if not torch.cuda.is_available():
            raise SetupError(
                f"PyTorch finds no GPU. See that nvidia-smi works for this user, and shows CUDA {torch.version.cuda} "
                "or later"
            )
        return ["f16", "f32"]

    def load(self, graph: Path, precision: str) -> Accelerated:
        from .execution import Execution

        return Execution.of(graph, precision)
