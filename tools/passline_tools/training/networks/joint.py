"""The joint network, from the paper on gears: it segments a picture while it takes the lighting out of it."""

import copy
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from passline import Array

from ..crops import Crops, stacked
from ..lighting import with_highlights_and_shadows
from .base import Batch, Network, cross_entropy, doubled, one_cycle, planes

REFLECTANCE_WEIGHT, SEGMENTATION_WEIGHT = 0.3, 0.7


class AsymmetricUnit(nn.Module):
    """A 3 x 3, a 1 x 3 and a 3 x 1 convolution, each with its batch norm, summed under one ReLU."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__()
        shapes = (3, 3), (1, 3), (3, 1)
        self.convs = nn.ModuleList(
            nn.Conv2d(inputs, outputs, shape, stride, (shape[0] // 2, shape[1] // 2), bias=False) for shape in shapes
        )
        self.norms = nn.ModuleList(nn.BatchNorm2d(outputs) for _ in shapes)
        self.square: nn.Conv2d | None = None
        self.shape = inputs, outputs, 3, stride, 1

    def forward(self, features: Tensor) -> Tensor:
        if self.square:
            return torch.relu(self.square(features))
        square, across, down = (norm(conv(features)) for conv, norm in zip(self.convs, self.norms, strict=True))
        return torch.relu(square + across + down)

    @torch.no_grad()
    def fold(self) -> None:
        """Replace the three branches by the one kernel that equals them."""
        kernels, biases = [], []
        for conv, norm in zip(self.convs, self.norms, strict=True):
            assert isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d)
            fused = nn.utils.fuse_conv_bn_eval(conv, norm)
            rows, columns = ((3 - side) // 2 for side in conv.kernel_size)
            assert fused.bias is not None
            kernels.append(functional.pad(fused.weight, (columns, columns, rows, rows)))
            biases.append(fused.bias)
        self.square = nn.Conv2d(*self.shape)
        self.square.load_state_dict({"weight": sum(kernels), "bias": sum(biases)})
        del self.convs, self.norms


class Surroundings(nn.Module):
    """Dilated convolutions on the coarsest features. Without them, the middle of a large plain part looks like belt."""

    def __init__(self, outer: int, inner: int) -> None:
        super().__init__()
        self.enter, self.leave = nn.Conv2d(outer, inner, 1), nn.Conv2d(inner, outer, 1)
        self.convs = nn.ModuleList(nn.Conv2d(inner, inner, 3, padding=reach, dilation=reach) for reach in (1, 2, 3))

    def forward(self, features: Tensor) -> Tensor:
        inner = torch.relu(self.enter(features))
        for conv in self.convs:
            inner = inner + torch.relu(conv(inner))
        return torch.relu(features + self.leave(inner))


class JointNetwork(Network):
    """One encoder of five strided layers. Each layer of both decoders takes the last features of both."""

    stride, context, full_width, crop, reflectance = 32, 256, 16, 320, True

    def __init__(self, classes: int, width: int) -> None:
        super().__init__(classes, width)
        widths = [width * 2**level for level in range(5)]
        self.encoder = nn.ModuleList(AsymmetricUnit(*pair, stride=2) for pair in pairwise([3, *widths]))
        self.surroundings = Surroundings(widths[-1], 6 * width)
        mirrored, outputs = [*widths[-2::-1], 3], [*widths[-2::-1], width]
        decoders = 2 if self.reflectance else 1
        inputs = [widths[-1], *(decoders * each for each in outputs[:-1])]

        def decoder() -> nn.ModuleList:
            return nn.ModuleList(
                AsymmetricUnit(below + beside, output)
                for below, beside, output in zip(inputs, mirrored, outputs, strict=True)
            )

        self.segmentation, self.head = decoder(), nn.Conv2d(width, classes, 1)
        if self.reflectance:
            self.decomposition, self.colours = decoder(), nn.Conv2d(width, 3, 1)

    def forward(self, pixels: Tensor) -> Tensor:
        """The logits, and then the reflectance as red, green and blue from 0 to 1."""
        levels = [planes(pixels)]
        for layer in self.encoder:
            levels.append(layer(levels[-1]))
        features = [self.surroundings(levels.pop())]
        decoders = (self.segmentation, self.decomposition) if self.reflectance else (self.segmentation,)
        for layers in zip(*decoders, strict=True):
            shared = torch.cat([*map(doubled, features), levels.pop()], 1)
            features = [layer(shared) for layer in layers]
        logits: Tensor = self.head(features[0])
        return torch.cat([logits, self.colours(features[1]).sigmoid()], 1) if self.reflectance else logits

    def examples(self, crops: Crops, done: float) -> dict[str, Array]:
        drawn = stacked(crops.at_defect() if crops.chance(0.6) else crops.anywhere() for _ in range(self.batch))
        return drawn | {"lit": np.stack([with_highlights_and_shadows(each, crops.random) for each in drawn["pixels"]])}

    def loss(self, batch: Batch, done: float) -> Tensor:
        logits, reflectance = self(batch["lit"]).float().contiguous().tensor_split([self.classes], 1)
        # For two classes, this is the paper's absolute difference between the prediction and the truth.
        truth = batch["truth"]
        difference = (self.one_hot(truth) * (1 - logits.softmax(1))).sum(1).mean()
        # That has no gradient where the network is sure and wrong, so cross-entropy helps it until the end is near.
        segmentation: Tensor = difference + (1 - done) * cross_entropy(logits, truth)
        if not self.reflectance:
            return segmentation
        residual = (planes(batch["pixels"], 0, 255) - reflectance).flatten(1)
        # The paper's second term squares twice. This is the scale-invariant loss that it cites.
        decomposition: Tensor = (residual.square().mean(1) - residual.mean(1).square() / 2).mean()
        return REFLECTANCE_WEIGHT * decomposition + SEGMENTATION_WEIGHT * segmentation

    def optimiser(self) -> torch.optim.Optimizer:
        return torch.optim.RMSprop(self.parameters(), 1e-3, alpha=0.9, foreach=True)

    def rate(self, done: float) -> float:
        return one_cycle(done)

    def folded(self) -> Network:
        network = copy.deepcopy(self).eval()
        for unit in [unit for unit in network.modules() if isinstance(unit, AsymmetricUnit)]:
            unit.fold()
        return network.eval()


class LoneNetwork(JointNetwork):
    """The paper's comparison: the same encoder and segmentation decoder, with no reflectance beside them."""

    reflectance = False
