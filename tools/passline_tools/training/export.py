"""From a trained network to the files that the runtimes use."""

import logging
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from onnxruntime import quantization
from torch import nn

from passline import Array, ModelInfo


def export_graph(network: nn.Module, path: Path, info: ModelInfo) -> None:
    """Write a graph that takes any number of pictures: of the model's one size, or of any multiple of its stride."""
    width, height = info.size or (5 * info.stride, 4 * info.stride)
    taken = {0: "pictures"} if info.size else {0: "pictures", 1: "height", 2: "width"}
    given = {0: "pictures", 2: "rows", 3: "columns"} if info.task == "segment" else {0: "pictures", 2: "boxes"}
    with _quiet():
        torch.onnx.export(
            network,
            (torch.zeros(2, height, width, 3, dtype=torch.uint8),),
            path,
            input_names=["pixels"],
            output_names=["logits"],
            dynamic_axes={"pixels": taken, "logits": given},
            opset_version=18,
            dynamo=False,  # which would take up to a minute over the open sizes, and not half a second
        )


def quantize(graph: Path, path: Path, pictures: Iterable[Array]) -> None:
    """Write an int8 copy of a graph, with its ranges taken from `pictures`."""
    feed = ({"pixels": picture[None]} for picture in pictures)

    class Reader(quantization.CalibrationDataReader):  # type: ignore[misc]
        def get_next(self) -> dict[str, Array] | None:
            return next(feed, None)

    # What no convolution follows is left as it is: logits and boxes need finer steps.
    nodes, needed, last = onnx.load(graph).graph.node, set[str](), []
    for node in reversed(nodes):
        if needed.isdisjoint(node.output):
            last.append(node.name)
        if node.op_type == "Conv" or not needed.isdisjoint(node.output):
            needed.update(node.input)
    with _quiet():
        quantization.quantize_static(
            graph,
            path,
            Reader(),
            op_types_to_quantize=["Add", "Conv", "MaxPool", "Relu", "Resize"],
            nodes_to_exclude=last,
            activation_type=quantization.QuantType.QUInt8,
            per_channel=True,
            reduce_range=True,  # with 8-bit weights, sums overflow on processors without VNNI
        )


def halve_weights(path: Path) -> None:
    """Store a graph's kernels in 16 bits. Runtimes widen them again as they load."""
    model = onnx.load(path)
    for weights in model.graph.initializer:
        if weights.data_type == onnx.TensorProto.FLOAT and len(weights.dims) == 4 and weights.dims[0] > 1:
            name = weights.name
            weights.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(weights).astype(np.float16), f"{name}.f16"))
            model.graph.node.insert(0, onnx.helper.make_node("Cast", [weights.name], [name], to=onnx.TensorProto.FLOAT))
    onnx.save(model, path)


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter and the quantizer give advice that a user cannot act on."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(logging.NOTSET)
