"""Finding boxes with a trained network."""

from functools import partial
from typing import Annotated, NamedTuple

import cv2
import numpy as np

from passline import Array, Box, Image, InspectionError, Model, Region, Regions, step

from .passes import Confidence, Graph, check_task, input_size, made_for, passes, threshold_of

SAME_THING_IOU = 0.45
MAX_CANDIDATES = 10_000


@step
def detect(
    image: Image, *, model: Annotated[Model, made_for("detect")], confidence: Confidence | None = None
) -> Regions:
    """Find things with a trained detector. Each is a rectangular region, and the most probable comes first.

    A box counts if it is more probable than `confidence`, which defaults to the model's threshold.
    """
    grid, classes, regions = image.grid, model.info.classes, []
    found = find_boxes(model, image.rgb, threshold_of(model, confidence))
    if found.crowded:
        raise InspectionError(f"the model proposes more than {MAX_CANDIDATES} boxes. Raise confidence")
    for corners, index in zip(found.corners, found.classes, strict=True):
        box = whole_pixels(corners)
        draw = partial(np.ones, (box.height, box.width), bool) if grid.inside is None else grid.inside[box.slices].copy
        if (area := grid.crop(box).area).value:
            regions.append(Region(grid, box, classes[index], area, draw))
    return Regions(regions, grid, classes[1:], overlapping=len(regions) > 1)


class Detections(NamedTuple):
    """A row for each box, with the most probable first."""

    corners: Array
    """Left, top, right and bottom, from the picture's outer corner."""
    classes: Array
    probabilities: Array
    score: float
    """The highest probability of any box, even of one below the threshold."""
    crowded: bool
    """Whether there were too many candidates to consider them all."""


def find_boxes(graph: Graph, pixels: Array, threshold: float) -> Detections:
    """Run an open detector over RGB pixels of any size."""
    height, width = pixels.shape[:2]
    candidates, score = [], 0.0
    for (seen, kept), output in passes(check_task(graph, "detect"), pixels):
        gain = np.divide((seen.width, seen.height), input_size(graph.info, seen))
        centres, halves = output[:2].T * gain + (seen.x, seen.y), np.maximum(output[2:4].T * gain, 1) / 2
        corners = np.hstack([centres - halves, centres + halves]).clip(0, (width, height, width, height))
        probabilities = np.exp(output[4:].max(0)) * _belongs(corners, kept)
        rows = np.column_stack([corners, 1 + output[4:].argmax(0), probabilities])
        candidates.append(rows[probabilities > threshold])
        score = max(score, float(probabilities.max()))
    rows = np.concatenate(candidates)
    best = _distinct(rows[np.argsort(-rows[:, 5])[:MAX_CANDIDATES]])
    return Detections(best[:, :4], best[:, 4].astype(int), best[:, 5], score, len(rows) > MAX_CANDIDATES)


def whole_pixels(corners: Array) -> Box:
    """The box of all the pixels that `corners` reach into."""
    exact = corners.round(2)
    (left, top), (right, bottom) = np.floor(exact[:2]).astype(int).tolist(), np.ceil(exact[2:]).astype(int).tolist()
    return Box(left, top, right - left, bottom - top)


def _belongs(corners: Array, kept: Box) -> Array:
    """Two tiles may each put a centre on the other's side, so a tile claims every box whose middle half it touches."""
    centres, sizes = (corners[:, :2] + corners[:, 2:]) / 2, corners[:, 2:] - corners[:, :2]
    half = np.array((kept.width, kept.height)) / 2
    belongs: Array = ((np.abs(centres - (kept.x, kept.y) - half) <= half + sizes / 4) & (sizes >= 0.1)).all(1)
    return belongs


def _distinct(rows: Array) -> Array:
    boxes = np.hstack([rows[:, :2], rows[:, 2:4] - rows[:, :2]]).tolist()
    kept = cv2.dnn.NMSBoxesBatched(boxes, rows[:, 5].tolist(), rows[:, 4].astype(int).tolist(), 0, SAME_THING_IOU)
    distinct: Array = rows[np.sort(np.array(kept, int))]
    return distinct
