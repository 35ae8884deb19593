"""The operations that go before and after a foreign network."""

import itertools
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import TensorProto, helper, numpy_helper

from passline import Array

from .source import Source

TINY = 1e-6
SURE = 0.01  # keeps a label's verdict clear of rounding
ANOMALY_GAIN = 20
"""Log-odds for each unit of anomalib's normalised score."""


class Wrapper:
    """A copy of a foreign graph that takes 8-bit RGB. Each method adds operations, and gives the name of the result."""

    def __init__(self, source: Source, weights: Array, offsets: Array) -> None:
        """`weights` and `offsets` turn red, green and blue into the network's channels."""
        self.model = onnx.compose.add_prefix(source.model, "foreign/")
        self.model.ir_version = max(self.model.ir_version, 6)
        self._numbers, self._nodes = itertools.count(), list[onnx.NodeProto]()
        planes = self.mix(
            self.transpose(self.add("Cast", "pixels", attributes={"to": TensorProto.FLOAT}), 0, 3, 1, 2),
            weights,
            offsets,
        )
        taken = planes if source.planar else self.transpose(planes, 0, 2, 3, 1)
        if source.input_type == TensorProto.UINT8:
            taken = self.add("Round", taken)
        self._nodes += [
            helper.make_node("Cast", [taken], [f"foreign/{source.input}"], to=source.input_type),
            *self.model.graph.node,
        ]

    def add(self, operation: str, *inputs: str | ArrayLike, attributes: dict[str, Any] | None = None) -> str:
        names = [one if isinstance(one, str) else self._constant(one) for one in inputs]
        node = helper.make_node(operation, names, [f"{operation}_{next(self._numbers)}"])
        node.attribute.extend(helper.make_attribute(*pair) for pair in (attributes or {}).items())
        self._nodes.append(node)
        return str(node.output[0])

    def output(self, name: str) -> str:
        return self.add("Cast", f"foreign/{name}", attributes={"to": TensorProto.FLOAT})

    def transpose(self, values: str, *order: int) -> str:
        return self.add("Transpose", values, attributes={"perm": order})

    def mix(self, planes: str, weights: Array, offsets: Array | None = None) -> str:
        """A weighted sum of the planes for each row of `weights`."""
        bias = np.zeros(len(weights)) if offsets is None else offsets
        return self.add("Conv", planes, weights[..., None, None].astype(float), bias.astype(float))

    def log(self, probabilities: str) -> str:
        return self.add("Log", self.add("Add", probabilities, TINY))

    def channels(self, values: str, start: int, stop: int) -> str:
        return self.add("Slice", values, [start], [stop], [1])

    def finish(self, result: str, size: tuple[int, int] | None, rank: int) -> onnx.ModelProto:
        graph, (width, height) = self.model.graph, size or ("width", "height")
        nodes = [*self._nodes, helper.make_node("Identity", [result], ["logits"])]
        inputs = [helper.make_tensor_value_info("pixels", TensorProto.UINT8, [1, height, width, 3])]
        outputs = [helper.make_tensor_value_info("logits", TensorProto.FLOAT, [None] * rank)]
        whole = helper.make_graph(nodes, "wrapped", inputs, outputs, graph.initializer)
        return helper.make_model(
            whole,
            opset_imports=self.model.opset_import,
            ir_version=self.model.ir_version,
            functions=self.model.functions,
        )

    def _constant(self, values: ArrayLike) -> str:
        array, name = np.asarray(values), f"constant_{next(self._numbers)}"
        self.model.graph.initializer.append(
            numpy_helper.from_array(array.astype(np.float32 if array.dtype.kind == "f" else np.int64), name)
        )
        return name


def segmenter_logits(graph: Wrapper, planes: str, order: list[int | None], *, probabilities: bool) -> str:
    """`order` gives the plane of each class. With None for the background, each plane is a sigmoid of its own."""
    if probabilities:
        logs = graph.log(planes)
        planes = graph.add("Sub", logs, graph.log(graph.add("Sub", 1.0, planes))) if None in order else logs
    return graph.mix(planes, np.equal.outer(np.array(order), np.arange(len(order) - order.count(None))))


def detector_output(graph: Wrapper, boxes: str, classes: int, *, version_5: bool) -> str:
    """Version 5 has a row for each box, with its presence before its classes. Version 8 has a column, without."""
    boxes = graph.transpose(boxes, 0, 2, 1) if version_5 else boxes
    probabilities = graph.channels(boxes, 4 + version_5, 4 + version_5 + classes)
    if version_5:
        probabilities = graph.add("Mul", probabilities, graph.channels(boxes, 4, 5))
    return graph.add("Concat", graph.channels(boxes, 0, 4), graph.log(probabilities), attributes={"axis": 1})


def anomaly_logits(graph: Wrapper, heat: str, score: str | None, label: str | None, level: float) -> str:
    """anomalib judges a part by its score and label, and not by its map. So something is found just when they say."""
    excess = graph.add("Sub", heat, float(level))
    if score:
        verdict = graph.add("Sub", graph.add("Reshape", score, [1, 1, 1, 1]), float(level))
        if label:
            sign = graph.add("Sub", graph.add("Mul", graph.add("Reshape", label, [1, 1, 1, 1]), 2.0), 1.0)
            verdict = graph.add("Mul", sign, graph.add("Add", graph.add("Abs", verdict), SURE))
        peak = graph.add("GlobalMaxPool", excess)
        lifted = graph.add("Add", excess, _above_zero(graph, graph.add("Sub", verdict, peak)))
        excess = graph.add("Sub", lifted, _above_zero(graph, graph.add("Sub", lifted, verdict)))
    return graph.mix(excess, np.array([[0], [ANOMALY_GAIN * 0.5 / abs(level)]]))


def _above_zero(graph: Wrapper, values: str) -> str:
    """Relu would do, but some runtimes' turns NaN into zero, which would pass the part."""
    return graph.add("Mul", graph.add("Add", values, graph.add("Abs", values)), 0.5)
