"""All that a run needs to know, checked and ready to be handed to other processes."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ._acquisition import Source
from ._engine import Engine
from ._inspection import Inspection
from ._recipe import Recipe
from ._records import Sampler
from ._resources import Light
from ._station import Station

GLIMPSE = 0.15
"""Seconds between the pictures for an operator's screen."""


@dataclass
class PictureChoice:
    """Whose findings an analysis process packs. On a quick line, packing them all would take a tenth of its time."""

    always: bool
    sampler: Sampler | None
    _glimpse_at: float = 0

    def wants(self, inspection: Inspection) -> bool:
        if self.always or not self.sampler:
            return self.always
        if wanted := self.sampler.keeps(inspection) or time.monotonic() > self._glimpse_at:
            self._glimpse_at = time.monotonic() + GLIMPSE
        return wanted


@dataclass(frozen=True)
class Orders:
    """Recipes and their sources go by the PLC's numbers. 0 is the one that the run was started with."""

    station: Station
    recipes: Mapping[int, Recipe]
    sources: Mapping[int, Sequence[Source]]
    pictures: bool
    """Whether the reader of the inspections wants each part's frames and findings."""
    profile: bool = False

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

    def picture_choice(self) -> PictureChoice:
        records = self.station.records
        return PictureChoice(self.pictures, Sampler(records.passes) if records else None)

    def engine(self, recipe: int) -> Engine:
        return self.station.engine_for(self.recipes[recipe], threads=self.station.threads, profile=self.profile)
