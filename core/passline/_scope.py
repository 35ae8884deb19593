"""Which earlier result a name, or an omitted port, stands for."""

from collections.abc import Collection
from dataclasses import dataclass, field

from ._errors import SetupError, closest, suggest
from ._plan import UNKNOWN, Wire
from ._rasters import Mask
from ._regions import Regions
from ._step import Kind, Port

_LOST = Wire("", UNKNOWN)


@dataclass
class Scope:
    """The results of one list of steps, in order, under the names that the recipe calls them."""

    outer: "Scope | None" = None
    view: str = ""
    wires: list[tuple[str, Wire]] = field(default_factory=list)
    aliases: dict[str, Wire] = field(default_factory=dict)

    @property
    def names(self) -> dict[str, Wire]:
        """A name that is used twice means the newer result."""
        return (self.outer.names if self.outer else {}) | self.aliases | dict(self.wires)

    def named(self, name: str) -> Wire:
        names = self.names
        if name in names:
            return names[name]
        if (meant := closest(name, names)) and names[meant].kind is UNKNOWN:
            return _LOST
        raise SetupError(f"no step gives a result called '{name}'. {suggest(name, names)}")

    def newest(self, port: Port, but: Collection[Wire] = ()) -> Wire | None:
        """The newest result that fits, provided it derives from all the others that do. Inner results go first."""
        if any(wire.kind is UNKNOWN for _, wire in self.wires):
            return _LOST
        fitting = set(filter(port.accepts, {wire.kind for _, wire in self.wires}))
        candidates = [(name, wire) for name, wire in self.wires if wire.kind in fitting and wire not in but]
        if not candidates:
            return self.outer.newest(port, but) if self.outer else None
        *older, (name, newest) = candidates
        rivals = [rival for rival, wire in older if wire not in newest.sources]
        if not rivals:
            return newest
        if name in rivals:
            raise SetupError(f"two results are called '{name}'. Name them with `as:`, and say which is `{port.name}:`")
        choices = " or ".join(f"`{port.name}: {choice}`" for choice in dict.fromkeys([*rivals, name]))
        raise SetupError(f"more than one result could be its {port.name}. Say {choices}")

    def findings(self) -> tuple[str, ...]:
        """The masks and regions from which no other derives."""
        found = [wire for _, wire in self.wires if wire.kind in (Kind(Mask), Kind(Regions))]
        refined = frozenset().union(*(wire.sources for wire in found))
        return tuple(wire.name for wire in found if wire not in refined)
