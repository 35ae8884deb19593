"""Runs an ONNX graph in PyTorch, so that a model needs neither its network's code nor its training weights."""

import inspect
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from torch import Tensor

from passline import Array, SetupError

from .chains import chained
from .operators import OPERATORS, attributes

MOST_PLANS = 256
"""Crops around what a detector finds come in many sizes."""


class Call(NamedTuple):
    operator: Callable[..., Any]
    arguments: list[Any]
    """Ready for use, or the name of a tensor that is computed in each run."""
    results: list[str]
    spent: list[str]
    """What no later call needs."""


class Program:
    """What depends only on the input's shape is worked out on the CPU, once for each shape.

    A later run of that shape only launches kernels, so it can be recorded as a CUDA graph.
    """

    def __init__(self, model: onnx.ModelProto, device: str) -> None:
        graph, self._device = model.graph, device
        self._opsets = {each.domain: each.version for each in model.opset_import}
        self._outputs = [output.name for output in graph.output]
        self._constants: dict[str, Any] = {"": None} | {
            each.name: numpy_helper.to_array(each) for each in graph.initializer
        }
        nodes = []
        for node in graph.node:
            if self._constants.keys() >= set(node.input):
                self._constants |= self._evaluated(node, self._constants)
            else:
                nodes.append(node)
        self._nodes, chains = chained(nodes, self._outputs, self._constants)
        self._operators = OPERATORS | chains
        self._last_use = {name: number for number, node in enumerate(self._nodes) for name in node.input}
        self._weights = cache(lambda name: self._placed(self._constants[name]))
        self._plans: dict[tuple[int, ...], list[Call]] = {}

    def __call__(self, inputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
        values, shape = dict(inputs), tuple(inputs["pixels"].shape)
        if plan := self._plans.get(shape):
            for call in plan:
                _make(call, values)
        else:
            if len(self._plans) == MOST_PLANS:
                self._plans.clear()
            self._plans[shape] = self._first_run(values)
        return {name: values[name] for name in self._outputs}

    def _first_run(self, values: dict[str, Tensor]) -> list[Call]:
        known, plan = dict(self._constants), []
        for number, node in enumerate(self._nodes):
            unknown = {name for name in node.input if name not in known}
            if not unknown:
                known |= self._evaluated(node, known)
            elif node.op_type == "Shape":
                limits = attributes(node)
                known[node.output[0]] = np.array(values[node.input[0]].shape[limits.get("start") : limits.get("end")])
            else:
                spent = [name for name in unknown if self._last_use[name] == number and name not in self._outputs]
                plan.append(Call(*self._bound(node, known), list(node.output), spent))
                _make(plan[-1], values)
        return plan

    def _bound(self, node: onnx.NodeProto, known: Mapping[str, Any]) -> tuple[Callable[..., Any], list[Any]]:
        """What is known is passed as a tensor where the operator asks for one, and otherwise as plain numbers."""
        operator = self._operators.get(node.op_type)
        if not operator:
            raise SetupError(f"the torch runtime lacks the operator {node.op_type}. Choose another runtime")
        arguments: list[Any] = []
        for position, name in enumerate(node.input):
            if name not in known:
                arguments.append(name)
            elif name and _takes_tensor(operator, position):
                arguments.append(self._weights(name) if name in self._constants else self._placed(known[name]))
            else:
                arguments.append(known[name].tolist() if name else None)
        return partial(operator, **attributes(node)), arguments

    def _placed(self, array: Array) -> Tensor:
        tensor = torch.tensor(array, device=self._device)
        return tensor.to(memory_format=torch.channels_last) if tensor.ndim == 4 else tensor

    def _evaluated(self, node: onnx.NodeProto, known: Mapping[str, Any]) -> dict[str, Array]:
        ins, outs = ([onnx.ValueInfoProto(name=name) for name in names if name] for names in (node.input, node.output))
        evaluator = ReferenceEvaluator(helper.make_graph([node], "alone", ins, outs), opsets=self._opsets)
        results = evaluator.run(None, {name: known[name] for name in node.input if name})
        return dict(zip(node.output, map(np.asarray, results), strict=True))


def _make(call: Call, values: dict[str, Tensor]) -> None:
    results = call.operator(*(values[each] if isinstance(each, str) else each for each in call.arguments))
    values.update(zip(call.results, results if isinstance(results, tuple) else [results], strict=True))
    for name in call.spent:
        del values[name]


@cache
def _takes_tensor(operator: Callable[..., Any], position: int) -> bool:
    if not inspect.isfunction(operator):
        return True
    ports = [each for each in inspect.signature(operator).parameters.values() if each.kind != each.KEYWORD_ONLY]
    return ports[min(position, len(ports) - 1)].annotation in (Tensor, Tensor | None)
