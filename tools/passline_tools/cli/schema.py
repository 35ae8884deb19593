"""`inspect schema`"""

import json
from typing import Annotated, Literal

import typer

from passline import recipe_schema, station_schema


def schema(of: Annotated[Literal["recipe", "station"], typer.Argument(help="Which kind of file.")] = "recipe") -> None:
    """Print the JSON Schema of a recipe or a station, for an editor to complete and check it."""
    print(json.dumps(recipe_schema() if of == "recipe" else station_schema(), indent=2))
