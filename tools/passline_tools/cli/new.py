"""`inspect new`"""

import shlex
import shutil
from importlib.metadata import distribution
from pathlib import Path
from typing import Annotated

import typer

from passline import SetupError


def new(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    example: Annotated[str, typer.Option("--from", help="The example to copy, such as plate.")] = "disc",
) -> None:
    """Start a recipe from a copy of an example."""
    shelf = Path(str(distribution("passline").locate_file("passline_tools/examples")))
    examples = {recipe.parent.name: recipe.parent for recipe in shelf.glob("*/recipe.yaml")}
    if example not in examples:
        raise SetupError(f"there is no example called '{example}'. Choose from: {', '.join(sorted(examples))}")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise SetupError(f"{folder} already exists. Choose a new or empty folder")
    shutil.copytree(examples[example], folder, dirs_exist_ok=True)
    images = "" if (folder / "samples").is_dir() else " --images YOUR_PICTURES"
    print(f"Copied {example} to {folder}. Try it:")
    if (folder / "good").is_dir():
        print(f"  {shlex.join(['inspect', 'model', 'teach', str(folder / 'good'), '--out', str(folder / 'model')])}")
    print(f"  inspect run {shlex.quote(str(folder / 'recipe.yaml'))}{images}")
