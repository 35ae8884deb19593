"""Draws a network's batches: in turn for a CPU, and ahead of time in other processes for a GPU."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import cv2
import numpy as np
from torch.utils.data import DataLoader, Dataset, default_convert

from passline import Array

from .crops import Crops, Spot
from .networks import Batch, Network

ALARM = 0.3
Order = tuple[int, float, list[Spot]]


def batches(network: Network, crops: Crops, done: Callable[[], float], workers: int) -> Iterator[Batch]:
    """Without end, and on the network's device."""

    def orders() -> Iterator[Order]:
        while True:
            yield int(crops.random.integers(2**63)), done(), list(crops.false_alarms)

    def in_turn() -> Iterator[Batch]:
        while True:
            yield default_convert(network.examples(crops, done()))  # type: ignore[no-untyped-call]

    device = next(network.parameters()).device
    drawn: Iterable[Batch] = in_turn()
    if workers:
        cv2.setNumThreads(1)  # its pool of threads would not survive the fork
        drawn = DataLoader[Any](
            _Drawing(network, crops),
            batch_size=None,
            sampler=orders(),
            num_workers=workers,
            pin_memory=device.type == "cuda",
            multiprocessing_context="fork",
        )
    for batch in drawn:
        yield {name: tensor.to(device, non_blocking=True) for name, tensor in batch.items()}


def false_alarms(batch: Batch) -> Iterator[Spot]:
    """The most suspect place of each good crop that the network took for defective."""
    _, rows, columns = batch["suspicion"].shape
    peaks, places = batch["suspicion"].flatten(1).max(1)
    wrong, gain = (peaks > ALARM) & ~batch["truth"].flatten(1).any(1).bool(), batch["truth"].shape[1] // rows
    for sample, to_sample, place in zip(
        *(each[wrong].tolist() for each in (batch["sample"], batch["to_sample"], places)), strict=True
    ):
        y, x = divmod(place, columns)
        yield Spot(sample, *np.dot(to_sample, (gain * x, gain * y, 1)).tolist())


class _Drawing(Dataset[dict[str, Array]]):
    """Each process has its own copy of the crops, so an order brings what has changed."""

    def __init__(self, network: Network, crops: Crops) -> None:
        self._network, self._crops = network, crops

    def __getitem__(self, order: Order) -> dict[str, Array]:
        seed, done, false_alarms = order
        self._crops.random = np.random.default_rng(seed)
        self._crops.false_alarms.clear()
        self._crops.false_alarms.extend(false_alarms)
        return self._network.examples(self._crops, done)
