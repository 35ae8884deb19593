"""Arguments that several commands share."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from passline import Precision, Recipe, SetupError, Station, load_recipe, load_station

RecipePath = Annotated[Path, typer.Argument(metavar="RECIPE", help="The recipe file, or the folder of a recipe.yaml.")]
Changes = Annotated[
    list[str] | None, typer.Option("--set", metavar="STEP.SETTING=VALUE", help="Change a setting for this call only.")
]
RuntimeName = Annotated[
    str | None,
    typer.Option("--runtime", help="What runs the models: tensorrt, torch, openvino, onnxruntime or onnxruntime_cuda."),
]
PrecisionName = Annotated[Precision | None, typer.Option("--precision", help="Insist on this precision.")]
Transport = Annotated[
    Literal["modbus", "modbus_client", "ads", "conveyor", "conveyor_rtu"] | None,
    typer.Option("--over", help="How the station reaches the line. By default as your station does, or else modbus."),
]
StationFile = Annotated[
    Path | None, typer.Option("--station", help="The station file, if not the station.yaml beside the recipe.")
]
Pitch = Annotated[float | None, typer.Option(min=5, max=60_000, help="Milliseconds from one part to the next.")]


def transport_of(station: Station) -> str:
    """The kind of simulated line that is most like the station's own."""
    if not station.link:
        return "modbus"
    peer = station.devices[station.link.device]
    if station.link.mode == "conveyor":
        return "conveyor_rtu" if getattr(peer.bus, "serial", None) else "conveyor"
    return {"Ads": "ads", "ModbusClient": "modbus_client"}.get(type(peer).__name__, "modbus")


def on_target(station: Station, runtime: str | None, precision: Precision | None) -> Station:
    return replace(station, runtime=runtime or station.runtime, precision=precision or station.precision)


def recipe_file(path: Path) -> Path:
    return path / "recipe.yaml" if path.is_dir() else path


def station_beside(recipe_path: Path | None) -> Path | None:
    """The station file that goes with a recipe unless another is named."""
    beside = recipe_file(recipe_path).with_name("station.yaml") if recipe_path else None
    return beside if beside and beside.exists() else None


def load_both(recipe_path: Path, changes: Sequence[str] | None, station_path: Path | None) -> tuple[Recipe, Station]:
    """Load a recipe and a station, and report the problems of both together."""
    problems: list[str] = []
    station = Station()
    try:
        station = load_station(station_path) if station_path else station
    except SetupError as error:
        problems += error.problems
    try:
        recipe = load_recipe(recipe_file(recipe_path), changes or (), station.calibrations)
    except SetupError as error:
        problems[:0] = error.problems
    if problems:
        raise SetupError(*problems)
    return recipe, station
