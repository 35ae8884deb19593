"""Model folders: a graph, its description, and a reference that the runtime in use must reproduce."""

import hashlib
import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field, PositiveInt, model_validator
from typing_extensions import Self

from ._errors import InspectionError, SetupError, describe
from ._frames import MAX_PIXELS
from ._grid import Array
from ._runtime import Accelerated, Computation, Runtime, choose_runtime
from ._settings import NamedByPath, Settings, read_settings
from ._yaml import Text

# How far the output may stray from the reference, as a share of its size (both root mean square).
TOLERANCES = {"f32": 0.01, "f16": 0.02, "bf16": 0.1, "int8": 0.1}


class ModelInfo(Settings):
    """What `model.yaml` says."""

    model: Literal[1] = Field(description="The format version.")
    task: Literal["segment", "detect"]
    classes: tuple[str, ...] = Field(min_length=2, max_length=256, description="The background comes first.")
    threshold: float = Field(gt=0, lt=1, description="How probable a defect must be for a pixel or box to count.")
    tile: int = Field(gt=0, description="One pass of the graph takes at most this many pixels, squared.")
    stride: int = Field(gt=0, description="The graph's input height and width are multiples of this.")
    context: int = Field(ge=0, description="How many pixels to each side of a pixel the graph must see with it.")
    size: tuple[PositiveInt, PositiveInt] | None = Field(default=None, description="The graph's only width and height.")
    fit: Literal["tile", "stretch", "letterbox"] = Field(
        default="tile", description="How a picture is brought to `size`."
    )
    shrink: int = Field(
        default=1, ge=1, le=64, description="The graph sees tiles that were made smaller by this factor."
    )
    reflectance: bool = Field(
        default=False, description="Three channels after the logits hold the picture, evenly lit."
    )
    sha256: dict[str, str] = Field(description="The hash of each file that is run.")
    network: str = ""
    width: int | None = None
    trained_on: dict[str, Any] = Field(default_factory=dict)
    scores: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _tiles_can_overlap(self) -> Self:
        if self.context % self.stride or min(self.size or [self.tile]) < 4 * max(self.context, self.stride):
            raise ValueError("context must be a multiple of stride, and a tile at least four times both")
        if self.size and any(side % self.stride for side in self.size):
            raise ValueError("size must be a multiple of stride")
        if math.prod(self.size or [self.tile] * 2) > MAX_PIXELS:
            raise ValueError(f"one pass of the graph takes at most {MAX_PIXELS // 10**6} megapixels")
        if self.fit != "tile" and not self.size:
            raise ValueError(f"fit: {self.fit} needs a size")
        return self

    @property
    def channels(self) -> tuple[int, int]:
        """How many channels each half of the output has: logits and reflectance, or a box and its defect classes."""
        return (len(self.classes), 3 * self.reflectance) if self.task == "segment" else (4, len(self.classes) - 1)


class Model(NamedByPath, Computation):
    """A model folder. A recipe gives just its path, and the station chooses the runtime and the precision."""

    GRAPH: ClassVar = "model.onnx"
    INT8_GRAPH: ClassVar = "model.int8.onnx"
    REFERENCE: ClassVar = "reference.npz"
    what: ClassVar = "a model folder"

    @model_validator(mode="wrap")
    @classmethod
    def _read_at_load(cls, written: Any, validate: Any) -> Any:
        if isinstance(written, dict) and any(isinstance(value, Text) for value in written.values()):
            raise ValueError("give just the path of the model folder")
        if isinstance(written, dict | Model):
            return validate(written)
        model = validate(written)
        model.info  # noqa: B018 - read now, so that a broken folder is reported with the recipe's other problems
        return model

    @cached_property
    def info(self) -> ModelInfo:
        """The folder's description, once its files have proved to be the ones described."""
        description = self.path / "model.yaml"
        if not description.is_file():
            raise SetupError(f"{self.path} is not a model folder: it has no model.yaml")
        info = read_settings(ModelInfo, description)
        self._check_files(info)
        return info

    def _check_files(self, info: ModelInfo) -> None:
        for name in {self.GRAPH, self.REFERENCE, *info.sha256}:
            file = self.path / name
            if not file.is_file():
                raise SetupError(f"{file} is missing")
            facts = file.stat()
            if _sha256(file, facts.st_dev, facts.st_ino, facts.st_size, facts.st_ctime_ns) != info.sha256.get(name):
                raise SetupError(f"{file} is damaged or was replaced: its hash is not the one in model.yaml")

    @contextmanager
    def open(self) -> Iterator[Self]:
        """Load the graph at the fastest precision that reproduces the reference output."""
        self._check_files(self.info)  # a worker may start long after its recipe was read
        int8 = self.INT8_GRAPH in self.info.sha256
        name, runtime = choose_runtime(self.runtime, self.threads)
        refusals: dict[str, str] = {}
        for precision in self._precisions(name, [each for each in runtime.precisions() if int8 or each != "int8"]):
            with ExitStack() as stack:
                try:
                    self._run: Callable[[Array], Array] = self._load(runtime, precision, stack)
                except Exception as error:
                    refusals.setdefault(describe(error), f"{precision} refused: {describe(error)}")
                    continue
                stack.callback(delattr, self, "_run")
                self._in_use = "; ".join([f"{name}, {precision}", *refusals.values()])
                yield self
            return
        reasons = refusals if len(refusals) == 1 else refusals.values()
        raise SetupError(f"{self.path} does not run on {name}: {'; '.join(reasons)}")

    @property
    def name(self) -> str:
        return str(self.path)

    @property
    def in_use(self) -> str:
        """The runtime and precision of the open model, and why any faster precision was refused."""
        return self._in_use

    @property
    def accelerated(self) -> Accelerated | None:
        """The open model's graph, if it is on a GPU."""
        return self._run if isinstance(self._run, Accelerated) else None

    def output(self, pixels: Array) -> Array:
        """One pass over RGB pixels: (channels, height, width) from a segmenter, (channels, boxes) from a detector."""
        return self._checked(self._run(np.ascontiguousarray(pixels[None])))

    def _precisions(self, name: str, usable: list[str]) -> list[str]:
        if self.precision == "auto":
            return usable
        if self.precision not in usable:
            raise SetupError(f"{name} cannot run {self.path} in {self.precision} here. It can in: {', '.join(usable)}")
        return [self.precision]

    def _load(self, runtime: Runtime, precision: str, stack: ExitStack) -> Callable[[Array], Array]:
        run = runtime.load(self.path / (self.INT8_GRAPH if precision == "int8" else self.GRAPH), precision)
        if isinstance(run, Accelerated):
            stack.callback(run.close)
        with np.load(self.path / self.REFERENCE) as reference:
            pixels, expected = reference["pixels"], reference["logits"]
        # Each half is judged alone: beside a box's coordinates, any error in its classes would look small.
        errors, sizes = (
            np.split(values, self.info.channels[:1])
            for values in (self._checked(run(pixels[None])) - expected, expected)
        )
        error = np.max(
            [np.linalg.norm(off) / np.linalg.norm(size) for off, size in zip(errors, sizes, strict=True) if size.size]
        )
        if not error <= (allowed := TOLERANCES[precision]):
            raise SetupError(f"its output is {error:.1%} off the reference, and at most {allowed:.0%} is allowed")
        return run

    def _checked(self, output: Array) -> Array:
        if output.ndim != (4 if self.info.task == "segment" else 3) or output.shape[1] != sum(self.info.channels):
            raise InspectionError(f"the model gave shape {output.shape} for {len(self.info.classes)} classes")
        if not np.isfinite(output).all():
            raise InspectionError("the model's output holds NaN or infinite values")
        first: Array = output[0]
        return first


@lru_cache(64)
def _sha256(file: Path, *_version: int) -> str:
    """Loading, opening and a GPU's runtime all check a folder. A file is read again only once it has changed."""
    return hashlib.sha256(file.read_bytes()).hexdigest()
