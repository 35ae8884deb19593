"""One HTML file with a model's scores and its worst cases."""

import base64
from collections.abc import Iterator
from importlib.resources import files
from typing import Any

import cv2
import jinja2
import numpy as np

from passline import Array, Model
from passline_plugins.detect import find_boxes, whole_pixels
from passline_plugins.segment import predict

from .dataset import Sample
from .labels.canvas import IGNORE
from .scores import Case, Scores
from .tables import Table

MOST_CASES = 12
LABELLED, FOUND = (0, 230, 80), (255, 40, 160)
WIDTH, HEIGHT = 420, 280


def render_sheet(model: Model, title: str, scores: Scores, tables: list[Table]) -> str:
    """`model` must be open."""
    caught = [case for case in scores.defective if case.score > scores.threshold and case.iou < 1]
    groups = {
        "Escapes": sorted(scores.escapes, key=lambda case: case.score),
        "False rejects": sorted(scores.false_rejects, key=lambda case: -case.score),
        "Rejected rightly, with the least overlap": sorted(caught, key=lambda case: case.iou),
    }
    sections = [
        (name, len(cases), [_card(model, case) for case in cases[:MOST_CASES]]) for name, cases in groups.items()
    ]
    template = jinja2.Template(files(__package__).joinpath("sheet.html").read_text("utf-8"), autoescape=True)
    page: str = template.render(title=title, runtime=model.in_use, tables=tables, sections=sections)
    return page


def _card(model: Model, case: Case) -> dict[str, Any]:
    sample, names = case.sample, model.info.classes
    labelled, found, classes = _outlines(model, sample)
    return {
        "case": case,
        "labelled": [names[index] for index in sorted(sample.classes)],
        "found": [names[index] for index in sorted(classes)],
        "pictures": list(_pictures(sample.pixels, labelled, found)),
    }


def _outlines(model: Model, sample: Sample) -> tuple[list[Array], list[Array], set[int]]:
    if model.info.task == "detect":
        boxes = find_boxes(model, sample.pixels, model.info.threshold)
        labelled, found = ([whole_pixels(box).corners for box in each] for each in (sample.boxes[:, 1:], boxes.corners))
        return labelled, found, set(boxes.classes.tolist())
    classes = predict(model, sample.pixels).classes
    labelled, found = (
        [outline[:, 0] for outline in cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]]
        for mask in (sample.truth * (sample.truth != IGNORE), classes)
    )
    return labelled, found, set(np.unique(classes).tolist()) - {0}


def _pictures(pixels: Array, labelled: list[Array], found: list[Array]) -> Iterator[str]:
    """The whole picture, and a close look at its largest mark: a pit of ten pixels does not show in a thumbnail."""
    size = np.array(pixels.shape[1::-1])
    mark = max(labelled or found or [size[None] / 2], key=lambda outline: np.ptp(outline, 0).max())
    whole = size / 2, (size / (WIDTH, HEIGHT)).max()
    close = (mark.min(0) + mark.max(0)) / 2, np.clip((1.5 * np.ptp(mark, 0) / (WIDTH, HEIGHT)).max(), 0.33, None)
    for centre, step in (whole, close):
        shift = np.array((WIDTH, HEIGHT)) / 2 - centre / step
        source = cv2.blur(pixels, (int(step), int(step))) if step >= 2 else pixels
        view = cv2.warpAffine(
            source, np.column_stack([np.eye(2) / step, shift]), (WIDTH, HEIGHT), borderValue=(40, 40, 40)
        )
        for outlines, colour in ((labelled, LABELLED), (found, FOUND)):
            points = [(outline / step + shift).round().astype(np.int32) for outline in outlines]
            cv2.polylines(view, points, True, colour, 1, cv2.LINE_AA)
            for speck in (one for one in points if np.ptp(one, 0).max() < 5):
                cv2.circle(view, speck[0].tolist(), 10, colour, 1, cv2.LINE_AA)
        yield base64.b64encode(cv2.imencode(".jpg", view[..., ::-1])[1].data).decode()
