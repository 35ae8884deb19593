"""Cascaded U-Net, from the paper on hand-scraped surfaces: residual units under a head that refines in four stages."""

import math
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from .base import Batch, Network, dice_loss, doubled, planes

STAGE_WEIGHTS = (1.4, 1.2, 1.0, 0.8)
BORDER_WEIGHT = 2.2


class QuickELU(nn.ELU):
    """On a CPU, PyTorch's own takes longer than all the convolutions of a training step."""

    def forward(self, features: Tensor) -> Tensor:
        return _ByExp.apply(features) if self.training else super().forward(features)


class _ByExp(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, features: Tensor) -> Tensor:
        slope = features.clamp(max=0).exp_()
        context.save_for_backward(slope)
        return (slope - 1).clamp_(min=features)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> Any:
        return gradients[0] * context.saved_tensors[0]


def activated_conv(inputs: int, outputs: int, *, normalised: bool = False, stride: int = 1) -> nn.Sequential:
    norm = nn.BatchNorm2d(inputs) if normalised else nn.Identity()
    return nn.Sequential(norm, QuickELU(), nn.Conv2d(inputs, outputs, 3, stride, padding=1))


class ResidualUnit(nn.Module):
    """RCU. Only the encoder's have batch norm."""

    def __init__(self, width: int, *, normalised: bool = False) -> None:
        super().__init__()
        self.residual = nn.Sequential(*(activated_conv(width, width, normalised=normalised) for _ in range(2)))

    def forward(self, features: Tensor) -> Tensor:
        return torch.add(features, self.residual(features))


class DownUnit(nn.Module):
    """RDU."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.residual = activated_conv(width, 2 * width, normalised=True, stride=2)
        self.shortcut = nn.Conv2d(width, 2 * width, 1)

    def forward(self, features: Tensor) -> Tensor:
        # The slice stands for a stride of 2, which in a narrow 1 x 1 convolution corrupts PyTorch's heap.
        return torch.add(self.shortcut(features[:, :, ::2, ::2]), self.residual(features))


class UpUnit(nn.Module):
    """RUU, and the RCU that follows it."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.enlarge = nn.ConvTranspose2d(2 * width, width, 2, stride=2)
        self.residual = nn.Sequential(activated_conv(2 * width, width), activated_conv(width, width))
        self.unit = ResidualUnit(width)

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        enlarged = self.enlarge(coarse)
        features: Tensor = self.unit(enlarged + self.residual(torch.cat([enlarged, fine], 1)))
        return features


def compression(widths: list[int]) -> nn.Sequential:
    """CDC: halves the channels block by block."""
    return nn.Sequential(
        *(nn.Sequential(nn.Conv2d(wide, slim, 1), ResidualUnit(slim)) for wide, slim in pairwise(widths))
    )


class CascadedUNet(Network):
    """The paper has one kind of foreground. With several, each has its own sigmoid, and the strongest is the gate."""

    stride, context, full_width, crop = 8, 176, 64, 256

    def __init__(self, classes: int, width: int) -> None:
        super().__init__(classes, width)
        widths = [8 * width, 4 * width, 2 * width, width]
        self.encoder = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(3, width, 7, padding=3) if each == width else DownUnit(each // 2),
                *(ResidualUnit(each, normalised=True) for _ in range(2)),
            )
            for each in reversed(widths)
        )
        self.decoder = nn.ModuleList(UpUnit(each) for each in widths[1:])
        self.compress = nn.ModuleList(compression(widths[stage:]) for stage in range(4))
        self.refine = nn.ModuleList(ResidualUnit(width) for _ in range(4))
        self.heads = nn.ModuleList(nn.Conv2d(width, classes - 1, 1) for _ in range(4))
        self.border = nn.Conv2d(width, 1, 1)
        # The paper's 0.01 at its width. A narrower layer sums fewer inputs, and needs larger weights for the same gain.
        spread = 0.01 * math.sqrt(self.full_width / width)
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d) and layer.bias is not None:
                nn.init.trunc_normal_(layer.weight, std=spread, a=-2 * spread, b=2 * spread)
                nn.init.zeros_(layer.bias)

    def seen(self, pixels: Tensor) -> Tensor:
        return planes(pixels)

    def stages(self, colours: Tensor) -> tuple[list[Tensor], Tensor]:
        """The logits of each stage, from the coarsest, and those of the border."""
        encoded = [colours]
        for stage in self.encoder:
            encoded.append(stage(encoded[-1]))
        decoded = [encoded.pop()]
        for stage in self.decoder:
            decoded.append(stage(decoded[-1], encoded.pop()))
        logits: list[Tensor] = []
        for features, compress, refine, head in zip(decoded, self.compress, self.refine, self.heads, strict=True):
            features = compress(features)
            if logits:
                features = features * doubled(logits[-1].amax(1, keepdim=True).sigmoid(), "bilinear")
            features = refine(features)
            logits.append(head(features))
        return logits, self.border(features)

    def forward(self, pixels: Tensor) -> Tensor:
        logits = self.stages(self.seen(pixels))[0][-1]
        return torch.cat([0 * logits[:, :1], logits], 1)  # a sigmoid is a softmax against a background of zero

    def loss(self, batch: Batch, done: float) -> Tensor:
        return self.judged(*self.stages(planes(batch["pixels"])), batch["truth"])

    def judged(self, stages: list[Tensor], border: Tensor, truth: Tensor) -> Tensor:
        wanted = self.one_hot(truth)
        counted, (masks, outline) = wanted.sum(1, keepdim=True), targets(wanted[:, 1:])
        total = BORDER_WEIGHT * dice_loss(border.float().sigmoid() * counted, outline)
        for weight, logits, mask in zip(STAGE_WEIGHTS, stages, masks, strict=True):
            seen = functional.adaptive_max_pool2d(counted, mask.shape[2:])
            total = total + weight * dice_loss(logits.float().sigmoid() * seen, mask * seen)
        return total

    def optimiser(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), 1e-4 * self.full_width / self.width, fused=True)


def targets(masks: Tensor) -> tuple[list[Tensor], Tensor]:
    """Each stage's masks, the coarse ones dilated by one of their own pixels, and what erosion takes off the last."""
    coarse = [_dilated(functional.max_pool2d(masks, factor)) for factor in (8, 4, 2)]
    return [*coarse, masks], (masks + _dilated(-masks)).amax(1, keepdim=True)


def _dilated(masks: Tensor) -> Tensor:
    return functional.max_pool2d(masks.contiguous(memory_format=torch.channels_last), 3, stride=1, padding=1)
