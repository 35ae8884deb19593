"""Runs a model over a picture of any size, in as many passes as that takes."""

import math
from collections.abc import Callable, Iterator
from typing import Annotated, Protocol

import cv2
from pydantic import AfterValidator

from passline import Accelerated, Array, Box, Model, ModelInfo, Ratio

from .tiling import Tile, tiles, tiles_of_size

DETECTOR_GREY = (114, 114, 114)


class Graph(Protocol):
    """An open `Model`, or a network that is still being trained."""

    @property
    def info(self) -> ModelInfo: ...

    def output(self, pixels: Array) -> Array: ...


def passes(graph: Graph, pixels: Array) -> Iterator[tuple[Tile, Array]]:
    """Each tile, in the picture's own pixels, with the graph's output for it."""
    if isinstance(graph, Model) and (gpu := graph.accelerated):
        return in_batches(graph.info, pixels, gpu, gpu)
    return ((tile, graph.output(_seen(graph.info, pixels, tile))) for tile in _layout(graph.info, pixels))


def in_batches(
    info: ModelInfo, pixels: Array, gpu: Accelerated, run: Callable[[list[Array]], Array]
) -> Iterator[tuple[Tile, Array]]:
    """Each tile with what `run` makes of it. The last batch is filled up, so that one CUDA graph serves them all."""
    layout = _layout(info, pixels, gpu.side)
    size = math.ceil(len(layout) / math.ceil(len(layout) / gpu.batch))
    for start in range(0, len(layout), size):
        seen = [_seen(info, pixels, tile) for tile in layout[start : start + size]]
        yield from zip(layout[start : start + size], run(seen + seen[-1:] * (size - len(seen))), strict=False)


def _seen(info: ModelInfo, pixels: Array, tile: Tile) -> Array:
    (x, y, seen_width, seen_height), (height, width) = tile.seen, pixels.shape[:2]
    top, bottom, left, right = (max(over, 0) for over in (-y, y + seen_height - height, -x, x + seen_width - width))
    seen = pixels[y + top : y + seen_height, x + left : x + seen_width]
    if top or bottom or left or right:
        # A mirrored margin looks like more surface to a segmenter, but like one more object to a detector.
        border = cv2.BORDER_REFLECT if info.task == "segment" else cv2.BORDER_CONSTANT
        seen = cv2.copyMakeBorder(seen, top, bottom, left, right, border, value=DETECTOR_GREY)
    if (size := input_size(info, tile.seen)) != (seen_width, seen_height):
        shrinks = size[0] <= seen_width and size[1] <= seen_height
        seen = cv2.resize(seen, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)
    return seen


def input_size(info: ModelInfo, seen: Box) -> tuple[int, int]:
    """The width and height at which the graph takes a tile."""
    return info.size or (seen.width // info.shrink, seen.height // info.shrink)


def _layout(info: ModelInfo, pixels: Array, longest: int = 0) -> list[Tile]:
    height, width = pixels.shape[:2]
    stride, context, whole = info.stride * info.shrink, info.context * info.shrink, Box(0, 0, width, height)
    if not info.size:
        side = (longest or info.tile) * info.shrink
        return tiles(width, height, side=side, stride=stride, context=context, within=bool(longest))
    across, down = info.size
    if info.fit == "tile":
        return tiles_of_size(width, height, (across * info.shrink, down * info.shrink), stride=stride, context=context)
    if info.fit == "stretch":
        return [Tile(whole, whole)]
    wide, tall = max(width, math.ceil(height * across / down)), max(height, math.ceil(width * down / across))
    return [Tile(Box(-((wide - width) // 2), -((tall - height) // 2), wide, tall), whole)]


def _probability(confidence: Ratio) -> Ratio:
    if not 0 < confidence.to("%") < 100:
        raise ValueError(f"{confidence} does not lie between 0 % and 100 %")
    return confidence


Confidence = Annotated[Ratio, AfterValidator(_probability)]


def threshold_of(graph: Graph, confidence: Ratio | None) -> float:
    """The probability above which something counts as found."""
    return graph.info.threshold if confidence is None else _probability(confidence).to("%") / 100


def made_for(task: str) -> AfterValidator:
    """Refuses a model of another task when the recipe loads."""
    return AfterValidator(lambda model: check_task(model, task))


def check_task(graph: Graph, task: str) -> Graph:
    if graph.info.task != task:
        raise ValueError(f"this model is for the step {graph.info.task}, and not for {task}")
    return graph
