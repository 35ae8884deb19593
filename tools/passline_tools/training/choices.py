"""What held-out parts decide: the threshold, the epoch, and whether int8 is good enough."""

from collections.abc import Sequence

from passline_plugins.passes import Graph
from passline_plugins.segment import log_odds, probability

from .dataset import Sample
from .scores import THRESHOLDS, Scores, sweep

ESCAPE_COST = 2
"""In false rejects."""
GUARD_BAND = 1
"""In log-odds. New parts will have fainter defects than the few that are held out."""
# Held-out parts are few. So they must gain this much to move the threshold by one in log-odds, or to undo training.
LOWERING_COST, RAISING_COST = 0.01, 0.03
EARLIER_EPOCH_COST = 0.03
FEWEST_TO_RAISE = 5
"""Fewer defective parts cannot show that a higher threshold is safe."""
INT8_IOU_ALLOWANCE = 0.01


def overlap(scores: Scores) -> float:
    """The mean IoU of the classes that these parts show. Any other would score zero for one stray pixel."""
    shown = scores.counts[scores.counts[:, [0, 2]].any(1)]
    return float((shown[:, 0] / shown.sum(1)).mean())


def merit(scores: Scores) -> float:
    """The overlap, less the rates of wrong verdicts. A defect that was barely caught counts as an escape."""
    safely = probability(log_odds(scores.threshold) + GUARD_BAND)
    escapes = sum(case.score <= safely for case in scores.defective) / len(scores.defective)
    false_rejects = len(scores.false_rejects) / max(len(scores.cases) - len(scores.defective), 1)
    return overlap(scores) - (ESCAPE_COST * escapes + false_rejects) / (ESCAPE_COST + 1)


def choose_threshold(graph: Graph, held_out: Sequence[Sample]) -> Scores:
    """The scores at the best threshold. The graph's own stands unless another is clearly better."""

    def worth(scores: Scores) -> float:
        move = log_odds(scores.threshold) - log_odds(graph.info.threshold)
        return merit(scores) - max(RAISING_COST * move, -LOWERING_COST * move)

    own, enough = graph.info.threshold, len({one.part for one in held_out if one.classes}) >= FEWEST_TO_RAISE
    tried = [own, *(threshold for threshold in THRESHOLDS if enough or threshold < own)]
    return max(sweep(graph, held_out, tried).values(), key=worth)


def objection_to_int8(full: Scores, reduced: Scores) -> str | None:
    if lost := {case.sample.name for case in reduced.escapes} - {case.sample.name for case in full.escapes}:
        return f"it passes {min(lost)}, a defective held-out part that f32 rejects"
    if len(reduced.false_rejects) > len(full.false_rejects) + 0.01 * len(full.cases):
        return f"it rejects {len(reduced.false_rejects)} good held-out parts, and f32 {len(full.false_rejects)}"
    if overlap(reduced) < overlap(full) - INT8_IOU_ALLOWANCE:
        return f"its IoU on the held-out parts is {overlap(reduced):.3f}, against {overlap(full):.3f} in f32"
    return None
