"""Tells relief from markings: a slope is brighter under one light and darker under another, and a mark is not."""

from collections.abc import Sequence

import cv2
import numpy as np

from passline import Array

from ..compiled import compiled

F32 = np.float32
CELL = 8
SURROUNDINGS = 2.5
"""In cells. Each pixel is measured against the brightness this far around it."""
FLOOR = F32(16)
"""Added to that brightness, so that the noise of a dark place does not become detail."""
DETAIL, STEEPNESS, HEIGHT = F32(96), F32(96), 200
"""Grey levels for a contrast of one."""
_STEPS = np.arange(-12, 13)
UPHILL = (np.sign(_STEPS) * np.exp(-np.abs(_STEPS) / 5) / 8).astype(F32)
"""Sums up slopes into a height, and forgets them soon, so that the part's own shape stays out of it."""


def relief(greys: Sequence[Array], bearings: Array) -> Array:
    """RGB from aligned grey pictures. Mirroring the part mirrors it and changes no colour, as training assumes."""
    height, width = greys[0].shape
    cells = max(width // CELL, 1), max(height // CELL, 1)
    around = np.array([cv2.resize(grey, cells, interpolation=cv2.INTER_AREA) for grey in greys], F32)
    around = np.array([cv2.GaussianBlur(each, (0, 0), SURROUNDINGS) for each in around])
    usual = np.median(around[:, ::4, ::4]).clip(60, 130)
    trust = ((250 - around) / 65).clip(0, 1)
    trust /= trust.max(0).clip(0.05)  # a light near white is doubted only where another shows more
    weights = (trust + 0.01) / (1 + ((around - usual) / 50) ** 2) ** 2
    weights /= weights.sum(0)
    fields = np.vstack([64 + (weights * around).sum(0) / 2, *around, *weights, *trust], dtype=F32)
    rows = cv2.resize(fields, (width, len(fields))).reshape(-1, cells[1], width)

    level, green, slopes = _compare(np.array(greys), rows, bearings.astype(F32))
    across, down = (
        cv2.filter2D(slope, -1, kernel) if bearings[:, axis].any() else slope
        for axis, (slope, kernel) in enumerate(zip(slopes, (UPHILL[None], UPHILL[:, None]), strict=True))
    )
    raised = cv2.resize(cv2.addWeighted(across, HEIGHT, down, HEIGHT, 0, dtype=cv2.CV_16S), None, fx=2, fy=2)
    return _coloured(level, green, raised)


@compiled
def _compare(greys: Array, rows: Array, bearings: Array) -> tuple[Array, Array, Array]:
    """The blended brightness, the same less the steepness, and the slopes along x and y at half the resolution.

    `rows` have a value for each pixel across and each cell down: the broad brightness of the result, and then for
    each light its surroundings, for each its weight, and for each the trust in its slopes.
    """
    lights, height, width = greys.shape
    level, green = np.empty((height, width), np.uint8), np.empty((height, width), np.uint8)
    slopes = np.zeros((2, (height + 1) // 2, (width + 1) // 2), F32)
    fields, across, down = np.empty((len(rows), width), F32), np.zeros(width + 1, F32), np.zeros(width + 1, F32)
    for y in range(height):
        place = min(max((y + 0.5) * rows.shape[1] / height - 0.5, 0), rows.shape[1] - 1)
        above, below, share = int(place), min(int(place) + 1, rows.shape[1] - 1), F32(place - int(place))
        for field in range(len(rows)):
            for x in range(width):
                fields[field, x] = rows[field, above, x] + share * (rows[field, below, x] - rows[field, above, x])
        blend = fields[0]
        across[:], down[:] = 0, 0
        for light in range(lights):
            grey, around = greys[light, y], fields[1 + light]
            weight, trust = fields[1 + lights + light], fields[1 + 2 * lights + light]
            to_x, to_y = bearings[light]
            for x in range(width):
                contrast = min((F32(grey[x]) - around[x]) / (around[x] + FLOOR), F32(1.5))
                blend[x] += DETAIL * weight[x] * contrast
                across[x] += to_x * trust[x] * contrast
                down[x] += to_y * trust[x] * contrast
        for x in range(width):
            steepness = STEEPNESS * np.sqrt(across[x] * across[x] + down[x] * down[x])
            level[y, x] = np.int32(min(max(blend[x], F32(0)), F32(255)))
            green[y, x] = np.int32(min(max(blend[x] - steepness, F32(0)), F32(255)))
        for x in range(slopes.shape[2]):
            slopes[0, y // 2, x] += F32(0.25) * (across[2 * x] + across[2 * x + 1])
            slopes[1, y // 2, x] += F32(0.25) * (down[2 * x] + down[2 * x + 1])
    return level, green, slopes


@compiled
def _coloured(level: Array, green: Array, raised: Array) -> Array:
    height, width = level.shape
    rgb = np.empty((height, 3 * width), np.uint8)
    for y in range(height):
        for x in range(width):
            grey, rise = np.int32(level[y, x]), np.int32(raised[y, x])
            rgb[y, 3 * x] = min(max(grey + rise, 0), 255)
            rgb[y, 3 * x + 1] = green[y, x]
            rgb[y, 3 * x + 2] = min(max(grey - rise, 0), 255)
    return rgb.reshape(height, width, 3)
