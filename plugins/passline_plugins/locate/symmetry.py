"""Tells apart the turns at which a part looks nearly the same, as a gear does but for its keyway."""

import cv2
import numpy as np

from passline import Array

from ..gauging.shapes import pairs
from .pattern import Pattern, Pose

LARGEST_RADIUS = 160
FINER = 8
MOST_TURNS = 3


class Dial:
    """Compares rings about a pivot with the reference's, at every turn at once. All the pixels count, edge or not."""

    def __init__(self, pattern: Pattern, pivot: complex) -> None:
        radius = np.abs(pattern.hull - pivot).max()
        self.pivot = pivot
        self.level = min(max(0, int(np.ceil(np.log2(radius / LARGEST_RADIUS)))), len(pattern.levels) - 1)
        step = 2**self.level
        radii = np.arange(1, radius / step + 3)[:, None]
        spokes = np.exp(
            2j * np.pi * np.linspace(0, 1, cv2.getOptimalDFTSize(int(2.5 * len(radii))) * 2, endpoint=False)
        )
        self._points = pairs(pivot / step + radii * spokes).astype(np.float32)

        picture = pattern.pictures[self.level]
        outline = pairs(pattern.pose.of(pattern.hull) / step).round().astype(np.int32)
        on_part = cv2.dilate(cv2.fillConvexPoly(np.zeros_like(picture), outline, [1]), np.ones((5, 5), np.uint8))
        rings = self._rings(picture, pattern.pose) * self._sample(on_part, pattern.pose, cv2.INTER_NEAREST) * radii
        self._spectra = cv2.dft(rings.astype(np.float32), flags=cv2.DFT_ROWS)

    def likely(self, picture: Array, pose: Pose) -> list[Pose]:
        """The best turn of a pose, and any that is almost as good. `picture` is of this dial's level."""
        spectra = cv2.dft(self._rings(picture, pose), flags=cv2.DFT_ROWS)
        packed = cv2.mulSpectrums(spectra, self._spectra, cv2.DFT_ROWS, conjB=True).sum(0)
        likeness = np.fft.irfft(np.append(0, packed[1:-1:2] + 1j * packed[2::2]), FINER * len(packed))
        peaks = np.flatnonzero((likeness >= np.roll(likeness, 1)) & (likeness >= np.roll(likeness, -1)))
        peaks = peaks[np.argsort(-likeness[peaks])[:MOST_TURNS]]
        good = peaks[likeness[peaks] >= 0.7 * likeness.max()]
        return [pose.turned(2 * np.pi * peak / len(likeness), self.pivot) for peak in good]

    def _rings(self, picture: Array, pose: Pose) -> Array:
        """Only the detail, since shading does not turn with the part."""
        rings = self._sample(picture, pose, cv2.INTER_LINEAR).astype(np.float32)
        wrapped = cv2.copyMakeBorder(rings, 0, 0, 4, 4, cv2.BORDER_WRAP)
        detail: Array = rings - cv2.blur(wrapped, (9, 9))[:, 4:-4]
        return detail

    def _sample(self, picture: Array, pose: Pose, interpolation: int) -> Array:
        places = cv2.transform(self._points, Pose(pose.centre / 2**self.level, pose.angle).matrix()[:2])
        return cv2.remap(picture, places, None, interpolation, borderMode=cv2.BORDER_REPLICATE)
