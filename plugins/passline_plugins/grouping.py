"""Joins regions that lie close together, by the distance from edge to edge."""

from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np

from passline import ROUNDING, Array, Box, Length, Region

_NEIGHBOURS = ((np.s_[:, :-1], np.s_[:, 1:]), (np.s_[:-1], np.s_[1:]))


def merge_close(regions: Sequence[Region], within: Length) -> list[Region]:
    """Each chain of regions with gaps of at most `within` becomes one region."""
    if len(regions) < 2:
        return list(regions)
    leaders = list(range(len(regions)))

    def leader(index: int) -> int:
        while leaders[index] != index:
            leaders[index] = leaders[leaders[index]]
            index = leaders[index]
        return index

    for first, second in _close_pairs(regions, within).tolist():
        leaders[leader(first)] = leader(second)
    groups: dict[int, list[Region]] = {}
    for index, region in enumerate(regions):
        groups.setdefault(leader(index), []).append(region)
    return [_join(group) for group in groups.values()]


def _close_pairs(regions: Sequence[Region], within: Length) -> Array:
    """Pairs of indices. The narrowest gaps lie where the nearest region changes, so only those places are measured."""
    box, grid = _box_around(regions), regions[0].parent
    owners = np.zeros((box.height, box.width), np.int32)
    for index, region in enumerate(regions, 1):
        owners[region.box.within(box).slices][region.pixels] = index
    empty = (owners == 0).view(np.uint8)
    # OpenCV numbers the pixels that are not empty from 1, row by row, as nonzero() lists them.
    nearest = cv2.distanceTransformWithLabels(empty, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)[1] - 1
    rows, columns = owners.nonzero()
    owner, places = owners[rows, columns] - 1, np.column_stack([columns, rows]) + box[:2]

    territory = owner[nearest]
    borders = [(here, there, territory[here] != territory[there]) for here, there in _NEIGHBOURS]
    first = np.concatenate([nearest[here][border] for here, _, border in borders])
    second = np.concatenate([nearest[there][border] for _, there, border in borders])

    span = places[second] - places[first]
    to_edge = 0.5 * span / np.linalg.norm(span, axis=1, keepdims=True)
    gaps = grid.measure(places[second] - to_edge, within.unit) - grid.measure(places[first] + to_edge, within.unit)
    close = np.linalg.norm(gaps, axis=1) <= within.value * (1 + ROUNDING)
    return np.unique(np.column_stack([owner[first[close]], owner[second[close]]]), axis=0)


def _join(regions: Sequence[Region]) -> Region:
    first, *others = regions
    if not others:
        return first
    box, area = _box_around(regions), sum((region.area for region in others), first.area)
    return Region(first.parent, box, first.label, area, partial(_draw, regions, box))


def _draw(regions: Sequence[Region], box: Box) -> Array:
    pixels = np.zeros((box.height, box.width), bool)
    for region in regions:
        pixels[region.box.within(box).slices] |= region.pixels
    return pixels


def _box_around(regions: Sequence[Region]) -> Box:
    boxes = np.array([region.box for region in regions])
    start, end = boxes[:, :2].min(0), (boxes[:, :2] + boxes[:, 2:]).max(0)
    return Box(*start.tolist(), *(end - start).tolist())
