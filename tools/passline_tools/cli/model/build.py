"""`inspect model build`"""

from typing import Annotated, Literal

import typer

from passline import Model
from passline_plugins.runtimes.tensorrt import TensorRt

from ..extras import require
from .shared import ModelFolder


def build(
    folder: ModelFolder,
    precision: Annotated[Literal["f16", "f32"], typer.Option(help="The arithmetic of the engine.")] = "f16",
) -> None:
    """Build a model's TensorRT engine now, so that a station need not before it is ready."""
    require("tensorrt")
    from passline_plugins.runtimes.tensorrt.engines import Blueprint

    blueprint = Blueprint(folder, precision)
    blueprint.built()
    print(f"The engine is {blueprint.file}")
    if not TensorRt().installed():
        print("It has not been run, since that needs pycuda")
        return
    with Model(path=folder, runtime="tensorrt", precision=precision).open() as model:
        print(f"It reproduces the reference output on {model.in_use}")
