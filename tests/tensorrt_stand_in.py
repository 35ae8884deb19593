"""Stands in for TensorRT's execution context: it computes the real network in PyTorch, on the same device pointers."""

from types import SimpleNamespace

import onnx
import torch

from passline_tools.torch_runtime.program import Program

TYPES = {torch.uint8: "|u1", torch.float32: "<f4"}


class Context:
    def __init__(self, graph):
        model = onnx.load_from_string(graph)
        self.names = [value.name for value in (*model.graph.input, *model.graph.output)]
        self.executions, self.behaviour = 0, "works"
        self._program, self._addresses = Program(model, "cuda"), {}

    def set_input_shape(self, name, shape):
        inputs = {name: torch.zeros(shape, dtype=torch.uint8).cuda(), "log_odds": torch.zeros(1).cuda()}
        self._forms = {name: (each.shape, each.dtype) for name, each in (inputs | self._program(inputs)).items()}
        torch.cuda.synchronize()
        return True

    def get_tensor_shape(self, name):
        return self._forms[name][0]

    def set_tensor_address(self, name, address):
        self._addresses[name] = address
        return True

    def execute_async_v3(self, stream):
        self.executions += 1
        if self.behaviour != "works":
            return self.behaviour == "does nothing"
        with torch.cuda.stream(torch.cuda.ExternalStream(stream)):
            if not torch.cuda.is_current_stream_capturing():
                self._tensors = {name: self._at(name) for name in self.names}
                self._compute()  # after a second run, PyTorch holds all the memory that a recorded one needs
            self._compute()
        return True

    def _compute(self):
        for name, result in self._program(self._tensors).items():
            self._tensors[name].copy_(result)

    def _at(self, name):
        shape, kind = self._forms[name]
        interface = {
            "shape": shape or (1,),
            "typestr": TYPES[kind],
            "data": (self._addresses[name], False),
            "version": 2,
        }
        return torch.as_tensor(SimpleNamespace(__cuda_array_interface__=interface), device="cuda")
