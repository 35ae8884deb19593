"""The `crf` step."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Annotated, Any, Literal

import cv2
import numpy as np
from pydantic import Field, model_validator

from passline import (
    Array,
    Computation,
    Image,
    InspectionError,
    Length,
    Mask,
    Positive,
    Ratio,
    SoftMask,
    percent,
    px,
    runs_on_gpu,
    step,
)

from ..gpu.cuda import has_pycuda
from .dense import LEAST_SIGMA, MOST_WEIGHT, dense_crf

BELIEVED = percent(70)
THIN = np.ones((5, 5), np.uint8)
"""A region into which this does not fit is thin."""
Weight = Annotated[float, Field(ge=0, le=MOST_WEIGHT / 2)]


class Solver(Computation):
    """A recipe gives just the mode. It is a resource so that its kernels are compiled before the first part."""

    mode: Literal["exact", "fast"]

    @model_validator(mode="before")
    @classmethod
    def _from_mode(cls, written: Any) -> Any:
        return {"mode": written} if isinstance(written, str) else written

    @classmethod
    def __get_pydantic_json_schema__(cls, *_: Any) -> dict[str, Any]:
        return {"enum": ["exact", "fast"]}

    def __str__(self) -> str:
        return self.mode

    @property
    def name(self) -> str:
        return "crf"

    @property
    def in_use(self) -> str:
        if self._cuda:
            return "CUDA"
        return "the CPU" + ", since pycuda is not installed" * runs_on_gpu(self.runtime)

    @cached_property
    def _cuda(self) -> bool:
        return runs_on_gpu(self.runtime) and has_pycuda()

    @contextmanager
    def open(self) -> Iterator[None]:
        self.solve(np.zeros((8, 8), np.uint8), np.full((2, 8, 8), 0.5))
        yield

    def solve(self, pixels: Array, chances: Array, **settings: Any) -> Array:
        return dense_crf(pixels, chances, **settings, fast=self.mode == "fast", cuda=self._cuda)


EXACT = Solver(mode="exact")


@step(asks_for=["probabilities"])
def crf(
    image: Image,
    mask: Mask,
    *,
    confidence: Ratio | None = None,
    iterations: Annotated[int, Field(ge=1, le=100)] = 5,
    spatial_sigma: Annotated[Length, Positive] = px(1),
    spatial_weight: Weight = 2,
    bilateral_sigma: Annotated[Length, Positive] = px(20),
    colour_sigma: Annotated[float, Field(ge=LEAST_SIGMA, le=1000)] = 13,
    bilateral_weight: Weight = 5,
    spare: Annotated[int, Field(ge=0)] = 10,
    mode: Solver = EXACT,
) -> Mask:
    """Fit a mask to the edges of its picture, with a fully connected conditional random field.

    After `segment`, it starts from the model's probabilities. With a `confidence`, or for any other mask (70 %), each
    pixel's label is believed that much. Smoothing erases thin and faint things, so a region of `spare` pixels or more
    stays as it was if it is thin, or would lose over half of them. 0 spares nothing.
    """
    grid, labels = mask.grid, len(mask.labels) + 1
    beliefs = mode.solve(
        image.on(grid).pixels,
        _chances(mask, confidence),
        iterations=iterations,
        spatial_sigma=grid.pixels(spatial_sigma),
        spatial_weight=spatial_weight,
        bilateral_sigma=grid.pixels(bilateral_sigma),
        colour_sigma=colour_sigma,
        bilateral_weight=bilateral_weight,
    )
    found = beliefs[0] < 0.5  # as in `segment`, a defect counts even if its class is in doubt
    refined = found.astype(np.uint8)
    if labels > 2:
        refined[found] += beliefs[1:, found].argmax(0).astype(np.uint8)
    for label in range(1, labels) if spare else ():
        refined[_endangered(mask.pixels == label, refined == label, spare)] = label
    return Mask(refined, grid, mask.labels)


def _chances(mask: Mask, confidence: Ratio | None) -> Array:
    if confidence is None and isinstance(mask, SoftMask) and mask.probabilities is not None:
        return mask.probabilities
    labels, believed = len(mask.labels) + 1, (confidence or BELIEVED).to("%") / 100
    if not 0.5 < believed < 1:
        raise InspectionError(f"a confidence of {confidence} does not lie between 50 % and 100 %")
    chances = np.full((labels, labels), (1 - believed) / (labels - 1), np.float32)
    np.fill_diagonal(chances, believed)
    return chances.take(mask.pixels, axis=1)


def _endangered(before: Array, after: Array, least: int) -> Array:
    """The regions to leave as they were: a defect that is smoothed away would pass its part."""
    count, regions = cv2.connectedComponents(before.view(np.uint8))
    thick = cv2.erode(before.view(np.uint8), THIN).view(bool)
    size, kept, core = (np.bincount(regions[where], minlength=count) for where in (before, before & after, thick))
    spared: Array = ((size >= least) & ((core == 0) | (2 * kept < size)))[regions]
    return spared
