"""Finds edges along paths through a picture, to a fraction of a pixel."""

import math
from typing import Literal, NamedTuple, TypeAlias

import cv2
import numpy as np

from passline import Array, Box, Image, InspectionError

from .shapes import pairs

Polarity: TypeAlias = Literal["any", "dark_to_bright", "bright_to_dark"]
SIGNS = {"any": 0, "dark_to_bright": 1, "bright_to_dark": -1}
STEP = 0.5
"""Pixels from one sample of a path to the next."""
SMOOTHING = 1.0
OVERRUN = 6
"""Samples beyond each end of a path, and to each side of an edge for its contrast."""
LONGEST = 16_000
"""Pixels. OpenCV takes at most 32,767 samples in a row."""


class Profiles(NamedTuple):
    """The brightness along each path, with `OVERRUN` samples more at each end."""

    levels: Array
    slopes: Array
    smoothing: float

    @staticmethod
    def of(levels: Array, smoothing: float) -> "Profiles":
        smooth = cv2.GaussianBlur(
            levels, (2 * round(4 * smoothing / STEP) + 1, 1), smoothing / STEP, borderType=cv2.BORDER_REPLICATE
        )
        return Profiles(levels, np.gradient(smooth, axis=1), smoothing)

    @staticmethod
    def along(image: Image, starts: Array, directions: Array, length: float, together: int) -> "Profiles":
        """Each profile is the mean of `together` neighbouring paths."""
        if not 1 <= length <= LONGEST:
            raise InspectionError(f"a caliper is 1 to {LONGEST} px long, and this is {length:.1f} px")
        distances = STEP * np.arange(-OVERRUN, math.ceil(length / STEP) + 1 + OVERRUN)
        # The ends come first, since all the samples of a mistyped length could fill the memory.
        _check_in_view(image, pairs(starts[:, None] + directions[:, None] * distances[[OVERRUN, -OVERRUN - 1]]))
        places = pairs(starts[:, None] + directions[:, None] * distances)
        if image.grid.inside is not None:
            _check_in_view(image, places[:, OVERRUN:-OVERRUN])
        corner = np.floor(places[:, [0, -1]].min((0, 1))).clip(0).astype(int)
        far = np.minimum(places[:, [0, -1]].max((0, 1)) + 2, (image.grid.width, image.grid.height)).astype(int)
        near = image.crop(Box(*corner.tolist(), *(far - corner).tolist())).grey.astype(np.float32)
        x, y = np.moveaxis((places - corner).astype(np.float32), -1, 0)
        samples = cv2.remap(near, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return Profiles.of(samples.reshape(-1, together, len(distances)).mean(1), SMOOTHING)

    def edges(self, sign: int, min_contrast: float) -> Array:
        """The slope at each sample that is the steepest of an edge, and 0 elsewhere. `sign` is 0 for any edge."""
        if not sign:
            return self.edges(1, min_contrast) + self.edges(-1, min_contrast)
        count = self.levels.shape[1] - 2 * OVERRUN
        before, here, after = (sign * self.slopes[:, OVERRUN + shift :][:, :count] for shift in (-1, 0, 1))
        contrast = sign * (self.levels[:, 2 * OVERRUN :] - self.levels[:, :count])
        steepest: Array = np.where((here > before) & (here >= after) & (here > 0) & (contrast >= min_contrast), here, 0)
        return steepest

    def distances(self, rows: Array, samples: Array) -> Array:
        """How far along its path each of those edges lies, in pixels."""
        before, here, after = (self.slopes[rows, samples + OVERRUN + shift] for shift in (-1, 0, 1))
        exact: Array = STEP * (samples + 0.5 * (after - before) / (2 * here - before - after))
        return exact

    def blur(self, rows: Array, samples: Array) -> float:
        """The variance of the picture's blur at those edges, in square pixels, from the shape of their mean slope."""
        before, here, after = (self.slopes[rows, samples + OVERRUN + shift].mean() for shift in (-3, 0, 3))
        if not 0 < before * after < here**2:
            return 0.0
        return max(0.0, (3 * STEP) ** 2 / math.log(here**2 / (before * after)) - self.smoothing**2 - STEP**2 / 3)


def _check_in_view(image: Image, places: Array) -> None:
    grid, (x, y) = image.grid, np.moveaxis(np.rint(places).astype(int), -1, 0)
    beyond = min(x.min(), y.min()) < 0 or x.max() >= grid.width or y.max() >= grid.height
    if beyond or (grid.inside is not None and not grid.inside[y, x].all()):
        raise InspectionError("a caliper reaches beyond what is inspected")
