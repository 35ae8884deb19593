"""Half precision, written into a graph. ONNX Runtime's converter would add five seconds to every start."""

from collections.abc import Iterable, Iterator

import onnx
from onnx import NodeProto, TensorProto, helper

FULL, HALF = TensorProto.FLOAT, TensorProto.FLOAT16


def halve(model: onnx.ModelProto) -> None:
    """Only from the first convolution to the last: pixels, logits and boxes need finer steps."""
    _replace_nodes(model.graph, [each for node in model.graph.node for each in _with_unit_variance(node)])
    graph, inferred = model.graph, onnx.shape_inference.infer_shapes(model).graph
    types = {each.name: each.type.tensor_type.elem_type for each in (*inferred.value_info, *inferred.output)}
    types |= {each.name: each.data_type for each in graph.initializer}
    floats = {name: FULL for name, kind in types.items() if kind == FULL}
    after = set(_reached((node, node.input, node.output) for node in graph.node))
    between = after.intersection(_reached((node, node.output, node.input) for node in reversed(graph.node)))

    nodes, converted = [], set[str]()
    for node in graph.node:
        wanted = HALF if node.output[0] in between and node.op_type != "Cast" else FULL
        # A Resize's scales are always in full precision, and a Shape takes any.
        for port, name in enumerate(node.input[: {"Resize": 1, "Shape": 0}.get(node.op_type)]):
            if floats.get(name, wanted) != wanted:
                node.input[port] = f"{name}/converted"
                if name not in converted:
                    nodes.append(helper.make_node("Cast", [name], [node.input[port]], to=wanted))
                    converted.add(name)
        floats |= {name: wanted for name in node.output if name in floats}
        nodes.append(node)
    if floats.get(result := graph.output[0].name) == HALF:
        graph.output[0].name = f"{result}/full"
        nodes.append(helper.make_node("Cast", [result], [graph.output[0].name], to=FULL))
    _replace_nodes(graph, nodes)


def _replace_nodes(graph: onnx.GraphProto, nodes: list[NodeProto]) -> None:
    del graph.node[:]
    graph.node.extend(nodes)


def _with_unit_variance(node: NodeProto) -> list[NodeProto]:
    """A batch norm's variance is a square, and can be too large for f16. So it is worked into the gain."""
    if node.op_type != "BatchNormalization":
        return [node]
    (features, gain, bias, mean, variance), result = node.input, node.output[0]
    least, padded, deviation, factor, ones = (f"{result}/{number}" for number in range(5))
    return [
        helper.make_node(
            "Constant", [], [least], value_float=next((one.f for one in node.attribute if one.name == "epsilon"), 1e-5)
        ),
        helper.make_node("Add", [variance, least], [padded]),
        helper.make_node("Sqrt", [padded], [deviation]),
        helper.make_node("Div", [gain, deviation], [factor]),
        helper.make_node("Div", [padded, padded], [ones]),
        helper.make_node(node.op_type, [features, factor, bias, mean, ones], [result], epsilon=0.0),
    ]


def _reached(steps: Iterable[tuple[NodeProto, Iterable[str], Iterable[str]]]) -> Iterator[str]:
    """The convolutions, and the nodes that values pass through on their way from one, each by its first output."""
    values = set[str]()
    for node, entering, leaving in steps:
        if node.op_type == "Conv" or (node.op_type != "Shape" and not values.isdisjoint(entering)):
            values.update(filter(None, leaving))
            yield node.output[0]
