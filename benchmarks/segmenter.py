"""The ball-screw recipe from file to verdict, beside the usual script: eager PyTorch, then OpenCV."""

from contextlib import ExitStack

import cv2
import numpy as np
import onnx
import torch
from onnx.numpy_helper import to_array

from passline import Engine, Model, SetupError, load_recipe, read_frame
from passline_tools.training.networks.default import DefaultNetwork
from timing import ROOT, ball_screw_photographs, race

EXAMPLE = ROOT / "recipes/ball-screw"
TARGETS = [("auto", "auto"), ("openvino", "bf16"), ("openvino", "f32"), ("onnxruntime", "auto")]


def network_with_shipped_weights(info):
    """The graph's kernels have their batch norms folded in, so here those layers only add the bias."""
    graph = onnx.load(EXAMPLE / "model/model.onnx").graph
    tensors = {one.name.removesuffix(".f16"): torch.tensor(to_array(one)) for one in graph.initializer}
    convolutions, biases = (node for node in graph.node if node.op_type == "Conv"), []

    def fill(layer, _):
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.running_var.fill_(1 - layer.eps)
            layer.bias.copy_(biases.pop())
            return
        _, kernel, bias = next(convolutions).input
        layer.weight.copy_(tensors[kernel])
        (biases.append if layer.bias is None else layer.bias.copy_)(tensors[bias])

    network = DefaultNetwork(2, info.width).eval().requires_grad_(False)
    layers = [layer for layer in network.modules() if isinstance(layer, torch.nn.Conv2d | torch.nn.BatchNorm2d)]
    hooks = [layer.register_forward_pre_hook(fill) for layer in layers]
    network(torch.zeros(1, 96, 96, 3))  # which meets the layers in the graph's order
    for hook in hooks:
        hook.remove()
    return network


def usual_script(info):
    network = network_with_shipped_weights(info)

    def judge(path):
        rgb = cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2RGB)
        height, width = rgb.shape[:2]
        rgb = cv2.copyMakeBorder(rgb, 0, -height % info.stride, 0, -width % info.stride, cv2.BORDER_REFLECT)
        planes = torch.from_numpy(np.ascontiguousarray(rgb.astype(np.float32).transpose(2, 0, 1)))[None]
        with torch.inference_mode():
            logits = network(planes.permute(0, 2, 3, 1))
            chances = torch.nn.functional.interpolate(logits, scale_factor=2, mode="bilinear").softmax(1)
        mask = (chances[0, 1, :height, :width].numpy() > info.threshold).astype(np.uint8)
        areas = cv2.connectedComponentsWithStats(mask)[2][1:, cv2.CC_STAT_AREA]
        return "FAIL" if (areas >= 10).any() else "PASS"

    return judge


def main():
    photographs, recipe = ball_screw_photographs(), load_recipe(EXAMPLE / "recipe.yaml")
    masks = [cv2.imread(str(path.parent.parent / f"masks/{path.stem}.png")) for path in photographs]
    truth = ["FAIL" if mask.any() else "PASS" for mask in masks]
    contenders = {"usual script": usual_script(Model(path=EXAMPLE / "model").info)}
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
