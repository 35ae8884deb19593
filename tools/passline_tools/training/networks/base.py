"""What the trainer needs to know of a network."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import ClassVar, Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from passline import Array

from ..crops import Crops, stacked
from ..labels.canvas import IGNORE

WARM_UP = 0.05
Batch = dict[str, Tensor]


class Network(nn.Module, ABC):
    """Takes 8-bit RGB pixels (N, H, W, 3), and brings its own examples, loss and schedule.

    Only layers with `head` in their name may depend on the classes, so that fine-tuning can start them afresh.
    """

    task: ClassVar[Literal["segment", "detect"]] = "segment"
    stride: ClassVar[int]
    context: ClassVar[int]
    tile: ClassVar[int] = 1024
    blockwise: ClassVar[bool] = False
    """It pools over all that it sees, so it must always see blocks of the size that it learnt from."""
    reflectance: ClassVar[bool] = False
    threshold: ClassVar[float] = 0.5
    """Stands unless held-out parts speak for another."""
    full_width: ClassVar[int]
    usual_width: ClassVar[int] = 16
    crop: ClassVar[int]
    batch: int = 8

    def __init__(self, classes: int, width: int) -> None:
        super().__init__()
        self.classes, self.width = classes, width

    @abstractmethod
    def forward(self, pixels: Tensor) -> Tensor:
        """The output of the model's graph."""

    def examples(self, crops: Crops, done: float) -> dict[str, Array]:
        """Draw a batch, perhaps in another process. `done` is the share of the training that is over."""
        return stacked(crops.mixed() for _ in range(self.batch))

    @abstractmethod
    def loss(self, batch: Batch, done: float) -> Tensor:
        """Judge the network on its `examples`. It may add `suspicion` to them, to be shown its false alarms again."""

    @abstractmethod
    def optimiser(self) -> torch.optim.Optimizer:
        """At its peak learning rate."""

    def rate(self, done: float) -> float:
        """The share of the peak learning rate to use now."""
        return 1.0

    def load_pretrained(self) -> str:
        """Start from published weights, if there are any, and give their name."""
        return ""

    def folded(self) -> "Network":
        """The same function in the form that is exported."""
        return self

    def stack(self, arrays: Iterable[Array]) -> Tensor:
        return torch.from_numpy(np.stack(list(arrays))).to(next(self.parameters()).device)

    def one_hot(self, truth: Tensor) -> Tensor:
        """(N, classes, H, W), in which an ignored pixel has no class at all."""
        return (
            truth[:, None] == torch.arange(self.classes, dtype=truth.dtype, device=truth.device)[:, None, None]
        ).float()


def one_cycle(done: float) -> float:
    return min(0.02 + done / WARM_UP, (1 + math.cos(math.pi * done)) / 2)


def planes(pixels: Tensor, mean: float = 128, spread: float = 128) -> Tensor:
    return (pixels.permute(0, 3, 1, 2).float() - mean) * (1 / spread)


def conv_unit(inputs: int, outputs: int, kernel: int = 3, dilation: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, padding=dilation * (kernel // 2), dilation=dilation, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def double_conv(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(conv_unit(inputs, outputs), conv_unit(outputs, outputs))


def doubled(features: Tensor, mode: str = "nearest") -> Tensor:
    return functional.interpolate(features, scale_factor=2.0, mode=mode)


def cross_entropy(logits: Tensor, truth: Tensor) -> Tensor:
    total = functional.cross_entropy(logits.float().contiguous(), truth.long(), ignore_index=IGNORE, reduction="sum")
    return total / truth.numel()


def dice_loss(found: Tensor, wanted: Tensor) -> Tensor:
    """The mean over the classes, each with the pixels of the whole batch."""
    overlap, total = (found * wanted).sum((0, 2, 3)), (found + wanted).sum((0, 2, 3))
    return 1 - ((2 * overlap + 1) / (total + 1)).mean()
