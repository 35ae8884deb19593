"""What many tests need: pictures, files, small models and the command line."""

import hashlib
import json
import os
import subprocess
import sys
import textwrap
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
import onnx
import onnx.parser
import pytest

from passline import SetupError, load_recipe

ROOT = Path(__file__).parent.parent
DISC = ROOT / "recipes/disc"
BALL_SCREW = ROOT / "recipes/ball-screw"
INSPECT = Path(sys.executable).with_name("inspect")


def needs(present, remedy):
    """Skip for a missing program or data set, except in CI, where that would hide the test."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(remedy)


def needs_gpu():
    """`make gpu` sets PASSLINE_GPU, so that a broken set-up cannot pass by skipping."""
    if not (all(map(find_spec, ("torch", "pycuda"))) and import_module("torch").cuda.is_available()):
        (pytest.fail if os.environ.get("PASSLINE_GPU") else pytest.skip)("needs a GPU, PyTorch and pycuda")


def picture(*squares, size=(120, 160), ground=200):
    """Dark squares, each (x, y, side), on a plain ground."""
    pixels = np.full(size, ground, np.uint8)
    for x, y, side in squares:
        pixels[y : y + side, x : x + side] = 30
    return pixels


def write(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, np.ndarray):
        content = cv2.imencode(path.suffix, content)[1].tobytes()
    path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).lstrip("\n").encode())
    return path


def recipe_text(steps, rest="measure_only: true"):
    return f"recipe: 1\nsteps: [{steps}]\n{rest}\n"


def problems(text, *changes):
    with pytest.raises(SetupError) as caught:
        load_recipe(write("recipe.yaml", text), changes)
    return list(caught.value.problems)


def inspect(*arguments, timeout=300, **options):
    done = subprocess.run([INSPECT, *map(str, arguments)], capture_output=True, text=True, timeout=timeout, **options)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def rows(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def colour_model(folder="model"):
    """A model folder that calls a pixel `rust` where there is little blue, and `mould` where there is little red."""
    folder = Path(folder)
    folder.mkdir(parents=True)
    graph = """
        <ir_version: 8, opset_import: ["": 18]>
        colours (uint8[n, h, w, 3] pixels) => (float[n, 3, h, w] logits)
        <float[3, 3, 1, 1] weights = {0, 0, 0, 0, 0, -0.1, -0.1, 0, 0}, float[3] bias = {0, 10, 10}> {
            wide = Cast <to = 1> (pixels)
            planes = Transpose <perm = [0, 3, 1, 2]> (wide)
            logits = Conv (planes, weights, bias)
        }"""
    onnx.save(onnx.parser.parse_model(graph), folder / "model.onnx")
    pixels = np.random.default_rng(0).integers(0, 255, (32, 32, 3), np.uint8)
    logits = np.stack([np.zeros((32, 32)), 10 - pixels[..., 2] / 10, 10 - pixels[..., 0] / 10])
    np.savez(folder / "reference.npz", pixels=pixels, logits=logits)
    info = {"model": 1, "task": "segment", "classes": ["background", "rust", "mould"], "threshold": 0.5}
    hashes = {file.name: hashlib.sha256(file.read_bytes()).hexdigest() for file in folder.iterdir()}
    write(folder / "model.yaml", json.dumps(info | {"tile": 64, "stride": 8, "context": 8, "sha256": hashes}))
    return folder
