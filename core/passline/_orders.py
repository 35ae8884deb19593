"""All that a run needs to know, checked and ready to be handed to other processes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ._acquisition import Source
from ._engine import Engine
from ._recipe import Recipe
from ._resources import Light
from ._station import Station


@dataclass(frozen=True)
class Orders:
    """Recipes and their sources go by the PLC's numbers. 0 is the one that the run was started with."""

    station: Station
    recipes: Mapping[int, Recipe]
    sources: Mapping[int, Sequence[Source]]
    pictures: bool
    """Whether the reader of the inspections wants each part's frames and findings."""

    @property
    def evidence(self) -> bool:
        """Whether anyone does."""
        return self.pictures or bool(self.station.records)

    @property
    def lights(self) -> dict[str, Light]:
        used = {source.light for sources in self.sources.values() for source in sources}
        return {name: light for name, light in self.station.all_of(Light).items() if name in used}

    @property
    def every(self) -> float:
        """The least seconds between two triggers that no PLC gives."""
        return max(source.camera.every.to("s") if source.camera.every else 0 for source in self.sources[0])

    def engine(self, recipe: int) -> Engine:
        return self.station.engine_for(self.recipes[recipe])
