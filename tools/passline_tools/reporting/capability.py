"""How well a process keeps within its limits."""

import math
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from passline import Verdict
from passline_plugins.records.record import Record, Setup

from .wording import labelled

D2 = 1.128
"""The mean range of two normal values, in standard deviations."""
FEWEST = 25
CHARTED = 500


@dataclass
class Process:
    """One measurement of one recipe on one station, in the order of the parts."""

    station: str
    recipe: str
    name: str
    unit: str | None
    low: float | None = None
    high: float | None = None
    parts: int = 0
    count: int = 0
    """Of values."""
    mean: float = 0
    latest: deque[float] = field(default_factory=lambda: deque(maxlen=CHARTED))
    _squares: float = 0
    _ranges: float = 0

    def add(self, values: Sequence[float]) -> None:
        """Those of one part."""
        self.parts += 1
        for value in values:
            self._ranges += abs(value - self.latest[-1]) if self.latest else 0
            self.latest.append(value)
            self.count += 1
            step = value - self.mean
            self.mean += step / self.count
            self._squares += step * (value - self.mean)

    @property
    def is_series(self) -> bool:
        return self.count > self.parts

    @property
    def label(self) -> str:
        return labelled(self.name, self.unit)

    @property
    def sigma_within(self) -> float:
        """From part to part, by the mean moving range. A drift does not count.

        NaN for a series that varies: its neighbouring values are of one part, and far more alike than two parts are.
        """
        if self.is_series and self._ranges:
            return math.nan
        return self._ranges / max(1, self.count - 1) / D2

    @property
    def sigma_overall(self) -> float:
        return math.sqrt(self._squares / max(1, self.count - 1))

    @property
    def control_limits(self) -> tuple[float, float]:
        sigma = self.sigma_overall if self.is_series else self.sigma_within
        return self.mean - 3 * sigma, self.mean + 3 * sigma

    def indices(self, sigma: float) -> tuple[float | None, float | None]:
        """Cp and Cpk for `sigma_within`, Pp and Ppk for `sigma_overall`. None where one would mean nothing."""
        low, high = -math.inf if self.low is None else self.low, math.inf if self.high is None else self.high
        if self.parts < FEWEST or not sigma or math.isnan(sigma) or low == high:
            return None, None
        spread, centred = (high - low) / (6 * sigma), min(high - self.mean, self.mean - low) / (3 * sigma)
        return spread if math.isfinite(spread) else None, centred if math.isfinite(centred) else None


def by_title(measured: Sequence[Process]) -> dict[str, Process]:
    """A title names the recipe and the station only where there are several."""
    mixed = len({(each.station, each.recipe) for each in measured}) > 1
    return {each.label + f", {each.recipe} on {each.station}" * mixed: each for each in measured}


def processes(records: Iterable[Record]) -> list[Process]:
    """From records that come oldest first. The limits are the last one's, and a part in ERROR does not count."""
    found: dict[tuple[str, str, str, str | None], Process] = {}
    setups: dict[tuple[str, str, str, str | None], Setup] = {}
    for record in records:
        for name, reading in record.measurements.items() if record.verdict is not Verdict.ERROR else ():
            key = record.station, record.recipe, name, reading.unit
            if values := [value for value in reading.values if not isinstance(value, bool)]:
                (found.get(key) or found.setdefault(key, Process(*key))).add(values)
                setups[key] = record.setup
    for key, process in found.items():
        process.low, process.high = setups[key].tolerance(process.name, process.unit)
    return list(found.values())
