"""What is kept of a part, and how to ask for it."""

import hashlib
import math
import random
from contextlib import suppress
from datetime import datetime, timezone
from functools import cached_property
from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator, BaseModel, Field

from passline import Angle, Area, Duration, ErrorCode, Inspection, InspectionError, Length, Ratio, Recipe, Verdict

Finding = Literal["confirmed", "disputed"]
PHOTOS = " (photos)"
"""Ends the name of the station under which uploaded photos are recorded."""
_chance = random.SystemRandom()


def _storable(longest: int) -> AfterValidator:
    """A file's name may not be UTF-8, and PostgreSQL takes neither NUL nor a long key. Either would block the queue."""
    return AfterValidator(lambda text: text.encode(errors="backslashreplace").decode().replace("\0", " ")[:longest])


def in_utc(time: datetime) -> datetime:
    """A time with no zone is in the box's own."""
    if not 1900 < time.year < 9000:
        raise ValueError(f"the year {time.year} is out of range")
    return time.astimezone(timezone.utc)


NAME_LENGTH, TEXT_LENGTH = 100, 2000
Name = Annotated[str, _storable(NAME_LENGTH)]
Key = Annotated[str, _storable(400)]
Text = Annotated[str, _storable(TEXT_LENGTH)]
Moment = Annotated[datetime, AfterValidator(in_utc)]


class Limit(BaseModel):
    """A rule. `low` and `high` bound the good values, where those are one range."""

    measurement: str
    rule: str
    warn: bool
    low: float | None = None
    high: float | None = None
    unit: str | None = None


class Setup(BaseModel):
    """What judged a part."""

    recipe_sha256: str
    models: dict[Text, dict[str, str]] = Field(description="For each model folder, the SHA-256 of its files.")
    calibrations: dict[str, str] = Field(default={}, description="For each camera, the SHA-256 of its calibration.")
    runtime: Text
    limits: list[Limit]

    @staticmethod
    def of(recipe: Recipe, runtime: str) -> "Setup":
        limits = []
        for warn, rules in (False, recipe.require), (True, recipe.warn):
            for rule in rules:
                low, high, unit = _in_base_unit(*rule.good_range)
                limits.append(Limit(measurement=rule.name, rule=rule.text, warn=warn, low=low, high=high, unit=unit))
        models = {str(model.path): model.info.sha256 for model in recipe.models}
        calibrations = {
            each.camera: hashlib.sha256(each.model_dump_json(include={"lens", "plane"}).encode()).hexdigest()
            for each in recipe.calibrations.values()
        }
        return Setup(
            recipe_sha256=recipe.sha256, models=models, calibrations=calibrations, runtime=runtime, limits=limits
        )

    @cached_property
    def key(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:24]

    def tolerance(self, measurement: str, unit: str | None) -> tuple[float | None, float | None]:
        """The tightest limits that `require` sets on a measurement in this unit."""
        own = [each for each in self.limits if (each.measurement, each.unit, each.warn) == (measurement, unit, False)]
        lows, highs = [each.low for each in own if each.low is not None], [e.high for e in own if e.high is not None]
        return max(lows, default=None), min(highs, default=None)


def _in_base_unit(low: float, high: float, unit: str) -> tuple[float | None, float | None, str | None]:
    kind = next((kind for kind in (Length, Area, Ratio, Angle, Duration) if unit in kind.units), None)
    size, unit = (kind.units[unit], kind.base_unit) if kind else (1, unit)
    lowest, highest = (float(f"{end * size:.8g}") if math.isfinite(end) else None for end in (low, high))
    return lowest, highest, unit or None


class Reading(BaseModel):
    """A measurement, as `inspect run --json` prints it."""

    value: bool | int | float | list[bool | int | float]
    unit: str | None

    @property
    def values(self) -> list[float]:
        return self.value if isinstance(self.value, list) else [self.value]


class Record(BaseModel):
    """One inspection. It is never changed once it is stored."""

    id: str
    time: Moment
    station: Name
    lot: Name = ""
    recipe: Name
    part: Key = Field(description="A file's name, a count, or the workpiece that a worker entered.")
    serial: Key | None = None
    verdict: Verdict
    marginal: bool = False
    reason: Text = Field(default="", description="Why the part did not pass, or is marginal.")
    cause: Annotated[str, _storable(200)] = Field(
        default="", description="The first rule missed, or the kind of ERROR."
    )
    code: int = 0
    measurements: dict[str, Reading] = {}
    texts: dict[str, Text | list[Text]] = {}
    missed: list[str] = Field(default=[], description="The rules that the part missed.")
    setup: Setup
    ms: float = 0
    analysis_ms: float = 0
    link_id: int | None = Field(default=None, description="The part's ID on the PLC link.")
    acknowledged: bool | None = None
    machine: Name = ""
    worker: Name = ""
    note: Text = ""
    review: Finding | None = Field(default=None, description="What the latest review found.")
    has_pictures: bool = False

    @property
    def name(self) -> str:
        """What people call the part."""
        return self.serial or self.part

    @staticmethod
    def of(inspection: Inspection, recipe: Recipe, setup: Setup, **where: str) -> "Record":
        """`where` gives `id`, `station`, and any of `lot`, `machine`, `worker` and `note`."""
        line, found = inspection.as_json(), {**inspection.measurements, **inspection.texts}
        missed = []
        for rule in (*recipe.require, *recipe.warn) if inspection.remark else ():
            with suppress(InspectionError):  # a rule that cannot be tested, such as one in the wrong unit
                missed += [rule] * bool(rule.name in found and rule.objection(found[rule.name]))
        if inspection.verdict is Verdict.ERROR:
            cause = ErrorCode(inspection.code).meaning
        else:
            cause = missed[0].text if missed and inspection.verdict is Verdict.FAIL else ""
        own = {
            "time": datetime.fromtimestamp(inspection.triggered, timezone.utc),
            "recipe": recipe.name,
            "marginal": bool(inspection.warnings),
            "reason": inspection.remark,
            "cause": cause,
            "code": int(inspection.code),
            "missed": [rule.text for rule in missed],
            "setup": setup,
            "analysis_ms": round(inspection.analysis_ms, 2),
            "link_id": line.pop("id", None),
        }
        return Record.model_validate(line | own | where)


def new_id(triggered: float) -> str:
    """Unique among stations with no need to ask the others. The time comes first, so that an index grows at its end."""
    return f"{int(triggered * 1000):012x}{_chance.getrandbits(48):012x}"


class Review(BaseModel):
    """A manager's word on a record."""

    time: Moment
    by: Name
    finding: Finding
    note: Text = ""


class Query(BaseModel):
    """Which records. What is left out does not narrow them down."""

    since: Moment | None = None
    until: Moment | None = Field(default=None, description="The first moment that is no longer included.")
    station: Name | None = None
    lot: Name | None = None
    recipe: Name | None = None
    verdict: Verdict | None = None
    marginal: bool | None = None
    serial: Key | None = None
    workpiece: Key | None = Field(default=None, description="A part's name or its serial number.")
    review: Finding | None = None
    photos: bool | None = Field(default=None, description="Only uploaded photos, or none of them.")

    def but(self, **changes: object) -> "Query":
        return Query.model_validate(dict(self) | changes)

    def for_yield(self) -> "Query":
        """Photos stay out of a yield and its charts, unless they or their station or workpiece are asked for."""
        asked = self.photos, self.station, self.workpiece, self.serial
        return self.but(photos=False) if all(each is None for each in asked) else self


class Count(NamedTuple):
    """How many parts of one kind there were, in the period from `start` or in all."""

    start: datetime | None
    verdict: Verdict
    marginal: bool
    cause: str
    parts: int
