"""The default segmenter: an ImageNet MobileNetV4 under a light decoder."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from passline import Array

from ..crops import Crops, stacked
from .base import Batch, Network, conv_unit, doubled, one_cycle
from .mobilenet import GREY_MEAN, GREY_SPREAD, WIDTHS, MobileNet, gentle_optimiser

FLOOR = 16
PASTED_SHARE = 0.25
WORST_SHARE = 1 / 500


def evened(pixels: Tensor) -> Tensor:
    """Normalised planes, in which each pixel is measured against the brightness of the 80 px around it.

    A defect is then alike under any exposure and at any place under the lamp. The floor keeps darkness dark.
    """
    colours = pixels.permute(0, 3, 1, 2).float()
    blocks = functional.avg_pool2d(colours, 16).mean(1, keepdim=True)
    brightness = functional.avg_pool2d(blocks, 5, stride=1, padding=2, count_include_pad=False)
    gain = (GREY_MEAN + FLOOR) / GREY_SPREAD / (brightness + FLOOR)
    return colours * functional.interpolate(gain, scale_factor=16.0, mode="bilinear") - GREY_MEAN / GREY_SPREAD


class DefaultNetwork(Network):
    """Gives logits at half the picture's resolution. No layer pools over the picture, so it can be tiled."""

    stride, context, tile, crop = 32, 192, 1536, 320
    full_width = usual_width = 24

    def __init__(self, classes: int, width: int) -> None:
        super().__init__(classes, width)
        widths = [width, 4 * width // 3, 2 * width, 8 * width // 3]
        self.encoder = MobileNet()
        self.skips = nn.ModuleList(conv_unit(*pair, 1) for pair in zip(WIDTHS, widths, strict=True))
        self.decoder = nn.ModuleList(conv_unit(*pair) for pair in zip(widths, [width, *widths[:-1]], strict=True))
        self.coarse_head, self.head = nn.Conv2d(widths[1], classes, 1), nn.Conv2d(width, classes * 4, 1)
        # Defects are rare. Starting from that belief saves the steps it would take to learn it.
        self.coarse_head.get_parameter("bias").data[:1] = self.head.get_parameter("bias").data[:4] = 4.0

    def load_pretrained(self) -> str:
        return self.encoder.load_pretrained()

    def forward(self, pixels: Tensor) -> Tensor:
        return self.logits(evened(pixels))[0]

    def logits(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """From normalised planes: the logits, and the features at a sixteenth, which are trained on the masks too."""
        skips, decoded = [], list[Tensor]()
        for stage, skip in zip(self.encoder, self.skips, strict=True):
            features = stage(features)
            skips.append(skip(features))
        for stage in reversed(self.decoder):
            decoded.append(stage(skips.pop() + doubled(decoded[-1]) if decoded else skips.pop()))
        return functional.pixel_shuffle(self.head(decoded[-1]), 2), decoded[1]

    def examples(self, crops: Crops, done: float) -> dict[str, Array]:
        return stacked(crops.mixed(PASTED_SHARE) for _ in range(self.batch))

    def loss(self, batch: Batch, done: float) -> Tensor:
        logits, coarse = self.logits(evened(batch["pixels"]))
        wanted, batch["suspicion"] = functional.avg_pool2d(self.one_hot(batch["truth"]), 2), suspicion(logits)
        outputs = (1, logits, wanted), (0.4, self.coarse_head(coarse), functional.avg_pool2d(wanted, 8))
        return torch.stack([weight * defect_loss(found, truth, done) for weight, found, truth in outputs]).sum()

    def optimiser(self) -> torch.optim.Optimizer:
        return gentle_optimiser(self, 3e-4)

    def rate(self, done: float) -> float:
        return one_cycle(done)


def defect_loss(logits: Tensor, wanted: Tensor, done: float) -> Tensor:
    """Cross-entropy and Dice, and two terms for the verdict, which a few pixels decide.

    One makes a tiny defect count as much as a large one; it fades, or the network would end up seeing them everywhere.
    The other falls on each crop's most suspect background.
    """
    logs = logits.float().contiguous().log_softmax(1)
    surprise, found = -logs * wanted, logs[:, 1:].exp() * wanted.sum(1, keepdim=True)
    overlap, area, claimed = (each.sum((2, 3)) for each in (found * wanted[:, 1:], wanted[:, 1:], found))
    by_class, by_crop = (
        _mean_where(1 - 2 * overlap.sum(axis) / ((area + claimed).sum(axis) + 1), area.sum(axis)) for axis in (0, 1)
    )
    missed = _mean_where(surprise[:, 1:].sum((2, 3)) / (area + 1), area)
    background = (surprise[:, 0] * (wanted[:, 0] == 1)).flatten(1)
    alarms = background.topk(max(1, int(WORST_SHARE * background.shape[1])), sorted=False).values.mean()
    return surprise.sum(1).mean() + by_class + by_crop + 0.3 * (1 - done) * missed + 0.2 * alarms


def _mean_where(losses: Tensor, area: Tensor) -> Tensor:
    """Dice rewards silence on a class that is absent, and a rare class would never recover from that."""
    return (losses * (area > 0)).sum() / (area > 0).sum().clamp(min=1)


def suspicion(logits: Tensor) -> Tensor:
    return 1 - logits.detach().float().contiguous().softmax(1)[:, 0]
