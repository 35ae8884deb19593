"""What the camera process and the analysis processes do. The link's `Pipeline` gives them their work."""

import gc
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pickle import PicklingError

from ._acquisition import Acquisition, Source
from ._channel import Channel, brief
from ._engine import Engine
from ._errors import InspectionError, SetupError
from ._inspection import magnitude
from ._marks import DRAWN
from ._orders import PictureChoice
from ._parcel import Parcel
from ._processes import hurry

NICENESS = 10
"""Analysis yields to the link and the cameras, which have little to do but cannot wait."""


def photograph(link: Channel, sources: Mapping[int, Sequence[Source]], taken: Mapping[int, int]) -> None:
    def switch(light: str, on: bool) -> None:
        link.send("switch", light, on)
        if failure := link.receive()[0]:
            raise InspectionError(f"the light {light} failed: {failure}")

    with Acquisition(sources, switch, taken) as acquisition:
        hurry(priority=1)  # after the opening, so that a driver's own threads cannot take over a core
        link.send("ready", acquisition.part_count)
        while not acquisition.broken:
            vacant = Parcel.vacant()  # while there is time
            recipe, tell_armed = link.receive()
            exposure = acquisition.take(recipe, partial(link.send, "armed") if tell_armed else None)
            if exposure is None:
                link.send("ended")
            elif exposure.fault:
                link.send("lost", brief(exposure.name), brief(exposure.fault), bool(acquisition.broken))
            else:
                link.send("captured", brief(exposure.name), parcels=[Parcel.of(exposure.frames, vacant)])
        raise SetupError(acquisition.broken)  # a driver that has lost its camera is safest in a new process


def analyse(link: Channel, engine: Engine, choice: PictureChoice) -> None:
    os.nice(NICENESS)
    with engine:
        engine.warm_up()
        gc.freeze()
        link.send("ready", [brief(line) for line in engine.in_use])
        while True:
            _judge(link, engine, link.receive()[0], choice)


def _judge(link: Channel, engine: Engine, frames: Parcel, choice: PictureChoice) -> None:
    """The verdict goes first, since the evidence can be large."""
    inspection = engine.inspect(frames.open())
    values = [magnitude(inspection.measurements.get(name, math.nan)) for name in engine.recipe.publish]  # type: ignore[arg-type]
    link.send("judged", inspection.verdict.value, int(inspection.code), values)
    pictures = choice.wants(inspection)
    shown = inspection.results if pictures else {}
    found = {name: each for name, each in shown.items() if isinstance(each, DRAWN)}
    try:
        evidence = Parcel.of((replace(inspection, results=found), pictures))
    except (PicklingError, AttributeError, TypeError):  # a plugin's region may be drawn by a local function
        evidence = Parcel.of((replace(inspection, results={}), pictures))
    link.send("evidence", parcels=[evidence])
