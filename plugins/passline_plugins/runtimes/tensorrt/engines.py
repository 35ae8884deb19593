"""Builds TensorRT engines, and keeps them."""

import fcntl
import hashlib
import importlib
import logging
import os
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from passline import Model, SetupError

from ...gpu import cuda
from ...gpu.graph import gpu_graph
from ...gpu.session import shapes
from . import TensorRt, edition

FLAGS = {
    "TF32": False,  # on by default, it would round f32 to the 10 bits of f16
    "STRICT_NANS": True,  # or x - x and 0 * x become 0, which can hide a NaN from the check of the output
    "REQUIRE_USER_ALLOCATION": True,  # or TensorRT-RTX may allocate as it runs, which no CUDA graph can record
}
"""The builder's flags, for the editions and versions that have them."""
DIGEST = hashlib.sha256().digest_size
log = logging.getLogger(__name__)
_errors: list[str] = []


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "passline", "engines")


@cache
def library() -> Any:
    if not (name := edition()):
        raise SetupError(f"TensorRT is not installed. {TensorRt.installation}")
    try:
        return importlib.import_module(name)
    except (ImportError, OSError) as error:
        raise SetupError(f"{name} does not load ({error}). Install the build for this CUDA") from None


@cache
def _logger() -> Any:
    """TensorRT keeps the first that it is given, and tells of a failure only there."""
    base: Any = library().ILogger

    class Logger(base):  # type: ignore[misc]
        def log(self, severity: Any, message: str) -> None:
            if int(severity) <= int(base.ERROR):
                _errors[:] = [*_errors[:1], " ".join(message.split())]

    return Logger()


def failure(what: str) -> str:
    """With the first reason that TensorRT has given since the last failure. Its later ones only follow from that."""
    reason, _errors[:] = _errors[:1], []
    return ": ".join([f"TensorRT cannot {what}", *reason])


class Blueprint:
    """All that an engine is made from."""

    def __init__(self, folder: Path, precision: str) -> None:
        library()  # if it is missing, that is the first thing to say
        self.info = Model(path=folder).info
        graph = gpu_graph(folder / Model.GRAPH, precision, self.info)
        self.smallest, self.largest = shapes(graph, self.info, self.info.tile)
        self.graph, self._precision = graph.SerializeToString(), precision

    @cached_property
    def file(self) -> Path:
        """Named after everything that would make it stale. TensorRT-RTX builds for all of its cards at once."""
        version, card = library().__version__, "RTX" if edition() == "tensorrt_rtx" else cuda.card()
        key = hashlib.sha256(self.graph + repr((edition(), version, card, FLAGS, self.smallest, self.largest)).encode())
        return cache_folder() / f"{self.info.sha256[Model.GRAPH][:8]}-{self._precision}-{key.hexdigest()[:24]}.engine"

    def built(self, *, unless: bytes = b"") -> bytes:
        """The kept engine, or a new one if that is missing, damaged or equal to `unless`."""
        try:
            self.file.parent.mkdir(parents=True, exist_ok=True)
            with (self.file.parent / "lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)  # one worker builds, and the others wait for its engine
                kept = self.file.read_bytes() if self.file.exists() else b""
                if hashlib.sha256(engine := kept[DIGEST:]).digest() != kept[:DIGEST] or engine == unless:
                    engine, draft = self._build(), self.file.with_suffix(".draft")
                    draft.write_bytes(hashlib.sha256(engine).digest() + engine)
                    draft.replace(self.file)
                return engine
        except OSError as error:
            raise SetupError(
                f"cannot keep an engine in {self.file.parent}: {error.strerror}. Set XDG_CACHE_HOME"
            ) from None

    def started(self) -> tuple[Any, Any]:
        """The engine on the GPU, and its execution context."""
        runtime, kept = _runtime(), self.built()
        engine = runtime.deserialize_cuda_engine(kept) or runtime.deserialize_cuda_engine(self.built(unless=kept))
        if not engine:
            raise SetupError(failure("load an engine on this GPU"))
        if not (context := engine.create_execution_context()):
            raise SetupError(failure("start the engine, most likely for want of GPU memory"))
        return engine, context

    def _build(self) -> bytes:
        log.warning("building a TensorRT engine in %s, which can take minutes", self._precision)
        tensorrt, _errors[:] = library(), []
        builder = tensorrt.Builder(_logger())
        # Strong typing takes the precision from the graph, and is the one way that all editions share.
        network = builder.create_network(1 << int(tensorrt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
        parser = tensorrt.OnnxParser(network, _logger())
        if not parser.parse(self.graph):
            error, _errors[:] = parser.get_error(0), []
            raise SetupError(f"TensorRT refuses the operator {error.node_operator()}: {error.desc().strip()}")
        profile, settings = builder.create_optimization_profile(), builder.create_builder_config()
        profile.set_shape("pixels", self.smallest, self.largest, self.largest)
        settings.add_optimization_profile(profile)
        for name, flag in tensorrt.BuilderFlag.__members__.items():
            if name in FLAGS:
                (settings.set_flag if FLAGS[name] else settings.clear_flag)(flag)
        if not (engine := builder.build_serialized_network(network, settings)):
            raise SetupError(failure("build an engine"))
        return bytes(engine)


@cache
def _runtime() -> Any:
    """It must outlive its engines."""
    return library().Runtime(_logger())
