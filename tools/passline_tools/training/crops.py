"""Random training crops, drawn where there is most to learn."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from passline import Array

from .dataset import Sample

SIDE = 160
SHARE_AT_DEFECTS = 0.45
SHARE_AT_FALSE_ALARMS = 0.2


class Spot(NamedTuple):
    sample: int
    x: float
    y: float


class Crop(NamedTuple):
    pixels: Array
    truth: Array
    sample: int
    to_sample: Array

    def spot(self, x: int, y: int) -> Spot:
        """Where a pixel of this crop came from."""
        return Spot(self.sample, *(self.to_sample @ (x, y, 1)))


class Crops:
    """Draws augmented crops: around defects, around the network's recent false alarms, and anywhere."""

    def __init__(self, samples: Sequence[Sample], seed: int) -> None:
        self.samples = samples
        self.random = np.random.default_rng(seed)
        self.false_alarms: deque[Spot] = deque(maxlen=500)
        # One entry a defect, whatever its size: small defects are the ones that escape.
        self.defects = [
            (index, outline[:, 0])
            for index, sample in enumerate(samples)
            for outline in cv2.findContours(sample.truth, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
        ]

    def draw(self) -> Crop:
        spot = self._choose_spot()
        sample = self.samples[spot.sample]
        to_sample = self._random_view(spot)
        pixels, truth = (
            cv2.warpAffine(
                source, to_sample, (SIDE, SIDE), flags=smoothing | cv2.WARP_INVERSE_MAP, borderMode=cv2.BORDER_REFLECT
            )
            for source, smoothing in ((sample.pixels, cv2.INTER_LINEAR), (sample.truth, cv2.INTER_NEAREST))
        )
        return Crop(self._relight(pixels), truth, spot.sample, to_sample)

    def _choose_spot(self) -> Spot:
        choice, pick = self.random.random(), self.random.integers
        if choice < SHARE_AT_DEFECTS:
            index, outline = self.defects[pick(len(self.defects))]
            return Spot(index, *outline[pick(len(outline))])
        if choice < SHARE_AT_DEFECTS + SHARE_AT_FALSE_ALARMS and len(self.false_alarms) > 20:
            return self.false_alarms[pick(len(self.false_alarms))]
        index = int(pick(len(self.samples)))
        height, width = self.samples[index].truth.shape
        return Spot(index, float(pick(width)), float(pick(height)))

    def _random_view(self, spot: Spot) -> Array:
        """A map from crop to sample pixels that turns, mirrors and zooms, and keeps `spot` in view."""
        angle, zoom = self.random.uniform(-15, 15), np.exp(self.random.uniform(-0.35, 0.35))
        linear = cv2.getRotationMatrix2D((0, 0), angle, zoom)[:, :2] * self.random.choice((-1, 1), 2)
        place = self.random.uniform(0.15 * SIDE, 0.85 * SIDE, 2)
        return np.column_stack([linear, (spot.x, spot.y) - linear @ place])

    def _relight(self, pixels: Array) -> Array:
        gamma, gain = np.exp(self.random.uniform(-0.3, 0.3, 2))
        cast = np.exp(self.random.uniform(-0.1, 0.1, 3))
        curves = 255 * gain * cast * np.linspace(0, 1, 256).reshape(256, 1, 1) ** gamma
        if self.random.random() < 0.2:
            pixels = cv2.GaussianBlur(pixels, (0, 0), self.random.uniform(0.4, 1.2))
        return cv2.LUT(pixels, curves.clip(0, 255).round().astype(np.uint8))
