"""The engine: frames in, verdict out."""

import logging
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from time import perf_counter
from typing import Any

import cv2
import numpy as np
from typing_extensions import Self

from ._errors import InspectionError, SetupError, describe
from ._frames import MAX_PIXELS, Frame, LostFrame
from ._grid import Array, Grid
from ._inspection import ErrorCode, Inspection, Verdict
from ._model import Model
from ._plan import Call, frame_name
from ._presence import nothing_for
from ._profile import Stopwatch
from ._program import Program, Results, build_program
from ._rasters import FOREGROUND, Image
from ._recipe import Recipe
from ._resources import Resource
from ._runtime import Computation, choose_runtime
from ._units import Scale

log = logging.getLogger(__name__)


class Engine:
    """Runs a recipe's analysis, one part at a time. Entering it opens the recipe's models."""

    def __init__(
        self,
        recipe: Recipe,
        *,
        runtime: str = "auto",
        precision: str = "auto",
        threads: int | None = None,
        profile: bool = False,
    ) -> None:
        """`threads` limits the models, and OpenCV in the whole process. With `profile`, inspections time each stage."""
        self.recipe, self._views = recipe, recipe.views
        self.threads, self._stopwatch = threads, Stopwatch() if profile else None
        self._target = {"runtime": runtime, "precision": precision}
        self._resources: dict[str, Resource] = {}
        self._verdict_if_good = Verdict.MEASURED if recipe.measure_only else Verdict.PASS
        self._stack = ExitStack()
        self._program: Program | None = None
        self._runtime = ""

    def __enter__(self) -> Self:
        if self._target["runtime"] != "auto":
            choose_runtime(self._target["runtime"])  # a wrong name is refused even if no model needs it
        if self.threads:
            cv2.setNumThreads(self.threads)
        with ExitStack() as stack:
            for shot in self.recipe.shots:
                if calibration := self.recipe.calibrations.get(shot.camera):  # its maps take long to make
                    calibration.straighten(np.zeros(calibration.lens.size[::-1], np.uint8), shot.camera)
            self._program = build_program(self.recipe.actions, partial(self._bind, stack), stopwatch=self._stopwatch)
            self._rules = self._stopwatch.timed("(rules)", self._judge) if self._stopwatch else self._judge
            self._stack = stack.pop_all()
        self._runtime = " and ".join(dict.fromkeys(model.in_use for model in self.models))
        return self

    def __exit__(self, *_: object) -> None:
        self._program, self._resources = None, {}
        self._stack.close()

    @property
    def models(self) -> list[Model]:
        """The open models, which tell the runtime and precision in use."""
        return [resource for resource in self._resources.values() if isinstance(resource, Model)]

    @property
    def in_use(self) -> list[str]:
        """For people: what runs each model, and each step that has a choice."""
        computations = (each for each in self._resources.values() if isinstance(each, Computation))
        return [*dict.fromkeys(f"{each.name} runs on {each.in_use}" for each in computations)]

    def inspect(self, frames: Frame | Array | dict[str, Frame | Array], part: str = "") -> Inspection:
        """Judge one part from its frame, or its frame for each camera. No fault of a part or a step raises."""
        start, recipe = perf_counter(), self.recipe
        if self._program is None:
            raise SetupError("open the engine first: `with Engine(recipe) as engine:`")
        if not isinstance(frames, dict):
            part = part or getattr(frames, "part", None) or ""
            frames = {self._views[0]: frames}
        results: Results = {}
        try:
            results = recipe.place({view: _usable(frames.get(view), view) for view in self._views})
            self._program(results)
            verdict, reason, code, warnings = self._rules(results)
        except InspectionError as error:
            log.debug("part %s", part, exc_info=True)
            code = ErrorCode.NO_FRAME if isinstance(error, LostFrame) else ErrorCode.STEP_FAILED
            verdict, reason, warnings = Verdict.ERROR, str(error), ()
        measurements = {name: results[name] for name in recipe.measurements if name in results}
        texts = {name: results[name] for name in recipe.texts if name in results}
        ms, serial = 1000 * (perf_counter() - start), texts.get(recipe.serial) or None
        judged = part, verdict, reason, code, ms, measurements, warnings, results
        profile = self._stopwatch.read() if self._stopwatch else None
        return Inspection(*judged, texts=texts, serial=serial, analysis_ms=ms, runtime=self._runtime, profile=profile)

    def warm_up(self) -> None:
        """Have each step import and compile what it needs, even after one, like `locate`, that refuses the trial."""
        pixels = np.full((480, 640), 128, np.uint8)  # with something for the steps to find
        pixels[140:220, 160:240], pixels[260:340, 400:480] = 60, 190

        def lenient(call: Call) -> Callable[..., Any]:
            function = self._bind(self._stack, call)

            def run(*inputs: Any) -> Any:
                with suppress(Exception, SystemExit):
                    return function(*inputs)
                if call.result.kind.item is not Image:
                    return nothing_for(call.result, FOREGROUND)
                scale = Scale(0.1, "mm/px") if call.result.scaled else None
                return Image(pixels, Grid.of_frame(pixels.shape[1], pixels.shape[0], scale))

            return run

        with suppress(Exception):  # a stand-in may not suit the `each` that follows it
            frames = self.recipe.place(dict.fromkeys(self._views, Frame(pixels)))
            build_program(self.recipe.actions, lenient, check=False)(frames)

    def _judge(self, results: Results) -> tuple[Verdict, str, int, tuple[str, ...]]:
        if self.recipe.serial and not results[self.recipe.serial]:
            raise InspectionError(f"{self.recipe.serial} is empty, so the part has no serial number")
        code, reasons = 0, []
        for rule in self.recipe.require:
            if reason := rule.objection(results[rule.name]):
                code = code or rule.code
                reasons.append(reason)
        if reasons:
            return Verdict.FAIL, "; ".join(reasons), code, ()
        for rule in self.recipe.warn:
            if reason := rule.objection(results[rule.name]):
                reasons.append(reason)
        return self._verdict_if_good, "", 0, tuple(reasons)

    def _bind(self, stack: ExitStack, call: Call) -> Callable[..., Any]:
        settings = {
            key: self._open(stack, setting) if isinstance(setting, Resource) else setting
            for key, setting in call.settings.items()
        }
        return partial(call.step.function, **settings)

    def _open(self, stack: ExitStack, resource: Resource) -> Resource:
        """Steps with equal settings share a resource, but engines never do."""
        key = repr(resource)
        if key not in self._resources:
            target = {**self._target, "threads": self.threads}
            own = resource.model_copy(update=target if isinstance(resource, Computation) else None)
            try:
                stack.enter_context(own.open())
            except Exception as error:
                raise SetupError(describe(error)) from error
            self._resources[key] = own
        return self._resources[key]


def _usable(frame: Any, view: str) -> Frame:
    usable = frame if isinstance(frame, Frame) else Frame(frame)
    if not isinstance(usable.pixels, np.ndarray):
        raise LostFrame(f"there is no {frame_name(view)}")
    shape = usable.pixels.shape
    if len(shape) < 2 or shape[2:] not in ((), (3,)) or not 0 < shape[0] * shape[1] <= MAX_PIXELS:
        raise LostFrame(f"a frame is grey or RGB, of 1 to {MAX_PIXELS} pixels, not of shape {shape}")
    return usable
