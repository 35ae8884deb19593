"""A recipe's steps once they are wired: plain data that the engine runs and `inspect check` prints."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from ._step import Kind, Step
from ._yaml import Place


@dataclass(frozen=True, eq=False)
class Wire:
    """What is known about a result before any part is seen."""

    name: str
    """Unique: the second `crop` in a recipe is `crop#2`."""
    kind: Kind
    sources: frozenset["Wire"] = frozenset()
    """Every result that this one derives from."""
    scaled: bool = False
    labels: tuple[str, ...] | None = None


UNKNOWN = Kind(type(None))
"""The kind of a step that could not be wired. Whatever depends on it raises no further complaint."""


@dataclass(frozen=True)
class Call:
    """One use of a step. An optional port with nothing to take has None."""

    name: str
    step: Step
    inputs: tuple[Wire | None, ...]
    settings: dict[str, Any]
    result: Wire
    place: Place

    @property
    def stage(self) -> str:
        """Its name in a profile."""
        return self.result.name


@dataclass(frozen=True)
class ForEach:
    """Steps that run once for each region."""

    regions: Wire
    region: Wire
    body: Sequence["Action"]
    gathered: Sequence[tuple[Wire, Wire]]
    """Each result inside the loop, and the series or mask that it adds up to."""

    @property
    def stage(self) -> str:
        """Its name in a profile, where its time includes that of its steps."""
        return f"each {self.regions.name}{''.join(self.region.name.partition('#')[1:])}"


Action: TypeAlias = Call | ForEach


def calls(actions: Sequence[Action]) -> Iterator[Call]:
    for action in actions:
        if isinstance(action, Call):
            yield action
        else:
            yield from calls(action.body)


class Shot(NamedTuple):
    """One frame that a recipe needs of each part. The empty name stands for the only camera, and for no light."""

    camera: str
    light: str = ""

    @property
    def view(self) -> str:
        """What the frame is called in a file's name."""
        return "_".join(filter(None, self))


def frame_name(view: str) -> str:
    return f"frame of {view}" if view else "camera frame"
