"""Shares of counted things, with exact confidence bounds."""

import math
from typing import NamedTuple

CONFIDENCE = 0.95


class Rate(NamedTuple):
    """Each bound is Clopper and Pearson's, and one-sided: alone, it holds with 95 % confidence."""

    hits: int
    tries: int

    @property
    def share(self) -> float:
        return self.hits / self.tries if self.tries else math.nan

    @property
    def most(self) -> float:
        from scipy.special import betaincinv

        misses = self.tries - self.hits
        return float(betaincinv(self.hits + 1, misses, CONFIDENCE)) if misses else 1.0

    @property
    def least(self) -> float:
        return 1 - Rate(self.tries - self.hits, self.tries).most

    def __str__(self) -> str:
        return f"{self.hits:,} of {self.tries:,}"


def per_cent(share: float, *, up: bool = False) -> str:
    """Rounded down, or `up`, so that a bound claims no more than was shown."""
    step = min(0.1, 10 ** math.floor(math.log10(10 * share))) if share else 1
    steps = round(100 * share / step, 6)
    return f"{(math.ceil(steps) if up else math.floor(steps)) * step:.6g} %"
