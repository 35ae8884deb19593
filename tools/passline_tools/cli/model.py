"""`inspect model`"""

import csv
import sys
from collections import Counter
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import cv2
import typer

from passline import Image, InspectionError, Model, SetupError, read_frame
from passline_hardware.cameras.files import list_pictures

from .options import PrecisionName, RuntimeName
from .overlays import prepare_output
from .reports import progress_bar
from .run import ERRORS

app = typer.Typer(help="Train a model, or run one alone.", no_args_is_help=True)


@app.command()
def train(
    data: Annotated[Path, typer.Argument(help="Holds train/ and val/, or just images/ and masks/.")],
    out: Annotated[Path, typer.Option(help="The model folder to write.")],
    minutes: Annotated[float, typer.Option(min=0.01, max=10_000, help="How long to train.")] = 30,
    seed: Annotated[int, typer.Option(min=0, help="Fixes the random crops and first weights.")] = 0,
) -> None:
    """Train a segmenter on pictures and their masks."""
    if not all(map(find_spec, ("onnx", "onnxscript", "safetensors", "timm", "torch"))):
        raise SetupError("training needs more packages. In Passline's source folder, run: pip install '.[train]'")
    from ..training.train import train

    with progress_bar() as progress:
        task, tenths = progress.add_task("reading the pictures", total=1), {0}

        def report(done: float, loss: float) -> None:
            progress.update(task, completed=done, description=f"loss {loss:.3f}" if done < 1 else "checking the model")
            if int(10 * done) not in tenths:
                tenths.add(int(10 * done))
                progress.console.print(f"{done:4.0%} trained, loss {loss:.3f}")

        model = train(data, out, minutes=minutes, seed=seed, report=report)
    for precision, scores in model.info.scores.get("val", {}).items():
        print(
            f"{scores['pictures']} pictures of val/ in {precision}: defect IoU {scores['defect_iou']:.3f}, "
            f"{scores['escapes']} escapes, {scores['false_alarms']} false alarms"
        )
    print(f"Wrote {out}, with the classes {', '.join(model.info.classes)}")


@app.command()
def predict(
    folder: Annotated[Path, typer.Argument(metavar="MODEL", help="A model folder.")],
    images: Annotated[Path, typer.Argument(help="A picture, or a folder of them.")],
    out: Annotated[Path, typer.Option(help="The folder for the masks and scores.csv.")],
    runtime: RuntimeName = None,
    precision: PrecisionName = None,
) -> None:
    """Write a PNG of class indices for each picture, and scores.csv, in which higher is worse."""
    from passline_plugins.segment import predict

    model = Model(path=folder, runtime=runtime or "auto", precision=precision or "auto")
    if not images.exists():
        raise SetupError(f"there is no file or folder {images}")
    pictures = list_pictures(images) if images.is_dir() else [images]
    if twins := [stem for stem, count in Counter(picture.stem for picture in pictures).items() if count > 1]:
        raise SetupError(*(f"several pictures would be written to {stem}.png. Rename all but one" for stem in twins))
    prepare_output(out, [images])

    failures = 0
    with model.open(), (out / "scores.csv").open("w", newline="", encoding="utf-8", errors="replace") as file:
        print(f"{folder} runs on {model.in_use}", file=sys.stderr)
        scores = csv.writer(file)
        scores.writerow(["image", "score"])
        with progress_bar() as progress:
            for picture in progress.track(pictures, description=""):
                try:
                    classes, score = predict(model, Image.of(read_frame(picture)).rgb)
                except InspectionError as error:
                    print(f"{picture}: {error}", file=sys.stderr)
                    failures += 1
                    continue
                (out / f"{picture.stem}.png").write_bytes(cv2.imencode(".png", classes)[1].data)
                # A spreadsheet would run a name that starts like a formula.
                scores.writerow([f"./{picture.name}" if picture.name[0] in "=+-@\t\r" else picture.name, score])
    print(f"Wrote {len(pictures) - failures} masks and scores.csv to {out}")
    raise typer.Exit(ERRORS if failures else 0)
