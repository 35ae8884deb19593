"""Writes a trained network as a model folder, and proves that the folder works."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.torch import save

from passline import Array, Model, ModelInfo, SetupError
from passline_plugins.passes import passes

from .choices import objection_to_int8
from .crops import Crops
from .dataset import Sample
from .export import export_graph, halve_weights, quantize
from .folders import describe, pattern, write_reference
from .networks import Network
from .processor import Live
from .scores import score
from .splits import Splits, write_split

WEIGHTS = "weights.safetensors"
CALIBRATION_CROPS = 200
EXPORT_TOLERANCE = 0.02


def write_model(
    folder: Path,
    network: Network,
    info: ModelInfo,
    splits: Splits,
    crops: Crops,
    *,
    int8: bool,
    say: Callable[[str], None],
) -> None:
    """Fill an empty folder. `info` lacks only the hashes and the scores."""
    (folder / WEIGHTS).write_bytes(save({name: tensor.contiguous() for name, tensor in network.state_dict().items()}))
    write_split(folder, splits)
    live, pixels = Live(network, info), pattern(info.size, *_colours(crops))
    # Rounded far below any tolerance, since a large reference would otherwise outweigh the graph.
    write_reference(folder, pixels, live.output(pixels).astype(np.float16).astype(np.float32))
    export_graph(network.folded(), folder / Model.GRAPH, info)
    if int8 and splits.held_out:
        pictures = (crops.mixed().pixels for _ in range(CALIBRATION_CROPS))
        quantize(folder / Model.GRAPH, folder / Model.INT8_GRAPH, pictures)
    halve_weights(folder / Model.GRAPH)
    describe(folder, info)
    _verify(folder, live, next(sample for sample in splits.train if sample.classes))

    precisions = ["f32"]
    if int8 and (objection := _objection(folder, splits.held_out)):
        say(f"int8 is left out: {objection}")
        (folder / Model.INT8_GRAPH).unlink(missing_ok=True)
        describe(folder, info)
    elif int8:
        precisions.append("int8")
    scores: dict[str, dict[str, Any]] = {
        name: {} for name, samples in (("held_out", splits.held_out), ("val", splits.val)) if samples
    }
    for precision in precisions:
        with Model(path=folder, precision=precision).open() as model:
            for name in scores:
                scores[name][precision] = score(model, getattr(splits, name)).summary()
    describe(folder, info.model_copy(update={"scores": scores}))


def _colours(crops: Crops) -> tuple[Array, Array]:
    """Of the parts, and of their defects."""
    spots = ([draw() for _ in range(500)] for draw in (crops.any_spot, crops.defect_spot))
    grounds, defects = ([crops.samples[index].pixels[int(y), int(x)] for index, x, y in each] for each in spots)
    return np.array(grounds), np.array(defects)


def _verify(folder: Path, live: Live, sample: Sample) -> None:
    """The reference proves one size and one pattern. A real picture must come out as in PyTorch too."""
    with Model(path=folder, precision="f32").open() as model:
        for (_, exported), (_, expected) in zip(passes(model, sample.pixels), passes(live, sample.pixels), strict=True):
            if not np.linalg.norm(exported - expected) <= EXPORT_TOLERANCE * np.linalg.norm(expected):
                raise SetupError(f"on {sample.name}, the exported graph differs from the network ({model.in_use})")


def _objection(folder: Path, held_out: Sequence[Sample]) -> str | None:
    if not any(sample.classes for sample in held_out):
        return "there are no defective held-out parts to try it on"
    try:
        with Model(path=folder, precision="int8").open() as reduced, Model(path=folder, precision="f32").open() as full:
            return objection_to_int8(score(full, held_out), score(reduced, held_out))
    except SetupError as error:
        return str(error).partition(": ")[2]
