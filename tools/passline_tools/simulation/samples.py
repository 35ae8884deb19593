"""The parts for a simulated line: their pictures, their verdicts without faults, and a line that they fit."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from passline import Inspection, LostFrame, Recipe, SetupError, Station, read_frame
from passline_hardware.cameras.files import Replay
from passline_hardware.cameras.recordings import cameras_replaying
from passline_hardware.sim.belt import Layout
from passline_hardware.sim.controllers import WATCHDOG
from passline_hardware.sim.line import Over, Sample

LEAST_WINDOW = 0.03
FOR_EACH_LIGHT = 0.06
MOST_IN_FLIGHT = 12


class Trial(NamedTuple):
    """What a sample gives with no line around it."""

    inspection: Inspection
    reading: float


def gather(path: Path, recipe: Recipe) -> list[Sample]:
    """One sample for each picture, or for each set of `<part>_<view>` pictures."""
    columns = {}
    for view, camera in cameras_replaying(path, recipe.views).items():
        if not isinstance(camera, Replay):
            raise SetupError(f"the simulated line needs pictures, and {path} is a video")
        columns[view] = camera.pictures()
    samples = []
    for row in zip(*columns.values(), strict=True):
        if lost := next((each for each in row if isinstance(each, LostFrame)), None):
            raise SetupError(f"{path}: {lost}")
        pictures = {view: file.resolve() for view, file in zip(columns, row, strict=True) if isinstance(file, Path)}
        view, file = next(iter(pictures.items()))
        samples.append(Sample(file.stem[: -len(view) - 1] if len(row) > 1 else file.stem, pictures))
    return samples


def try_out(samples: Sequence[Sample], recipe: Recipe, station: Station) -> dict[Sample, Trial]:
    trials = {}
    with station.engine_for(recipe) as engine:
        for sample in [samples[0], *samples]:  # the first time is slow
            start = time.perf_counter()
            try:
                frames = {view: read_frame(file) for view, file in sample.pictures.items()}
            except LostFrame as lost:
                raise SetupError(str(lost)) from None
            reading = time.perf_counter() - start
            inspection = replace(engine.inspect({**frames}, sample.name), results={})
            trials[sample] = Trial(inspection, reading)
    return trials


def lay_out(
    trials: Sequence[Trial], recipe: Recipe, over: Over, pitch: float | None, deadline: float | None
) -> tuple[Layout, float]:
    """A line that leaves the slowest sample time to spare, and its deadline. What is given is kept."""
    reading, analysis = max(trial.reading for trial in trials), max(trial.inspection.ms for trial in trials) / 1000
    window = LEAST_WINDOW + 2 * reading + FOR_EACH_LIGHT * sum(bool(shot.light) for shot in recipe.shots)
    window = window if over.has_plc else max(window, 0.2)
    deadline = deadline or max(0.3, window + 4 * analysis)
    if not over.has_plc:
        travel = max(deadline, 2 * WATCHDOG + window + 0.05) + 0.75 * window
        return Layout(pitch or travel + 1.25 * window, window, travel), deadline
    pitch = pitch or max(window / 0.6, 1.5 * analysis, (deadline + 0.1) / MOST_IN_FLIGHT)
    return Layout(pitch, 0.6 * pitch, min(deadline + 0.1 + pitch, (MOST_IN_FLIGHT + 1) * pitch)), deadline
