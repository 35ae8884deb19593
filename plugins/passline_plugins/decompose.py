"""Segmenting with a network that also takes the lighting out of the picture."""

from typing import Annotated

import cv2
import numpy as np
from pydantic import AfterValidator

from passline import Image, InspectionError, Mask, Model, step

from .passes import Confidence, made_for, passes, threshold_of
from .segment import decided, log_odds


def _with_reflectance(model: Model) -> Model:
    if not model.info.reflectance:
        raise ValueError("this model gives no reflectance. Use `segment`, or train one with --net joint")
    return model


@step
def decompose(
    image: Image,
    *,
    model: Annotated[Model, made_for("segment"), AfterValidator(_with_reflectance)],
    confidence: Confidence | None = None,
) -> Mask:
    """Label each pixel as `segment` does, and keep the model's reflectance picture for overlays and `reflectance`."""
    pixels, least = image.rgb, log_odds(threshold_of(model, confidence))
    classes, evenly_lit = np.empty(pixels.shape[:2], np.uint8), np.empty(pixels.shape, np.uint8)
    for tile, output in passes(model, pixels):
        seen, kept = tile
        classes[kept.slices] = decided(output[:-3], tile, least)[1]
        colours = cv2.merge([cv2.convertScaleAbs(plane, alpha=255) for plane in output[-3:]])
        evenly_lit[kept.slices] = cv2.resize(colours, (seen.width, seen.height))[kept.within(seen).slices]
    return Mask(classes, image.grid, model.info.classes[1:], Image(evenly_lit, image.grid))


@step
def reflectance(mask: Mask) -> Image:
    """The picture without its highlights and shadows, which `decompose` made together with this mask."""
    if mask.reflectance is None:
        raise InspectionError("only the mask from `decompose` has a reflectance. Name that one with `mask:`")
    return mask.reflectance
