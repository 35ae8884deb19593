"""The result of inspecting one part."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, IntEnum
from typing import Any, TypeAlias

from ._units import Quantity

Number: TypeAlias = bool | int | float | Quantity
Measurement: TypeAlias = Number | tuple[Number, ...]


class Verdict(str, Enum):
    """Only PASS lets a part through."""

    PASS = "PASS"
    FAIL = "FAIL"
    ERROR = "ERROR"
    MEASURED = "MEASURED"

    def __str__(self) -> str:
        return self.value


class ErrorCode(IntEnum):
    """The reason codes of ERROR. Those of rules are lower."""

    NO_FRAME = 30001
    STEP_FAILED = 30002
    TOO_LATE = 30003


@dataclass(slots=True)
class Inspection:
    """A part's verdict, with the reason and the evidence."""

    part: str
    verdict: Verdict
    reason: str = ""
    code: int = 0
    """For the PLC: the code of the first rule that failed, or an `ErrorCode`."""
    ms: float = 0.0
    measurements: Mapping[str, Measurement] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    """The `warn` rules that a marginal part missed."""
    results: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """What each step gave, pictures included, as far as the steps got."""

    @property
    def remark(self) -> str:
        """What to show people beside the verdict: the reason, or why a part is marginal."""
        return self.reason or "; ".join(f"marginal: {warning}" for warning in self.warnings)

    def as_json(self) -> dict[str, Any]:
        """The line that `inspect run --json` prints."""
        line = {
            "part": self.part,
            "verdict": self.verdict.value,
            "reason": self.reason,
            "ms": round(self.ms, 2),
            "measurements": {name: _as_json(value) for name, value in self.measurements.items()},
        }
        return line | {"warnings": list(self.warnings)} if self.warnings else line


def magnitude(number: Number) -> float:
    return number.value if isinstance(number, Quantity) else number


def _as_json(measurement: Measurement) -> dict[str, Any]:
    numbers = measurement if isinstance(measurement, tuple) else (measurement,)
    values = [float(f"{value:.12g}") if isinstance(value, float) else value for value in map(magnitude, numbers)]
    unit = numbers[0].unit if numbers and isinstance(numbers[0], Quantity) else None
    return {"value": values if isinstance(measurement, tuple) else values[0], "unit": unit}
