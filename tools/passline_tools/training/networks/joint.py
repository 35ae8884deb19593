"""The joint network, from the paper on gears: it segments a picture while it takes the lighting out of it."""

import copy
from itertools import accumulate, pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from passline import Array

from ..crops import Crops, stacked
from ..lighting import with_highlights_and_shadows
from .base import Batch, Network, conv_unit, cross_entropy, doubled, one_cycle, planes
from .mobilenet import GREY_MEAN, GREY_SPREAD, WIDTHS, MobileNet, gentle_optimiser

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
        self.encoder, levels, outputs = self.layout()
        self.surroundings = Surroundings(levels[-1], min(6 * width, 96))
        decoders = 2 if self.reflectance else 1
        inputs = [levels[-1], *(decoders * each for each in outputs[:-1])]

        def decoder() -> nn.ModuleList:
            return nn.ModuleList(
                AsymmetricUnit(below + beside, output)
                for below, beside, output in zip(inputs, levels[-2::-1], outputs, strict=True)
            )

        self.segmentation = decoder()
        self.head: nn.Module = nn.Conv2d(width, classes, 1)
        if self.reflectance:
            self.decomposition, self.colours = decoder(), nn.Conv2d(width, 3, 1)

    def layout(self) -> tuple[nn.ModuleList, list[int], list[int]]:
        """The encoder, the channels of its levels from the finest, and those of a decoder from the coarsest."""
        levels = [3, *(self.width * 2**level for level in range(5))]
        encoder = nn.ModuleList(AsymmetricUnit(*pair, stride=2) for pair in pairwise(levels))
        return encoder, levels, [*levels[-2:0:-1], self.width]

    def encoded(self, colours: Tensor) -> list[Tensor]:
        return list(accumulate(self.encoder, lambda features, layer: layer(features), initial=colours))

    def decoded(self, levels: list[Tensor]) -> list[Tensor]:
        """The last features of each decoder."""
        features = [self.surroundings(levels.pop())]
        decoders = (self.segmentation, self.decomposition) if self.reflectance else (self.segmentation,)
        for layers in zip(*decoders, strict=True):
            shared = torch.cat([*map(doubled, features), levels.pop()], 1)
            features = [layer(shared) for layer in layers]
        return features

    def forward(self, pixels: Tensor) -> Tensor:
        """The logits, and then the reflectance as red, green and blue from 0 to 1."""
        shapes, colours = self.decoded(self.encoded(planes(pixels)))
        return torch.cat([self.head(shapes), self.colours(colours).sigmoid()], 1)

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


class FastJointNetwork(JointNetwork):
    """On a pretrained encoder, with decoders that end at a quarter of the picture's resolution."""

    full_width = usual_width = 24
    encoder: MobileNet

    def __init__(self, classes: int, width: int) -> None:
        super().__init__(classes, width)
        self.detail = nn.Sequential(nn.Conv2d(3, 16, 6, stride=4, padding=1), nn.ReLU())
        self.finish = conv_unit(width, 2 * width)
        self.head = nn.Sequential(nn.Conv2d(2 * width, 16 * classes, 1), nn.PixelShuffle(4))
        if self.reflectance:
            self.colours = nn.Conv2d(width, 2, 1)

    def layout(self) -> tuple[nn.ModuleList, list[int], list[int]]:
        return MobileNet(), [WIDTHS[0] + 16, *WIDTHS[1:]], [2 * self.width, self.width, self.width]

    def forward(self, pixels: Tensor) -> Tensor:
        colours, finest, *coarser = self.encoded(planes(pixels, GREY_MEAN, GREY_SPREAD))
        features = self.decoded([torch.cat([finest, self.detail(colours)], 1), *coarser])
        logits: Tensor = self.head(self.finish(features[0]))
        if not self.reflectance:
            return logits
        # Light is smooth, so it is found coarsely and taken out of the picture itself, which keeps its detail.
        light = functional.interpolate(
            self.colours(features[1]).float().contiguous(), scale_factor=4.0, mode="bilinear"
        )
        unlit = planes(pixels, 0, 255) * (1 + light[:, :1]) - light[:, 1:]
        return torch.cat([logits, unlit if self.training else unlit.clamp(0, 1)], 1)

    def load_pretrained(self) -> str:
        return self.encoder.load_pretrained()

    def optimiser(self) -> torch.optim.Optimizer:
        return gentle_optimiser(self, 1e-3)


class LoneNetwork(FastJointNetwork):
    """The paper's comparison: the same encoder and segmentation decoder, with no reflectance beside them."""

    reflectance = False
