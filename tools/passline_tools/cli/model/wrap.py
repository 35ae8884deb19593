"""`inspect model import`"""

from pathlib import Path
from typing import Annotated

import typer

from ...training.foreign.answers import Answers, Channels, Fit, Gives, Kind, Scaling
from ..extras import require
from .shared import NewModelFolder


def wrap(
    file: Annotated[Path, typer.Argument(metavar="ONNX", help="A segmenter, a YOLO detector or an anomalib export.")],
    out: NewModelFolder,
    kind: Annotated[Kind | None, typer.Option(help="What the network is.")] = None,
    classes: Annotated[
        str | None, typer.Option(metavar="A,B", help="The classes in the output's order. Call the background so.")
    ] = None,
    channels: Annotated[Channels | None, typer.Option(help="The order of the colours that it takes.")] = None,
    pixels: Annotated[Scaling | None, typer.Option(help="The range of the values that it takes.")] = None,
    mean: Annotated[str | None, typer.Option(metavar="R,G,B", help="Subtracted from those values.")] = None,
    std: Annotated[str | None, typer.Option(metavar="R,G,B", help="Then divides them.")] = None,
    gives: Annotated[Gives | None, typer.Option(help="What a segmenter's output holds.")] = None,
    size: Annotated[
        str | None, typer.Option(metavar="WxH", help="The size of its input, if the file leaves that open.")
    ] = None,
    fit: Annotated[Fit | None, typer.Option(help="How pictures were brought to that size in training.")] = None,
    threshold: Annotated[
        float | None,
        typer.Option(help="The probability above which something is found, or a bare anomaly map's level."),
    ] = None,
) -> None:
    """Wrap an ONNX file from another tool as a model folder. What the file does not say is asked for, never guessed."""
    require("models")
    from ...training.foreign.wrap import wrap

    info = wrap(file, out, Answers(kind, classes, channels, pixels, mean, std, gives, size, fit, threshold)).info
    print(f"Wrote {out} ({info.network}) for the step {info.task}, with the classes {', '.join(info.classes[1:])}")
    print(f"It takes {info.trained_on['takes']}. Check it on labelled pictures: inspect model eval {out} DATA")
