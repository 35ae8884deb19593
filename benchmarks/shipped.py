"""What the benchmarks of the gears and the sparks share."""

import numpy as np
import onnx
import torch

from passline import Model
from passline_tools.torch_runtime.program import Program


class Eager:
    """A model folder's weights in eager PyTorch, with `changes` to what its model.yaml says."""

    def __init__(self, folder, **changes):
        self.info = Model(path=folder).info.model_copy(update=changes)
        self._program = Program(onnx.load(folder / Model.GRAPH), "cpu")

    @torch.inference_mode()
    def output(self, pixels):
        return self._program({"pixels": torch.tensor(pixels[None])})["logits"][0].numpy()


def fresh(number):
    """Training sets, and the parts that settings were chosen on, are drawn from seeds below 1000."""
    return np.random.default_rng([1000, number])


def overlaps(found, truths):
    """The IoU over all pixels, and that of each picture which has a part or a finding."""
    both, either = np.array([((a & b).sum(), (a | b).sum()) for a, b in zip(found, truths, strict=True)]).T
    each = both[either > 0] / either[either > 0]
    return f"IoU {both.sum() / either.sum():.3f}; by picture, mean {each.mean():.3f} and median {np.median(each):.3f}"


def print_speeds(seconds, ours, each):
    for name, times in seconds.items():
        ratio = np.median(times.sum(1) / seconds[ours].sum(1))
        print(f"{name:52} {1000 * np.median(times.mean(1)):6.1f} ms {each}, {ratio:.1f}x as long")
