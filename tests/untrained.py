"""Model folders for tests of what runs them: each network with random weights, and graphs that are written out."""

import numpy as np
import onnx
import torch

from passline import Model, ModelInfo
from passline_tools.training.export import export_graph, halve_weights
from passline_tools.training.folders import describe, new_folder, pattern, write_reference
from passline_tools.training.networks import NETWORKS
from passline_tools.training.processor import Live
from support import colour_model


def untrained(folder, name, *, classes=3, width=8, **changes):
    """Also gives the network. Its batch norms have seen a picture, so that its output depends on its input."""
    torch.manual_seed(0)
    kind, labels = NETWORKS[name], tuple(f"class{number}" for number in range(classes))
    facts = {key: getattr(kind, key) for key in ("task", "threshold", "tile", "stride", "context", "reflectance")}
    size = (kind.crop,) * 2 if kind.blockwise else None
    info = ModelInfo(model=1, classes=labels, size=size, sha256={}, network=name, width=width, **facts | changes)
    pixels, network = pattern(size, *np.random.default_rng(0).uniform(0, 255, (2, 9, 3))), kind(classes, width)
    with torch.no_grad():
        for layer in network.modules():
            layer.momentum = 1
        network(network.stack([pixels, 255 - pixels]))
    with new_folder(folder) as draft:
        write_reference(draft, pixels, Live(network.eval(), info).output(pixels))
        export_graph(network.folded(), draft / "model.onnx", info)
        halve_weights(draft / "model.onnx")
        describe(draft, info)
    return network


def colour_model_ending_in(nodes, **constants):
    """These nodes, in ONNX's text form, take the colour model's output as `before` and give `logits`."""
    folder = colour_model()
    model, info = onnx.load(folder / "model.onnx"), Model(path=folder).info
    model.graph.node[-1].output[0] = "before"
    model.graph.node.extend(map(onnx.parser.parse_node, nodes))
    for name, values in constants.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32(values), name))
    onnx.save(model, folder / "model.onnx")
    describe(folder, info)
    return folder
