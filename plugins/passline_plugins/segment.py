"""Labelling pixels with a trained network."""

import math
from collections.abc import Iterator
from functools import partial, reduce
from typing import Annotated, NamedTuple

import cv2
import numpy as np

from passline import Array, Box, Image, Mask, Model, Ratio, SoftMask, step

from .passes import Confidence, Graph, check_task, in_batches, made_for, passes, threshold_of
from .tiling import Tile

MOST_SAMPLES = 2**15 - 2
"""What `cv2.remap` takes at once."""


@step
def segment(
    image: Image,
    *,
    model: Annotated[Model, made_for("segment")],
    confidence: Confidence | None = None,
    probabilities: bool = False,
) -> Mask:
    """Label each pixel with a trained model.

    A pixel is a defect if that is more probable than `confidence`, which defaults to the model's threshold.
    With `probabilities`, the mask keeps those of each pixel. A `crf` that takes the mask switches that on by itself.
    """
    if probabilities:
        return _soft(image, model, log_odds(threshold_of(model, confidence)))
    info, pixels = model.info, image.rgb
    if not (gpu := model.accelerated) or info.fit != "tile":
        return Mask(predict(model, pixels, confidence).classes, image.grid, info.classes[1:])
    classes, least = np.empty(pixels.shape[:2], np.uint8), log_odds(threshold_of(model, confidence))
    for (seen, kept), found in in_batches(info, pixels, gpu, partial(gpu.label, log_odds=least)):
        classes[kept.slices] = found[kept.within(seen).slices]
    return Mask(classes, image.grid, info.classes[1:])


def _soft(image: Image, model: Model, least: float) -> SoftMask:
    names, size = model.info.classes, image.pixels.shape[:2]
    classes, chances = np.empty(size, np.uint8), np.empty((len(names), *size), np.float32)
    for tile, output in passes(check_task(model, "segment"), image.rgb):
        logits, kept = output[: len(names)], tile.kept.slices
        odds, classes[kept] = decided(logits, tile, least)
        any_defect, pooled = (1 + np.tanh((odds - least) / 2)) / 2, _pooled(list(logits[1:]))
        chances[0][kept] = 1 - any_defect
        for chance, logit in zip(chances[1:], logits[1:], strict=True):
            chance[kept] = any_defect * _enlarged(np.exp(logit - pooled), tile)
    return SoftMask(classes, image.grid, names[1:], chances)


class Prediction(NamedTuple):
    """The class index of each pixel, and the highest probability of a defect anywhere."""

    classes: Array
    score: float


def predict(graph: Graph, pixels: Array, confidence: Ratio | None = None) -> Prediction:
    """Run an open model over RGB pixels of any size."""
    classes, highest_odds = np.zeros(pixels.shape[:2], np.uint8), -math.inf
    for kept, odds, found in evidence(graph, pixels, threshold_of(graph, confidence)):
        classes[kept.slices], highest_odds = found, max(highest_odds, float(odds.max()))
    return Prediction(classes, probability(highest_odds))


def evidence(graph: Graph, pixels: Array, threshold: float) -> Iterator[tuple[Box, Array, Array]]:
    """Piece by piece of a picture: the log-odds of any defect, and its class where that passes `threshold`."""
    for tile, output in passes(check_task(graph, "segment"), pixels):
        yield tile.kept, *decided(output[: len(graph.info.classes)], tile, log_odds(threshold))


def decided(logits: Array, tile: Tile, least: float) -> tuple[Array, Array]:
    """For what is kept of a tile: the log-odds of any defect, and its class where those are above `least`."""
    background, *defects = logits
    odds = _enlarged(_pooled(defects) - background, tile)
    found = (odds > least).view(np.uint8)
    if len(defects) > 1 and len(places := np.flatnonzero(found.view(bool))):
        found.flat[places] = 1 + np.argmax([_enlarged_at(places, one, tile) for one in defects], 0)
    return odds, found


def log_odds(probability: float) -> float:
    return math.log(probability / (1 - probability))


def probability(log_odds: float) -> float:
    return float(np.exp(-np.logaddexp(0, -log_odds)))


def _pooled(logits: list[Array]) -> Array:
    """The logit of any of several classes. `np.logaddexp` gives the same, but takes longer than the network."""
    if len(logits) == 1:
        return logits[0]
    highest = reduce(np.maximum, logits)
    pooled: Array = highest + cv2.log(reduce(np.add, (cv2.exp(one - highest) for one in logits)))
    return pooled


def _enlarged(coarse: Array, tile: Tile) -> Array:
    seen, kept = tile
    full = cv2.resize(coarse, (seen.width, seen.height), interpolation=cv2.INTER_LINEAR)
    return full[kept.within(seen).slices]


def _enlarged_at(places: Array, coarse: Array, tile: Tile) -> Array:
    """`_enlarged` at these flat indices. Most parts have few defective pixels, and then only those are worked out."""
    if len(places) > MOST_SAMPLES:
        return _enlarged(coarse, tile).take(places)
    (seen, kept), (rows, columns) = tile, np.divmod(places, tile.kept.width)
    x = (columns + (kept.x - seen.x + 0.5)) * (coarse.shape[1] / seen.width) - 0.5
    y = (rows + (kept.y - seen.y + 0.5)) * (coarse.shape[0] / seen.height) - 0.5
    x, y = np.array([[x], [y]], np.float32)
    return cv2.remap(coarse, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE).ravel()
