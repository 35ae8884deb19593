"""How well a model does on labelled pictures."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from passline import Model
from passline_plugins.segment import predict

from .dataset import Sample


class Scores(NamedTuple):
    pictures: int
    defect_iou: float
    """The mean over the defect classes, with the pixels of all pictures pooled."""
    escapes: int
    """Pictures that show a defect, in which none was found."""
    false_alarms: int


def score(model: Model, samples: Sequence[Sample]) -> Scores:
    classes = len(model.info.classes)
    confusion, escapes, false_alarms = np.zeros((classes, classes), np.int64), 0, 0
    with model.open():
        for pixels, truth in samples:
            found = predict(model, pixels).classes
            pairs = truth.astype(np.uint16) * classes + found
            confusion += np.bincount(pairs.ravel(), minlength=classes**2).reshape(classes, classes)
            escapes += bool(truth.any() and not found.any())
            false_alarms += bool(found.any() and not truth.any())
    overlap = confusion.diagonal()[1:]
    union = (confusion.sum(0) + confusion.sum(1))[1:] - overlap
    iou = (overlap[union > 0] / union[union > 0]).mean() if union.any() else 1
    return Scores(len(samples), round(float(iou), 4), escapes, false_alarms)
