"""Two of the papers' networks behind a strided first layer, which lets them keep up with a line on two cores."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from passline import Array

from ..crops import Crops
from .baru import Attention, BaruNet, Pyramid
from .base import Batch, Network, cross_entropy, doubled, one_cycle
from .cascaded import CascadedUNet
from .default import defect_loss, suspicion


class FastCascadedUNet(CascadedUNet):
    """Works at half the picture's resolution, and enlarges each stage's logits."""

    stride, context, tile, batch = 16, 352, 1536, 16

    def __init__(self, classes: int, width: int) -> None:
        super().__init__(classes, width)
        self.set_submodule("encoder.0.0", nn.Conv2d(3, width, 6, stride=2, padding=2))

    def stages(self, pixels: Tensor) -> tuple[list[Tensor], Tensor]:
        logits, border = super().stages(pixels)
        return [doubled(stage, "bilinear") for stage in logits], doubled(border, "bilinear")

    def judged(self, stages: list[Tensor], border: Tensor, truth: Tensor) -> Tensor:
        """Dice alone stops learning from a picture that it has confidently wrong."""
        logits = torch.cat([0 * stages[-1][:, :1], stages[-1]], 1)
        return super().judged(stages, border, truth) + 2 * cross_entropy(logits, truth)

    def optimiser(self) -> torch.optim.Optimizer:
        return torch.optim.AdamW(self.parameters(), 1.5e-3, fused=True)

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
        return defect_loss(logits, functional.avg_pool2d(self.one_hot(batch["truth"]), 2), done)

    def optimiser(self) -> torch.optim.Optimizer:
        return torch.optim.AdamW(self.parameters(), 4e-3, weight_decay=0.02, fused=True)

    def rate(self, done: float) -> float:
        return one_cycle(done)


def _neighbourhood(cells: Tensor) -> Tensor:
    return functional.avg_pool2d(cells, 3, stride=1, padding=1, count_include_pad=False)
