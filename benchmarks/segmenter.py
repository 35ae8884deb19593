"""The ball-screw recipe from file to verdict, beside the usual script: eager PyTorch, then OpenCV."""

from contextlib import ExitStack

import cv2
import numpy as np
import onnx
import torch
from onnx.numpy_helper import to_array

from passline import Engine, SetupError, load_recipe, read_frame
from resnet_segmenter import IMAGENET_MEAN, IMAGENET_STD, ResNetSegmenter
from timing import ROOT, ball_screw_photographs, race

EXAMPLE = ROOT / "recipes/ball-screw"
TARGETS = [("auto", "auto"), ("openvino", "bf16"), ("openvino", "f32"), ("onnxruntime", "auto")]


def network_with_shipped_weights():
    """The graph's kernels have their batch norms folded in, so here those layers only add the bias."""
    graph = onnx.load(EXAMPLE / "model/model.onnx").graph
    tensors = {one.name.removesuffix(".f16"): torch.tensor(to_array(one)) for one in graph.initializer}
    biases = {node.input[1]: tensors[node.input[2]] for node in graph.node if node.op_type == "Conv"}
    network = ResNetSegmenter().eval().requires_grad_(False)
    for name, layer in network.named_modules():
        if isinstance(layer, torch.nn.Conv2d):
            layer.weight.copy_(tensors[f"{name}.weight"])
            bias = biases[f"{name}.weight"]
        elif isinstance(layer, torch.nn.BatchNorm2d):
            layer.reset_parameters()
            layer.running_var.fill_(1 - layer.eps)
            layer.bias.copy_(bias)
    network.head.bias.copy_(biases["head.weight"])
    return network


def usual_script(network):
    def judge(path):
        rgb = cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2RGB)
        height, width = rgb.shape[:2]
        rgb = cv2.copyMakeBorder(rgb, 0, -height % 16, 0, -width % 16, cv2.BORDER_REFLECT)
        normalised = (rgb.astype(np.float32) / 255 - np.float32(IMAGENET_MEAN)) / np.float32(IMAGENET_STD)
        with torch.inference_mode():
            logits = network(torch.from_numpy(np.ascontiguousarray(normalised.transpose(2, 0, 1)))[None])
            chances = torch.nn.functional.interpolate(logits, scale_factor=2, mode="bilinear").softmax(1)
        mask = (chances[0, 1, :height, :width].numpy() > 0.5).astype(np.uint8)
        areas = cv2.connectedComponentsWithStats(mask)[2][1:, cv2.CC_STAT_AREA]
        return "FAIL" if (areas >= 10).any() else "PASS"

    return judge


def main():
    photographs, recipe = ball_screw_photographs(), load_recipe(EXAMPLE / "recipe.yaml")
    masks = [cv2.imread(str(path.parent.parent / f"masks/{path.stem}.png")) for path in photographs]
    truth = ["FAIL" if mask.any() else "PASS" for mask in masks]
    contenders = {"usual script": usual_script(network_with_shipped_weights())}
    verdicts = {}

    def noting(name, judge):
        return lambda path: verdicts.setdefault(name, {}).update({path: judge(path)})

    with ExitStack() as stack:
        for runtime, precision in TARGETS:
            try:
                engine = stack.enter_context(Engine(recipe, runtime=runtime, precision=precision))
            except SetupError as error:
                print(f"left out: {error}")
                continue
            name = engine.models[0].in_use + " (default)" * (runtime == "auto")
            contenders[name] = lambda path, engine=engine: engine.inspect(read_frame(path)).verdict
        seconds = race({name: noting(name, judge) for name, judge in contenders.items()}, photographs, rounds=3)

    print(f"{len(photographs)} photographs, {torch.get_num_threads()} threads")
    for name, times in seconds.items():
        speed = np.median(seconds["usual script"].sum(1) / times.sum(1))
        pairs = list(zip(truth, verdicts[name].values(), strict=True))
        same = sum(verdicts[name][path] == verdicts["usual script"][path] for path in photographs)
        print(
            f"{name:26} {1000 * np.median(times.mean(1)):4.0f} ms a photograph, {speed:.2f}x; "
            f"{sum(right == given for right, given in pairs)} right, {pairs.count(('FAIL', 'PASS'))} escapes, "
            f"{pairs.count(('PASS', 'FAIL'))} false rejects, {same} as the script"
        )


if __name__ == "__main__":
    main()
