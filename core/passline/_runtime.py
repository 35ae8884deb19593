"""What a plugin provides to run models on some kind of processor."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal, TypeAlias

from ._errors import SetupError
from ._grid import Array
from ._plugins import find

Precision: TypeAlias = Literal["auto", "int8", "bf16", "f32"]
FASTEST_FIRST = ("openvino", "onnxruntime")


class Runtime(ABC):
    """Executes ONNX graphs that have one input and one output."""

    @abstractmethod
    def installed(self) -> bool:
        """Whether the library is there, found out without importing it."""

    @abstractmethod
    def precisions(self) -> Sequence[str]:
        """What this machine can do, fastest first, of `int8`, `bf16` and `f32`."""

    @abstractmethod
    def load(self, graph: Path, precision: str) -> Callable[[Array], Array]:
        """A function that runs the graph at `precision`. It returns a new array each time, or raises."""


def choose_runtime(wanted: str) -> tuple[str, Runtime]:
    for name in FASTEST_FIRST if wanted == "auto" else (wanted,):
        runtime = find(name, Runtime)()
        if runtime.installed():
            return name, runtime
    raise SetupError(f"the runtime {name} is not installed. Install it with: pip install {name}")
