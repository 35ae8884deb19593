"""`inspect model train`"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from ...terminal import progress_bar
from ...training.plan import USUAL_MINUTES, Arithmetic, DeviceName, Fit, NetworkName, Plan, Reporter
from ..extras import require
from .shared import DataFolder, NewModelFolder, UnlabelledPictures


def train(
    data: DataFolder,
    out: NewModelFolder,
    net: Annotated[
        NetworkName | None, typer.Option(help="Unless given: default, or yolo if the labels are only boxes.")
    ] = None,
    minutes: Annotated[
        float | None, typer.Option(min=0.01, max=10_000, help=f"How long to train. Unless given: {USUAL_MINUTES}.")
    ] = None,
    steps: Annotated[
        int | None, typer.Option(min=1, help="Train for this many steps, so that a run repeats exactly.")
    ] = None,
    start: Annotated[Path | None, typer.Option("--from", metavar="MODEL", help="Fine-tune this model.")] = None,
    width: Annotated[
        int | None, typer.Option(min=2, max=128, help="The channels of the network's first layer.")
    ] = None,
    crop: Annotated[
        int | None, typer.Option(min=64, max=1024, help="The side of the training crops, in pixels.")
    ] = None,
    batch: Annotated[int | None, typer.Option(min=2, max=1024, help="The crops in each step.")] = None,
    shrink: Annotated[
        int | None, typer.Option(min=1, max=16, help="The model sees pictures this many times smaller.")
    ] = None,
    fit: Annotated[
        Fit | None, typer.Option(help="With letterbox, the model sees every picture whole, at the size of a crop.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32, help="Fixes the random crops and first weights.")] = 0,
    int8: Annotated[bool, typer.Option(help="Add an int8 graph, if it does as well on the held-out parts.")] = True,
    device: Annotated[DeviceName, typer.Option(help="What to train on.")] = "auto",
    precision: Annotated[Arithmetic, typer.Option(help="The arithmetic of the training.")] = "auto",
    unlabelled: UnlabelledPictures = None,
) -> None:
    """Train a model on labelled pictures. After an interrupt, the same command goes on where it stopped."""
    require("train")
    from ...training.folders import check_free

    check_free(out)  # before PyTorch, which takes seconds to import
    from ...training.tables import headline
    from ...training.train import train

    plan = Plan(net, width, crop, shrink, minutes, steps, seed, start, int8, device, precision, unlabelled, batch, fit)
    with progress_bar() as progress:
        task, tenths = progress.add_task("reading the pictures", total=1), {0}

        def step(done: float, loss: float) -> None:
            progress.update(task, completed=done, description=f"loss {loss:.3f}" if done < 1 else "checking the model")
            if int(10 * done) not in tenths:
                tenths.add(int(10 * done))
                progress.console.print(f"{done:4.0%} trained, loss {loss:.3f}")

        try:
            info = train(data, out, plan, Reporter(progress.console.print, step)).info
        except KeyboardInterrupt:
            print("Stopped. The same command goes on from the last checkpoint", file=sys.stderr)
            raise
    for name, title in (("held_out", "Held out"), ("val", "Validation")):
        for arithmetic, summary in info.scores.get(name, {}).items():
            print(f"{title}, in {arithmetic}: {headline(summary)}")
    print(f"Wrote {out}, with the classes {', '.join(info.classes[1:])}")
