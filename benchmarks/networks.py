"""The speed of the default network beside the usual U-Net, and of the exported Cascaded U-Net beside eager PyTorch.

The weights are random, which does not change the time of a pass. Name a part to do only that: `default` or `cascaded`.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import segmentation_models_pytorch
import torch

from passline import ModelInfo, Runtime, find
from passline_tools.training.export import export_graph, quantize
from passline_tools.training.networks import NETWORKS
from passline_tools.training.networks.base import planes
from timing import race

RUNTIMES = {name: find(name, Runtime)() for name in ("openvino", "onnxruntime")}


class UsualUNet(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.unet = segmentation_models_pytorch.Unet("resnet18", encoder_weights=None, classes=2)

    def forward(self, pixels):
        return self.unet(planes(pixels))


def pictures(width, height):
    return np.random.default_rng(0).integers(0, 255, (2, 1, height, width, 3), np.uint8)


def exported(network, folder):
    """The network on each runtime, at each precision that this machine has."""
    full, reduced = (Path(folder, f"{type(network).__name__}.{kind}.onnx") for kind in ("f32", "int8"))
    shape = {"tile": 1024, "stride": 32, "context": 0, "sha256": {}}
    export_graph(network.eval(), full, ModelInfo(model=1, task="segment", classes=("-", "+"), threshold=0.5, **shape))
    quantize(full, reduced, pictures(64, 64)[:, 0])
    return {
        f"{name}, {precision}": runtime.load(reduced if precision == "int8" else full, precision)
        for name, runtime in RUNTIMES.items()
        if runtime.installed()
        for precision in runtime.precisions()
    }


def report(name, seconds, usual):
    speed = np.median(usual.sum(1) / seconds.sum(1))
    print(f"  {name:20} {1000 * np.median(seconds):6.1f} ms against {1000 * np.median(usual):6.1f} ms: {speed:.2f}x")


def default(folder):
    network = NETWORKS["default"](2, NETWORKS["default"].full_width)
    ours, usual = exported(network, folder), exported(UsualUNet(), folder)
    for size in ((256, 256), (1152, 480)):
        print(f"default against a ResNet-18 U-Net, {size[0]} x {size[1]} px")
        for name in ours:
            seconds = race({"ours": ours[name], "usual": usual[name]}, pictures(*size), rounds=5)
            report(name, seconds["ours"], seconds["usual"])


def cascaded(folder):
    network = NETWORKS["cascaded-unet"](2, NETWORKS["cascaded-unet"].full_width).requires_grad_(False)
    contenders = exported(network, folder)

    def eager(pixels):
        """In PyTorch's usual memory layout, with one plane after another."""
        return network(torch.from_numpy(pixels).permute(0, 3, 1, 2).contiguous().permute(0, 2, 3, 1))

    seconds = race({"eager": eager, **contenders}, pictures(256, 256)[:1], rounds=5)
    print(f"cascaded-unet at full width against eager PyTorch, {torch.get_num_threads()} threads, 256 x 256 px")
    for name in contenders:
        report(name, seconds[name], seconds["eager"])


if __name__ == "__main__":
    for part in default, cascaded:
        if part.__name__ in sys.argv or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as folder:
                part(folder)
