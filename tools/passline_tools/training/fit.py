"""The training loop, which can be stopped at any moment and taken up again."""

import copy
import math
import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from passline import SetupError

from .batches import batches, false_alarms
from .choices import EARLIER_EPOCH_COST, merit
from .crops import Crops, Spot
from .networks import Batch, Network
from .plan import Plan, Reporter
from .processor import Processor
from .scores import Scores

JUDGED_AT = (0.6, 0.8, 1.0)
FINE_TUNING_RATE = 0.3
LONGEST_AVERAGE = 200  # steps
SAVING_SHARE = 0.01  # of the time


@dataclass
class Progress:
    steps: int = 0
    seconds: float = 0
    loss: float = 0
    judged: int = 0
    best: dict[str, Tensor] = field(default_factory=dict)
    best_merit: float = -math.inf
    best_step: int = 0
    threshold: float | None = None


class Run:
    """A network in training, with the running average of its weights, which is what becomes the model."""

    def __init__(self, network: Network, crops: Crops, plan: Plan, processor: Processor) -> None:
        self.network, self.crops, self.plan, self.processor = processor.place(network).train(), crops, plan, processor
        self.average = copy.deepcopy(self.network).eval().requires_grad_(False)
        self.optimiser, self.scaler, self.progress = network.optimiser(), processor.scaler(), Progress()
        self._parts: list[Any] = [self.network, self.average, self.optimiser, self.scaler]
        self._peaks = [group["lr"] * (FINE_TUNING_RATE if plan.start else 1) for group in self.optimiser.param_groups]

    @property
    def done(self) -> float:
        return self.plan.done(self.progress.steps, self.progress.seconds)

    def fit(
        self, judge: Callable[[Network], Scores | None], checkpoint: Path, identity: str, report: Reporter
    ) -> Network:
        """Spend the budget, and give the network as it was when `judge` liked it best."""
        progress, next_save = self.progress, 0.0
        drawn = batches(self.network, self.crops, lambda: self.done, self.processor.workers)
        while self.done < 1:
            start = time.monotonic()
            self._step(next(drawn))
            progress.seconds += time.monotonic() - start
            report.step(self.done, progress.loss)
            self._judge_if_due(judge)
            if (start := time.monotonic()) >= next_save or self.done == 1:
                self._save(checkpoint, identity)
                next_save = start + (time.monotonic() - start) / SAVING_SHARE
        self._judge_if_due(judge)  # it may have been resumed with a budget that was already spent
        self.average.load_state_dict(progress.best)
        return self.average.cpu()

    def _step(self, batch: Batch) -> None:
        progress, done = self.progress, self.done
        for group, peak in zip(self.optimiser.param_groups, self._peaks, strict=True):
            group["lr"] = peak * self.network.rate(done)
        with self.processor.autocast():
            loss = self.network.loss(batch, done)
        self.optimiser.zero_grad()
        self.scaler.scale(loss).backward()  # type: ignore[no-untyped-call]
        self.scaler.unscale_(self.optimiser)
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 2.0, foreach=True)
        self.scaler.step(self.optimiser)
        self.scaler.update()

        weight = max(1 / LONGEST_AVERAGE, 10 / (progress.steps + 10))
        torch._foreach_lerp_(_numbers(self.average), _numbers(self.network), weight)
        if not math.isfinite(value := loss.item()):  # only now, since a GPU must be waited for
            raise SetupError(
                f"the loss is {value} at step {progress.steps + 1}. Try --precision f32, or another --seed"
            )
        progress.loss += max(weight, 0.02) * (value - progress.loss)
        progress.steps += 1
        if "suspicion" in batch:
            self.crops.false_alarms.extend(false_alarms(batch))

    def _judge_if_due(self, judge: Callable[[Network], Scores | None]) -> None:
        """With nothing to judge by, the latest is the best."""
        progress, before = self.progress, self.progress.judged
        progress.judged = sum(self.done >= share for share in JUDGED_AT)
        if progress.judged <= before:
            return
        scores = judge(self.average)
        worth = (merit(scores) if scores else 0) - EARLIER_EPOCH_COST * (self.done < 1)
        if worth >= progress.best_merit:
            progress.best, progress.best_merit = copy.deepcopy(self.average.state_dict()), worth
            progress.best_step, progress.threshold = progress.steps, scores.threshold if scores else None

    def _save(self, checkpoint: Path, identity: str) -> None:
        state = {
            "identity": identity,
            "parts": [part.state_dict() for part in self._parts],
            "progress": vars(self.progress),
            "random": self.crops.random.bit_generator.state,
            "false_alarms": [tuple(spot) for spot in self.crops.false_alarms],
        }
        draft = checkpoint.with_name(f".{checkpoint.name}")
        try:
            with draft.open("wb") as file:
                torch.save(state, file)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(checkpoint)
        except RuntimeError:  # which is how PyTorch tells of a failed write
            raise SetupError(f"cannot write {checkpoint}. Is the disk full?") from None
        finally:
            draft.unlink(missing_ok=True)

    def resume(self, checkpoint: Path, identity: str) -> None:
        try:
            state = torch.load(checkpoint, self.processor.device, weights_only=True)
            same = state["identity"] == identity
        except Exception:
            raise SetupError(f"{checkpoint} is damaged. Remove it to start again") from None
        if not same:
            raise SetupError(f"{checkpoint} is from a run with other pictures or options. Repeat those, or remove it")
        for part, saved in zip(self._parts, state["parts"], strict=True):
            part.load_state_dict(saved)
        self.progress = Progress(**state["progress"])
        self.crops.random.bit_generator.state = state["random"]
        self.crops.false_alarms.extend(Spot(*spot) for spot in state["false_alarms"])


def _numbers(network: Network) -> list[Tensor]:
    return [tensor.data for tensor in (*network.parameters(), *network.buffers()) if tensor.is_floating_point()]
