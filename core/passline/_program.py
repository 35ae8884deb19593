"""Turns wired steps into one function, so that running a part looks nothing up twice."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from ._errors import InspectionError, describe
from ._inspection import magnitude
from ._plan import Action, Call, ForEach, Wire
from ._profile import Stopwatch
from ._rasters import FOREGROUND, Mask
from ._regions import Regions
from ._step import Kind
from ._units import Quantity

Results: TypeAlias = dict[str, Any]
Program: TypeAlias = Callable[[Results], None]
Bind: TypeAlias = Callable[[Call], Callable[..., Any]]


def build_program(
    actions: Sequence[Action], bind: Bind, *, check: bool = True, stopwatch: Stopwatch | None = None
) -> Program:
    """A function that adds each step's result to a dict of frames. `bind` gives the function of a call's ports."""
    parts = []
    for action in actions:
        if isinstance(action, Call):
            part = _call(action, bind(action), action.result.kind if check else Kind(object))
        else:
            part = _for_each(action, build_program(action.body, bind, check=check, stopwatch=stopwatch))
        parts.append(stopwatch.timed(action.stage, part) if stopwatch else part)

    def run(results: Results) -> None:
        for part in parts:
            part(results)

    return run


def _call(call: Call, function: Callable[..., Any], kind: Kind) -> Program:
    name, inputs, accept = call.result.name, [wire.name if wire else "" for wire in call.inputs], checker(kind)
    # Two shortcuts, since a call is dear once a picture has been through the cache.
    only_input = inputs[0] if len(inputs) == 1 else None
    needs_no_check = None if kind.series or issubclass(kind.item, float | Quantity) else kind.item

    def run(results: Results) -> None:
        try:
            value = function(results.get(only_input)) if only_input else function(*map(results.get, inputs))
            results[name] = value if type(value) is needs_no_check else accept(value)
        except (Exception, SystemExit) as error:
            raise InspectionError(f"{name}: {describe(error)}") from error

    return run


def _for_each(loop: ForEach, body: Program) -> Program:
    def run(results: Results) -> None:
        regions, inner = results[loop.regions.name], dict(results)
        columns: list[list[Any]] = [[] for _ in loop.gathered]
        collectors = [
            (wire.name, column.extend if wire.kind.series else column.append)
            for column, (wire, _) in zip(columns, loop.gathered, strict=True)
        ]
        for region in regions:
            inner[loop.region.name] = region
            body(inner)
            for name, collect in collectors:
                collect(inner[name])
        for column, (_, wire) in zip(columns, loop.gathered, strict=True):
            results[wire.name] = _gather(column, wire, regions)

    return run


def _gather(column: list[Any], wire: Wire, regions: Regions) -> Any:
    if wire.kind.series:
        return tuple(column)
    return Mask.paste(column, regions.grid, column[0].labels if column else wire.labels or FOREGROUND)


def checker(kind: Kind) -> Callable[[Any], Any]:
    """A function that lets through only what a step promised to return, with NumPy's numbers made Python's."""
    item = kind.item
    if kind.series:
        check = checker(Kind(item))
        return lambda values: tuple(map(check, values))
    allowed = {bool: (bool, np.bool_), int: (int, np.integer), float: (int, float, np.integer, np.floating)}
    classes: Any = allowed.get(item, item)
    is_number = item is float or issubclass(item, Quantity)
    convert: Any = {bool: bool, int: operator.index, float: float}.get(item)

    def check_one(value: Any) -> Any:
        if not isinstance(value, classes):
            shown = value if value is None or isinstance(value, float) else type(value).__name__
            raise InspectionError(f"the step gave {shown}, but should give {kind}")
        if is_number and not math.isfinite(magnitude(value)):
            raise InspectionError(f"the result is {'NaN' if math.isnan(magnitude(value)) else 'infinite'}")
        return convert(value) if convert else value

    return check_one
