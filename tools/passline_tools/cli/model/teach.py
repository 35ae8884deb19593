"""`inspect model teach`"""

from pathlib import Path
from typing import Annotated

import typer

from passline import Ratio, SetupError

from ...preparing import prepared_for
from ...terminal import printable
from ..extras import require
from ..options import recipe_file, station_beside
from .shared import NewModelFolder


def teach(
    good: Annotated[Path, typer.Argument(metavar="GOOD_IMAGES", help="A folder of pictures of good parts only.")],
    out: NewModelFolder,
    false_rejects: Annotated[str, typer.Option(help="The share of good parts that may be rejected.")] = "5%",
    size: Annotated[
        int, typer.Option(min=64, max=1024, help="The model sees as many pixels as a square with this side has.")
    ] = 256,
    recipe_path: Annotated[
        Path | None,
        typer.Option("--recipe", help="First take the pictures through this recipe's steps before anomaly."),
    ] = None,
    station_path: Annotated[
        Path | None, typer.Option("--station", help="The recipe's station, if not the one beside it.")
    ] = None,
) -> None:
    """Make a model for the step `anomaly` from good parts alone."""
    try:
        share = Ratio.parse(false_rejects).to("%") / 100
    except ValueError as error:
        raise SetupError(f"--false-rejects: {error}") from None
    if not 0 < share <= 0.5:
        raise SetupError("--false-rejects lies above 0 %, and at 50 % or below")
    if station_path and not recipe_path:
        raise SetupError("--station needs --recipe")
    require("train")
    from ...training.teaching.teach import teach

    recipe = recipe_file(recipe_path) if recipe_path else None
    with prepared_for("anomaly", recipe, station_path or station_beside(recipe)) as read:
        info = teach(good, out, read, false_rejects=share, side=size, say=lambda text: print(printable(text)))
    print(f"Wrote {out}, from {info.trained_on['pictures']} pictures. Try it on parts that you know to be bad")
