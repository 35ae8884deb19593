"""Fits a matte surface to each pixel, and lets highlights and shadows count for next to nothing."""

import numpy as np

from passline import Array

from ..compiled import compiled

F32 = np.float32
BLOCK = 512
TOLERANCES = (0.2, 0.1, 0.05, 0.03)
"""How far a light may fall short of the fit, as a share of the albedo, before its weight falls: round by round."""
GLOSS = F32(0.03)
"""How far it may exceed the fit. That is strict from the start, or a faint highlight would be taken back in."""
DOUBTFUL = F32(1e-3)
"""Not zero, so that three lights always give an answer."""
SHADOW = F32(0.05)


@compiled
def solve(pictures: Array, white: int, directions: Array, gains: Array) -> Array:
    lights, pixels = pictures.shape
    normals = np.empty((pixels, 3), F32)
    values, trust = np.zeros((lights, BLOCK), F32), np.zeros((lights, BLOCK), F32)
    weights, fit = np.zeros((lights, BLOCK), F32), np.zeros((4, BLOCK), F32)
    brightest, mean, sums = np.zeros(BLOCK, F32), np.zeros(BLOCK, F32), np.zeros((9, BLOCK), F32)
    for start in range(0, pixels, BLOCK):
        size = min(BLOCK, pixels - start)
        brightest[:], mean[:] = 0, 0
        for light in range(lights):
            row, gain = pictures[light, start:], F32(gains[light] / white)
            for p in range(size):
                values[light, p] = value = row[p] * gain
                trust[light, p] = DOUBTFUL if row[p] == white else F32(1)
                brightest[p], mean[p] = max(brightest[p], value), mean[p] + value / F32(lights)
        for light in range(lights):  # a highlight only ever adds light, so the first fit doubts the brightest
            for p in range(BLOCK):
                trust[light, p] = DOUBTFUL if values[light, p] < SHADOW * mean[p] else trust[light, p]
                weights[light, p] = DOUBTFUL if values[light, p] == brightest[p] else trust[light, p]
        _fit(values, weights, directions, sums, fit)
        for tolerance in TOLERANCES:
            _reweigh(values, trust, directions, fit, F32(tolerance), weights)
            _fit(values, weights, directions, sums, fit)
        for p in range(size):
            for axis in range(3):
                normals[start + p, axis] = fit[axis, p] / fit[3, p]
    return normals


@compiled
def _fit(values: Array, weights: Array, directions: Array, sums: Array, fit: Array) -> None:
    """Weighted least squares, by Cramer's rule. `fit` gets the normal times the albedo, and the albedo."""
    sums[:] = 0
    for light in range(len(values)):
        x, y, z = directions[light]
        for row, factor in enumerate((x * x, x * y, x * z, y * y, y * z, z * z)):
            for p in range(BLOCK):
                sums[row, p] += factor * weights[light, p]
        for row, factor in enumerate((x, y, z)):
            for p in range(BLOCK):
                sums[6 + row, p] += factor * weights[light, p] * values[light, p]
    for p in range(BLOCK):
        xx, xy, xz = np.float64(sums[0, p]), np.float64(sums[1, p]), np.float64(sums[2, p])
        yy, yz, zz = np.float64(sums[3, p]), np.float64(sums[4, p]), np.float64(sums[5, p])
        a, b, c = yy * zz - yz * yz, xz * yz - xy * zz, xy * yz - xz * yy
        d, e, f = xx * zz - xz * xz, xy * xz - xx * yz, xx * yy - xy * xy
        scale, u, v, w = 1 / max(xx * a + xy * b + xz * c, 1e-30), sums[6, p], sums[7, p], sums[8, p]
        fit[0, p], fit[1, p], fit[2, p] = (
            scale * (a * u + b * v + c * w),
            scale * (b * u + d * v + e * w),
            scale * (c * u + e * v + f * w),
        )
        fit[3, p] = np.sqrt(fit[0, p] * fit[0, p] + fit[1, p] * fit[1, p] + fit[2, p] * fit[2, p] + F32(1e-18))


@compiled
def _reweigh(values: Array, trust: Array, directions: Array, fit: Array, tolerance: np.float32, weights: Array) -> None:
    for light in range(len(values)):
        x, y, z = directions[light]
        for p in range(BLOCK):
            excess = values[light, p] - x * fit[0, p] - y * fit[1, p] - z * fit[2, p]
            miss = excess / ((GLOSS if excess > 0 else tolerance) * fit[3, p])
            weights[light, p] = max(trust[light, p] / (F32(1) + miss * miss) ** 2, DOUBTFUL / F32(10))
