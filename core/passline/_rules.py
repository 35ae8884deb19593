"""Rules: one-line comparisons, and the words for a part that misses one."""

import math
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from ._errors import SetupError, suggest
from ._inspection import Number
from ._plan import UNKNOWN, Wire
from ._scope import Scope
from ._units import NEEDS_SCALE, ROUNDING, Quantity, split_unit

# Each operator as a range around its limit: whether it is closed below, closed above, and the value belongs inside.
OPERATORS = {
    ">=": (True, False, True),
    "<": (True, False, False),
    "<=": (False, True, True),
    ">": (False, True, False),
    "==": (True, True, True),
    "!=": (True, True, False),
}
_SPELLINGS = str.maketrans(
    {"≤": "<=", "≥": ">=", "≠": "!="} | dict.fromkeys("“”„", '"') | dict.fromkeys("\u2018\u2019", "'")
)
_RULE = re.compile(r"(?:(?P<quantifier>every|no) )?(?P<name>[^\W\d][\w.]*) ?(?P<test>.*)")
_TEST = re.compile(r"in (?P<low>.+?) ?\.\. ?(?P<high>.+)|(?P<operator>[<>=!]+) ?(?P<limit>.+)|like (?P<pattern>.+)")


@dataclass(frozen=True)
class Limits:
    """A range that a value must lie inside, or outside."""

    low: float
    high: float
    inside: bool
    unit: str = ""
    digits: int = 3
    """How many digits the limits were written with, and so the fewest to show a value with."""

    @staticmethod
    def between(low: float, high: float, inside: bool, unit: str) -> "Limits":
        digits = max(3, *(len(f"{end:.12g}".replace(".", "").strip("-0")) for end in (low, high)))
        return Limits(low - ROUNDING * abs(low), high + ROUNDING * abs(high), inside, unit, digits)

    def admit(self, number: Number) -> bool:
        value = number.to(self.unit) if isinstance(number, Quantity) else number
        return (self.low <= value <= self.high) == self.inside

    def show(self, number: Number) -> str:
        """The number in the limits' unit, with digits enough that it is seen on its own side of them."""
        if isinstance(number, int):
            return str(number).lower()
        value = number.to(self.unit) if isinstance(number, Quantity) else number
        within = self.low <= value <= self.high
        for digits in range(self.digits, 18):
            text = f"{value:.{digits}g}"
            if "e+" not in text and (self.low <= float(text) <= self.high) == within:
                break
        return f"{text} {self.unit}".rstrip()


@dataclass(frozen=True)
class Pattern:
    """What a text must be like: `*` stands for any characters, `?` for one, and `[0-9]` for one of those."""

    wanted: str

    def admit(self, text: str) -> bool:
        return bool(text) and fnmatchcase(text, self.wanted)

    def show(self, text: str) -> str:
        return repr(text)


_TRUE = Limits(0, 0, inside=False)


@dataclass(frozen=True)
class Rule:
    """A test of one measurement or text."""

    text: str
    code: int
    name: str
    quantifier: str | None
    test: str
    limits: Limits | Pattern

    @property
    def good_range(self) -> tuple[float, float, str]:
        """The ends of the values that meet the rule, and their unit. Both are infinite unless those are one range."""
        if isinstance(limits := self.limits, Pattern):
            return -math.inf, math.inf, ""
        if limits.inside != (self.quantifier == "no"):
            return limits.low, limits.high, limits.unit
        low = limits.high if limits.low == -math.inf else -math.inf
        return low, limits.low if limits.high == math.inf else math.inf, limits.unit

    def objection(self, measurement: Any) -> str | None:
        """Why the measurement misses this rule, or None if the rule holds."""
        if not isinstance(measurement, tuple):
            return None if self.limits.admit(measurement) else self._explain(measurement)
        wanted = self.quantifier == "every"
        if wanted and not measurement:
            return f"no {self.name} was measured, needs {self.text}"
        misses = [number for number in measurement if self.limits.admit(number) != wanted]
        if not misses:
            return None
        among = f" ({len(misses)} of {len(measurement)} miss)" if len(measurement) > 1 else ""
        return self._explain(misses[0]) + among

    def _explain(self, number: Any) -> str:
        needed = self.text if self.quantifier == "no" else self.test
        return f"{self.name} is {self.limits.show(number)}{needed and ', needs '}{needed}"


def parse_rule(text: str, code: int, scope: Scope) -> Rule | None:
    """The rule written as `text`, or None if it tests a step that has a problem of its own."""
    text = " ".join(text.translate(_SPELLINGS).split())
    match = _RULE.fullmatch(text)
    if not match or (match["test"] and not _TEST.fullmatch(match["test"])):
        raise SetupError(f"'{text}' is not a rule. Write one like `count == 0` or `every diameter in 39.8..40.2 mm`")
    wire = scope.named(match["name"])
    if wire.kind is UNKNOWN:
        return None
    _check_shape(wire, match["quantifier"], match["test"])
    try:
        limits = _parse_test(match["test"], wire) if match["test"] else _TRUE
    except ValueError as error:
        raise SetupError(f"{match['name']}: {error}") from None
    return Rule(text, code, wire.name, match["quantifier"], match["test"], limits)


def _check_shape(wire: Wire, quantifier: str | None, test: str) -> None:
    if not wire.kind.is_reported:
        raise SetupError(f"'{wire.name}' is {wire.kind}, not a measurement. Measure it with a step such as `count`")
    if wire.kind.series and not quantifier:
        raise SetupError(f"'{wire.name}' is a series. Start the rule with `every` or `no`")
    if quantifier and not wire.kind.series:
        raise SetupError(f"'{wire.name}' is a single value. Leave out `{quantifier}`")
    if wire.kind.is_text != test.startswith("like "):
        wanted = f"text. Test it as in `{wire.name} like AB-*`" if wire.kind.is_text else "not text, as `like` needs"
        raise SetupError(f"'{wire.name}' is {wanted}")
    if wire.kind.item is bool and test:
        raise SetupError(f"'{wire.name}' is true or false. Name it alone, with no comparison")
    if wire.kind.item is not bool and not test:
        raise SetupError(f"'{wire.name}' is a number. Compare it with a limit")


def _parse_test(test: str, wire: Wire) -> Limits | Pattern:
    match = _TEST.fullmatch(test)
    assert match
    if pattern := match["pattern"]:
        return Pattern(pattern[1:-1] if re.fullmatch(r"'.*'|\".*\"", pattern) else pattern)
    if operator := match["operator"]:
        if operator not in OPERATORS:
            hint = suggest({"=>": ">=", "=<": "<=", "<>": "!="}.get(operator, operator * 2), OPERATORS)
            raise ValueError(f"'{operator}' is not a comparison. {hint}")
        limit, unit = _parse_limit(match["limit"], wire)
        below, above, inside = OPERATORS[operator]
        return Limits.between(limit if below else -math.inf, limit if above else math.inf, inside, unit)
    if "..." in test:  # `0...5` would end at .5
        raise ValueError("write a range with two dots, as in `0..5` or `0..0.5`")
    high, unit = _parse_limit(match["high"], wire)
    low, low_unit = split_unit(match["low"])
    if low_unit not in ("", unit):
        raise ValueError("write both ends of a range in the same unit")
    if low > high:
        raise ValueError("write the lower end of a range first")
    return Limits.between(low, high, True, unit)


def _parse_limit(text: str, wire: Wire) -> tuple[float, str]:
    limit, unit = split_unit(text)
    if re.search("[<>=]", unit):
        raise ValueError("a rule holds one comparison. Write each as a rule of its own")
    if not issubclass(wire.kind.item, Quantity):
        if unit:
            raise ValueError(f"this is a plain number, so leave out '{unit}'")
    elif wire.kind.item(limit, unit).needs_scale and not wire.scaled:
        raise ValueError(NEEDS_SCALE)
    return limit, unit
