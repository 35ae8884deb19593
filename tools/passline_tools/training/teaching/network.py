"""What a taught model computes: how far each patch of a picture lies from the nearest kind of good patch."""

from collections.abc import Sequence

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from passline import SetupError
from passline_plugins.anomaly import STEEPNESS

BACKBONE = "resnet18.a1_in1k"
STRIDE, PATCH = 16, 8
PROTOTYPES = 1024
DIMENSIONS = 96
"""Prototypes differ only along this many main axes. Along the others, a patch is compared with the mean."""
WHITENING = 0.3
"""At 1, every main axis would count alike, and at 0 by its spread."""
SUSPICION, CALMEST, WORST = 0.03, -8, 12
"""A distance is multiplied by e to `SUSPICION` times the critic's log-odds, which are kept between these two."""


class Backbone(nn.Module):
    """From 8-bit RGB pixels (N, H, W, 3) to maps of ImageNet features, the finest first.

    It also sees the picture at half its size, where a broad, faint flaw stands out from the grain.
    """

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

    def forward(self, pixels: Tensor) -> list[Tensor]:
        whole = (pixels.permute(0, 3, 1, 2).float() - self.mean) / self.spread
        maps = [*self.stages(whole), *self.stages(functional.avg_pool2d(whole, 2))]
        # The zeros around a map count, which damps its border, where good pictures differ the most.
        return [functional.avg_pool2d(each, 3, stride=1, padding=1) for each in maps]


def features_of(maps: Sequence[Tensor]) -> Tensor:
    """All of the backbone's features, for each patch."""
    finest, *others = (each.float() for each in maps)
    size = [int(side) for side in finest.shape[2:]]
    return torch.cat([finest, *(functional.interpolate(each, size, mode="bilinear") for each in others)], 1)


def patches_of(maps: Sequence[Tensor]) -> Tensor:
    """The same for one picture, with a row for each patch."""
    return features_of(maps)[0].flatten(1).T


class Memory(nn.Module):
    """From features to how unlike the good ones each patch is.

    That is its distance from the nearest prototype. Good parts differ too, so a critic, which has learnt what made-up
    flaws do to the features, makes the distance somewhat longer or shorter.
    """

    def __init__(self, patches: Tensor, changes: Tensor) -> None:
        """`patches` are of good parts, and `changes` are what flaws add to them."""
        super().__init__()
        mean = patches.mean(0)
        centred = patches - mean
        variances, axes = (each.flip(-1) for each in torch.linalg.eigh(centred.T @ centred / len(centred)))
        variances, axes = variances.clamp(min=1e-9), axes[:, :DIMENSIONS]
        weights = (variances[:DIMENSIONS] / variances[DIMENSIONS]) ** (-WHITENING / 2)
        main = centred @ axes * weights
        prototypes = _prototypes(main)

        squares = (main.square().sum(1) - _nearness(main, prototypes).amax(1)).mean() + variances[DIMENSIONS:].sum()
        unit = squares.clamp(min=1e-6).sqrt()  # so that all stays near 1, where half precision is safe
        self.mean, self.gain = mean[:, None, None], 1 / unit
        self.shortening = (1 - weights.square())[:, None, None]
        self.project = _linear(axes.T, torch.zeros(DIMENSIONS))
        self.doubled, self.squares = (2 * prototypes * weights / unit).T, (prototypes / unit).square().sum(1)
        self.critic = _critic(centred / unit, changes / unit)

    def forward(self, features: Tensor) -> Tensor:
        centred = (features - self.mean) * self.gain
        main = self.project(centred)
        lengths = (centred * centred).sum(1, keepdim=True) - (main * main * self.shortening).sum(1, keepdim=True)
        nearness = main.permute(0, 2, 3, 1) @ self.doubled - self.squares  # OpenVINO reduces the last axis fastest
        distance = (lengths - nearness.amax(3)[:, None]).relu().sqrt()
        weight = (SUSPICION * self.critic(centred).clamp(CALMEST, WORST)).exp()
        return functional.avg_pool2d(distance * weight, 3, stride=1, padding=1, count_include_pad=False)


class Taught(nn.Module):
    """The whole graph: logits of the background and of an anomaly, which are even at the threshold."""

    def __init__(self, backbone: Backbone, memory: Memory, threshold: float) -> None:
        super().__init__()
        self.backbone, self.memory, self.threshold = backbone, memory, threshold
        self.eval()

    def forward(self, pixels: Tensor) -> Tensor:
        odds = self.memory(features_of(self.backbone(pixels))) * (STEEPNESS / self.threshold)
        return torch.cat([odds * 0 + STEEPNESS, odds], 1)


def _prototypes(patches: Tensor) -> Tensor:
    """Spread out first, so that what is rare gets prototypes too, and then moved to the middles of their own."""
    rough = patches[:, :32].T.contiguous()
    lengths, chosen = rough.square().sum(0), [0]
    apart = torch.full_like(lengths, torch.inf)
    while len(chosen) < PROTOTYPES:
        last = chosen[-1]
        torch.minimum(apart, torch.addmv(lengths + lengths[last], rough.T, rough[:, last], alpha=-2), out=apart)
        chosen.append(int(apart.numpy().argmax()))
    nearest = torch.from_numpy(_nearness(patches, patches[chosen]).numpy().argmax(1))
    sums, counts = patches[chosen].index_add_(0, nearest, patches), torch.bincount(nearest, minlength=PROTOTYPES)
    return sums / (counts[:, None] + 1)


def _nearness(patches: Tensor, prototypes: Tensor) -> Tensor:
    """A patch's squared length, less its squared distance from each prototype."""
    return torch.addmm(-prototypes.square().sum(1), patches, prototypes.T, alpha=2)


def _critic(patches: Tensor, changes: Tensor, steps: int = 120, batch: int = 128, width: int = 48) -> nn.Module:
    """A small network that gives the log-odds that one of `changes` was added to a patch."""
    with torch.random.fork_rng([]), torch.enable_grad():
        torch.manual_seed(0)
        first, last, spread = nn.Linear(patches.shape[1], width), nn.Linear(width, 1), patches.std().clamp(min=1e-6)
        optimizer = torch.optim.AdamW([*first.parameters(), *last.parameters()], 5e-3, weight_decay=0.3, fused=True)
        schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, steps)
        flawed = (torch.arange(3 * batch) >= 2 * batch).float()
        for _ in range(steps):
            good = patches[torch.randint(len(patches), [2 * batch])]
            both = torch.cat([good, good[:batch] + changes[torch.randint(len(changes), [batch])]]) / spread
            optimizer.zero_grad()
            functional.binary_cross_entropy_with_logits(last(first(both).relu())[:, 0], flawed).backward()  # type: ignore[no-untyped-call]
            optimizer.step()
            schedule.step()
    return nn.Sequential(_linear(first.weight / spread, first.bias), nn.ReLU(), _linear(last.weight, last.bias))


def _linear(weights: Tensor, bias: Tensor) -> nn.Conv2d:
    layer = nn.Conv2d(weights.shape[1], weights.shape[0], 1)
    layer.load_state_dict({"weight": weights[..., None, None], "bias": bias})
    return layer.requires_grad_(False)
