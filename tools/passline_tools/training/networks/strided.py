"""Two of the papers' networks behind a strided first layer, which lets them keep up with a line on two cores."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from passline import Array

from ..crops import Crops
from .baru import Attention, BaruNet, Pyramid
from .base import Batch, Network, cross_entropy, doubled, one_cycle, planes
from .cascaded import CascadedUNet
from .default import defect_loss, suspicion
from .pigment import Pigment, unlikeness


class Consensus(nn.Module):
    """Weighs and shifts the channels by their means over the block. It starts as the identity."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.summary = nn.Sequential(nn.Conv2d(width, 64, 1), nn.ELU())
        self.gain, self.shift = nn.Conv2d(64, width, 1), nn.Conv2d(64, width, 1)
        for weights in (*self.gain.parameters(), *self.shift.parameters()):
            nn.init.zeros_(weights)

    def forward(self, features: Tensor) -> Tensor:
        summary = self.summary(features.mean((2, 3), keepdim=True))
        return torch.add(features * (2 * torch.sigmoid(self.gain(summary))), self.shift(summary))


class FastCascadedUNet(CascadedUNet):
    """Works at half the picture's resolution, enlarges each stage's logits, and judges each block as a whole."""

    stride, context, batch, blockwise = 16, 16, 8, True

    def __init__(self, classes: int, width: int) -> None:
        super().__init__(classes, width)
        self.set_submodule("encoder.0.0", nn.Conv2d(Pigment.planes, width, 4, stride=2, padding=1))
        self.pigment = Pigment()
        for level in range(1, 4):
            encoder, decoder = f"encoder.{level}.1", f"decoder.{level - 1}.unit"
            self.set_submodule(encoder, nn.Sequential(self.get_submodule(encoder), Consensus(width * 2**level)))
            self.set_submodule(decoder, nn.Sequential(Consensus(8 * width // 2**level), self.get_submodule(decoder)))

    def seen(self, pixels: Tensor) -> Tensor:
        return self.pigment.forward(planes(pixels))[0]

    def stages(self, colours: Tensor) -> tuple[list[Tensor], Tensor]:
        logits, border = super().stages(colours.contiguous(memory_format=torch.channels_last))
        return [doubled(stage, "bilinear") for stage in logits], doubled(border, "bilinear")

    def loss(self, batch: Batch, done: float) -> Tensor:
        truth, (seen, mixed) = batch["truth"], self.pigment.forward(planes(batch["pixels"]))
        stages, border = self.stages(seen)
        # Dice alone stops learning from a picture that it has confidently wrong.
        surprise = cross_entropy(torch.cat([0 * stages[-1][:, :1], stages[-1]], 1), truth)
        spots = self.one_hot(truth)[:, 1:].sum(1, keepdim=True)
        return self.judged(stages, border, truth) + 2 * surprise + unlikeness(mixed, spots)

    def optimiser(self) -> torch.optim.Optimizer:
        return torch.optim.AdamW(self.parameters(), 3e-3, fused=True)

    def rate(self, done: float) -> float:
        return one_cycle(done)


class SlidingAttention(Attention):
    """Weighs the channels by the 96 px around each place, as the paper does by its block, so any size will do."""

    def __init__(self, width: int, cell: int) -> None:
        super().__init__(width)
        self.cell = cell

    def channel_weights(self, features: Tensor) -> Tensor:
        mean = _neighbourhood(functional.avg_pool2d(features, self.cell))
        peak = functional.max_pool2d(functional.max_pool2d(features, self.cell), 3, stride=1, padding=1)
        weights = torch.sigmoid(self.channels(mean) + self.channels(peak))
        return functional.interpolate(weights, scale_factor=float(self.cell))


class SlidingPyramid(Pyramid):
    def pooled(self, features: Tensor) -> Tensor:
        return _neighbourhood(features)


class FastBaruNet(BaruNet):
    """Works at a quarter of the picture's resolution, and gives logits at half of it."""

    stride, context, tile, crop, batch, blockwise = 32, 192, 1536, 256, 16, False

    def __init__(self, classes: int, width: int) -> None:
        super().__init__(classes, width)
        self.set_submodule("encoder.0.0.0.0", nn.Conv2d(3, width, 6, stride=4, padding=1, bias=False))
        for level in range(4):
            self.set_submodule(f"encoder.{level}.1", SlidingAttention(width * 2**level, 8 // 2**level))
        self.pyramid, self.head = SlidingPyramid(8 * width, (1, 2, 3)), nn.Conv2d(width, 4 * classes, 1)
        self.head.get_parameter("bias").data[:4] = 4.0  # defects are rare

    def forward(self, pixels: Tensor) -> Tensor:
        return functional.pixel_shuffle(super().forward(pixels), 2)

    def examples(self, crops: Crops, done: float) -> dict[str, Array]:
        return Network.examples(self, crops, done)

    def loss(self, batch: Batch, done: float) -> Tensor:
        logits = self(batch["pixels"])
        batch["suspicion"] = suspicion(logits)
        # Each pit is counted, so the smallest keep half of their extra weight to the end.
        return defect_loss(logits, functional.avg_pool2d(self.one_hot(batch["truth"]), 2), done / 2)

    def optimiser(self) -> torch.optim.Optimizer:
        return torch.optim.AdamW(self.parameters(), 4e-3, weight_decay=0.02, fused=True)

    def rate(self, done: float) -> float:
        return one_cycle(done)


def _neighbourhood(cells: Tensor) -> Tensor:
    return functional.avg_pool2d(cells, 3, stride=1, padding=1, count_include_pad=False)
