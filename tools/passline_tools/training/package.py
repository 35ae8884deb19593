"""Writes a trained network as a model folder, and proves that the folder works."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np
from ruamel.yaml import YAML
from safetensors.torch import save

from passline import Model, ModelInfo, SetupError

from .crops import Crops
from .dataset import Dataset
from .export import export_graph, halve_weights, quantize, write_reference
from .network import DefaultNetwork
from .scores import score

TILE = 1024
CALIBRATION_CROPS = 400
INT8_TRIAL_PICTURES = 100
INT8_IOU_ALLOWANCE = 0.01


def write_model(network: DefaultNetwork, data: Dataset, trained_on: dict[str, Any], folder: Path) -> Model:
    """Fill an empty folder. The int8 graph stays only if it does as well on the training pictures."""
    weights = {name: tensor.contiguous() for name, tensor in network.state_dict().items()}
    (folder / "weights.safetensors").write_bytes(save(weights))
    write_reference(network, data.train, folder / Model.REFERENCE)
    export_graph(network, folder / Model.GRAPH, network.stride)
    crops = Crops(data.train, seed=0)
    quantize(folder / Model.GRAPH, folder / Model.INT8_GRAPH, [crops.draw().pixels for _ in range(CALIBRATION_CROPS)])
    halve_weights(folder / Model.GRAPH)

    def describe(scores: dict[str, Any]) -> Model:
        files = [folder / name for name in (Model.GRAPH, Model.INT8_GRAPH, Model.REFERENCE)]
        info = ModelInfo(
            model=1,
            task="segment",
            classes=data.classes,
            threshold=0.5,
            tile=TILE,
            stride=network.stride,
            context=network.context,
            sha256={file.name: hashlib.sha256(file.read_bytes()).hexdigest() for file in files if file.exists()},
            network="default",
            trained_on=trained_on,
            scores=scores,
        )
        yaml = YAML()
        yaml.width = 120
        yaml.dump(info.model_dump(mode="json"), folder / "model.yaml")
        return Model(path=folder)

    describe({})
    precisions = ["f32", "int8"]
    if not _int8_holds(folder, data):
        precisions.remove("int8")
        (folder / Model.INT8_GRAPH).unlink()
        describe({})
    scores = {each: score(Model(path=folder, precision=each), data.val)._asdict() for each in precisions if data.val}
    return describe({"val": scores} if scores else {})


def _int8_holds(folder: Path, data: Dataset) -> bool:
    trial = [data.train[index] for index in np.random.default_rng(0).permutation(len(data.train))[:INT8_TRIAL_PICTURES]]
    full = score(Model(path=folder, precision="f32"), trial)
    try:
        reduced = score(Model(path=folder, precision="int8"), trial)
    except SetupError:  # it does not reproduce the reference
        return False
    return reduced.escapes <= full.escapes and reduced.defect_iou >= full.defect_iou - INT8_IOU_ALLOWANCE
