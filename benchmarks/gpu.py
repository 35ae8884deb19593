"""On an NVIDIA GPU: frame to mask beside the usual script, the CUDA CRF beside pydensecrf2, and each example.

Name parts to do only those: `masks`, `crf` or `examples`. TensorRT takes part where it is installed.
"""

import itertools
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import torch

from crf import agreement, pictures, reference, rough_probabilities
from passline import Frame, Image, Model, Runtime, find
from passline_plugins.crf import dense_crf
from passline_plugins.segment import segment
from timing import ROOT, data_set, race

sys.path.append(str(ROOT / "tests"))
from untrained import untrained

RUNTIMES = [name for name in ("tensorrt", "torch", "onnxruntime_cuda") if find(name, Runtime)().installed()]


@torch.no_grad()
def usual_script(network, frame):
    """NumPy normalisation and eager f32. The network takes its channels last, so it is given a view that looks so."""
    normalised = (frame.astype(np.float32) / 255 - np.float32([0.485, 0.456, 0.406])) / np.float32(
        [0.229, 0.224, 0.225]
    )
    planes = torch.from_numpy(np.ascontiguousarray(normalised.transpose(2, 0, 1)))[None].cuda()
    return network(planes.permute(0, 2, 3, 1))[0].argmax(0).byte().cpu().numpy()


def masks():
    """The weights are random, which does not change the time."""
    for (name, width), runtime in itertools.product(
        [("default", 24), ("cascaded-unet", 16), ("cascaded-unet", 64)], RUNTIMES
    ):
        with tempfile.TemporaryDirectory() as folder:
            network = untrained(Path(folder), name, classes=2, width=width).cuda()
            with Model(path=folder, runtime=runtime).open() as model:
                for size, rounds in ((256, 256), 20), ((2048, 2464), 5):
                    frames = np.random.default_rng(0).integers(0, 255, (4, *size, 3), np.uint8)
                    contenders = {
                        "usual": lambda frame, network=network: usual_script(network, frame),
                        "ours": lambda frame, model=model: segment(Image.of(Frame(frame)), model=model),
                    }
                    start, _, first = time.perf_counter(), contenders["ours"](frames[0]), time.perf_counter()
                    seconds = race(contenders, frames, rounds)
                    print(f"{name} {width}, {size[1]} x {size[0]} on {model.in_use}: {against(seconds)}", end="")
                    print(f"; the first frame of that size took {1000 * (first - start):.0f} ms", flush=True)


def crf():
    cv2.setNumThreads(1)
    for (image, rounds), labels in itertools.product(list(pictures())[1:], (2, 4)):
        contenders = {
            "usual": lambda chances, image=image: reference(image, chances),
            "ours": lambda chances, image=image: dense_crf(image, chances, cuda=True),
        }
        chances = rough_probabilities(image, labels)
        seconds, results = race(contenders, [chances], rounds), (each(chances) for each in contenders.values())
        print(f"crf, {image.shape[1]} x {image.shape[0]}, {labels} labels: {against(seconds)}, {agreement(*results)}")


def examples():
    """The median time from frames in memory to the verdict, over an example's samples but for the first."""
    for recipe in sorted(ROOT.glob("recipes/*/model")):
        recipe = recipe.parent
        samples = recipe / "samples" if (recipe / "samples").is_dir() else data_set("ball-screw/val/images")
        line = recipe.name
        for runtime in *RUNTIMES, "onnxruntime":
            command = [sys.executable, "-m", "passline_tools.cli", "run", recipe, "--images", samples, "--json"]
            done = subprocess.run([*command, "--runtime", runtime], stdout=subprocess.PIPE, check=True)
            times = [json.loads(row)["ms"] for row in done.stdout.splitlines()]
            line += f", {runtime} {np.median(times[1:]):.1f} ms"
        print(line, flush=True)


def against(seconds):
    ours, usual = (1000 * np.median(seconds[name]) for name in ("ours", "usual"))
    return f"{ours:.2f} ms against {usual:.1f} ms, {np.median(seconds['usual'] / seconds['ours']):.1f}x"


if __name__ == "__main__":
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    for part in masks, crf, examples:
        if part.__name__ in sys.argv or not sys.argv[1:]:
            part()
