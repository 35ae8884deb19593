"""What a training run is asked to do, and how it tells of its progress."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

NetworkName: TypeAlias = Literal[
    "default",
    "unet",
    "cascaded-unet",
    "cascaded-unet-fast",
    "baru-net",
    "baru-net-fast",
    "joint",
    "joint-fast",
    "lone",
    "yolo",
]
Unlabelled: TypeAlias = Literal["good", "skip"]
Fit: TypeAlias = Literal["tile", "letterbox"]
DeviceName: TypeAlias = Literal["auto", "cpu", "cuda"]
Arithmetic: TypeAlias = Literal["auto", "bf16", "f16", "f32"]
USUAL_MINUTES = 30


@dataclass(frozen=True)
class Plan:
    """None leaves a choice to the network, or to the model that is fine-tuned."""

    net: NetworkName | None = None
    width: int | None = None
    crop: int | None = None
    shrink: int | None = None
    minutes: float | None = None
    steps: int | None = None
    seed: int = 0
    start: Path | None = None
    int8: bool = True
    device: DeviceName = "auto"
    precision: Arithmetic = "auto"
    unlabelled: Unlabelled | None = None
    batch: int | None = None
    fit: Fit | None = None
    clock: Callable[[], float] = time.monotonic
    """What `minutes` are measured on."""

    def done(self, steps: int, seconds: float) -> float:
        """The share of the budget that is spent. Of two limits, the nearer counts."""
        by_steps = steps / self.steps if self.steps else 0
        by_clock = 0 if self.steps and not self.minutes else seconds / (60 * (self.minutes or USUAL_MINUTES))
        return min(max(by_steps, by_clock), 1)


@dataclass(frozen=True)
class Reporter:
    say: Callable[[str], None] = print
    step: Callable[[float, float], None] = lambda done, loss: None
