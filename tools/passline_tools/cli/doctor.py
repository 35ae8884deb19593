"""`inspect doctor`"""

from pathlib import Path
from typing import Annotated

import typer

from passline import SetupError, Station, load_recipe, load_station

from ..terminal import plain_console, printable
from .options import recipe_file, station_beside

UNWELL = 1
STYLES = {"ok": "green", "note": "yellow", "FAULT": "bold red"}


def doctor(
    recipe_path: Annotated[
        Path | None, typer.Argument(metavar="[RECIPE]", help="Also try this recipe, on the station.yaml beside it.")
    ] = None,
    station_path: Annotated[Path | None, typer.Option("--station", help="The station whose devices to try.")] = None,
) -> None:
    """Try the runtime, cameras, lights, PLC and disk, and say what to do about each fault.

    It takes a picture and flashes each light, but moves no belt. Exits with 1 if it finds a fault.
    """
    from rich.text import Text

    from ..diagnosis import Finding, examine

    def show(finding: Finding) -> bool:
        grade = f"{finding.grade:6}", STYLES[finding.grade]
        console.print(Text.assemble(grade, f"{printable(finding.subject):12} {printable(finding.text)}"))
        return finding.grade == "FAULT"

    console, station, recipes = plain_console(), Station(), []
    station_path = station_path or station_beside(recipe_path)
    faults = 0
    try:
        station = load_station(station_path) if station_path else station
        recipes = [load_recipe(recipe_file(recipe_path), (), station.calibrations)] if recipe_path else []
    except SetupError as error:
        faults += sum(show(Finding("FAULT", "files", problem)) for problem in error.problems)
    faults += sum(map(show, examine(station, [*recipes, *station.recipes.values()])))
    console.print(f"\n{faults} fault{'s' * (faults != 1)} found." if faults else "\nNo fault found.", style="bold")
    raise typer.Exit(UNWELL if faults else 0)
