"""What held-out parts decide: the threshold, the epoch, and whether int8 is good enough."""

from collections.abc import Sequence

from passline_plugins.passes import Graph
from passline_plugins.segment import log_odds

from .dataset import Sample
from .scores import THRESHOLDS, Scores, sweep

ESCAPE_COST = 2
"""In false rejects."""
# Held-out parts are few. So they must gain this much to move the threshold by one in log-odds, or to undo training.
LOWERING_COST, RAISING_COST = 0.01, 0.03
EARLIER_EPOCH_COST = 0.03
INT8_IOU_ALLOWANCE = 0.01


def merit(scores: Scores) -> float:
    """The overlap with the labels, less the share of wrong verdicts."""
    mistakes = ESCAPE_COST * len(scores.escapes) + len(scores.false_rejects)
    return (scores.defect_iou or 0) - mistakes / len(scores.cases)


def choose_threshold(graph: Graph, held_out: Sequence[Sample]) -> Scores:
    """The scores at the best threshold. The graph's own stands unless another is clearly better."""

    def worth(scores: Scores) -> float:
        move = log_odds(scores.threshold) - log_odds(graph.info.threshold)
        return merit(scores) - max(RAISING_COST * move, -LOWERING_COST * move)

    return max(sweep(graph, held_out, [graph.info.threshold, *THRESHOLDS]).values(), key=worth)


def objection_to_int8(full: Scores, reduced: Scores) -> str | None:
    if lost := {case.sample.name for case in reduced.escapes} - {case.sample.name for case in full.escapes}:
        return f"it passes {min(lost)}, a defective held-out part that f32 rejects"
    if len(reduced.false_rejects) > len(full.false_rejects) + 0.01 * len(full.cases):
        return f"it rejects {len(reduced.false_rejects)} good held-out parts, and f32 {len(full.false_rejects)}"
    if (reduced.defect_iou or 0) < (full.defect_iou or 0) - INT8_IOU_ALLOWANCE:
        return f"its IoU on the held-out parts is {reduced.defect_iou}, against {full.defect_iou} in f32"
    return None
