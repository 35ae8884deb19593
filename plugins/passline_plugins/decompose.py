"""Segmenting with a network that also takes the lighting out of the picture."""

from typing import Annotated

import cv2
import numpy as np
from pydantic import AfterValidator

from passline import Array, Image, InspectionError, Mask, Model, step

from .passes import Confidence, made_for, passes
from .segment import predict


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
    graph, pixels = _Remembering(model), image.rgb
    classes, evenly_lit = predict(graph, pixels, confidence).classes, np.empty(pixels.shape, np.uint8)
    for (seen, kept), output in passes(graph, pixels):
        colours = cv2.merge([cv2.convertScaleAbs(plane, alpha=255) for plane in output[-3:]])
        evenly_lit[kept.slices] = cv2.resize(colours, (seen.width, seen.height))[kept.within(seen).slices]
    return Mask(classes, image.grid, model.info.classes[1:], Image(evenly_lit, image.grid))


@step
def reflectance(mask: Mask) -> Image:
    """The picture without its highlights and shadows, which `decompose` made together with this mask."""
    if mask.reflectance is None:
        raise InspectionError("only the mask from `decompose` has a reflectance. Name that one with `mask:`")
    return mask.reflectance


class _Remembering:
    """Runs the model once for each tile, however often it is asked."""

    def __init__(self, model: Model) -> None:
        self.info, self._model, self._outputs = model.info, model, dict[bytes, Array]()

    def output(self, pixels: Array) -> Array:
        if (key := pixels.tobytes()) not in self._outputs:
            self._outputs[key] = self._model.output(pixels)
        return self._outputs[key]
