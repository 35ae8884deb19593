"""Finds out whether a recipe would pass an empty belt, by running it on nothing."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ._errors import InspectionError
from ._frames import Frame
from ._grid import Grid
from ._plan import Action, Call, calls
from ._program import build_program
from ._rasters import FOREGROUND, Image, Mask
from ._regions import Regions
from ._resources import Resource
from ._rules import Rule
from ._settings import LabelText, leaves
from ._step import Kind
from ._units import Scale

_WIDTH, _HEIGHT = 640, 480


def passes_nothing(actions: Sequence[Action], rules: Sequence[Rule]) -> bool:
    """Whether the rules all hold when every picture is black, and every mask and set of regions is empty.

    A step that needs an open model or a camera's own frame cannot run yet, so a rule on it counts as holding.
    """
    asked = [value for call in calls(actions) for value in leaves(call.settings) if isinstance(value, LabelText)]
    unknown: set[str] = set()
    runnable = []
    for action in actions:
        if isinstance(action, Call) and action.result.kind not in _NOTHING and _cannot_run(action, unknown):
            unknown.add(action.result.name)
        else:
            runnable.append(action)

    results: dict[str, Any] = {}
    try:
        build_program(runnable, partial(_stand_in, labels=tuple(dict.fromkeys(asked)) or FOREGROUND))(results)
        return not any(rule.objection(results[rule.name]) for rule in rules if rule.name not in unknown)
    except InspectionError:
        return False


def _cannot_run(call: Call, unknown: set[str]) -> bool:
    return any(isinstance(setting, Resource) for setting in call.settings.values()) or any(
        wire and (wire.name in unknown or wire.kind == Kind(Frame)) for wire in call.inputs
    )


def _stand_in(call: Call, labels: Sequence[str]) -> Callable[..., Any]:
    if call.result.kind not in _NOTHING:
        return partial(call.step.function, **call.settings)
    grid = Grid.of_frame(_WIDTH, _HEIGHT, Scale(0.1, "mm/px") if call.result.scaled else None)
    return lambda *_: _NOTHING[call.result.kind](grid, call.result.labels or labels)


_NOTHING: dict[Kind, Callable[[Grid, Sequence[str]], object]] = {
    Kind(Image): lambda grid, _: Image(np.zeros((_HEIGHT, _WIDTH), np.uint8), grid),
    Kind(Mask): lambda grid, labels: Mask(np.zeros((_HEIGHT, _WIDTH), bool), grid, labels),
    Kind(Regions): lambda grid, labels: Regions((), grid, labels),
}
