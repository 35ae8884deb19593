"""Measurement system analysis: the type 1 study, and crossed repeatability and reproducibility by ANOVA."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc, stdtr

from passline import ROUNDING, Array, SetupError

FEWEST_REPEATS, FEWEST_PARTS, FEWEST_TRIALS = 25, 5, 2
SIGNIFICANT = 0.05
SIGMAS = 6
"""The spread of a gauge is this many standard deviations."""
ALLOWANCE = 0.2
"""The share of the tolerance that a type 1 study allows the gauge."""
CAPABLE = 1.33
MOST_NAMED = 8


class Reading(NamedTuple):
    part: str
    operator: str
    value: float


class TypeOne:
    """One reference part, measured again and again."""

    def __init__(self, readings: Sequence[Reading], reference: float, tolerance: float) -> None:
        if len(parts := list(dict.fromkeys(each.part for each in readings))) > 1:
            raise SetupError(f"a type 1 study is of one part, but these readings are of {_some(parts)}")
        if len(readings) < FEWEST_REPEATS:
            raise SetupError(
                f"a type 1 study needs {FEWEST_REPEATS} readings of the part, and there are {len(readings)}"
            )
        self.values, self.reference, self.tolerance = np.array([each.value for each in readings]), reference, tolerance
        _require_scatter(self.values)
        self.mean, self.sigma = float(self.values.mean()), float(self.values.std(ddof=1))
        self.bias = self.mean - reference
        self.bias_p = 2 * float(stdtr(len(readings) - 1, -abs(self.bias) / self.sigma * math.sqrt(len(readings))))
        self.cg = ALLOWANCE * tolerance / (SIGMAS * self.sigma)
        self.cgk = (ALLOWANCE * tolerance - 2 * abs(self.bias)) / (SIGMAS * self.sigma)

    @property
    def is_fit(self) -> bool:
        return self.cgk >= CAPABLE


class Source(NamedTuple):
    """A row of an ANOVA table."""

    freedom: int
    squares: float
    against: "Source | None" = None

    @property
    def mean_square(self) -> float:
        return self.squares / self.freedom

    @property
    def f(self) -> float:
        if not self.against:
            return math.nan
        return self.mean_square / self.against.mean_square if self.against.squares else math.inf

    @property
    def p(self) -> float:
        return float(fdtrc(self.freedom, self.against.freedom, self.f)) if self.against else math.nan


class Crossed:
    """Every operator measures every part equally often. Both are random effects."""

    def __init__(self, readings: Sequence[Reading], tolerance: float | None = None) -> None:
        self.parts, self.operators, self.values = _balanced(readings)
        self.tolerance = tolerance
        _require_scatter(self.values)
        parts, operators, trials = self.values.shape
        centred = self.values - self.values.mean()
        cells = centred.mean(2)
        by_part, by_operator = cells.mean(1, keepdims=True), cells.mean(0, keepdims=True)

        error = Source(parts * operators * (trials - 1), float(np.sum((centred - cells[..., None]) ** 2)))
        together = trials * float(np.sum((cells - by_part - by_operator) ** 2))
        self.interaction = Source((parts - 1) * (operators - 1), together, error)
        self.is_pooled = operators == 1 or self.interaction.p >= SIGNIFICANT
        if self.is_pooled:
            error = Source(error.freedom + self.interaction.freedom, error.squares + together)
        floor = error if self.is_pooled else self.interaction
        part = Source(parts - 1, operators * trials * float(np.sum(by_part**2)), floor)
        operator = Source(operators - 1, parts * trials * float(np.sum(by_operator**2)), floor)
        sources = {"Part": part, "Operator": operator, "Interaction": self.interaction, "Repeatability": error}
        self.anova = {
            name: source
            for name, source in sources.items()
            if source.freedom and not (self.is_pooled and source is self.interaction)
        }

        def variance(name: str, readings_in_mean: int) -> float:
            source = self.anova.get(name)
            excess = source.mean_square - source.against.mean_square if source and source.against else 0
            return max(0, excess) / readings_in_mean

        reproducibility = variance("Operator", parts * trials) + variance("Interaction", trials)
        gauge, between_parts = error.mean_square + reproducibility, variance("Part", operators * trials)
        self.variances = {
            "Gauge R&R": gauge,
            "Repeatability": error.mean_square,
            "Reproducibility": reproducibility,
            "Part to part": between_parts,
            "Total": gauge + between_parts,
        }
        self.categories = max(1, math.floor(1.41 * math.sqrt(between_parts / gauge)))

    def of_study(self, name: str = "Gauge R&R") -> float:
        return math.sqrt(self.variances[name] / self.variances["Total"])

    def of_tolerance(self, name: str = "Gauge R&R") -> float | None:
        return SIGMAS * math.sqrt(self.variances[name]) / self.tolerance if self.tolerance else None

    @property
    def share(self) -> float:
        """What it is judged by. A gauge that sorts parts answers to their tolerance."""
        return self.of_tolerance() or self.of_study()

    @property
    def is_fit(self) -> bool:
        return self.share <= 0.3


def _balanced(readings: Sequence[Reading]) -> tuple[list[str], list[str], Array]:
    """The parts, the operators, and the values by part, operator and trial."""
    cells = defaultdict[tuple[str, str], list[float]](list)
    for part, operator, value in readings:
        cells[part, operator].append(value)
    parts, operators = (list(dict.fromkeys(cell[side] for cell in cells)) for side in (0, 1))
    if len(parts) < FEWEST_PARTS:
        hint = " For a type 1 study, give --reference." * (len(parts) == 1)
        raise SetupError(f"an R&R study needs {FEWEST_PARTS} parts, and there are {len(parts)}. Ten are usual.{hint}")
    usual = Counter(map(len, cells.values())).most_common(1)[0][0]
    if usual < FEWEST_TRIALS:
        raise SetupError(
            f"each operator must measure each part {FEWEST_TRIALS} times or more, under the same name for the part"
        )
    counts = ((part, operator, len(cells.get((part, operator), ()))) for part in parts for operator in operators)
    odd = (f"part {part}{operator and ' by '}{operator} has {n}" for part, operator, n in counts if n != usual)
    if named := list(itertools.islice(odd, MOST_NAMED + 1)):
        raise SetupError(
            f"the study is unbalanced. Each part needs {usual} readings by each operator, but {_some(named)}"
        )
    return parts, operators, np.array([[cells[part, operator] for operator in operators] for part in parts])


def _require_scatter(repeats: Array) -> None:
    """Without any, the gauge would look perfect."""
    if np.ptp(repeats, axis=-1).max() <= ROUNDING * np.abs(repeats).max():
        raise SetupError(
            "the repeated readings are all equal, so their scatter is unknown. "
            "Put the part down and photograph it anew for each, and keep more digits"
        )


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:MOST_NAMED]) + " and more" * (len(names) > MOST_NAMED)
