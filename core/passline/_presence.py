"""Finds out whether a recipe would pass an empty belt, by running it on nothing."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from ._errors import InspectionError
from ._grid import Grid
from ._plan import Action, Call, Wire, calls
from ._program import build_program, checker
from ._rasters import FOREGROUND, Image, Mask
from ._regions import Regions
from ._resources import Resource
from ._rules import Rule
from ._settings import LabelText, leaves
from ._units import Quantity, Scale

GREYS = range(15, 256, 15)


def passes_nothing(actions: Sequence[Action], rules: Sequence[Rule]) -> bool:
    """Whether the rules all hold when every picture is plain, and every mask and set of regions is empty."""
    if any(isinstance(action, Call) and action.step.presence for action in actions):
        return False
    silent = {call.result.name for call in calls(actions) if call.step.presence is False}
    asked = [value for call in calls(actions) for value in leaves(call.settings) if isinstance(value, LabelText)]
    labels = tuple(dict.fromkeys(asked)) or FOREGROUND

    def missed(grey: int) -> set[str]:
        results: dict[str, Any] = {}
        build_program(actions, partial(_stand_in, labels=labels, grey=grey), check=False)(results)
        return {rule.name for rule in rules if rule.name not in silent and rule.objection(results[rule.name])}

    try:
        if not (in_the_dark := missed(0)):
            return True
        return in_the_dark <= _shade_dependent(actions) and not all(map(missed, GREYS))
    except InspectionError:  # a limit in the wrong unit, which will make every part ERROR
        return False


def _shade_dependent(actions: Sequence[Action]) -> set[str]:
    """The results that come from a picture by way of no mask or regions."""
    names: set[str] = set()
    for call in calls(actions):
        from_picture = any(wire and (wire.kind.item is Image or wire.name in names) for wire in call.inputs)
        if from_picture and call.result.kind.item not in (Mask, Regions):
            names.add(call.result.name)
    return names


def _stand_in(call: Call, labels: Sequence[str], grey: int) -> Callable[..., Any]:
    """A measuring step runs if it can. That it fails here says nothing of a real belt, so then it measures zero."""
    finds = call.result.kind.item in (Image, Mask, Regions)
    runnable = not finds and not any(isinstance(setting, Resource) for setting in call.settings.values())

    def run(*inputs: Any) -> Any:
        if runnable:
            with suppress(Exception, SystemExit):
                return checker(call.result.kind)(call.step.function(*inputs, **call.settings))
        return nothing_for(call.result, labels, grey)

    return run


def nothing_for(wire: Wire, labels: Sequence[str], grey: int = 0) -> Any:
    kind = wire.kind.item
    if wire.kind.series:
        return ()
    if issubclass(kind, Quantity):
        return kind(0, kind.base_unit, pixels=0)
    grid = Grid.of_frame(640, 480, Scale(0.1, "mm/px") if wire.scaled else None)
    black, labels = np.zeros((grid.height, grid.width), np.uint8), wire.labels or labels
    values = (
        Image(np.full_like(black, grey), grid),
        Mask(black, grid, labels),
        Regions((), grid, labels),
        True,
        0,
        0.0,
        "",
    )
    return next((value for value in values if type(value) is kind), None)
