"""From good pictures to a model folder, with a threshold that was set on parts which the model had not seen."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor

from passline import Array, Image, Model, ModelInfo, SetupError

from ..export import export_graph, halve_weights
from ..folders import check_free, describe, new_folder, pattern, write_reference
from .examples import Example, read_examples
from .network import Backbone, Memory, Taught

FOLDS = 5
PATCHES = 24_000
"""A memory is made from so many, drawn evenly from the pictures."""
FEWEST_PARTS = 10
EXPORT_TOLERANCE = 0.02
"""Of the threshold."""


@torch.no_grad()
def teach(
    good: Path, out: Path, read: Callable[[Path], Image], *, false_rejects: float, side: int, say: Callable[[str], None]
) -> ModelInfo:
    """`false_rejects` is the share of good parts that may be rejected."""
    check_free(out)
    examples, info = read_examples(good, read, side, say)
    parts = list(dict.fromkeys(example.part for example in examples))
    if len(parts) < (needed := max(FEWEST_PARTS, math.ceil(round(1 / false_rejects, 6)) - 1)):
        other = " Or allow more with --false-rejects" if len(parts) >= FEWEST_PARTS else ""
        raise SetupError(
            f"there are too few good parts to set a threshold: {len(parts)}, and {100 * false_rejects:g} % of false "
            f"rejects needs {needed}. Add pictures of other good parts.{other}"
        )

    backbone = Backbone()
    features = [backbone(torch.from_numpy(example.pixels[None])).half() for example in examples]
    folds = {part: index % FOLDS for index, part in enumerate(parts)}
    scores = np.empty(len(examples))
    for fold in range(FOLDS):
        held_out = [folds[example.part] == fold for example in examples]
        memory = _memory([each for each, held in zip(features, held_out, strict=True) if not held])
        for index in np.flatnonzero(held_out):
            scores[index] = _peak(memory(features[index].float()), examples[index])
    fence = _fence(scores)
    threshold = min(_quantile(scores, false_rejects), fence)
    rejected = float(np.mean(scores > threshold))
    for index in np.flatnonzero(scores > fence):
        say(f"{examples[index].name} is left out: it is far unlike the rest. If it is good, add more like it")
    highest = ", ".join(
        f"{examples[index].name} ({scores[index] / threshold:.0%})" for index in np.argsort(-scores)[:3]
    )
    say(f"Held out, the median is {np.median(scores) / threshold:.0%} of the threshold, and {rejected:.1%} top it")
    say(f"See that those with the highest scores are good: {highest}")

    features = [each for each, score in zip(features, scores, strict=True) if score <= fence]
    trained_on = {**info.trained_on, "pictures": len(features)}
    held = {"parts": len(parts), "wanted_false_rejects": false_rejects, "false_rejects": round(rejected, 4)}
    info = info.model_copy(update={"trained_on": trained_on, "scores": {"good_parts": held}})
    with new_folder(out) as folder:
        _write(folder, Taught(backbone, _memory(features), threshold), info, examples[0].pixels)
    return info


def _memory(features: Sequence[Tensor]) -> Memory:
    random, each = torch.Generator().manual_seed(0), math.ceil(PATCHES / len(features))
    rows = (picture[0].flatten(1).T for picture in features)
    return Memory(torch.cat([own[torch.randperm(len(own), generator=random)[:each]] for own in rows]).float())


def _peak(scores: Tensor, example: Example) -> float:
    heat = cv2.resize(scores[0, 0].numpy(), example.pixels.shape[1::-1], interpolation=cv2.INTER_LINEAR)
    return cv2.minMaxLoc(heat, example.inside)[1]


def _fence(scores: Array) -> float:
    """Tukey's outer fence, in ratios. One bad part among the good would otherwise set a threshold that passes it."""
    low, high = np.percentile(scores, (25, 75))
    if not low > 0.1:
        raise SetupError("the pictures hardly differ, so no threshold can be set. Photograph different good parts")
    return float(high * max((high / low) ** 3, 1.1))


def _quantile(scores: Array, false_rejects: float) -> float:
    """A new good part is as likely to fall into any gap between the n scores, so it tops the kth with k / (n + 1)."""
    return float(np.sort(scores)[-math.floor(round(false_rejects * (len(scores) + 1), 6))])


def _write(folder: Path, network: Taught, info: ModelInfo, example: Array) -> None:
    def output(pixels: Array) -> Array:
        logits: Array = network(torch.from_numpy(pixels[None]))[0].numpy()
        return logits

    colours = example.reshape(-1, 3)
    pixels = pattern(info.size, colours, 255 - colours)
    write_reference(folder, pixels, output(pixels))
    export_graph(network, folder / Model.GRAPH, info)
    halve_weights(folder / Model.GRAPH)
    describe(folder, info)
    with Model(path=folder, runtime="onnxruntime", precision="f32").open() as model:
        even, expected = output(example)
        if not np.abs(model.output(example)[1] - expected).mean() <= EXPORT_TOLERANCE * even.mean():
            raise SetupError(f"the exported graph differs from the network ({model.in_use})")
