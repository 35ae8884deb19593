"""Writes a training set: `python -m passline_tools.synthetic NAME FOLDER --count N`.

The module NAME in this package has `CLASSES`, with the background first, and `example(random)`, which takes a NumPy
generator and gives 8-bit grey or RGB pixels with the class index of each pixel. It may give a third value for
`--boxes`: a row of class index, left, top, right and bottom for each thing, in pixels.
"""

import importlib
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
import PIL.Image
import typer

VAL_ONE_IN, MOST_VAL = 10, 500


def main(
    name: str,
    folder: Path,
    count: int = 1000,
    seed: int = 0,
    boxes: Annotated[bool, typer.Option(help="Write boxes for a detector, and not masks.")] = False,
) -> None:
    """Write generated pictures with their exact labels, as `inspect model train` reads them."""
    classes = importlib.import_module(f"{__package__}.{name}").CLASSES
    folder.mkdir(parents=True)
    (folder / "classes.txt").write_text("\n".join(classes[1:] if boxes else classes))
    with ProcessPoolExecutor(initializer=cv2.setNumThreads, initargs=(1,)) as pool:
        list(pool.map(partial(_write, name, folder, seed, boxes), range(count), chunksize=8))


def _write(name: str, folder: Path, seed: int, boxes: bool, number: int) -> None:
    generator = importlib.import_module(f"{__package__}.{name}")
    pixels, truth, *more = generator.example(np.random.default_rng([seed, number]))
    split = folder / ("train" if (number + 1) % VAL_ONE_IN or number >= VAL_ONE_IN * MOST_VAL else "val")
    picture, labels = split / "images" / f"{number}.png", split / ("labels" if boxes else "masks") / str(number)
    for file in picture, labels:
        file.parent.mkdir(parents=True, exist_ok=True)
    PIL.Image.fromarray(pixels).save(picture, compress_level=1)
    if boxes:
        rows = np.reshape(more[0], (-1, 5))
        first, last = rows[:, 1:3] / truth.shape[::-1], rows[:, 3:] / truth.shape[::-1]
        shares = np.column_stack([rows[:, 0] - 1, (first + last) / 2, last - first])
        np.savetxt(labels.with_suffix(".txt"), shares, "%d %.6f %.6f %.6f %.6f")
    else:
        PIL.Image.fromarray(truth.astype(np.uint8)).save(labels.with_suffix(".png"))


if __name__ == "__main__":
    typer.run(main)
