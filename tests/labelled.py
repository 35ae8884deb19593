"""Labelled sets and foreign networks, small enough to make in a test."""

import os

import cv2
import numpy as np
import onnx
import onnx.parser

from support import needs, write

RED, BLUE = (40, 60, 200), (200, 60, 40)


def lay_out(folder, count, seed=0, size=(100, 130), colours=(RED,)):
    """Textured plates. Three in four have a spot in one of `colours`, and all have a blue one, which is no defect."""
    random = np.random.default_rng(seed)
    for number in range(count):
        pixels, truth = random.normal(150, 12, (*size, 3)).clip(0, 255).astype(np.uint8), np.zeros(size, np.uint8)
        cv2.circle(pixels, random.integers(15, 85, 2).tolist(), 12, BLUE, -1)
        if number % 4:
            cv2.circle(truth, random.integers(15, 85, 2).tolist(), 12, 1 + number % len(colours), -1)
        pixels[truth > 0] = colours[number % len(colours)]
        write(f"{folder}/images/{number}.jpg", pixels)
        write(f"{folder}/masks/{number}.png", truth)


def needs_encoder(name=None):
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import hf_hub_download

    from passline_tools.training.networks.mobilenet import NAME

    try:
        hf_hub_download(f"timm/{name or NAME}", "model.safetensors")
    except Exception as error:
        needs(False, f"the pretrained encoder cannot be downloaded: {error}")


def foreign(signature, body, metadata=None, opset=13, constants=None):
    """Write `foreign.onnx` from ONNX's text form."""
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": {opset}]> foreign {signature} {{ {body} }}')
    for name, values in (constants or {}).items():
        values = np.asarray(values)
        values = values.astype(np.float32) if values.dtype.kind == "f" else values
        model.graph.initializer.append(onnx.numpy_helper.from_array(values, name))
    onnx.helper.set_model_props(model, metadata or {})
    onnx.save(model, "foreign.onnx")
    return "foreign.onnx"


def red_cell_detector(version, side=16):
    """A YOLO of 64 x 64 px with a box on each cell of 16 px: `rust` if the cell is red, `mould` if it is green."""
    y, x = np.mgrid[8:64:16, 8:64:16].reshape(2, -1)
    boxes = np.array([[x, y, 0 * x + side, 0 * x + side, *[0 * x + 0.9] * (version == 5)]], float)
    weights = 20 * np.array([(1, -1, -1), (-1, 1, -1)], float).reshape(2, 3, 1, 1)
    body = """
        cells = AveragePool <kernel_shape = [16, 16], strides = [16, 16]> (images)
        logits = Conv (cells, weights, bias)
        chances = Sigmoid (logits)
        flat = Reshape (chances, shape)
        columns = Concat <axis = 1> (boxes, flat)
    """
    last, shape = ("Transpose <perm = [0, 2, 1]>", "1, 16, 7") if version == 5 else ("Identity", "1, 6, 16")
    return foreign(
        f"(float[1, 3, 64, 64] images) => (float[{shape}] output0)",
        f"{body} output0 = {last} (columns)",
        {"names": "{0: 'rust', 1: 'mould'}"},
        constants={"weights": weights, "bias": [-14.0, -14.0], "shape": [1, 2, 16], "boxes": boxes},
    )
