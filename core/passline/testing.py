"""The test kit for plugin authors: values from plain arrays, recipes from text, and checks of the contracts."""

import pickle
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._engine import Engine
from ._frames import Frame
from ._grid import Array, Grid
from ._inspection import Inspection
from ._plugins import find
from ._program import checker
from ._rasters import FOREGROUND, Image, Mask
from ._recipe import load_recipe
from ._regions import Regions
from ._resources import Camera
from ._step import Step
from ._units import Scale

__all__ = ["check_camera", "check_step", "image", "inspect_with", "mask", "regions"]


def image(pixels: ArrayLike, scale: str | None = None) -> Image:
    """A whole frame, with a scale such as `0.1 mm/px`."""
    array = np.asarray(pixels, np.uint8)
    return Image(array, _grid(array, scale))


def mask(pixels: ArrayLike, scale: str | None = None, labels: Sequence[str] = FOREGROUND) -> Mask:
    """A mask over a whole frame."""
    array = np.asarray(pixels, np.uint8)
    return Mask(array, _grid(array, scale), labels)


def regions(pixels: ArrayLike, scale: str | None = None, labels: Sequence[str] = FOREGROUND) -> Regions:
    """The regions that the `blobs` step finds in such a mask."""
    found: Regions = find("blobs", Step)(mask(pixels, scale, labels))
    return found


def inspect_with(recipe: str, frames: Frame | Array | dict[str, Frame | Array]) -> Inspection:
    """Load the text of a recipe, with the installed plugins, and judge one part."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "recipe.yaml")
        path.write_text(recipe, encoding="utf-8")
        with Engine(load_recipe(path)) as engine:
            return engine.inspect(frames)


def check_step(function: Callable[..., Any], *inputs: Any, **settings: Any) -> Any:
    """Call a step as a recipe would, with settings such as `over="2 mm"`, and return its result.

    Fails if the step has no help text, returns something other than it declares, or differs on a second call.
    """
    step = Step.of(function)
    assert step.help, f"{function.__name__} needs a docstring, which is its help text"
    read = dict(step.settings.model_validate(settings))
    first, second = (checker(step.result)(function(*inputs, **read)) for _ in range(2))
    assert _content(first) == _content(second), f"{function.__name__} keeps state: a second call gave another result"
    return first


def check_camera(camera: Camera) -> Frame:
    """Open a camera twice, as a restarted station would, and return a frame.

    Fails if a frame is not one that `capture` takes, or if the next grab overwrites it.
    """

    def take() -> Frame | None:
        camera.arm()
        return camera.grab()

    with camera.open():
        take()
    with camera.open():
        frame = take()
        assert isinstance(frame, Frame), f"grab() gave {type(frame).__name__}, not a Frame"
        Image.of(frame)
        kept = frame.pixels.copy()
        take()
        assert np.array_equal(frame.pixels, kept), "the next grab overwrote this frame: copy the camera's buffer"
    return frame


def _grid(pixels: Array, scale: str | None) -> Grid:
    return Grid.of_frame(pixels.shape[1], pixels.shape[0], None if scale is None else Scale.parse(scale))


def _content(result: Any) -> bytes:
    result = result.mask if isinstance(result, Regions) else result
    return result.pixels.tobytes() if isinstance(result, Image | Mask) else pickle.dumps(result)
