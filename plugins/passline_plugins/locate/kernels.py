"""The two loops that NumPy cannot do quickly: trying every pose, and feeling for edges."""

import math

import numpy as np

from passline import Array

from ..compiled import compiled

OUT_OF_VIEW = 1e6
SAME_DIRECTION = 0.85
"""The cosine of the most by which an edge may be turned from the one that is expected."""


@compiled
def sweep(across: Array, down: Array, offsets: Array, normals: Array, worth_trying: Array) -> tuple[Array, Array]:
    """For each place, how well the directions of the edges agree at the best turn, and which turn that is.

    `across` and `down` are padded, so that `offsets`, of shape (turns, points, 2), are never negative.
    """
    height, width = worth_trying.shape
    best, which = np.zeros((height, width), np.float32), np.zeros((height, width), np.int32)
    for y in range(height):
        columns = np.flatnonzero(worth_trying[y])
        if not len(columns):
            continue
        first, count = columns[0], columns[-1] + 1 - columns[0]
        total, row_best, row_which = np.empty(count, np.float32), best[y, first:], which[y, first:]
        for turn in range(len(offsets)):
            total[:] = 0
            for point in range(offsets.shape[1]):
                x, row = first + offsets[turn, point, 0], y + offsets[turn, point, 1]
                a, b, u, v = across[row, x:], down[row, x:], normals[turn, point, 0], normals[turn, point, 1]
                for index in range(count):
                    total[index] += u * a[index] + v * b[index]
            for index in range(count):
                if total[index] > row_best[index]:
                    row_best[index], row_which[index] = total[index], turn
    return best / np.float32(offsets.shape[1]), which


@compiled
def _at(pixels: Array, place: complex) -> float:
    x, y = min(max(place.real, 0), pixels.shape[1] - 1.001), min(max(place.imag, 0), pixels.shape[0] - 1.001)
    column, row = int(x), int(y)
    right, low = x - column, y - row
    upper = (1 - right) * pixels[row, column] + right * pixels[row, column + 1]
    lower = (1 - right) * pixels[row + 1, column] + right * pixels[row + 1, column + 1]
    return float((1 - low) * upper + low * lower)


@compiled
def feel(pixels: Array, places: Array, normals: Array, least: Array, reach: int) -> Array:
    """How far along each normal the nearest like edge lies, with a slope of `least` or more. Beyond `reach` if none.

    Places and normals are complex numbers, x + iy. A place beyond the picture gets `OUT_OF_VIEW`.
    """
    shifts, profile = np.full(len(places), reach + 1.0), np.empty(2 * reach + 5)
    for point in range(len(places)):
        place, normal = places[point], normals[point]
        if not (0 <= place.real <= pixels.shape[1] - 1 and 0 <= place.imag <= pixels.shape[0] - 1):
            shifts[point] = OUT_OF_VIEW
            continue
        for index in range(len(profile)):
            profile[index] = _at(pixels, place + (index - reach - 2) * normal)
        for index in range(2, len(profile) - 2):
            slope = profile[index + 1] - profile[index - 1]
            before, after = profile[index] - profile[index - 2], profile[index + 2] - profile[index]
            if slope < 2 * least[point] or slope <= before or slope < after:
                continue
            shift = index - reach - 2 + 0.5 * (after - before) / (2 * slope - before - after)
            edge = place + shift * normal
            sideways = _at(pixels, edge + 1j * normal) - _at(pixels, edge - 1j * normal)
            if abs(shift) < abs(shifts[point]) and slope > SAME_DIRECTION * math.hypot(slope, sideways):
                shifts[point] = shift
    return shifts


@compiled
def settle(
    pixels: Array, points: Array, normals: Array, least: Array, centre: complex, angle: float, reach: int, rounds: int
) -> tuple[complex, float, Array]:
    """Move a pose until `points` lie on the picture's edges. Also gives what `feel` found in the last round."""
    radius, shifts = np.abs(points).max(), np.empty(0)
    levers = (points.conjugate() * normals).imag / radius
    for round_ in range(rounds):
        turn = complex(math.cos(angle), math.sin(angle))
        turned = normals * turn
        shifts = feel(pixels, centre + points * turn, turned, least, reach)
        found = np.abs(shifts) <= reach
        if not found.any():
            break
        # Tukey's weights, so that a burr or a chip pulls nothing. At first, every edge may be a little off.
        cut = reach + 1.0 if round_ == 0 else max(0.5, 6 * np.median(np.abs(shifts[found])))
        # The damping keeps a disc from spinning, and a bar from sliding.
        system, pull = 0.2 * np.eye(3), np.zeros(3)
        for point in np.flatnonzero(found & (np.abs(shifts) < cut)):
            row, weight = (turned[point].real, turned[point].imag, levers[point]), (1 - (shifts[point] / cut) ** 2) ** 2
            for i in range(3):
                pull[i] += weight * row[i] * shifts[point]
                for j in range(3):
                    system[i, j] += weight * row[i] * row[j]
        for i in range(3):  # Gauss-Jordan, since numba's own solver needs SciPy
            for j in range(3):
                if i != j:
                    factor = system[j, i] / system[i, i]
                    system[j] -= factor * system[i]
                    pull[j] -= factor * pull[i]
        move = pull / np.diag(system)
        centre, angle = centre + complex(move[0], move[1]), angle + move[2] / radius
        if round_ and np.abs(move).max() < 0.01:
            break
    return centre, angle, shifts
