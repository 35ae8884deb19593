"""From a folder of labelled pictures to a model folder."""

import hashlib
import math
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from passline import Model, ModelInfo, SetupError

from .choices import choose_threshold
from .crops import Crops
from .dataset import Dataset, load_dataset, renumbered
from .fit import Run
from .folders import check_free, new_folder
from .networks import NETWORKS, Network
from .package import WEIGHTS, write_model
from .plan import Plan, Reporter
from .processor import Live, Processor
from .scores import Scores
from .splits import Splits, split


def train(source: Path, out: Path, plan: Plan, report: Reporter) -> Model:
    """`out` must be new or empty, and appears only once the model is verified. A run that was stopped goes on."""
    check_free(out)
    processor, earlier = Processor(plan.device, plan.precision), _earlier_model(plan)
    wanted = plan.net or (earlier and earlier.network)
    data = load_dataset(source, boxes=wanted == "yolo", unlabelled=plan.unlabelled, say=report.say)
    if earlier and set(earlier.classes) == set(data.classes):
        data = renumbered(data, earlier.classes)
    splits = split(data, report.say)
    info, side = _outline(wanted or ("default" if data.outlined else "yolo"), plan, earlier, data, splits)
    report.say(
        f"Training {info.network} at width {info.width} on {processor.device} in {processor.precision}: "
        f"{len(splits.train)} pictures to learn from, {len(splits.held_out)} held out, {len(splits.val)} for validation"
    )
    judgeable = any(sample.classes for sample in splits.held_out)
    if not judgeable:
        report.say("There are too few defective parts to hold any out, so the threshold and the epoch are not tuned")

    def judge(network: Network) -> Scores | None:
        return choose_threshold(Live(network, info), splits.held_out) if judgeable else None

    torch.manual_seed(plan.seed)
    assert info.width
    network = NETWORKS[info.network](len(info.classes), info.width)
    network.batch = plan.batch or network.batch
    origin = _continue_from(plan.start, network, info, report) if plan.start else network.load_pretrained()
    crops = Crops([sample.shrunk(info.shrink) for sample in splits.train], side, plan.seed)
    run, identity = Run(network, crops, plan, processor), _identity(info, plan, side, origin, splits)
    checkpoint = out.resolve().with_name(f"{out.resolve().name}.checkpoint")
    if checkpoint.exists():
        run.resume(checkpoint, identity)
        report.say(f"Going on from {checkpoint.name}, at step {run.progress.steps}")
    try:
        network, progress = run.fit(judge, checkpoint, identity, report), run.progress
    except torch.OutOfMemoryError:
        raise SetupError(f"{processor.device} is out of memory. Choose a smaller --batch, --crop or --width") from None

    trained_on = {
        "data": source.resolve().name,
        "pictures": len(splits.train),
        "from": origin or "random weights",
        "crop": side,
        "batch": network.batch,
        "minutes": round(progress.seconds / 60, 1),
        "steps": progress.steps,
        "chosen_step": progress.best_step,
        "seed": plan.seed,
    }
    info = info.model_copy(update={"threshold": progress.threshold or info.threshold, "trained_on": trained_on})
    report.say(f"Chose step {progress.best_step} of {progress.steps}, and the threshold {info.threshold}. Exporting")
    with new_folder(out) as draft:
        write_model(draft, network, info, splits, crops, int8=plan.int8, say=report.say)
    checkpoint.unlink()
    return Model(path=out)


def _earlier_model(plan: Plan) -> ModelInfo | None:
    if not plan.start:
        return None
    earlier = Model(path=plan.start).info
    if earlier.network not in NETWORKS or not (plan.start / WEIGHTS).is_file():
        raise SetupError(f"{plan.start} has no {WEIGHTS}: only a model that was trained here can be fine-tuned")
    if plan.net not in (None, earlier.network) or plan.width not in (None, earlier.width):
        raise SetupError(f"{plan.start} is {earlier.network} at width {earlier.width}. Leave out --net and --width")
    return earlier


def _outline(name: str, plan: Plan, earlier: ModelInfo | None, data: Dataset, splits: Splits) -> tuple[ModelInfo, int]:
    """What can be said of the model before it is trained, and the side of its training crops."""
    kind, shrink = NETWORKS[name], plan.shrink or (earlier.shrink if earlier else 1)
    usual_picture = math.sqrt(np.median([sample.truth.size for sample in splits.train])) / shrink
    crop = plan.crop or (earlier.trained_on.get("crop") if earlier else None) or min(kind.crop, usual_picture)
    side = max(int(crop) // kind.stride * kind.stride, 64)
    if kind.task == "detect":
        largest, picture = max(
            (np.max(one.boxes[:, 3:] - one.boxes[:, 1:3], initial=0), one.name) for one in splits.train
        )
        if (needed := math.ceil(largest / (2 * kind.context))) > shrink:
            raise SetupError(f"{picture} has a box of {largest:.0f} px, too large for {name}. Add --shrink {needed}")
    fit = plan.fit or (earlier.fit if earlier else "tile")
    if fit != "tile" and (side < 4 * kind.stride or not 0.7 < usual_picture / side < 1.4):
        raise SetupError(
            f"--fit {fit} needs a --crop of {4 * kind.stride} px or more that is about as large as the pictures, "
            f"which have {usual_picture:.0f} px a side. Change --crop or --shrink"
        )
    info = ModelInfo(
        model=1,
        task=kind.task,
        classes=data.classes,
        threshold=kind.threshold,
        tile=kind.tile,
        stride=kind.stride,
        context=kind.context if fit == "tile" else 0,
        size=(side, side) if kind.blockwise or fit != "tile" else None,
        fit=fit,
        shrink=shrink,
        reflectance=kind.reflectance,
        sha256={},
        network=name,
        width=plan.width or (earlier.width if earlier else kind.usual_width),
    )
    return info, side


def _continue_from(start: Path, network: Network, info: ModelInfo, report: Reporter) -> str:
    try:
        weights, classes = load_file(start / WEIGHTS), Model(path=start).info.classes
        if classes != info.classes:
            report.say(f"{start} finds other classes ({', '.join(classes[1:])}), so the last layer starts afresh")
            weights |= {name: tensor for name, tensor in network.state_dict().items() if "head" in name}
        network.load_state_dict(weights)
    except (RuntimeError, SafetensorError):
        raise SetupError(f"{start / WEIGHTS} is damaged, or is not that of its model.yaml") from None
    return start.resolve().name


def _identity(info: ModelInfo, plan: Plan, side: int, origin: str, splits: Splits) -> str:
    """All that must be the same for a run to go on. Its budget may change."""
    digest = hashlib.sha256(repr((info, plan.seed, plan.batch, side, origin)).encode())
    for sample in (*splits.train, *splits.held_out):
        digest.update(sample.pixels[::16, ::16].tobytes() + sample.boxes.tobytes())
    return digest.hexdigest()
