"""The CRF's smoothness kernel: a Gaussian over place alone, which is separable."""

import math

import cv2
import numpy as np

from passline import Array

from ..compiled import compiled

REACH = 2.7
"""In sigmas. What lies beyond is under 1 % of the kernel."""
LEAST_TO_HALVE = 2.5
RESAMPLING_VARIANCE = 1.0
"""Of halving and doubling, which blur a little themselves."""


class Nearness:
    """The symmetrically normalised filter, but for its last factors, which are `row_norms` and `column_norms`."""

    def __init__(self, sigma: float, height: int, width: int, *, fast: bool) -> None:
        """If `fast`, a wide kernel works at half the resolution."""
        self.row_norms, self.column_norms = norms(sigma, height), norms(sigma, width)
        self._halved = fast and sigma >= LEAST_TO_HALVE
        sigma = math.sqrt(sigma**2 - RESAMPLING_VARIANCE) / 2 if self._halved else sigma
        self._kernels = gaussian(sigma, width), gaussian(sigma, height)
        self._scaled = np.zeros((height + height % 2, width + width % 2), np.float32)
        self._out = self._scaled if self._halved else np.empty_like(self._scaled)

    def __call__(self, values: Array) -> Array:
        """The result may be a row and a column larger, and the next call overwrites it."""
        self._scaled[len(values) :] = self._scaled[:, values.shape[1] :] = 0
        _scale(values, self.row_norms, self.column_norms, self._scaled)
        if not self._halved:
            return cv2.sepFilter2D(self._scaled, -1, *self._kernels, dst=self._out, borderType=cv2.BORDER_CONSTANT)
        half = cv2.resize(self._scaled, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        half = cv2.sepFilter2D(half, -1, *self._kernels, borderType=cv2.BORDER_CONSTANT)
        return cv2.resize(half, self._out.shape[::-1], dst=self._out)


def gaussian(sigma: float, length: int) -> Array:
    """No longer than the picture needs, but scaled as the whole one is."""
    reach = math.ceil(REACH * sigma)
    cut = max(0, reach - length)
    return cv2.getGaussianKernel(2 * reach + 1, sigma, cv2.CV_32F)[cut : 2 * reach + 1 - cut, 0]


def norms(sigma: float, length: int) -> Array:
    kernel = gaussian(sigma, length)
    return (np.convolve(np.ones(length), kernel)[len(kernel) // 2 :][:length] ** -0.5).astype(np.float32)


@compiled
def _scale(values: Array, rows: Array, columns: Array, out: Array) -> None:
    for y in range(len(rows)):
        row = rows[y]
        for x in range(len(columns)):
            out[y, x] = values[y, x] * row * columns[x]
