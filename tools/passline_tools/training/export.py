"""From a trained network to the files that the runtimes use."""

import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import onnx
import torch
from onnx import numpy_helper
from onnxruntime import quantization
from torch import nn

from passline import Array

from .dataset import Sample

REFERENCE_SIDE = 128


def export_graph(network: nn.Module, path: Path, stride: int) -> None:
    """Write a graph that takes any number of pictures, of any size that is a multiple of `stride`."""
    example = torch.zeros(2, 8 * stride, 10 * stride, 3, dtype=torch.uint8)
    sizes = {
        0: torch.export.Dim("batch"),
        1: stride * torch.export.Dim("rows"),
        2: stride * torch.export.Dim("columns"),
    }
    with _quiet():
        program = torch.onnx.export(
            network,
            (example,),
            input_names=["pixels"],
            output_names=["logits"],
            dynamic_shapes=(sizes,),
            opset_version=18,
            verbose=False,
        )
    assert program
    model = program.model_proto
    graph = model.graph
    for part in (graph, *graph.node, *graph.initializer, *graph.value_info, *graph.input, *graph.output):
        del part.metadata_props[:]  # stack traces, with the paths of the machine that trained
    onnx.save(model, path)


def quantize(graph: Path, path: Path, pictures: Sequence[Array]) -> None:
    """Write an int8 copy of a graph, with its ranges taken from `pictures`."""
    feed = ({"pixels": picture[None]} for picture in pictures)

    class Reader(quantization.CalibrationDataReader):  # type: ignore[misc]
        def get_next(self) -> dict[str, Array] | None:
            return next(feed, None)

    nodes = onnx.load(graph).graph.node
    head = max(index for index, node in enumerate(nodes) if node.op_type == "Conv")
    with _quiet():
        quantization.quantize_static(
            graph,
            path,
            Reader(),
            op_types_to_quantize=["Add", "Conv", "MaxPool", "Relu", "Resize"],
            nodes_to_exclude=[node.name for node in nodes[head:]],  # the logits need finer steps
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


def write_reference(network: nn.Module, samples: Sequence[Sample], path: Path) -> None:
    """Write a picture, and the network's logits for it.

    The picture is a pattern in the colours of the parts and their defects, so that no photograph leaves with a model.
    """
    random = np.random.default_rng(0)
    grounds = np.concatenate([sample.pixels[::16, ::16].reshape(-1, 3) for sample in samples])
    defects = np.concatenate([sample.pixels[sample.truth > 0][::4] for sample in samples])

    def clouds(cells: int) -> Array:
        coarse = random.standard_normal((cells, cells))
        return cv2.resize(coarse, (REFERENCE_SIDE, REFERENCE_SIDE), interpolation=cv2.INTER_CUBIC)[..., None]

    ground = grounds.mean(0) + grounds.std(0) * (0.6 * clouds(4) + 0.1 * clouds(48))
    defect = defects.mean(0) + defects.std(0) * clouds(40)
    pixels = np.where(clouds(5) + 0.2 * clouds(24) > 0.9, defect, ground).clip(0, 255).astype(np.uint8)
    with torch.inference_mode():
        logits = network(torch.from_numpy(pixels[None]))[0].numpy()
    np.savez_compressed(path, pixels=pixels, logits=logits)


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
