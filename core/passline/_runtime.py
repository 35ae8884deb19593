"""What a plugin provides to run models on some kind of processor."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import ClassVar, Literal, TypeAlias

from ._errors import SetupError
from ._grid import Array
from ._plugins import find
from ._resources import Resource

Precision: TypeAlias = Literal["auto", "int8", "bf16", "f16", "f32"]
FASTEST_FIRST = ("tensorrt", "openvino", "onnxruntime")


class Runtime(ABC):
    """Executes ONNX graphs that have one input and one output."""

    on_gpu: ClassVar[bool] = False
    installation: ClassVar[str] = "See its plugin's documentation"
    """What to do when it is not installed."""

    def __init__(self, threads: int | None = None) -> None:
        self.threads = threads
        """The most that a model may take on the CPU. None leaves it to the runtime."""

    @abstractmethod
    def installed(self) -> bool:
        """Whether the library is there, found out without importing it."""

    @abstractmethod
    def precisions(self) -> Sequence[str]:
        """What this machine can do, fastest first, of `int8`, `bf16`, `f16` and `f32`. If nothing, it raises why."""

    @abstractmethod
    def load(self, graph: Path, precision: str) -> Callable[[Array], Array]:
        """A function that runs the graph on a batch of one picture. It returns a new array each time, or raises."""


class Accelerated(ABC):
    """What `load` gives on a GPU. It takes several tiles of one size at once, and can label their pixels there."""

    side: int
    """No tile is wider or taller."""
    batch: int
    """The most tiles at once."""

    @abstractmethod
    def __call__(self, tiles: Sequence[Array] | Array) -> Array:
        """The graph's output for each tile. It raises rather than give one that is not finite."""

    @abstractmethod
    def label(self, tiles: Sequence[Array], log_odds: float) -> Array:
        """The class index of each pixel at which a defect has more than these odds, and 0 elsewhere."""

    @abstractmethod
    def close(self) -> None:
        """Give back what it holds of the GPU."""


class Computation(Resource):
    """A resource that runs where the station says. The engine fills in these settings."""

    runtime: str = "auto"
    precision: str = "auto"
    threads: int | None = None

    @property
    @abstractmethod
    def name(self) -> str:
        """What people call it."""

    @property
    @abstractmethod
    def in_use(self) -> str:
        """What it runs on, once it is open."""


def choose_runtime(wanted: str, threads: int | None = None) -> tuple[str, Runtime]:
    """The runtime of that name, or the fastest for `auto`, with its name. One that is not installed is refused."""
    for name in FASTEST_FIRST if wanted == "auto" else (wanted,):
        runtime = find(name, Runtime)(threads)
        if runtime.installed():
            return name, runtime
    raise SetupError(f"the runtime {name} is not installed. {runtime.installation}")


def runs_on_gpu(wanted: str) -> bool:
    runtime: Runtime = choose_runtime(wanted)[1] if wanted == "auto" else find(wanted, Runtime)
    return runtime.on_gpu
