"""The training loop."""

import math
import time
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from .crops import Crop, Crops

BATCH = 16
PEAK_RATE = 1e-3
WARM_UP = 0.05


def fit(network: nn.Module, crops: Crops, *, minutes: float, report: Callable[[float, float], None]) -> int:
    """Train for `minutes`, calling `report(share_done, loss)` after each step, and return the number of steps."""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.02, fused=True)
    start, done, steps = time.monotonic(), 0.0, 0
    while done < 1:
        # The schedule follows the clock, so it is complete when the time is up on any machine.
        optimiser.param_groups[0]["lr"] = PEAK_RATE * min(done / WARM_UP, (1 + math.cos(math.pi * done)) / 2)
        batch = [crops.draw() for _ in range(BATCH)]
        pixels = torch.from_numpy(np.stack([crop.pixels for crop in batch])).to(device)
        truth = torch.from_numpy(np.stack([crop.truth for crop in batch])).to(device).long()
        logits = functional.interpolate(network(pixels), size=truth.shape[1:], mode="bilinear").contiguous()
        loss = segmentation_loss(logits, truth)
        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        optimiser.step()
        note_false_alarms(crops, batch, logits.detach())
        done, steps = (time.monotonic() - start) / (60 * minutes), steps + 1
        report(min(done, 1), loss.item())
    network.cpu().eval()
    return steps


def segmentation_loss(logits: Tensor, truth: Tensor) -> Tensor:
    """Cross-entropy, Dice per class, and Dice per crop, which makes a tiny defect count as much as a large one."""
    log_chances = logits.log_softmax(1)
    found = log_chances[:, 1:].exp()
    wanted = functional.one_hot(truth, logits.shape[1]).permute(0, 3, 1, 2)[:, 1:]
    overlap, total = (found * wanted).sum((2, 3)), (found + wanted).sum((2, 3))
    by_class, by_crop = (1 - (2 * overlap.sum(axis) + 20) / (total.sum(axis) + 20) for axis in (0, 1))
    return functional.nll_loss(log_chances, truth) + by_class.mean() + by_crop.mean()


def note_false_alarms(crops: Crops, batch: list[Crop], logits: Tensor) -> None:
    suspicion = (1 - logits.softmax(1)[:, 0]).cpu().numpy()
    for crop, chances in zip(batch, suspicion, strict=True):
        if chances.max() > 0.3 and not crop.truth.any():
            y, x = divmod(int(chances.argmax()), chances.shape[1])
            crops.false_alarms.append(crop.spot(x, y))
