"""Matches found boxes with labelled ones, by COCO's own evaluation."""

import io
from collections.abc import Sequence
from contextlib import redirect_stdout
from typing import Any

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from passline import Array
from passline_plugins.detect import Detections

MOST_BOXES = 1000


def match_boxes(
    pictures: Sequence[tuple[Array, Detections]], classes: int, thresholds: Sequence[float]
) -> tuple[Array, Array]:
    """Counts of (threshold, picture, defect class, right | wrong | missed) at an IoU of 0.5, and average precisions."""
    with redirect_stdout(io.StringIO()):
        labelled = _as_coco([np.column_stack([boxes, np.ones(len(boxes))]) for boxes, _ in pictures], classes)
        found = _as_coco(
            [np.column_stack([one.classes, one.corners, one.probabilities]) for _, one in pictures], classes
        )
        judge = COCOeval(labelled, found, "bbox")
        judge.params.areaRng, judge.params.maxDets = judge.params.areaRng[:1], [MOST_BOXES]
        judge.evaluate()
        judge.accumulate()
    counts = np.zeros((len(thresholds), len(pictures), classes - 1, 3), int)
    for one in filter(None, judge.evalImgs):
        sure = np.less.outer(thresholds, one["dtScores"])
        right = (sure & (one["dtMatches"][0] > 0)).sum(1)
        counts[:, one["image_id"], one["category_id"] - 1] = np.transpose(
            [right, sure.sum(1) - right, len(one["gtIds"]) - right]
        )
    by_iou = judge.eval["precision"][..., 0, 0].mean(1)  # which is -1 for a class that nothing is labelled with
    return counts, np.where(by_iou[0] < 0, np.nan, [by_iou[0], by_iou.mean(0)]).T


def _as_coco(pictures: list[Array], classes: int) -> Any:
    rows = [(number, *row) for number, boxes in enumerate(pictures) for row in boxes.tolist()]
    coco = COCO()
    coco.dataset = {
        "images": [{"id": number} for number in range(len(pictures))],
        "categories": [{"id": index} for index in range(1, classes)],
        "annotations": [
            {
                "id": serial,
                "image_id": number,
                "category_id": int(index),
                "bbox": [left, top, right - left, bottom - top],
                "area": (right - left) * (bottom - top),
                "score": probability,
                "iscrowd": 0,
            }
            for serial, (number, index, left, top, right, bottom, probability) in enumerate(rows, 1)
        ],
    }
    coco.createIndex()
    return coco
