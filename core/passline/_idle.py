"""Finds steps that would run, but not do what their place in the recipe suggests."""

from collections.abc import Collection, Iterator, Sequence

from ._plan import Action, ForEach, calls
from ._rasters import Image
from ._settings import Problems
from ._step import Kind


def note_idle_steps(actions: Sequence[Action], judged: Collection[str] | None, problems: Problems) -> None:
    """`judged` names the results that a rule tests or the PLC reads. With None, nothing has to be judged."""
    for loop in _loops(actions):
        for call in calls(loop.body):
            if loop.region not in call.result.sources:
                hint = "Move it out of the each, or `crop` first"
                problems.add(call.place, f"{call.name} would take the whole picture for every region. {hint}")

    if judged is None:
        return
    used = {*judged, *(wire.name for call in calls(actions) for wire in call.inputs if wire)}
    for call in calls(actions):
        if call.result.name in used:
            continue
        if call.result.kind == Kind(Image) and len(call.result.sources) > 1:  # a capture may be just for the overlay
            problems.add(call.place, f"no step uses the picture from {call.name}. Move it before those it is meant for")
        elif call.result.kind.item is bool:
            problems.add(call.place, f"{call.name} is a rule that nothing checks. Name it under `require:` or `warn:`")


def _loops(actions: Sequence[Action]) -> Iterator[ForEach]:
    for action in actions:
        if isinstance(action, ForEach):
            yield action
            yield from _loops(action.body)
