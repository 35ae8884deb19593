"""The plain U-Net that the papers compare themselves with."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from .base import Batch, Network, cross_entropy, dice_loss, double_conv, one_cycle, planes


class UNet(Network):
    """Five levels of two convolutions with batch norm, joined by max pooling and transposed convolutions."""

    stride, context, full_width, crop = 16, 112, 64, 128

    def __init__(self, classes: int, width: int) -> None:
        super().__init__(classes, width)
        widths = [width * 2**level for level in range(5)]
        self.encoder = nn.ModuleList(double_conv(*pair) for pair in pairwise([3, *widths]))
        self.enlarge = nn.ModuleList(nn.ConvTranspose2d(*pair, 2, stride=2) for pair in pairwise(widths[::-1]))
        self.decoder = nn.ModuleList(double_conv(*pair) for pair in pairwise(widths[::-1]))
        self.head = nn.Conv2d(width, classes, 1)

    def forward(self, pixels: Tensor) -> Tensor:
        levels: list[Tensor] = []
        for stage in self.encoder:
            levels.append(stage(functional.max_pool2d(levels[-1], 2) if levels else planes(pixels)))
        features = levels.pop()
        for enlarge, stage in zip(self.enlarge, self.decoder, strict=True):
            features = stage(torch.cat([levels.pop(), enlarge(features)], 1))
        logits: Tensor = self.head(features)
        return logits

    def loss(self, batch: Batch, done: float) -> Tensor:
        logits, truth = self(batch["pixels"]), batch["truth"]
        wanted = self.one_hot(truth)
        found = logits.float().contiguous().softmax(1) * wanted.sum(1, keepdim=True)
        return cross_entropy(logits, truth) + dice_loss(found[:, 1:], wanted[:, 1:])

    def optimiser(self) -> torch.optim.Optimizer:
        return torch.optim.AdamW(self.parameters(), 1e-3, fused=True)

    def rate(self, done: float) -> float:
        return one_cycle(done)
