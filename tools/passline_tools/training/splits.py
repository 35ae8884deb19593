"""Divides a set by physical part: to learn from, to choose by, and to report on."""

import csv
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from passline import SetupError
from passline_plugins.spreadsheet import Sheet

from .dataset import Dataset, Sample, validation_split
from .spreadsheets import as_text

FILE = "split.csv"
VAL_SHARE = 0.2
HELD_OUT_SHARE = 0.15
MOST_HELD_OUT = 200
# Of this many parts with a trait, at most one is taken. What is rare is worth most to learn from.
VAL_ONE_IN, HELD_OUT_ONE_IN = 3, 5


class Splits(NamedTuple):
    train: list[Sample]
    held_out: list[Sample]
    """Parts from the training set that are never learnt from. They choose the epoch, the threshold and int8."""
    val: list[Sample]
    """Only ever reported."""


def split(data: Dataset, say: Callable[[str], None]) -> Splits:
    """The division depends on the set alone, so that runs with different seeds and networks can be compared."""
    name = validation_split({one.split for one in data.samples})
    train, val = ([one for one in data.samples if one.split in splits] for splits in (("", "train"), (name,)))
    if not train or not any(one.split for one in data.samples):
        train, val = _take(data.samples, VAL_SHARE, VAL_ONE_IN)
    if unused := len(data.samples) - len(train) - len(val):
        say(f"The {unused} pictures of the test split are not used")
    if shared := sorted({one.part for one in train} & {one.part for one in val}):
        say(f"Validation will flatter the model: {len(shared)} parts, such as {shared[0]}, are in both splits")
    learnt = set().union(*(one.classes for one in train))
    if unlearnt := [(one.name, data.classes[index]) for one in data.samples for index in one.classes - learnt]:
        raise SetupError(
            *(f"{name} shows the class '{label}', but no training picture does" for name, label in unlearnt)
        )
    return Splits(*_take(train, min(HELD_OUT_SHARE, MOST_HELD_OUT / len(train)), HELD_OUT_ONE_IN), val)


def write_split(model: Path, splits: Splits) -> None:
    rows = [(as_text(one.name), as_text(one.part), use) for use, samples in splits._asdict().items() for one in samples]
    with (model / FILE).open("w", newline="", encoding="utf-8", errors="replace") as file:
        csv.writer(file).writerows([("image", "part", "use"), *rows])


def trained_with(model: Path) -> set[str]:
    """The names of the pictures that a model learnt from, or was chosen by."""
    if not (model / FILE).is_file():
        return set()
    sheet = Sheet(model / FILE, "image", "use")
    rows = zip(sheet.texts("image"), sheet.texts("use"), strict=True)
    return {name.removeprefix("./") for name, use in rows if use != "val"}


def _take(samples: Sequence[Sample], share: float, one_in: int) -> tuple[list[Sample], list[Sample]]:
    """Those that stay, and whole parts that make up about `share` of each class."""
    traits = defaultdict[str, set[object]](set)
    for one in samples:
        # Pictures of another size come from another camera or product, which must not be taken away whole.
        traits[one.part] |= {*(one.classes or {0}), f"size {round(math.log2(one.truth.size))}"}
    having = Counter(trait for part in traits.values() for trait in part)
    parts = np.random.default_rng(0).permutation(sorted(traits)).tolist()
    taken, lost = set[str](), Counter[object]()
    for trait in sorted(
        (trait for trait in having if isinstance(trait, int)), key=lambda trait: (having[trait], trait)
    ):
        for part in parts:
            spare = all(lost[other] < having[other] // one_in for other in traits[part])
            if (
                spare
                and part not in taken
                and trait in traits[part]
                and lost[trait] < max(1, round(share * having[trait]))
            ):
                taken.add(part)
                lost.update(traits[part])
    return [one for one in samples if one.part not in taken], [one for one in samples if one.part in taken]
