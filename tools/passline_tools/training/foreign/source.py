"""What an ONNX file says of itself, and what it shows when it is run."""

import ast
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

from passline import Array, SetupError

from .answers import Gives, Kind

LEAST_OPSET = 11
RESHAPING = {"Cast", "Identity", "Reshape", "Resize", "Squeeze", "Transpose", "Unsqueeze"}


class Source:
    def __init__(self, file: Path) -> None:
        self.file = file
        if not file.is_file():
            raise SetupError(f"there is no file {file}")
        try:
            self.model = onnx.load(file, format="protobuf")
            if next(one.version for one in self.model.opset_import if one.domain in ("", "ai.onnx")) < LEAST_OPSET:
                self.model = onnx.version_converter.convert_version(self.model, LEAST_OPSET)
            graph = self.model.graph
            self.outputs = [output.name for output in graph.output]
            self.first_features = next((node.output[0] for node in graph.node if node.op_type == "Conv"), None)
            if self.first_features and self.first_features not in self.outputs:
                graph.output.add().name = self.first_features
            onnxruntime.set_default_logger_severity(4)  # its errors are raised as well
            self._session = onnxruntime.InferenceSession(
                self.model.SerializeToString(), providers=["CPUExecutionProvider"]
            )
        except Exception as error:
            raise self.refusal(f"this is not an ONNX file that can be run: {error}") from None
        self.metadata = {entry.key: entry.value for entry in self.model.metadata_props}

        inputs = self._session.get_inputs()
        shape = [size if isinstance(size, int) and size > 0 else None for size in inputs[0].shape] if inputs else []
        if len(inputs) != 1 or len(shape) != 4 or not {shape[1], shape[3]} & {1, 3} or shape[0] not in (None, 1):
            taken = ", ".join(f"{one.name} {one.shape}" for one in inputs)
            raise self.refusal(f"it must take one picture at a time, with 1 or 3 channels, but takes {taken}")
        self.input: str = inputs[0].name
        self.input_type = next(
            one for one in self.model.graph.input if one.name == self.input
        ).type.tensor_type.elem_type
        self.planar = shape[1] in (1, 3)
        self.colours, height, width = shape[1:] if self.planar else (shape[3], *shape[1:3])
        self.size = (width, height) if width and height else None

    def refusal(self, reason: str) -> SetupError:
        return SetupError(f"{self.file}: {reason}")

    def run(self, planes: Array) -> dict[str, Array]:
        """Its outputs for normalised values of (height, width, channels)."""
        values = (planes.transpose(2, 0, 1) if self.planar else planes)[None]
        try:
            outputs = self._session.run(
                None, {self.input: values.astype(onnx.helper.tensor_dtype_to_np_dtype(self.input_type))}
            )
        except Exception as error:
            size = f"{planes.shape[1]} x {planes.shape[0]} px"
            raise self.refusal(f"it does not run on {size}. Give the --size that it was trained at. {error}") from None
        return {one.name: np.asarray(values) for one, values in zip(self.model.graph.output, outputs, strict=True)}

    @property
    def kind(self) -> Kind | None:
        """As far as the names and shapes of its outputs tell."""
        shape = self._session.get_outputs()[0].shape
        if "anomaly_map" in self.outputs:
            return "anomalib"
        if len(shape) == 4:
            return "segmenter"
        if len(shape) == 3 and any(isinstance(size, int) for size in shape[1:]):
            second, third = (size if isinstance(size, int) else np.inf for size in shape[1:])
            return "yolov8" if second < third else "yolov5"
        return None

    @property
    def class_names(self) -> list[str]:
        """As YOLO's exporters record them."""
        try:
            names: Any = ast.literal_eval(self.metadata.get("names", "[]"))
            return [str(names[index]) for index in range(len(names))]
        except (KeyError, SyntaxError, TypeError, ValueError):
            return []

    @property
    def gives(self) -> Gives | None:
        """As far as its last operation tells."""
        makers, name = {output: node for node in self.model.graph.node for output in node.output}, self.outputs[0]
        while name in makers and makers[name].op_type in RESHAPING:
            name = makers[name].input[0]
        last = makers[name].op_type if name in makers else ""
        if last in ("Sigmoid", "Softmax"):
            return "probabilities"
        return "logits" if last in ("Conv", "ConvTranspose", "LogSoftmax") else None

    def has(self, *operations: str) -> bool:
        return any(node.op_type in operations for node in self.model.graph.node)
