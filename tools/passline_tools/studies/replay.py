"""Judges parts again, and keeps count of what changed. Its memory does not grow with their number."""

import random
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum
from typing import Any, NamedTuple

from passline import Engine, InspectionError, Verdict
from passline_plugins.records.pictures import THUMBNAIL_SIDE

from ..overlay import overlay_jpeg
from .parts import Judgement, Part, Quality, batches
from .pool import Pool
from .rates import Rate

MOST_LISTED, MOST_SHOWN, MOST_POINTS = 500, 6, 400


class Finding(str, Enum):
    """What is most worth saying about a part, worst first."""

    ESCAPE = "escape"
    LET_THROUGH = "reject now passes"
    NEW_ERROR = "new error"
    UNREADABLE = "unreadable"
    BAD_NOT_KEPT = "bad and not kept"
    BAD_IN_ERROR = "bad and still in error"
    FALSE_REJECT = "false reject"
    FLIPPED = "flipped"
    NOT_KEPT = "not kept"
    FIRST_VERDICT = "first verdict"
    NONE = ""


MISSING = Finding.UNREADABLE, Finding.BAD_NOT_KEPT, Finding.NOT_KEPT
UNJUDGED = Finding.NEW_ERROR, Finding.UNREADABLE, Finding.BAD_NOT_KEPT, Finding.BAD_IN_ERROR
"""Any of these leaves a replay incomplete."""


class Outcome(NamedTuple):
    part: str
    record: str
    time: datetime | None
    quality: Quality
    before: Judgement | None
    after: Judgement | None
    missing: str = ""
    """Why there is no `after`."""
    kept: bool = True

    @property
    def flipped(self) -> bool:
        return bool(self.before and self.after and self.before.by_recipe and self.before.verdict != self.after.verdict)

    @property
    def finding(self) -> Finding:
        if not self.kept:
            return Finding.BAD_NOT_KEPT if self.quality == "bad" else Finding.NOT_KEPT
        if not self.after:
            return Finding.UNREADABLE
        was, now = self.before and self.before.verdict, self.after.verdict
        if now is Verdict.PASS and self.quality == "bad":
            return Finding.ESCAPE
        if now is Verdict.PASS and self.flipped and was is not Verdict.MEASURED and not self.quality:
            return Finding.LET_THROUGH
        if now is Verdict.ERROR and was is not Verdict.ERROR:
            return Finding.NEW_ERROR
        if now is Verdict.ERROR and self.quality == "bad":
            return Finding.BAD_IN_ERROR
        if now in (Verdict.FAIL, Verdict.ERROR) and self.quality == "good":
            return Finding.FALSE_REJECT
        if self.before and not self.before.by_recipe:
            return Finding.FIRST_VERDICT
        return Finding.FLIPPED if self.flipped else Finding.NONE

    def as_json(self) -> dict[str, Any]:
        line = {"part": self.part, "record": self.record, "known": self.quality, "finding": self.finding.value}
        sides = {
            name: side and {"verdict": side.verdict.value, "reason": side.reason, "measurements": side.measurements}
            for name, side in (("before", self.before), ("after", self.after))
        }
        return line | {"flipped": self.flipped, "missing": self.missing} | sides


def replayed(pool: Pool, parts: Iterable[Part], count: int) -> Iterator[tuple[Part, Outcome]]:
    """In their order. `count` need only be near their number."""
    in_work: deque[Part] = deque()

    def handed_out() -> Iterator[list[Part]]:
        for batch in batches(parts, count, pool.workers):
            in_work.extend(batch)
            yield batch

    for outcome in pool.map(_rejudge, handed_out()):
        yield in_work.popleft(), outcome


def _rejudge(engines: Sequence[Engine], parts: list[Part]) -> list[Outcome]:
    """By the first engine. If there is a second, that says what was before."""
    outcomes = []
    for part in parts:
        known = part.name, part.record, part.time, part.quality
        try:
            frames = part.frames()
        except InspectionError as error:
            outcomes.append(Outcome(*known, part.before, None, str(error), kept=bool(part.pictures)))
        else:
            after, *before = (Judgement.of(engine.inspect(frames)) for engine in engines)
            outcomes.append(Outcome(*known, before[0] if before else part.before, after))
    return outcomes


def overlays(engines: Sequence[Engine], part: Part) -> list[list[bytes]]:
    """A small JPEG from each engine. None if the part's pictures have gone since it was judged."""
    try:
        frames = part.frames()
    except InspectionError:
        return [[]]
    return [[overlay_jpeg(each.recipe, each.inspect(frames), THUMBNAIL_SIDE) for each in engines]]


class Point(NamedTuple):
    before: float | None
    after: float
    quality: Quality


@dataclass
class Movement:
    """Of one measurement. A series is compared value by value, where it is as long as before."""

    compared: int = 0
    changed: int = 0
    unmatched: int = 0
    """Parts on which it has another number of values, or another unit."""
    total: float = 0
    largest: float = 0
    largest_at: str = ""
    points: list[Point] = field(default_factory=list)
    """A fair sample."""
    _seen: int = 0
    _chance: random.Random = field(default_factory=lambda: random.Random(0))

    def add(self, outcome: Outcome, before: dict[str, Any] | None, after: dict[str, Any] | None) -> None:
        old, new = _values(before), _values(after)
        comparable = bool(before and after and len(old) == len(new) and before["unit"] == after["unit"])
        self.unmatched += bool(outcome.before and outcome.before.by_recipe and not comparable)
        for index, value in enumerate(new):
            self._sample(Point(old[index] if comparable else None, value, outcome.quality))
            if comparable:
                shift = value - old[index]
                self.compared, self.changed, self.total = (
                    self.compared + 1,
                    self.changed + bool(shift),
                    self.total + shift,
                )
                if abs(shift) > abs(self.largest):
                    self.largest, self.largest_at = shift, outcome.part

    def _sample(self, point: Point) -> None:
        self._seen += 1
        if len(self.points) < MOST_POINTS:
            self.points.append(point)
        elif (place := int(self._chance.random() * self._seen)) < MOST_POINTS:
            self.points[place] = point


def _values(reading: dict[str, Any] | None) -> list[float]:
    value = reading["value"] if reading else []
    return value if isinstance(value, list) else [value]


class Tally:
    def __init__(self) -> None:
        self.findings: Counter[Finding] = Counter()
        self.flips: Counter[tuple[Verdict, Verdict]] = Counter()
        self.verdicts: Counter[tuple[Quality, Verdict]] = Counter()
        self.listed: defaultdict[Finding, list[Outcome]] = defaultdict(list)
        self.examples: list[tuple[Finding, Part]] = []
        self.movements: defaultdict[str, Movement] = defaultdict(Movement)
        self.units: dict[str, str] = {}
        self.runtimes: dict[str, set[str]] = {"before": set(), "after": set()}
        self.compared = 0

    def add(self, part: Part, outcome: Outcome) -> None:
        finding, before, after = outcome.finding, outcome.before, outcome.after
        self.findings[finding] += 1
        if finding is not Finding.NONE and self.findings[finding] <= MOST_LISTED:
            self.listed[finding].append(outcome)
        if not after:
            return
        if finding not in (Finding.NONE, Finding.FIRST_VERDICT) and self.findings[finding] <= MOST_SHOWN:
            self.examples.append((finding, part))
        self.verdicts[outcome.quality, after.verdict] += 1
        self.runtimes["after"].add(after.runtime)
        if before and before.by_recipe:
            self.compared += 1
            self.runtimes["before"].add(before.runtime)
            if outcome.flipped:
                self.flips[before.verdict, after.verdict] += 1
        earlier = before.measurements if before else {}
        for name in after.measurements | earlier:
            now = after.measurements.get(name)
            self.movements[name].add(outcome, earlier.get(name), now)
            if now and now["unit"]:
                self.units[name] = now["unit"]

    @property
    def lets_through(self) -> bool:
        return bool(self.findings[Finding.ESCAPE] or self.findings[Finding.LET_THROUGH])

    @property
    def unjudged(self) -> int:
        """With no verdict but ERROR, that is every part."""
        if all(verdict is Verdict.ERROR for _, verdict in self.verdicts):
            return self.findings.total()
        return sum(self.findings[each] for each in UNJUDGED)

    @property
    def is_complete(self) -> bool:
        """A station keeps few of its passes, so only a part that is known to be bad must have been kept."""
        return bool(self.verdicts) and not self.unjudged

    @property
    def escapes(self) -> Rate:
        """A bad part in ERROR does not count: it is rejected, but shows nothing of what the recipe finds."""
        passed = self.verdicts["bad", Verdict.PASS]
        return Rate(passed, passed + self.verdicts["bad", Verdict.FAIL])

    @property
    def false_rejects(self) -> Rate:
        rejected = self.verdicts["good", Verdict.FAIL] + self.verdicts["good", Verdict.ERROR]
        return Rate(rejected, rejected + self.verdicts["good", Verdict.PASS])
