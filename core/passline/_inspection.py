"""The result of inspecting one part."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, IntEnum
from typing import Any, TypeAlias

from ._profile import Profile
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
    WORKER_LOST = 30004
    MISSED = 30005
    ABANDONED = 30006
    TOO_CLOSE = 30007

    @property
    def meaning(self) -> str:
        return (
            "no usable frame",
            "a step failed, or the picture was blank",
            "the deadline passed",
            "the process that had the part hung or died",
            "the part was out of view before its pictures were complete",
            "the part was given up for a fault, a lost link or a stop",
            "the part was too close to another on the conveyor",
        )[self - ErrorCode.NO_FRAME]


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
    """What each step gave, pictures included, as far as the steps got. Behind a link: frames, masks and regions."""
    id: int = 0
    """Behind a link: the part's ID there."""
    recipe: int = 0
    """The number by which the PLC picked the recipe."""
    acknowledged: bool | None = None
    """Whether a tracking PLC read the verdict, or the conveyor's diverter opened for the part."""
    dropped: int = 0
    """In `publish` mode: how many of the cameras' turns went unused just before this one, as the station was busy."""
    texts: Mapping[str, str | tuple[str, ...]] = field(default_factory=dict)
    """The results that are text, such as the codes that were read."""
    serial: str | None = None
    """The text that the recipe's `serial` names, if the steps got that far."""
    triggered: float = field(default_factory=time.time, compare=False)
    """When, in seconds since 1970."""
    analysis_ms: float = 0.0
    """How much of `ms` the steps and rules took."""
    runtime: str = ""
    """The runtime and precision of the models, if there are any."""
    profile: Profile | None = field(default=None, repr=False)
    """What each stage took, if that was asked for."""

    @property
    def remark(self) -> str:
        """What to show people beside the verdict: the reason, or why a part is marginal."""
        return self.reason or "; ".join(f"marginal: {warning}" for warning in self.warnings)

    @property
    def is_plain(self) -> bool:
        """Whether it is neither rejected nor marginal."""
        return not self.warnings and self.verdict in (Verdict.PASS, Verdict.MEASURED)

    def as_json(self) -> dict[str, Any]:
        """The line that `inspect run --json` prints."""
        line: dict[str, Any] = {
            "part": self.part,
            "verdict": self.verdict.value,
            "reason": self.reason,
            "ms": round(self.ms, 2),
            "measurements": {name: _as_json(value) for name, value in self.measurements.items()},
        }
        extras: dict[str, Any] = {"warnings": list(self.warnings), "id": self.id, "recipe": self.recipe}
        extras |= {"serial": self.serial, "texts": dict(self.texts), "dropped": self.dropped}
        line |= {key: value for key, value in extras.items() if value}
        return line if self.acknowledged is None else line | {"acknowledged": self.acknowledged}


def magnitude(number: Number) -> float:
    return number.value if isinstance(number, Quantity) else number


def _as_json(measurement: Measurement) -> dict[str, Any]:
    numbers = measurement if isinstance(measurement, tuple) else (measurement,)
    values = [float(f"{value:.12g}") if isinstance(value, float) else value for value in map(magnitude, numbers)]
    unit = numbers[0].unit if numbers and isinstance(numbers[0], Quantity) else None
    return {"value": values if isinstance(measurement, tuple) else values[0], "unit": unit}
