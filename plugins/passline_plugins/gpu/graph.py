"""A model's graph as a GPU runs it: in half precision if asked, and ending in what is small enough to bring back."""

from pathlib import Path

import onnx
import onnx.compose
import onnx.parser
import onnx.version_converter

from passline import ModelInfo

from .half import halve

OPSET = 18

MEAN = "mean = ReduceMean <keepdims = 0> (output)"
# The same as `passline_plugins.segment.decided`. Each session proves that before it is ready.
LABELS = """
    zero = Constant <value_ints = [0]> ()
    one = Constant <value_ints = [1]> ()
    classes = Constant <value_ints = [{classes}]> ()
    background = Slice (output, zero, one, one)
    defects = Slice (output, one, classes, one)
    {pooled}
    coarse = Sub (pooled, background)
    taken = Shape <start = 1, end = 3> (colours)
    shrink = Constant <value_ints = [{shrink}]> ()
    sides = Mul (taken, shrink)
    {odds}
    found = Greater (odds, log_odds)
    ones = Cast <to = 1> (found)
    {numbers}
    labels = Cast <to = 2> (numbers)
"""
ENLARGED = """
    {0}_lead = Shape <end = 2> ({1})
    {0}_size = Concat <axis = 0> ({0}_lead, sides)
    {0} = Resize <mode = "linear"> ({1}, "", "", {0}_size)
"""
ONE_CLASS = {"pooled": "pooled = Identity (defects)", "numbers": "numbers = Identity (ones)"}
SEVERAL_CLASSES = {
    "pooled": """
        highest = ReduceMax (defects, one)
        lower = Sub (defects, highest)
        rest = ReduceLogSumExp (lower, one)
        pooled = Add (highest, rest)""",
    "numbers": ENLARGED.format("each", "defects")
    + """
        likeliest = ArgMax <axis = 1> (each)
        index = Cast <to = 1> (likeliest)
        chosen = Mul (index, ones)
        numbers = Add (chosen, ones)""",
}


def labels_on_gpu(info: ModelInfo) -> bool:
    """Other fits are enlarged to each picture's own size, from an output that is small anyway."""
    return info.task == "segment" and info.fit == "tile"


def gpu_graph(path: Path, precision: str, info: ModelInfo) -> onnx.ModelProto:
    """Takes `pixels`. Gives `output`, and its `mean`, which is finite only if all of it is.

    Where `labels_on_gpu`, it also takes `log_odds` and gives `labels`.
    """
    model = onnx.load(path)
    if next(each.version for each in model.opset_import if not each.domain) < OPSET:
        model = onnx.version_converter.convert_version(model, OPSET)
    if precision == "f16":
        halve(model)
    model = onnx.compose.add_prefix(model, "model/")
    inputs, outputs, body = "", "float mean", MEAN
    if labels_on_gpu(info):
        pieces = ONE_CLASS if len(info.classes) == 2 else SEVERAL_CLASSES
        odds = ENLARGED.format("odds", "coarse")
        body += LABELS.format(classes=len(info.classes), shrink=info.shrink, odds=odds, **pieces)
        inputs, outputs = "float[1] log_odds", f"{outputs}, uint8[pictures, 1, tall, wide] labels"
    ending, graph = onnx.parser.parse_graph(f"ending ({inputs}) => ({outputs}) {{ {body} }}"), model.graph
    names = {graph.input[0].name: "colours", graph.output[0].name: "output"}
    for node in graph.node:
        for ports in node.input, node.output:
            ports[:] = [names.get(name, name) for name in ports]
    graph.input[0].name, graph.output[0].name = "pixels", "output"
    # TensorRT can do nothing with 8-bit pixels but widen them.
    graph.node.insert(0, onnx.helper.make_node("Cast", ["pixels"], ["colours"], to=onnx.TensorProto.FLOAT))
    del graph.value_info[:]
    graph.MergeFrom(ending)
    return model
