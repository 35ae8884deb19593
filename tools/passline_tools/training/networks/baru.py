"""Baru-Net, from the paper on chrome-plated parts: a U-Net with attention in its encoder and a pyramid at its foot."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from passline import Array

from ..crops import Crops, stacked
from .base import Batch, Network, conv_unit, cross_entropy, double_conv, doubled, planes

FIRST_STAGE = 0.4
PASTED_SHARE = 0.75  # the paper has three artificial pictures to each real one


class Attention(nn.Module):
    """CBAM: weighs the channels, then the places, and adds the result to its input."""

    def __init__(self, width: int) -> None:
        super().__init__()
        hidden = max(width // 16, 4)
        self.channels = nn.Sequential(nn.Conv2d(width, hidden, 1), nn.ReLU(), nn.Conv2d(hidden, width, 1))
        self.places = nn.Conv2d(2, 1, 7, padding=3)

    def channel_weights(self, features: Tensor) -> Tensor:
        mean, peak = features.mean((2, 3), keepdim=True), features.amax((2, 3), keepdim=True)
        return torch.sigmoid(self.channels(mean) + self.channels(peak))

    def forward(self, features: Tensor) -> Tensor:
        weighed = features * self.channel_weights(features)
        summary = torch.cat([weighed.mean(1, keepdim=True), weighed.amax(1, keepdim=True)], 1)
        return features + weighed * torch.sigmoid(self.places(summary))


class Pyramid(nn.Module):
    """ASPP: a plain convolution, three dilated ones and the block's mean, reduced to the width that came in."""

    def __init__(self, width: int, dilations: tuple[int, int, int] = (6, 12, 18)) -> None:
        super().__init__()
        dilated = (conv_unit(width, width, 3, dilation) for dilation in dilations)
        self.branches = nn.ModuleList([conv_unit(width, width, 1), *dilated])
        self.whole = nn.Sequential(nn.Conv2d(width, width, 1), nn.ReLU())
        self.reduce = conv_unit(5 * width, width, 1)

    def pooled(self, features: Tensor) -> Tensor:
        return features.mean((2, 3), keepdim=True)

    def forward(self, features: Tensor) -> Tensor:
        whole = self.whole(self.pooled(features)).expand_as(features)
        reduced: Tensor = self.reduce(torch.cat([*(branch(features) for branch in self.branches), whole], 1))
        return reduced


class BaruNet(Network):
    """It learns from defective blocks first, and then from blocks of background as well."""

    stride, context, full_width, crop, batch, blockwise = 8, 8, 64, 96, 4, True

    def __init__(self, classes: int, width: int) -> None:
        super().__init__(classes, width)
        widths = [width * 2**level for level in range(4)]
        self.encoder = nn.ModuleList(
            nn.Sequential(double_conv(slim, wide), Attention(wide)) for slim, wide in pairwise([3, *widths])
        )
        self.pyramid = Pyramid(widths[-1])
        self.decoder = nn.ModuleList(double_conv(wide + slim, slim) for wide, slim in pairwise(widths[::-1]))
        self.head = nn.Conv2d(width, classes, 1)

    def forward(self, pixels: Tensor) -> Tensor:
        levels: list[Tensor] = []
        for stage in self.encoder:
            levels.append(stage(functional.max_pool2d(levels[-1], 2) if levels else planes(pixels)))
        features = self.pyramid(levels.pop())
        for stage in self.decoder:
            features = stage(torch.cat([levels.pop(), doubled(features, "bilinear")], 1))
        logits: Tensor = self.head(features)
        return logits

    def examples(self, crops: Crops, done: float) -> dict[str, Array]:
        """Defective blocks stay in the second stage: on background alone, the network would forget them."""
        defective = self.batch if done < FIRST_STAGE else self.batch // 2
        blocks = [crops.pasted() if crops.chance(PASTED_SHARE) else crops.at_defect() for _ in range(defective)]
        return stacked(map(crops.relit, blocks + [crops.background() for _ in range(self.batch - defective)]))

    def loss(self, batch: Batch, done: float) -> Tensor:
        return cross_entropy(self(batch["pixels"]), batch["truth"])

    def optimiser(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), 5e-4, fused=True)
