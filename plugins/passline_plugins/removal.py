"""From the area of the sparks to the material that is being ground away, by the user's own measurements."""

from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np
from pydantic import model_validator
from typing_extensions import Self

from passline import Area, Array, InspectionError, NamedByPath, Quantity, SetupError, step

from .spreadsheet import Sheet

FEWEST_AREAS = 3
LEAST_EXPLAINED = 0.7
"""Of the variance of the rates. Below it, the sparks say too little about them."""


class RemovalRate(Quantity):
    """A volume in a time, in cubic millimetres a second."""

    units: ClassVar = {"mm3/s": 1, "mm3/min": 1 / 60, "cm3/s": 1e3, "cm3/min": 1e3 / 60, "in3/min": 25.4**3 / 60}
    example = "5 mm3/s"


class Fit(NamedTuple):
    unit: str
    areas: Array
    rates: Array
    error: float


class Curve(NamedByPath):
    """A CSV file with the columns `area` and `rate`. A recipe gives just its path."""

    what: ClassVar = "a CSV file"

    @model_validator(mode="after")
    def _fits(self) -> Self:
        self.fit  # noqa: B018 - made now, so that a bad file is reported with the recipe's other problems
        return self

    def __str__(self) -> str:
        unit, areas, _, error = self.fit
        return f"{self.path.name} (up to {areas[-1]:g} {unit}, RMS error {error:.2g} mm3/s)"

    @cached_property
    def fit(self) -> Fit:
        sheet = Sheet(self.path, "area", "rate")
        area, rate = _one(Area, sheet, "area"), _one(RemovalRate, sheet, "rate")
        areas, rates = np.array(sheet.numbers("area", "rate")) * [[area.value], [rate.value]]
        areas, rates = areas[areas != 0], rates[areas != 0]
        if len(set(areas)) < FEWEST_AREAS or min(*areas, *rates) < 0:
            raise SetupError(f"{self.path} needs {FEWEST_AREAS} or more different areas, and no negative number")
        knots, heights = _rising(areas, rates)
        misses = np.interp(areas, knots, heights) - rates
        if not np.mean(misses**2) < (1 - LEAST_EXPLAINED) * rates.var():
            raise SetupError(f"{self.path}: the rate does not rise with the area, so there is no curve to fit")
        return Fit(area.unit, knots, heights, float(np.sqrt(np.mean(misses**2))))


@step
def removal_rate(area: Area, *, curve: Curve) -> RemovalRate:
    """The material removal rate that goes with this area of sparks, by a `curve` through your own measurements.

    No sparks give zero. An area beyond the largest that was measured is ERROR.
    """
    unit, areas, rates, _ = curve.fit
    if area.to(unit) > areas[-1]:
        raise InspectionError(f"{area.to(unit):g} {unit} is beyond {curve}. Add measurements of heavier cuts")
    return RemovalRate(float(np.interp(area.to(unit), areas, rates)), "mm3/s")


def _one(kind: type[Quantity], sheet: Sheet, name: str) -> Quantity:
    """One of the unit that a column is in."""
    try:
        return kind.parse(f"1 {sheet.unit(name)}")
    except ValueError:
        known = ", ".join(filter(None, [kind.pixel_unit, *kind.units]))
        raise SetupError(f"{sheet.path}: the heading of the {name} needs one of these in brackets: {known}") from None


def _rising(areas: Array, rates: Array) -> tuple[Array, Array]:
    """The corners of a line from zero that never falls: neighbours that would make it fall are averaged."""
    pools: list[Array] = []
    levels, groups, counts = np.unique(areas, return_inverse=True, return_counts=True)
    for pool in np.column_stack([levels * counts, np.bincount(groups, rates), counts]):
        while pools and pools[-1][1] / pools[-1][2] >= pool[1] / pool[2]:
            pool = pool + pools.pop()
        pools.append(pool)
    area_sums, rate_sums, sizes = np.transpose(pools)
    return np.r_[0, area_sums / sizes, levels[-1]], np.r_[0, rate_sums / sizes, rate_sums[-1] / sizes[-1]]
