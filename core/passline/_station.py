"""A station: the box, its cameras and lights, and its PLC."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import Field

from ._acquisition import Source
from ._calibration import Calibration
from ._engine import Engine
from ._errors import SetupError, suggest
from ._plan import Shot
from ._recipe import Recipe
from ._records import RecordSettings
from ._resources import Camera, Device, Io, Light, Time
from ._settings import Settings
from ._units import ms


class LinkSettings(Settings):
    """How triggers come, and verdicts are acted on."""

    device: str = Field(alias="with", description="The name of the PLC or the conveyor under `devices`.")
    mode: Literal["tracked", "publish", "conveyor"] = Field(
        default="tracked",
        description="`tracked`: a PLC triggers and sorts. `publish`: it only reads. `conveyor`: the station sorts.",
    )
    deadline: Time = Field(default=ms(1000), description="A part not judged by then is ERROR.")
    timeout: Time = Field(default=ms(500), description="A PLC whose Beat stands still for this long is gone.")
    hold: Time = Field(default=ms(2000), description="How long a published result, or the last of a run, stands.")


def default_workers(*, on_gpu: bool = False) -> int:
    """One for each core, but two at least, so that a hung one stops no other part. More would only fill a GPU."""
    return 2 if on_gpu else min(max(len(os.sched_getaffinity(0)), 2), 8)


@dataclass(frozen=True)
class Station:
    """A checked station file. Nothing in it is open yet."""

    devices: Mapping[str, Device] = field(default_factory=dict)
    runtime: str = "auto"
    precision: str = "auto"
    link: LinkSettings | None = None
    plugins: Sequence[str] = ()
    recipes: Mapping[int, Recipe] = field(default_factory=dict)
    workers: int = field(default_factory=default_workers)
    threads: int | None = field(default=None, kw_only=True)
    records: RecordSettings | None = None
    calibrations: Mapping[str, Calibration] = field(default_factory=dict)
    """By camera. That of the only camera also goes by the empty name."""

    def all_of(self, kind: type) -> dict[str, Any]:
        """The devices of one kind, by name."""
        return {name: device for name, device in self.devices.items() if isinstance(device, kind)}

    def engine_for(self, recipe: Recipe, *, threads: int | None = None, profile: bool = False) -> Engine:
        """An engine on this station's runtime and precision. It is not open yet."""
        if self.calibrations and recipe.calibrations != self.calibrations:
            raise SetupError(f"{recipe.path} was not loaded with the station's `calibrations`")
        return Engine(recipe, runtime=self.runtime, precision=self.precision, threads=threads, profile=profile)

    def sources_for(self, recipe: Recipe) -> list[Source]:
        """The camera and the light for each of a recipe's views."""
        cameras, lights = self.all_of(Camera), self.all_of(Light)
        sources, problems = [], []
        for shot in recipe.shots:
            try:
                camera = _camera(shot, cameras)
                if shot.light and not lights and (recording := camera.recorded(shot.view, recipe.views)):
                    sources.append(Source(shot.view, recording))
                else:
                    sources.append(Source(shot.view, camera, shot.light, _settling(shot, camera, lights)))
            except SetupError as error:
                problems.append(str(error))
        if len({(id(source.camera), source.light) for source in sources}) < len(sources):
            problems.append("the recipe uses one camera under two names. Name it in every `capture`, or in none")
        if problems:
            raise SetupError(*(f"{recipe.path}: {problem}" for problem in dict.fromkeys(problems)))
        return sources


def _camera(shot: Shot, cameras: Mapping[str, Camera]) -> Camera:
    names = list(cameras)
    if not names:
        raise SetupError("the station has no camera. Add one under `devices:`, or use --images")
    if shot.camera and shot.camera not in names:
        raise SetupError(f"the station has no camera called '{shot.camera}'. {suggest(shot.camera, names)}")
    if not shot.camera and len(names) > 1:
        example = f"`{'strobe' if shot.light else 'capture'}: {{camera: {names[0]}}}`"
        raise SetupError(f"the station has the cameras {', '.join(names)}. Say which to use, as in {example}")
    return cameras[shot.camera or names[0]]


def _settling(shot: Shot, camera: Camera, lights: Mapping[str, Light]) -> float:
    if not shot.light:
        return 0
    if shot.light not in lights:
        raise SetupError(f"the station has no light called '{shot.light}'. {suggest(shot.light, lights)}")
    if camera.hardware_triggered:
        raise SetupError("`strobe` takes several frames for one trigger, so its camera needs `trigger: software`")
    light = lights[shot.light]
    delays = [light.settle, *([light.bus.output_delay] if isinstance(light.bus, Io) else [])]
    return sum(max(0, delay.to("s")) for delay in delays)
