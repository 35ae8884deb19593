"""Random training crops, drawn where there is most to learn."""

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from passline import Array

from ..pasting import paste
from .dataset import Sample
from .lighting import relit

SHARE_AT_DEFECTS = 0.5
SHARE_AT_FALSE_ALARMS = 0.15


class Spot(NamedTuple):
    sample: int
    x: float
    y: float


class Crop(NamedTuple):
    pixels: Array
    truth: Array
    sample: int
    to_sample: Array


def stacked(crops: Iterable[Crop]) -> dict[str, Array]:
    """Each field of the crops as one array."""
    return dict(zip(Crop._fields, map(np.stack, zip(*crops, strict=True)), strict=True))


class Crops:
    """Draws squares that are turned, mirrored and zoomed."""

    def __init__(self, samples: Sequence[Sample], side: int, seed: int) -> None:
        self.samples, self.side, self.random = samples, side, np.random.default_rng(seed)
        self.false_alarms: deque[Spot] = deque(maxlen=500)
        showing = defaultdict(list)
        for number, sample in enumerate(samples):
            for index in sorted(sample.classes):
                showing[index].append((number, sample.boxes[sample.boxes[:, 0] == index]))
        self._defects = list(showing.values())

    def mixed(self, pasted_share: float = 0) -> Crop:
        """At a defect, at one of the network's recent false alarms or anywhere, and under another light."""
        choice = self.random.random()
        if choice < SHARE_AT_DEFECTS:
            return self.relit(self.pasted() if self.chance(pasted_share) else self.at_defect())
        if choice < SHARE_AT_DEFECTS + SHARE_AT_FALSE_ALARMS and len(self.false_alarms) > 20:
            return self.relit(self._around(self.false_alarms[self._pick(self.false_alarms)]))
        return self.relit(self.anywhere())

    def at_defect(self) -> Crop:
        return self._around(self.defect_spot())

    def anywhere(self) -> Crop:
        return self._around(self.any_spot())

    def background(self) -> Crop:
        """A crop with no defect, unless the set has hardly any such place."""
        for _ in range(10):
            if not (crop := self.anywhere()).truth.any():
                break
        return crop

    def pasted(self) -> Crop:
        """An artificial defect: a real one, set into another surface and matched to its brightness."""
        source, ground = self.at_defect(), self.background()
        pixels, near, gain = paste(source.pixels, source.truth, ground.pixels)
        # On so different a ground, the seam would be easier to learn than the defect.
        if near.mean() > 0.5 or not 0.5 < gain < 2:
            return source
        return ground._replace(pixels=pixels, truth=np.where(near, source.truth, ground.truth))

    def defect_spot(self) -> Spot:
        """Each class is as likely as any other, and so is each defect: it is the rare and the small that escape."""
        showing = self._defects[self._pick(self._defects)]
        number, boxes = showing[self._pick(showing)]
        index, left, top, right, bottom = boxes[self._pick(boxes)].astype(int)
        inside = self.samples[number].truth[top : bottom + 1, left : right + 1] == index
        places = np.flatnonzero(inside)
        y, x = divmod(int(places[self._pick(places)]), inside.shape[1]) if len(places) else (0, 0)
        return Spot(number, left + x, top + y)

    def any_spot(self) -> Spot:
        number = self._pick(self.samples)
        height, width = self.samples[number].truth.shape
        return Spot(number, *self.random.uniform(0, (width, height)))

    def relit(self, crop: Crop) -> Crop:
        return crop._replace(pixels=relit(crop.pixels, self.random))

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def _pick(self, choices: Sequence[object] | Array) -> int:
        return int(self.random.integers(len(choices)))

    def _around(self, spot: Spot) -> Crop:
        sample, random, side = self.samples[spot.sample], self.random, self.side
        angle = random.uniform(-15, 15) * self.chance(0.5)
        zoom = np.exp(random.uniform(-0.35, 0.35) + random.uniform(-0.15, 0.15, 2))
        linear = cv2.getRotationMatrix2D((0, 0), angle, 1)[:, :2] * random.choice((-1, 1), 2) * zoom
        # It stays inside the picture as far as it can: a mirrored margin would make the part's edge look like a groove.
        near = np.abs(linear).max(1) * side / 2
        far = np.subtract(sample.truth.shape[::-1], 1) - near
        centre = (spot.x, spot.y) + linear @ random.uniform(-0.4 * side, 0.4 * side, 2)
        centre = centre.clip(np.minimum(near, far), np.maximum(near, far))
        to_sample = np.column_stack([linear, centre - linear @ np.full(2, (side - 1) / 2)])
        pixels, truth = (
            cv2.warpAffine(
                source, to_sample, (side, side), flags=smoothing | cv2.WARP_INVERSE_MAP, borderMode=cv2.BORDER_REFLECT
            )
            for source, smoothing in ((sample.pixels, cv2.INTER_LINEAR), (sample.truth, cv2.INTER_NEAREST))
        )
        return Crop(pixels, truth, spot.sample, to_sample)
