"""Finds whatever is unlike the good parts that a model was taught from."""

from typing import Annotated

import numpy as np
from pydantic import AfterValidator

from passline import Array, HeatMask, Image, InspectionError, Mask, Model, Positive, Ratio, percent, step

from .passes import Graph, made_for
from .segment import evidence, log_odds

TAUGHT = "taught"
"""The `network` of such a model."""
STEEPNESS = 10
"""Its log-odds rise by this from a perfect match to the threshold."""


def _taught(model: Model) -> Model:
    if model.info.network != TAUGHT:
        raise ValueError("this model is for the step segment. One for anomaly comes from `inspect model teach`")
    return model


@step
def anomaly(
    image: Image,
    *,
    model: Annotated[Model, made_for("segment"), AfterValidator(_taught)],
    limit: Annotated[Ratio, Positive] = percent(100),
) -> Mask:
    """Mark what is unlike the good parts that `inspect model teach` was shown.

    `limit` is a share of the taught threshold: a lower one finds more, and rejects more good parts.
    """
    heat = heat_map(model, image.rgb)
    return HeatMask(heat > limit.to("%") / 100, image.grid, model.info.classes[1:], heat)


@step
def anomaly_score(mask: Mask) -> Ratio:
    """The highest point of the heat map from `anomaly`, as a share of the taught threshold."""
    if not isinstance(mask, HeatMask) or mask.heat is None:
        raise InspectionError("this mask has no heat map. Take the one that `anomaly` gives")
    return percent(100 * float(mask.heat.max()))


def heat_map(graph: Graph, pixels: Array) -> Array:
    """How unlike the good parts each pixel is: 0 for a perfect match, and 1 at the threshold."""
    heat, threshold = np.empty(pixels.shape[:2], np.float32), graph.info.threshold
    for kept, odds, _ in evidence(graph, pixels, threshold):
        heat[kept.slices] = odds / STEEPNESS + (1 - log_odds(threshold) / STEEPNESS)
    return heat
