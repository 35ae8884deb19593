"""`inspect model predict`"""

import csv
import sys
from collections import Counter
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
import typer

from passline import Array, Image, InspectionError, Model, SetupError, read_frame
from passline_hardware.cameras.files import list_pictures

from ...terminal import progress_bar
from ...training.spreadsheets import as_text
from ..options import PrecisionName, RuntimeName
from ..overlays import prepare_output
from ..run import ERRORS
from .shared import ModelFolder


def predict(
    folder: ModelFolder,
    images: Annotated[Path, typer.Argument(help="A picture, or a folder of them.")],
    out: Annotated[Path, typer.Option(help="The folder for the masks and scores.csv.")],
    runtime: RuntimeName = None,
    precision: PrecisionName = None,
) -> None:
    """Write a PNG of class indices for each picture, and scores.csv, in which higher is worse.

    A detector's boxes are painted into the PNG, and listed in boxes.csv.
    """
    model = Model(path=folder, runtime=runtime or "auto", precision=precision or "auto")
    if not images.exists():
        raise SetupError(f"there is no file or folder {images}")
    pictures = list_pictures(images) if images.is_dir() else [images]
    if twins := [stem for stem, count in Counter(picture.stem for picture in pictures).items() if count > 1]:
        raise SetupError(*(f"several pictures would be written to {stem}.png. Rename all but one" for stem in twins))
    prepare_output(out, [images])

    scores: list[list[object]] = [["image", "score"]]
    boxes: list[list[object]] = [["image", "class", "probability", "left", "top", "right", "bottom"]]
    with model.open(), progress_bar() as progress:
        print(f"{folder} runs on {model.in_use}", file=sys.stderr)
        for picture in progress.track(pictures, description=""):
            try:
                classes, score, own = _findings(model, Image.of(read_frame(picture)).rgb)
            except InspectionError as error:
                print(f"{picture}: {error}", file=sys.stderr)
                continue
            (out / f"{picture.stem}.png").write_bytes(cv2.imencode(".png", classes)[1].data)
            scores.append([as_text(picture.name), score])
            boxes += [[as_text(picture.name), *box] for box in own]
    for name, rows in [("scores.csv", scores), *[("boxes.csv", boxes)] * (model.info.task == "detect")]:
        with (out / name).open("w", newline="", encoding="utf-8", errors="replace") as file:
            csv.writer(file).writerows(rows)
    print(f"Wrote {len(scores) - 1} masks and scores.csv to {out}")
    raise typer.Exit(0 if len(scores) - 1 == len(pictures) else ERRORS)


def _findings(model: Model, pixels: Array) -> tuple[Array, float, list[list[object]]]:
    from passline_plugins import detect, segment

    if model.info.task == "segment":
        return *segment.predict(model, pixels), []
    found, classes = detect.find_boxes(model, pixels, model.info.threshold), np.zeros(pixels.shape[:2], np.uint8)
    boxes = list(zip(found.classes, found.probabilities, found.corners, strict=True))
    for index, _, corners in reversed(boxes):
        classes[detect.whole_pixels(corners).slices] = index
    names = model.info.classes
    return (
        classes,
        found.score,
        [[as_text(names[index]), chance, *corners.round(1)] for index, chance, corners in boxes],
    )
