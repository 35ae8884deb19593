"""What a taught model computes: how far each patch of a picture lies from the nearest kind of good patch."""

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from passline import SetupError
from passline_plugins.anomaly import STEEPNESS

BACKBONE = "resnet18.a1_in1k"
STRIDE, PATCH = 16, 8
PROTOTYPES = 1536
DIMENSIONS = 96
"""Prototypes differ only along this many main axes. Along the others, a patch is compared with the mean."""
WHITENING = 0.2
"""At 1, every axis would count alike, and at 0 by its spread."""
LEVELLING = 0.75
"""At 1, a distance would be counted wholly in its prototype's radii, and at 0 not at all."""
HARDNESS = 50
"""How abruptly one prototype's radius gives way to the next one's."""


class Backbone(nn.Module):
    """From 8-bit RGB pixels (N, H, W, 3) to 384 ImageNet features for each patch."""

    def __init__(self) -> None:
        super().__init__()
        try:
            self.stages = timm.create_model(BACKBONE, pretrained=True, features_only=True, out_indices=(2, 3))
        except (OSError, RuntimeError) as error:
            raise SetupError(f"cannot download timm/{BACKBONE} from huggingface.co: {error}") from None
        self.mean, self.spread = (
            255 * torch.tensor(each)[:, None, None] for each in ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
        )
        self.eval().to(memory_format=torch.channels_last)

    def forward(self, pixels: Tensor) -> Tensor:
        stages = self.stages((pixels.permute(0, 3, 1, 2).float() - self.mean) / self.spread)
        fine, coarse = (functional.avg_pool2d(each, 3, stride=1, padding=1) for each in stages)
        return torch.cat([fine, functional.interpolate(coarse, scale_factor=2.0, mode="bilinear")], 1)


class Memory(nn.Module):
    """From features to each patch's distance from its nearest prototype, in that prototype's radii.

    Good edges vary far more than good flat faces. By distance alone, they would drown a faint mark on a face.
    """

    def __init__(self, patches: Tensor) -> None:
        """`patches` are the features of good parts, one to a row."""
        super().__init__()
        mean = patches.mean(0)
        variances, axes = (each.flip(-1) for each in torch.linalg.eigh(torch.cov(patches.T)))
        axes = axes * (variances.clamp(min=0) + 0.01 * variances.mean() + 1e-9) ** (-WHITENING / 2)
        whitened = (patches - mean) @ axes
        main, lengths = whitened[:, :DIMENSIONS].contiguous(), whitened.square().sum(1)

        # Spread out first, so that what is rare gets prototypes too, and then moved to the middles of their own.
        prototypes = main[_spread_out(main[:, :48].contiguous())]
        nearest = _nearness(main, prototypes).argmax(1)
        counts = torch.bincount(nearest, minlength=PROTOTYPES)[:, None]
        sums = torch.zeros_like(prototypes).index_add_(0, nearest, main)
        prototypes = torch.where(counts > 0, sums / counts.clamp(min=1), prototypes)
        nearness, nearest = _nearness(main, prototypes).max(1)
        squares = (lengths - nearness).clamp(min=0)
        unit = squares.mean().clamp(min=1e-6)  # so that all stays near 1, where half precision is safe

        # A prototype with few patches borrows from its neighbours, and from the mean of all.
        neighbours = _nearness(prototypes, prototypes).topk(4).indices
        totals, members = (torch.bincount(nearest, each, PROTOTYPES).float() for each in (squares / unit, None))
        totals, members = (each + each[neighbours].sum(1) / 2 + 1 for each in (totals, members))
        self.radii = (totals / members + 0.02)[:, None, None] ** (LEVELLING / 2)
        axes, prototypes = axes / unit.sqrt(), prototypes / unit.sqrt()
        self.whiten, self.compare = _linear(axes.T, -mean @ axes), _linear(2 * prototypes, -prototypes.square().sum(1))

    def forward(self, features: Tensor) -> Tensor:
        whitened = self.whiten(features)
        nearness = self.compare(whitened[:, :DIMENSIONS])
        best = nearness.amax(1, keepdim=True)
        radius = ((nearness - best) * HARDNESS + self.radii).amax(1, keepdim=True)
        distance = ((whitened * whitened).sum(1, keepdim=True) - best).relu().sqrt()
        return functional.avg_pool2d(distance / radius, 3, stride=1, padding=1, count_include_pad=False)


class Taught(nn.Module):
    """The whole graph: logits of the background and of an anomaly, which are even at the threshold."""

    def __init__(self, backbone: Backbone, memory: Memory, threshold: float) -> None:
        super().__init__()
        self.backbone, self.memory, self.threshold = backbone, memory, threshold
        self.eval()

    def forward(self, pixels: Tensor) -> Tensor:
        odds = self.memory(self.backbone(pixels)) * (STEEPNESS / self.threshold)
        return torch.cat([odds * 0 + STEEPNESS, odds], 1)


def _nearness(patches: Tensor, prototypes: Tensor) -> Tensor:
    """A patch's squared length, less its squared distance from each prototype."""
    return torch.addmm(-prototypes.square().sum(1), patches, prototypes.T, alpha=2)


def _spread_out(patches: Tensor) -> list[int]:
    """Each is the furthest from those before it."""
    lengths, chosen = patches.square().sum(1), [0]
    apart = torch.full_like(lengths, torch.inf)
    while len(chosen) < PROTOTYPES:
        last = chosen[-1]
        torch.minimum(apart, torch.addmv(lengths + lengths[last], patches, patches[last], alpha=-2), out=apart)
        chosen.append(int(apart.numpy().argmax()))
    return chosen


def _linear(weights: Tensor, bias: Tensor) -> nn.Conv2d:
    layer = nn.Conv2d(weights.shape[1], weights.shape[0], 1)
    layer.load_state_dict({"weight": weights[..., None, None], "bias": bias})
    return layer.requires_grad_(False)
