"""How well a model does on labelled pictures."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import roc_auc_score

from passline import Array
from passline_plugins.detect import find_boxes
from passline_plugins.passes import Graph
from passline_plugins.segment import evidence, log_odds, probability

from .dataset import Sample
from .labels.canvas import IGNORE
from .matching import match_boxes

THRESHOLDS = (0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
FAINTEST_BOX = 0.001


class Case(NamedTuple):
    """One picture, with the highest probability of a defect in it and the IoU of what was found."""

    sample: Sample
    score: float
    iou: float


@dataclass(frozen=True)
class Scores:
    """At one threshold. A segmenter's counts are of pixels, pooled over the pictures, and a detector's of boxes."""

    threshold: float
    classes: Sequence[str]
    counts: Array
    """For each defect class: how many were found rightly, found wrongly, and missed."""
    cases: list[Case]
    pixel_accuracy: float | None = None
    average_precisions: Array | None = None
    """For each defect class, at an IoU of 0.5 and over 0.5 to 0.95."""

    @property
    def defective(self) -> list[Case]:
        return [case for case in self.cases if case.sample.classes]

    @property
    def escapes(self) -> list[Case]:
        """Defective parts in which nothing was found."""
        return [case for case in self.defective if case.score <= self.threshold]

    @property
    def false_rejects(self) -> list[Case]:
        return [case for case in self.cases if not case.sample.classes and case.score > self.threshold]

    @property
    def defect_iou(self) -> float | None:
        """The mean over the defect classes that were labelled or found."""
        return _mean(_ratio(right, right + wrong + missed) for right, wrong, missed in self.counts)

    @property
    def auroc(self) -> float | None:
        if not 0 < len(self.defective) < len(self.cases):
            return None
        return float(roc_auc_score([bool(one.sample.classes) for one in self.cases], [one.score for one in self.cases]))

    def summary(self) -> dict[str, Any]:
        """As `model.yaml` keeps it and `--json` prints it. What these pictures cannot tell is None."""
        classes = {}
        for index, (right, wrong, missed) in enumerate(self.counts):
            if self.average_precisions is None:
                overlap = {"iou": _ratio(right, right + wrong + missed)}
            else:
                overlap = dict(zip(("ap50", "ap50_95"), map(_rounded, self.average_precisions[index]), strict=True))
            classes[self.classes[index + 1]] = overlap | {
                "precision": _ratio(right, right + wrong),
                "recall": _ratio(right, right + missed),
                "f1": _ratio(2 * right, 2 * right + wrong + missed),
            }
        if self.average_precisions is None:
            overall = {"defect_iou": self.defect_iou, "pixel_accuracy": self.pixel_accuracy}
        else:
            overall = {f"m{key}": _mean(one[key] for one in classes.values()) for key in ("ap50", "ap50_95")}
        return {
            "pictures": len(self.cases),
            "defective": len(self.defective),
            "escapes": len(self.escapes),
            "false_rejects": len(self.false_rejects),
            "auroc": _rounded(self.auroc),
            **overall,
            "classes": classes,
        }


def score(graph: Graph, samples: Sequence[Sample]) -> Scores:
    """At the model's own threshold."""
    return sweep(graph, samples, [graph.info.threshold])[graph.info.threshold]


def sweep(graph: Graph, samples: Iterable[Sample], thresholds: Iterable[float]) -> dict[float, Scores]:
    """The scores at each threshold, from one run of the model."""
    rising = sorted(set(thresholds))
    scores = (_of_masks if graph.info.task == "segment" else _of_boxes)(graph, samples, rising)
    return dict(zip(rising, scores, strict=True))


def _of_masks(graph: Graph, samples: Iterable[Sample], thresholds: list[float]) -> list[Scores]:
    classes, pictures = graph.info.classes, [_confusions(graph, sample, thresholds) for sample in samples]
    scores = []
    for level, threshold in enumerate(thresholds):
        cases = [Case(sample, peak, _iou(_counts(each[level]))) for sample, peak, each in pictures]
        total = np.sum([each[level] for _, _, each in pictures], 0)
        scores.append(Scores(threshold, classes, _counts(total), cases, _ratio(total.trace(), total.sum())))
    return scores


def _confusions(graph: Graph, sample: Sample, thresholds: list[float]) -> tuple[Sample, float, Array]:
    """The picture's score, and its pixels counted by (threshold, true class, found class)."""
    size, highest = len(graph.info.classes), -math.inf
    confusions = np.zeros((len(thresholds), size, size), np.int64)
    for kept, odds, found in evidence(graph, sample.pixels, thresholds[0]):
        counted = sample.truth[kept.slices] != IGNORE
        busy = counted & ((found | sample.truth[kept.slices]) != 0)  # the rest is background, rightly left alone
        truth, highest = sample.truth[kept.slices][busy].astype(int), odds.max(where=counted, initial=highest)
        odds, found = odds[busy], found[busy]
        for confusion, threshold in zip(confusions, thresholds, strict=True):
            pairs = truth * size + found * (odds > log_odds(threshold))
            confusion += np.bincount(pairs, minlength=size**2).reshape(size, size)
        confusions[:, 0, 0] += np.count_nonzero(counted) - len(truth)
    return sample, probability(highest), confusions


def _counts(confusion: Array) -> Array:
    right = confusion.diagonal()
    return np.column_stack([right, confusion.sum(0) - right, confusion.sum(1) - right])[1:]


def _of_boxes(graph: Graph, samples: Iterable[Sample], thresholds: list[float]) -> list[Scores]:
    classes = graph.info.classes
    pictures = [(sample, find_boxes(graph, sample.pixels, min(FAINTEST_BOX, thresholds[0]))) for sample in samples]
    counts, precisions = match_boxes([(sample.boxes, found) for sample, found in pictures], len(classes), thresholds)
    return [
        Scores(
            threshold,
            classes,
            own.sum(0),
            [Case(sample, found.score, _iou(each)) for (sample, found), each in zip(pictures, own, strict=True)],
            average_precisions=precisions,
        )
        for threshold, own in zip(thresholds, counts, strict=True)
    ]


def _iou(counts: Array) -> float:
    return float(counts[:, 0].sum() / counts.sum()) if counts.any() else 1.0


def _ratio(part: float, whole: float) -> float | None:
    return _rounded(part / whole) if whole else None


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return _ratio(sum(known), len(known))


def _rounded(value: float | None) -> float | None:
    return None if value is None or math.isnan(value) else round(float(value), 4)
