"""`inspect reference`"""

from pathlib import Path
from typing import Annotated

import typer

from passline import Frame, InspectionError, SetupError
from passline_plugins.records.pictures import Original

from ..preparing import prepared_for
from .options import RecipePath, StationFile, recipe_file, station_beside


def reference(
    recipe_path: RecipePath,
    picture: Annotated[Path, typer.Argument(help="A photograph of one good part.")],
    out: Annotated[Path, typer.Option(help="The new PNG file to write.")] = Path("reference.png"),
    station_path: StationFile = None,
) -> None:
    """Make the reference for a recipe's `locate`: a photograph after the calibration and the steps before it."""
    if out.exists() or out.suffix.lower() != ".png":
        raise SetupError(f"{out} must be a new file whose name ends in .png")
    with prepared_for("locate", recipe_file(recipe_path), station_path or station_beside(recipe_path)) as read:
        try:
            image = read(picture)
        except InspectionError as error:
            raise SetupError(f"{picture}: {error}") from None
    out.write_bytes(Original.of(Frame(image.pixels)).data)
    pixel = image.grid.distance((0, 0), (1, 0))
    scale = f" of {pixel} each" if pixel.unit == "mm" else ""
    print(f"Wrote {out}, with {image.grid.width} x {image.grid.height} pixels{scale}.")
    print("Crop it to the part and a margin. Later steps measure their places from its top left corner.")
