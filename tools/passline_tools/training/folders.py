"""Writes model folders, whole or not at all."""

import hashlib
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from ruamel.yaml import YAML

from passline import Array, Model, ModelInfo, SetupError

REFERENCE_SIDE = 128


@contextmanager
def new_folder(out: Path) -> Iterator[Path]:
    """A draft, which becomes `out` once it is complete."""
    check_free(out)
    out = out.resolve()
    with tempfile.TemporaryDirectory(prefix=f".{out.name}-", dir=out.parent) as workshop:
        draft = Path(workshop, out.name)
        draft.mkdir()
        yield draft
        if out.exists():
            out.rmdir()
        draft.rename(out)


def check_free(out: Path) -> None:
    """A model may be in use on a line, so none is ever replaced."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise SetupError(f"{out} already exists. Choose a new folder, or remove that one")
    out.resolve().parent.mkdir(parents=True, exist_ok=True)


def describe(folder: Path, info: ModelInfo) -> None:
    """Write `model.yaml`, with the hashes of the files as they now are."""
    files = [folder / name for name in (Model.GRAPH, Model.INT8_GRAPH, Model.REFERENCE)]
    hashes = {file.name: hashlib.sha256(file.read_bytes()).hexdigest() for file in files if file.exists()}
    yaml = YAML()
    yaml.width = 120
    yaml.dump(
        info.model_copy(update={"sha256": hashes}).model_dump(mode="json", exclude_defaults=True), folder / "model.yaml"
    )


def pattern(size: tuple[int, int] | None, grounds: Array, defects: Array) -> Array:
    """A reference picture from two sets of colours, so that no photograph leaves with a model."""
    random = np.random.default_rng(0)

    def clouds(cells: int) -> Array:
        coarse = random.standard_normal((cells, cells))
        return cv2.resize(coarse, size or (REFERENCE_SIDE, REFERENCE_SIDE), interpolation=cv2.INTER_CUBIC)[..., None]

    ground = grounds.mean(0) + grounds.std(0) * (0.6 * clouds(4) + 0.1 * clouds(48))
    defect = defects.mean(0) + defects.std(0) * clouds(40)
    colours: Array = np.where(clouds(5) + 0.2 * clouds(24) > 0.9, defect, ground)
    return colours.clip(0, 255).astype(np.uint8)


def write_reference(folder: Path, pixels: Array, output: Array) -> None:
    np.savez_compressed(folder / Model.REFERENCE, pixels=pixels, logits=output)
