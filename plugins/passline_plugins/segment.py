"""Finding things with a trained network."""

import math
from typing import Annotated, NamedTuple

import cv2
import numpy as np
from pydantic import AfterValidator

from passline import Array, Box, Image, Mask, Model, Ratio, step

from .tiling import tiles


def _probability(confidence: Ratio) -> Ratio:
    if not 0 < confidence.to("%") < 100:
        raise ValueError(f"{confidence} does not lie between 0 % and 100 %")
    return confidence


@step
def segment(
    image: Image, *, model: Model, confidence: Annotated[Ratio, AfterValidator(_probability)] | None = None
) -> Mask:
    """Label each pixel with a trained model, at the picture's own resolution.

    A pixel is a defect if that is more probable than `confidence`, which defaults to the model's threshold.
    """
    return Mask(predict(model, image.rgb, confidence).classes, image.grid, model.info.classes[1:])


class Prediction(NamedTuple):
    """The class index of each pixel, and the highest probability of a defect anywhere."""

    classes: Array
    score: float


def predict(model: Model, pixels: Array, confidence: Ratio | None = None) -> Prediction:
    """Run an open model over RGB pixels of any size."""
    info, (height, width) = model.info, pixels.shape[:2]
    threshold = info.threshold if confidence is None else _probability(confidence).to("%") / 100
    least_odds, highest_odds = math.log(threshold / (1 - threshold)), -math.inf
    classes = np.zeros((height, width), np.uint8)
    for seen, kept in tiles(width, height, side=info.tile, stride=info.stride, context=info.context):
        logits = model.logits(_filled(pixels[seen.slices], seen))
        odds = _enlarged(np.logaddexp.reduce(logits[1:]) - logits[0], seen, kept)  # of any defect, as a logarithm
        highest_odds = max(highest_odds, float(odds.max()))
        found = odds > least_odds
        if len(logits) == 2:
            classes[kept.slices] = found
        elif found.any():
            classes[kept.slices][found] = 1 + np.argmax([_enlarged(one, seen, kept)[found] for one in logits[1:]], 0)
    return Prediction(classes, float(np.exp(-np.logaddexp(0, -highest_odds))))


def _filled(pixels: Array, seen: Box) -> Array:
    height, width = pixels.shape[:2]
    return cv2.copyMakeBorder(pixels, 0, seen.height - height, 0, seen.width - width, cv2.BORDER_REFLECT)


def _enlarged(coarse: Array, seen: Box, kept: Box) -> Array:
    full = cv2.resize(coarse, (seen.width, seen.height), interpolation=cv2.INTER_LINEAR)
    return full[kept.within(seen).slices]
