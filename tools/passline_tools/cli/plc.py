"""`inspect plc`"""

from pathlib import Path
from typing import Annotated

import typer

from passline import SetupError, Station, load_recipe, load_station

from .options import StationFile, recipe_file, station_beside
from .prove import prove
from .sim import sim

app = typer.Typer(help="The PLC's half: write it, simulate it, and prove the station against it.", no_args_is_help=True)


@app.command()
def export(
    recipe_path: Annotated[
        Path | None, typer.Argument(metavar="[RECIPE]", help="Adds its measurements and reason codes to the tables.")
    ] = None,
    station_path: StationFile = None,
    out: Annotated[Path, typer.Option(help="The folder to write to.")] = Path("plc"),
) -> None:
    """Write the register table, the codes, and Structured Text for TwinCAT."""
    from ..export import plc_files

    station_path = station_path or station_beside(recipe_path)
    station = load_station(station_path) if station_path else Station()
    recipes = {0: load_recipe(recipe_file(recipe_path), (), station.calibrations)} if recipe_path else {}
    files = {out / name: content for name, content in plc_files(station, recipes | {**station.recipes}).items()}
    if changed := [file for file, content in files.items() if file.exists() and file.read_bytes() != content]:
        raise SetupError(*(f"{file} exists, and differs. Remove it, or choose another --out" for file in changed))
    out.mkdir(parents=True, exist_ok=True)
    for file, content in files.items():
        file.write_bytes(content)
        print(f"Wrote {file}")


app.command()(sim)
app.command()(prove)
