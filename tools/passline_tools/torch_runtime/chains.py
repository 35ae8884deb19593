"""One kernel for all that follows a convolution value by value. On large pictures, that outlasts the convolutions."""

from collections.abc import Callable, Iterator, MutableMapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from onnx import NodeProto, helper
from torch import Tensor

from .operators import OPERATORS, attributes

FORMULAS = {
    "Add": "{0} + {1}",
    "Mul": "{0} * {1}",
    "Relu": "{0} < 0 ? 0 : {0}",
    "Elu": "{0} < 0 ? float({alpha}) * (__expf({0}) - 1) : {0}",
    "Sigmoid": "1 / (1 + __expf(-{0}))",
}
LONGEST = 6
"""So that a kernel has no more inputs than PyTorch allows."""
LANES = 4
"""PyTorch works out an address for each element, which takes longer than to fetch it. So four f16 pass as one int64."""
FEWEST = 2**16
"""Values. Fewer gain nothing, and a single pixel's would have another kernel compiled while a part waits."""
KERNEL = """template <typename T> void chain({ports}) {{
    auto read = [](unsigned short bits) {{ float x; asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits)); return x; }};
    auto written = [](float x) {{
        unsigned short bits; asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x)); return (unsigned long long) bits;
    }};
    {clearing}
    for (int lane = 0; lane < 64; lane += 16) {{ {body} }}
}}"""


class Chain:
    """Nodes in a row, as one operator. It gives those of their results that are `wanted`."""

    def __init__(self, nodes: Sequence[NodeProto], wanted: set[str]) -> None:
        self._nodes = [(node.op_type, list(node.input), node.output[0], attributes(node)) for node in nodes]
        results = [node.output[0] for node in nodes]
        self.inputs = list(dict.fromkeys(name for node in nodes for name in node.input if name not in results))
        self.outputs = [name for name in results if name in wanted] or results[-1:]

    def __call__(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        first = tensors[0]
        if not (first.is_cuda and first.numel() >= FEWEST and all(_packable(each, first) for each in tensors)):
            values = dict(zip(self.inputs, tensors, strict=True))
            for kind, inputs, result, settings in self._nodes:
                values[result] = OPERATORS[kind](*map(values.get, inputs), **settings)
            return tuple(values[name] for name in self.outputs)
        packed = self._kernel(*(_as(torch.int64, each.movedim(-3, -1)) for each in tensors))
        return tuple(_as(torch.float16, each).movedim(-1, -3) for each in (packed if self.outputs[1:] else [packed]))

    @cached_property
    def _kernel(self) -> Callable[..., Any]:
        names = {name: f"v{number}" for number, name in enumerate([*self.inputs, *(node[2] for node in self._nodes)])}
        ins, outs = ([names[name] for name in each] for each in (self.inputs, self.outputs))
        body = [f"float {name} = read({name}_in >> lane);" for name in ins]
        for kind, inputs, result, settings in self._nodes:
            formula = FORMULAS[kind].format(*map(names.get, inputs), alpha=settings.get("alpha", 1))
            body.append(f"float {names[result]} = {formula};")
        code = KERNEL.format(
            ports=", ".join([*(f"T {name}_in" for name in ins), *(f"T& {name}_out" for name in outs)]),
            clearing="".join(f"{name}_out = 0;" for name in outs),
            body="".join([*body, *(f"{name}_out |= written({name}) << lane;" for name in outs)]),
        )
        return torch.cuda.jiterator._create_multi_output_jit_fn(code, len(outs))


def _as(kind: torch.dtype, tensor: Tensor) -> Tensor:
    return tensor.view(-1).view(kind).view(*tensor.shape[:-1], -1)


def _packable(tensor: Tensor, first: Tensor) -> bool:
    return (
        tensor.dtype == torch.float16
        and tensor.ndim > 2
        and tensor.shape[-3] == first.shape[-3]
        and tensor.shape[-3] % LANES == 0
        and tensor.movedim(-3, -1).is_contiguous()
    )


def chained(
    nodes: Sequence[NodeProto], outputs: Sequence[str], constants: MutableMapping[str, Any]
) -> tuple[list[NodeProto], dict[str, Chain]]:
    """The nodes with each chain as one, and the operators that those name. `constants` gains what they need."""
    groups: list[list[NodeProto]] = []
    growing = False
    for node, starts in _taken_apart(nodes, constants):
        if growing and node.op_type in FORMULAS and groups[-1][-1].output[0] in node.input:
            groups[-1].append(node)
            growing = len(groups[-1]) < LONGEST
        else:
            groups.append([node])
            growing = starts
    fewer, chains, wanted = [], dict[str, Chain](), set(outputs)
    for group in reversed(groups):
        node = group[0]
        if group[1:]:
            chains[name := f"Chain{len(chains)}"] = chain = Chain(group, wanted)
            node = helper.make_node(name, chain.inputs, chain.outputs)
        fewer.append(node)
        wanted.update(node.input)
    return fewer[::-1], chains


def _taken_apart(nodes: Sequence[NodeProto], constants: MutableMapping[str, Any]) -> Iterator[tuple[NodeProto, bool]]:
    """Biases and batch norms as plain arithmetic, and for each node whether a chain can start with it."""

    def by_channel(kind: str, source: str, result: str, numbers: Any) -> tuple[NodeProto, bool]:
        constants[name := f"{result}/numbers"] = numbers.reshape(-1, 1, 1)
        return helper.make_node(kind, [source, name], [result]), True

    for node in nodes:
        result, halfway = node.output[0], f"{node.output[0]}/halfway"
        if node.op_type in ("Conv", "ConvTranspose") and node.input[2:] and constants.get(node.input[2]) is not None:
            yield helper.make_node(node.op_type, node.input[:2], [halfway], **attributes(node)), False
            yield by_channel("Add", halfway, result, constants[node.input[2]])
        elif node.op_type == "BatchNormalization":
            gain, bias, mean, variance = (constants[name] for name in node.input[1:])
            factor = gain / np.sqrt(variance.astype(float) + attributes(node).get("epsilon", 1e-5))
            yield by_channel("Mul", node.input[0], halfway, factor.astype(gain.dtype))
            yield by_channel("Add", halfway, result, (bias - mean * factor).astype(gain.dtype))
        else:
            yield node, False
