"""Notices a second part under the one that was found. Few of its edges show, but it covers belt beside the first."""

from typing import NamedTuple

import cv2
import numpy as np

from passline import Array

from ..gauging.shapes import pairs
from .pattern import Pattern, Pose, seen

STEPS = np.arange(1, 5, 0.5)
"""Where a ray is looked at, in units of the pattern's tolerance. Levels go from 0 for the belt to 1 for the part."""
BELT = 0.2
DEEPEST_SHADOW, DARK_PART = 0.7, 0.8
BRIGHT_PART = np.maximum(0.7 / STEPS, 0.3)
"""A bright part may lie in the first one's shadow, and only blur could be taken for it."""


class Survey(NamedTuple):
    covered: float
    """The share of the crescent that is covered most."""
    rest: Array
    """The picture without the part. The belt and the shadows are clipped to black or white."""


class Surroundings:
    """Rays from the part's edges over the belt, and the crescents of them that a displaced copy would cover."""

    def __init__(self, pattern: Pattern) -> None:
        picture, (points, normals, _), gap = pattern.pictures[0], pattern.levels[0], pattern.tolerance

        def levels(places: Array) -> Array:
            return _sample(picture, pattern.pose.of(places))

        sides, hull = points + gap * np.array([normals, -normals]), pairs(pattern.hull).astype(np.float32)
        beyond = np.apply_along_axis(lambda at: cv2.pointPolygonTest(hull, at.tolist(), True), 2, pairs(sides)) < -1
        self._belt = np.median(levels(points + 3 * (sides - points))[beyond])
        outwards = np.where(
            abs(levels(points + normals) - self._belt) < abs(levels(points - normals) - self._belt), normals, -normals
        )[:, None]
        rays, within = points[:, None] + outwards * gap * STEPS, points[:, None] - outwards * np.append(1, gap * STEPS)
        depths = abs(levels(within) - self._belt)
        inner, strongest = within[np.arange(len(points)), depths[:, :4].argmax(1)], depths[:, :4].max(1, keepdims=True)
        # A ray ends well before it meets the part again, so that blur does not matter.
        off_belt = np.maximum(*(abs(levels(rays + on * outwards) - self._belt) for on in (0, gap / 2)))
        is_open = np.logical_and.accumulate(off_belt < 0.7 * BRIGHT_PART * strongest, 1)
        kept, thin = is_open[:, 0], depths[:, -1:] < 0.7 * strongest
        self._rays, self._open, self._inner, self._thin = (each[kept] for each in (rays, is_open, inner, thin))
        self._contrast = levels(inner)[kept] - self._belt
        # What looks like a hole may be dark print, which hides nothing. So the outline is also judged alone.
        self._crescents = np.concatenate(
            [_crescents(points[kept] / pattern.radius, (outwards[:, 0] * some)[kept]) for some in (beyond.any(0), 1)]
        )
        inside_hull = cv2.fillConvexPoly(np.zeros_like(picture), pairs(pattern.pose.of(pattern.hull)).astype(int), [1])
        body = inside_hull * (abs(picture - self._belt) > np.median(strongest) / 2)
        self._body = cv2.dilate(body, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * gap + 3,) * 2))
        self._middle = pattern.pose.centre

    def survey(self, picture: Array, inside: Array | None, pose: Pose) -> Survey:
        if not len(self._crescents):
            return Survey(0, np.zeros_like(picture))
        places, signs = pose.of(self._rays), np.sign(self._contrast)[:, None]
        rays, inner = _sample(picture, places), _sample(picture, pose.of(self._inner))
        # The light may differ from the reference's. A second part leaves at least a quarter of the belt free.
        darkest, brightest = np.quantile(rays[:, 0], (0.25, 0.75))
        if bright := signs.mean() > 0:
            belt = max(darkest, self._belt * np.median(inner) / (self._belt + np.median(self._contrast)))
            light = np.median((inner - belt) / self._contrast)
        else:  # the part that was found may be the lower one, and darker for the other's shadow
            belt = brightest
            light = min(belt / self._belt, np.median((inner - belt) / self._contrast))
        contrast = light * abs(self._contrast[:, None])
        rise = (rays - belt) * signs * (self._open & seen(places, picture, inside))
        # Clutter has belt between itself and the part. But so may the copy of a thin wall.
        touching = np.logical_and.accumulate(rise > BELT * contrast, 1) | self._thin
        covered = (touching & (rise > np.where(signs > 0, BRIGHT_PART, DARK_PART) * contrast)).any(1)

        blank, least = (0, BELT) if bright else (255, -DEEPEST_SHADOW)
        gain = 1 / (1 - abs(least))  # the part keeps its contrast
        rest = cv2.addWeighted(picture, gain, picture, 0, blank - gain * float(belt + least * np.median(contrast)))
        body = cv2.warpAffine(self._body, pose.matrix(self._middle)[:2], picture.shape[::-1], flags=cv2.INTER_NEAREST)
        rest[body.view(bool)] = blank
        # Not `@`, which would wake the threads of BLAS. They then spin on the other cores.
        return Survey(float(np.einsum("ij,j", self._crescents, covered.astype(np.float32)).max()), rest)


def _crescents(points: Array, outwards: Array) -> Array:
    """For each small shift and turn, the edges that it moves outwards the furthest, as weights that add up to 1."""
    shifts = np.exp(2j * np.pi * np.arange(24) / 24)[:, None, None]
    mixes = np.linspace(-np.pi / 2, np.pi / 2, 13)[:, None]
    growth = np.concatenate(((np.cos(mixes) * shifts + np.sin(mixes) * 1j * points) * outwards.conj()).real)
    crescents = growth > np.maximum(growth.max(1, keepdims=True, initial=0) / 2, 0.15)
    crescents = crescents[crescents.sum(1) >= max(8, len(points) / 100)]
    weights: Array = (crescents / crescents.sum(1, keepdims=True)).astype(np.float32)
    return weights


def _sample(picture: Array, places: Array) -> Array:
    where = pairs(places.reshape(len(places), -1)).astype(np.float32)
    found = cv2.remap(picture, where, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return found.reshape(places.shape).astype(np.float32)
