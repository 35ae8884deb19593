"""Arguments that several commands share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from passline import Precision, Recipe, SetupError, Station, load_recipe, load_station

RecipePath = Annotated[Path, typer.Argument(metavar="RECIPE", help="The recipe file, or the folder of a recipe.yaml.")]
Changes = Annotated[
    list[str] | None, typer.Option("--set", metavar="STEP.SETTING=VALUE", help="Change a setting for this call only.")
]
RuntimeName = Annotated[str | None, typer.Option("--runtime", help="What runs the models: openvino or onnxruntime.")]
PrecisionName = Annotated[Precision | None, typer.Option("--precision", help="Insist on this precision.")]


def recipe_file(path: Path) -> Path:
    return path / "recipe.yaml" if path.is_dir() else path


def load_both(recipe_path: Path, changes: Sequence[str] | None, station_path: Path | None) -> tuple[Recipe, Station]:
    """Load a recipe and a station, and report the problems of both together."""
    problems: list[str] = []
    try:
        recipe = load_recipe(recipe_file(recipe_path), changes or ())
    except SetupError as error:
        problems += error.problems
    try:
        station = load_station(station_path) if station_path else Station()
    except SetupError as error:
        problems += error.problems
    if problems:
        raise SetupError(*problems)
    return recipe, station
