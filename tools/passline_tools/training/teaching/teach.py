"""From good pictures to a model folder, with a threshold that was set on parts which the model had not seen."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from sklearn.model_selection import GroupKFold
from torch import Tensor
from torch.nn import functional

from passline import Array, Image, Model, ModelInfo, SetupError

from ..export import export_graph, halve_weights
from ..folders import check_free, describe, new_folder, pattern, write_reference
from .examples import Example, read_examples
from .flaws import with_flaws
from .likeness import look_alikes
from .network import PATCH, Backbone, Memory, Taught, features_of, patches_of

FOLDS = 5
PATCHES = 16_000
"""A memory is made from so many, drawn evenly from the pictures."""
FLAWED_PIXELS = 32 * 256**2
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
    parts: Sequence[str | int] = [example.part or example.name for example in examples]
    if (count := len(set(parts))) < (needed := max(FEWEST_PARTS, math.ceil(round(1 / false_rejects, 6)) - 1)):
        other = " Or allow more with --false-rejects" if count >= FEWEST_PARTS else ""
        raise SetupError(
            f"there are too few good parts to set a threshold: {count}, and {100 * false_rejects:g} % of false "
            f"rejects needs {needed}. Add pictures of other good parts.{other}"
        )

    backbone = Backbone()
    maps = [[each.half() for each in backbone(torch.from_numpy(example.pixels[None]))] for example in examples]
    if not any(example.part for example in examples):
        parts = look_alikes([each[0] for each in maps], len(examples) / FOLDS)
        if len(set(parts)) < len(examples):
            say(f"The pictures form {len(set(parts))} groups of look-alikes, and each is held out whole")
    samples, changes = _samples(maps), _changes(backbone, examples, maps)

    def memory_of(chosen: Array) -> Memory:
        return Memory(torch.cat([samples[index] for index in chosen]), changes)

    scores = np.empty(len(examples))
    for known, held_out in GroupKFold(FOLDS).split(scores, groups=parts):
        memory = memory_of(known)
        scores[held_out] = [_peak(memory(features_of(maps[index])), examples[index]) for index in held_out]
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

    kept = np.flatnonzero(scores <= fence)
    trained_on = {**info.trained_on, "pictures": len(kept)}
    held = {"parts": len(set(parts)), "wanted_false_rejects": false_rejects, "false_rejects": round(rejected, 4)}
    info = info.model_copy(update={"trained_on": trained_on, "scores": {"good_parts": held}})
    with new_folder(out) as folder:
        _write(folder, Taught(backbone, memory_of(kept), threshold), info, examples[0].pixels)
    return info


def _samples(maps: Sequence[Sequence[Tensor]]) -> list[Tensor]:
    """Some patches of each picture."""
    random, each = torch.Generator().manual_seed(0), math.ceil(PATCHES / len(maps))
    return [own[torch.randperm(len(own), generator=random)[:each]] for own in map(patches_of, maps)]


def _changes(backbone: Backbone, examples: Sequence[Example], maps: Sequence[Sequence[Tensor]]) -> Tensor:
    """What made-up flaws add to the patches under them. The weaker half goes, since some flaws can hardly be seen."""
    random, changes = np.random.default_rng(0), []
    height, width = examples[0].pixels.shape[:2]
    for index in np.resize(random.permutation(len(examples)), math.ceil(FLAWED_PIXELS / (height * width))):
        pixels, covered = with_flaws(examples[index].pixels, random)
        under = functional.max_pool2d(torch.from_numpy(covered[None]), PATCH).flatten() > 0.5
        change = (patches_of(backbone(torch.from_numpy(pixels[None]))) - patches_of(maps[index]))[under]
        changes.append(change[change.norm(dim=1).argsort()[len(change) // 2 :]])
    return torch.cat(changes)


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
            raise SetupError(
                f"the exported graph differs from the network ({model.in_use}). Its rounding shows "
                "when the pictures hardly differ: photograph different good parts"
            )
