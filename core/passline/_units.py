"""Numbers that know their unit."""

import math
import re
from functools import total_ordering
from typing import Any, ClassVar

from pydantic import AfterValidator
from pydantic_core import CoreSchema, core_schema
from typing_extensions import Self

from ._errors import InspectionError

NUMBER = r"[-+]?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?"
ROUNDING = 1e-9
"""A relative difference below this is none: 80 px2 at 0.1 mm/px are exactly 0.8 mm2."""
NEEDS_SCALE = "millimetres need a scale, such as `capture: {scale: 0.1 mm/px}`, or a station with a calibration"
LARGEST = 1e15
_SPELLINGS = str.maketrans({"²": "2", "^": None, "\u00b5": "u", "\u03bc": "u"})


def split_unit(text: str) -> tuple[float, str]:
    """Take `0.8 mm²` apart into 0.8 and `mm2`. A bare number has the unit ``."""
    if re.search(r"\d,\d", text):
        raise ValueError(f"write '{text}' with a decimal point and no comma")
    if re.search(r"\d[\s'\u2019]\d{3}", text):
        raise ValueError(f"write '{text}' with no thousands mark")
    match = re.fullmatch(rf"({NUMBER})(.*)", text.strip().replace("\N{MINUS SIGN}", "-"), re.DOTALL)
    if not match or not abs(float(match[1])) <= LARGEST:
        raise ValueError(f"'{text}' is not a number{f' up to {LARGEST:g}' if match else ''}")
    return float(match[1]), "".join(match[2].lower().translate(_SPELLINGS).split())


@total_ordering
class Quantity:
    """A number with a unit. One that was measured on a scaled picture knows its size in pixels as well."""

    __slots__ = ("pixels", "unit", "value")

    units: ClassVar[dict[str, float]]
    """Each unit's size in the first."""
    base_unit: ClassVar[str]
    """The first unit, in which values are kept."""
    pixel_unit: ClassVar[str | None] = None
    example: ClassVar[str]

    def __init_subclass__(cls) -> None:
        cls.base_unit = next(iter(cls.units))

    def __init__(self, value: float, unit: str, pixels: float | None = None) -> None:
        if unit == self.pixel_unit:
            pixels = value
        elif unit != self.base_unit:
            if unit not in self.units:
                raise ValueError(self._explain(value, unit))
            value, unit = value * self.units[unit], self.base_unit
        self.value, self.unit, self.pixels = float(value), unit, pixels

    @classmethod
    def _explain(cls, value: float, unit: str) -> str:
        if not unit:
            return f"{value:g} needs a unit, as in '{value:g} {cls.base_unit}'"
        known = ", ".join(filter(None, [*cls.units, cls.pixel_unit]))
        return f"'{unit}' is not a unit of {cls.__name__.lower()}. Choose from: {known}"

    @classmethod
    def parse(cls, text: object) -> Self:
        """Read a quantity as it is written in a recipe."""
        if text is None:
            raise ValueError(f"it is empty, but needs a value such as '{cls.example}'")
        return text if isinstance(text, cls) else cls(*split_unit(str(text)))

    @property
    def needs_scale(self) -> bool:
        """Whether this is a size in millimetres, which pixels alone cannot be compared with."""
        return self.pixel_unit is not None and self.pixels is None

    def to(self, unit: str) -> float:
        """The number of `unit` in this quantity."""
        if unit == self.unit:
            return self.value
        if unit == self.pixel_unit:
            if self.pixels is None:
                raise InspectionError(f"{self} was not measured in pixels, so it has no size in {unit}")
            return self.pixels
        if unit not in self.units:
            raise ValueError(self._explain(self.value, unit))
        if self.unit == self.pixel_unit:
            raise InspectionError(NEEDS_SCALE)
        return self.value / self.units[unit]

    def _shared_unit(self, other: "Quantity") -> str:
        if type(other) is not type(self):
            raise TypeError(f"{self} and {other} are different kinds of quantity")
        if self.unit == other.unit:
            return self.unit
        if self.needs_scale or other.needs_scale:
            raise InspectionError(NEEDS_SCALE)
        return other.unit if other.unit == self.pixel_unit else self.unit

    def _compare(self, other: "Quantity") -> int:
        unit = self._shared_unit(other)
        left, right = self.to(unit), other.to(unit)
        if math.isnan(left - right):
            raise InspectionError(f"cannot compare {self} with {other}")
        return 0 if math.isclose(left, right, rel_tol=ROUNDING) else 1 if left > right else -1

    def __eq__(self, other: object) -> bool:
        return self._compare(other) == 0 if isinstance(other, type(self)) else NotImplemented

    def __lt__(self, other: Self) -> bool:
        return self._compare(other) < 0

    def __hash__(self) -> int:
        return hash(type(self))  # equal quantities can differ in unit, and so in every number

    def __add__(self, other: Self) -> Self:
        unit = self._shared_unit(other)
        pixels = None if self.pixels is None or other.pixels is None else self.pixels + other.pixels
        return type(self)(self.to(unit) + other.to(unit), unit, pixels)

    def __radd__(self, zero: int) -> Self:
        return self if zero == 0 else NotImplemented  # where sum() starts

    def __sub__(self, other: Self) -> Self:
        return self + other * -1

    def __mul__(self, factor: float) -> Self:
        return type(self)(self.value * factor, self.unit, None if self.pixels is None else self.pixels * factor)

    __rmul__ = __mul__

    def __truediv__(self, divisor: float) -> Self:
        return self * (1 / divisor)

    def __abs__(self) -> Self:
        return self * math.copysign(1, self.value)

    def ratio_to(self, whole: Self) -> "Ratio":
        """This quantity as a share of another of its kind."""
        if self.unit == whole.unit:
            return Ratio(100 * self.value / whole.value, "%")
        unit = self._shared_unit(whole)
        return Ratio(100 * self.to(unit) / whole.to(unit), "%")

    def __str__(self) -> str:
        return f"{self.value:g} {self.unit}"

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.value!r}, {self.unit!r})"

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: Any) -> CoreSchema:
        return core_schema.no_info_plain_validator_function(cls.parse, serialization=core_schema.to_string_ser_schema())

    @classmethod
    def __get_pydantic_json_schema__(cls, *_: Any) -> dict[str, Any]:
        return {"type": "string", "pattern": rf"^{NUMBER}\s*[^\d\s.]", "examples": [cls.example]}


class Length(Quantity):
    """A distance, in millimetres or pixels."""

    units: ClassVar = {"mm": 1, "um": 1e-3, "cm": 10, "m": 1e3, "in": 25.4}
    pixel_unit = "px"
    example = "2 mm"


class Area(Quantity):
    """A surface, in square millimetres or pixels."""

    units: ClassVar = {f"{unit}2": size**2 for unit, size in Length.units.items()}
    pixel_unit = "px2"
    example = "0.8 mm2"


class Ratio(Quantity):
    """A share of a whole, in per cent."""

    units: ClassVar = {"%": 1, "ppm": 1e-4}
    example = "33 %"


class Angle(Quantity):
    """An angle, in degrees."""

    units: ClassVar = {"deg": 1, "°": 1, "rad": math.degrees(1)}
    example = "45 deg"


class Duration(Quantity):
    """A span of time, in milliseconds."""

    units: ClassVar = {"ms": 1, "us": 1e-3, "s": 1e3, "min": 6e4}
    example = "200 ms"


class Scale(Quantity):
    """The side of one pixel on the part."""

    units: ClassVar = {f"{unit}/px": size for unit, size in Length.units.items()}
    example = "0.1 mm/px"


def _positive(quantity: Quantity) -> Quantity:
    if quantity.value <= 0:
        raise ValueError(f"{quantity} must be more than zero")
    return quantity


Positive = AfterValidator(_positive)
"""Marks a setting, as in `Annotated[Length, Positive]`."""


def mm(value: float) -> Length:
    """A length in millimetres."""
    return Length(value, "mm")


def px(value: float) -> Length:
    """A length in pixels."""
    return Length(value, "px")


def mm2(value: float) -> Area:
    """An area in square millimetres."""
    return Area(value, "mm2")


def px2(value: float) -> Area:
    """An area in pixels."""
    return Area(value, "px2")


def percent(value: float) -> Ratio:
    """A ratio in per cent."""
    return Ratio(value, "%")


def deg(value: float) -> Angle:
    """An angle in degrees."""
    return Angle(value, "deg")


def ms(value: float) -> Duration:
    """A duration in milliseconds."""
    return Duration(value, "ms")
