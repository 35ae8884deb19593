"""Tries every pose in a small copy of a picture, and follows the best few down to a fraction of a pixel."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from passline import Array, InspectionError

from ..gauging.shapes import pairs
from .kernels import OUT_OF_VIEW, feel, settle, sweep
from .pattern import Pattern, Pose, pyramid, seen, slopes
from .surroundings import Surroundings
from .symmetry import Dial

SWEPT_POINTS = 64
MOST_CANDIDATES = 10
ROUNDS = 6
FAINT_LIKENESS = 0.3
"""A pose at which less than this share of the edges is found is given up."""
RIVAL = 0.6
"""So is one that has less than this share of what the best has, unless it may be a remnant."""
REMNANT = 0.4
"""A second match with this share of the edges is a broken part, or one that lies under the first."""
COVERED = 0.6
"""So is whatever covers this share of a crescent beside the part. A burr covers far less of any."""


class Match(NamedTuple):
    pose: Pose
    found: Array
    """Whether each of the pattern's points met an edge."""
    closeness: float
    """Like the share that was found, but the less the further off they lie."""

    @property
    def score(self) -> float:
        return float(self.found.mean())


class Finder:
    """Finds the part that a reference picture shows."""

    def __init__(self, reference: Array) -> None:
        self.size = reference.shape[1], reference.shape[0]
        self._pattern = pattern = Pattern(reference)
        self._top = len(pattern.levels) - 1
        points, normals, least = pattern.levels[-1].thinned(SWEPT_POINTS)
        self._span, self._faint = math.ceil(np.abs(points).max()), float(np.median(least))
        self._angles = np.linspace(0, 2 * np.pi, 4 * self._span, endpoint=False)
        turns = np.exp(1j * self._angles)[:, None]
        self._offsets, self._normals = (
            pairs(points * turns).round().astype(np.int32) + self._span,
            pairs(normals * turns).astype(np.float32),
        )
        self._dial, self._surroundings = Dial(pattern, self._pivot()), Surroundings(pattern)
        self._matches(pattern.pictures, None)  # compiles the kernels, before the first part

    def find(self, grey: Array, inside: Array | None, least: float) -> Array:
        """The 3 x 3 matrix from the reference's pixels to those of `grey`."""
        if min(grey.shape) < 2 << self._top:
            raise InspectionError("the picture is smaller than the part")
        pictures = pyramid(grey, self._top + 1)
        matches = self._matches(pictures, inside)
        points, hull = self._pattern.levels[0].points, self._pattern.hull
        parts: list[Match] = []
        for match in matches:
            in_view = seen(match.pose.of(points), grey, inside)
            if in_view.mean() >= FAINT_LIKENESS and match.found[in_view].mean() >= least and self._is_new(match, parts):
                parts.append(match)
        whole = [part for part in parts if seen(part.pose.of(hull), grey, inside).all()]
        if len(whole) > 1 or sum(part.score >= least for part in parts) > 1:
            raise InspectionError(f"there are {len(parts)} parts in the picture, and there must be one")
        if parts and not (whole and whole[0].score >= least):
            raise InspectionError("the part is cut off by the edge of the picture")
        if not parts:
            likeness = f": the best match is {matches[0].score:.0%}, and needs {least:.0%}" if matches else ""
            hint = ". It may lie on a second part" if any(match.score >= FAINT_LIKENESS for match in matches) else ""
            raise InspectionError(f"there is no part like the reference{likeness}{hint}")
        covered, rest = self._surroundings.survey(pictures[0], inside, whole[0].pose)
        if covered >= COVERED or any(self._is_remnant(each, parts) for each in matches + self._hidden(rest, inside)):
            raise InspectionError("some of a second part, or something like it, lies under the first or beside it")
        return whole[0].pose.matrix(self._pattern.middle)

    def _hidden(self, rest: Array, inside: Array | None) -> list[Match]:
        """Matches in a picture without the first part, which would draw any search near it to itself."""
        pictures = pyramid(rest, self._top + 1)
        return [self._descend(pictures, each, self._top, 0) for each in self._candidates(pictures[-1], inside)[:3]]

    def _matches(self, pictures: list[Array], inside: Array | None) -> list[Match]:
        """The best first."""
        level, pivot, rough = self._dial.level, self._dial.pivot, list[Pose]()
        candidates = self._candidates(pictures[self._top], inside)
        above = min(level + 1, self._top)
        matches = _best_first([self._descend(pictures, each, self._top, above) for each in candidates])
        for match in matches:
            apart = all(abs(each.of(pivot) - match.pose.of(pivot)) > 2 << level for each in rough)
            if apart and match.score >= FAINT_LIKENESS and self._is_rival(match, matches[0], above):
                rough.append(match.pose)
        turned = sorted((self._turns(pictures, pose) for pose in rough), key=lambda turns: -turns[0].score)
        matches = [
            _best_first([self._descend(pictures, each.pose, max(level - 1, 0), 0) for each in turns])[0]
            for turns in turned
            if self._is_rival(turns[0], turned[0][0], level)
        ]
        return _best_first(matches)

    def _is_rival(self, match: Match, best: Match, level: int) -> bool:
        return match.score >= RIVAL * best.score or self._is_remnant(match, [best], level)

    def _is_remnant(self, match: Match, parts: list[Match], level: int = 0) -> bool:
        """Edges that all face one way are no evidence: a rail has half of a bar's."""
        facing = self._pattern.levels[level].normals[match.found]
        return match.score >= REMNANT and abs(facing.mean()) < 0.8 and self._is_new(match, parts, level)

    def _turns(self, pictures: list[Array], pose: Pose) -> list[Match]:
        """The turns of a pose that are worth a closer look.

        The dial needs the centre, and under a shadow that is only right near the right turn. So it may take rounds.
        """
        level, pivot = self._dial.level, self._dial.pivot
        for round_ in range(3):
            poses = [*self._dial.likely(pictures[level], pose), pose]
            matches = _best_first([self._descend(pictures, each, level, level) for each in poses])
            moved, pose = abs(matches[0].pose.of(pivot) - pose.of(pivot)) / 2**level, matches[0].pose
            if matches[0].score < FAINT_LIKENESS or (moved < 0.25 and (round_ or matches[0].closeness > 0.85)):
                break
            if not round_ and matches[0].closeness <= 0.85:
                around = (pose.turned(angle, pivot) for angle in np.linspace(0, 2 * np.pi, 24, endpoint=False))
                pose = _best_first(
                    [self._descend(pictures, each, min(level + 1, self._top), level) for each in around]
                )[0].pose
        turns = {round(math.degrees(each.pose.angle) % 360): each for each in reversed(matches)}
        return _best_first([each for each in turns.values() if each.closeness >= 0.85 * matches[0].closeness])

    def _candidates(self, picture: Array, inside: Array | None) -> list[Pose]:
        scores, turns = self._sweep(picture, inside, slice(None))
        rows, columns = np.nonzero(
            (scores == cv2.dilate(scores, np.ones((3, 3)))) & (scores > max(0.2, scores.max() / 3))
        )
        best = np.argsort(-scores[rows, columns], kind="stable")[:MOST_CANDIDATES]
        return [
            Pose(complex(x, y) * 2**self._top, self._angles[turns[y, x]])
            for x, y in zip(columns[best], rows[best], strict=True)
        ]

    def _sweep(self, picture: Array, inside: Array | None, turns: slice) -> tuple[Array, Array]:
        across, down = slopes(picture)
        strength = cv2.magnitude(across, down)
        if inside is not None:
            across, down = (each * inside[:: 2**self._top, :: 2**self._top] for each in (across, down))
        # Directions count, and not contrast, which varies with the light. Only faint edges count for less.
        across, down = (np.pad(each / np.hypot(strength, self._faint), self._span) for each in (across, down))
        window = (2 * self._span + 1,) * 2
        edge_pixels = cv2.boxFilter(
            (strength > self._faint).view(np.uint8), cv2.CV_32F, window, normalize=False, borderType=cv2.BORDER_CONSTANT
        )
        return sweep(
            across, down, self._offsets[turns], self._normals[turns], edge_pixels >= self._offsets.shape[1] / 2
        )

    def _descend(self, pictures: list[Array], pose: Pose, first: int, last: int) -> Match:
        """Settle a pose at each of those levels in turn."""
        for level in range(first, last - 1, -1):
            reach = 2 if level else self._pattern.tolerance
            edges, step = self._pattern.levels[level], 2**level
            centre, angle, shifts = settle(
                pictures[level], *edges, pose.centre / step, float(pose.angle), reach, ROUNDS
            )
            pose = Pose(centre * step, angle)
        found = np.abs(shifts) <= reach
        # If what is out of view counted as missing, a cut-off part would be taken for a whole one at another turn.
        return Match(pose, found, float(np.mean(found / (1 + shifts**2) + 0.75 * (shifts == OUT_OF_VIEW))))

    def _is_new(self, match: Match, parts: list[Match], level: int = 0) -> bool:
        """A bar also matches when slid along itself. Another part has many edges where the known ones have none."""
        pattern, step = self._pattern, 2**level
        points, normals, least = (each[match.found] for each in pattern.levels[level])
        reach, fresh = 2 if level else 2 * pattern.tolerance, np.ones(len(points), bool)
        for part in parts:
            back = np.exp(-1j * part.pose.angle)
            places = pattern.pose.of((match.pose.of(points * step) - part.pose.centre) * back) / step
            turned = normals * back * np.exp(1j * match.pose.angle)
            fresh &= abs(feel(pattern.pictures[level], places, turned, least, reach)) > reach
        return int(fresh.sum()) > 0.4 * len(fresh)

    def _pivot(self) -> complex:
        """The point about which the reference, when turned, is most like itself."""
        pattern, count, twins = self._pattern, len(self._angles), []
        for turn in range(count // 8, count // 2 + 1):
            x, y = cv2.minMaxLoc(self._sweep(pattern.pictures[self._top], None, slice(turn, turn + 1))[0])[3]
            twins.append(
                self._descend(pattern.pictures, Pose(complex(x, y) * 2**self._top, self._angles[turn]), self._top, 0)
            )
        for (centre, angle), _, _ in _best_first(twins):
            swing = 1 - complex(np.exp(1j * angle))
            if abs(swing) > 0.5 and abs(pivot := (centre - pattern.pose.centre) / swing) < pattern.radius:
                return pivot
        return 0


def _best_first(matches: list[Match]) -> list[Match]:
    return sorted(matches, key=lambda match: -match.closeness)
