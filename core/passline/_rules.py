"""Rules: one-line comparisons, and the words for a part that misses one."""

import re
from dataclasses import dataclass

from ._errors import SetupError, suggest
from ._inspection import Measurement, Number
from ._plan import UNKNOWN, Wire
from ._scope import Scope
from ._units import NEEDS_SCALE, Quantity, compare, split_unit

# Each operator, with the outcomes of compare() that satisfy it.
OPERATORS = {"<=": (-1, 0), ">=": (0, 1), "==": (0,), "!=": (-1, 1), "<": (-1,), ">": (1,)}
_SPELLINGS = str.maketrans({"≤": "<=", "≥": ">=", "≠": "!="})
_RULE = re.compile(r"(?:(?P<quantifier>every|no) )?(?P<name>[^\W\d][\w.]*) ?(?P<test>.*)")
_TEST = re.compile(r"in (?P<low>.+?) ?\.\. ?(?P<high>.+)|(?P<operator>[<>=!]+) ?(?P<limit>.+)")


@dataclass(frozen=True)
class Rule:
    """A test of one measurement. With no `limits`, the measurement must be true."""

    text: str
    code: int
    name: str
    quantifier: str | None
    test: str
    limits: tuple[tuple[str, float], ...]
    unit: str

    def objection(self, measurement: Measurement) -> str | None:
        """Why the measurement misses this rule, or None if the rule holds."""
        needs = f", needs {self.test}" if self.test else ""
        if not isinstance(measurement, tuple):
            return None if self._holds(measurement) else f"{self.name} is {self._show(measurement)}{needs}"
        wanted = self.quantifier == "every"
        if wanted and not measurement:
            return f"no {self.name} was measured, needs {self.text}"
        misses = [number for number in measurement if self._holds(number) != wanted]
        if not misses:
            return None
        among = f" ({len(misses)} of {len(measurement)} miss)" if len(measurement) > 1 else ""
        return f"{self.name} is {self._show(misses[0])}{needs if wanted else f', needs {self.text}'}{among}"

    def _magnitude(self, number: Number) -> float:
        return number.to(self.unit) if isinstance(number, Quantity) else number

    def _holds(self, number: Number) -> bool:
        value = self._magnitude(number)
        for operator, limit in self.limits:
            if compare(value, limit) not in OPERATORS[operator]:
                return False
        return bool(self.limits or value)

    def _show(self, number: Number) -> str:
        """Three digits or as many as the limit has, and more if it takes more to tell the two apart."""
        if isinstance(number, int):
            return str(number).lower()
        value = self._magnitude(number)
        written = (f"{limit:.12g}".replace(".", "").strip("-0") for _, limit in self.limits)
        digits = max(3, len(f"{abs(value):.0f}"), *map(len, written))
        while digits < 12 and any(
            compare(float(f"{value:.{digits}g}"), limit) != compare(value, limit) for _, limit in self.limits
        ):
            digits += 1
        return f"{value:.{digits}g} {self.unit}".strip()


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
        limits, unit = _parse_test(match["test"], wire) if match["test"] else ((), "")
    except ValueError as error:
        raise SetupError(f"{match['name']}: {error}") from None
    return Rule(text, code, wire.name, match["quantifier"], match["test"], limits, unit)


def _check_shape(wire: Wire, quantifier: str | None, test: str) -> None:
    if not wire.kind.is_measurement:
        raise SetupError(f"'{wire.name}' is {wire.kind}, not a measurement. Measure it with a step such as `count`")
    if wire.kind.series and not quantifier:
        raise SetupError(f"'{wire.name}' is a series. Start the rule with `every` or `no`")
    if quantifier and not wire.kind.series:
        raise SetupError(f"'{wire.name}' is a single value. Leave out `{quantifier}`")
    if wire.kind.item is bool and test:
        raise SetupError(f"'{wire.name}' is true or false. Name it alone, with no comparison")
    if wire.kind.item is not bool and not test:
        raise SetupError(f"'{wire.name}' is a number. Compare it with a limit")


def _parse_test(test: str, wire: Wire) -> tuple[tuple[tuple[str, float], ...], str]:
    match = _TEST.fullmatch(test)
    assert match
    if operator := match["operator"]:
        if operator not in OPERATORS:
            hint = suggest({"=>": ">=", "=<": "<=", "<>": "!="}.get(operator, operator * 2), OPERATORS)
            raise ValueError(f"'{operator}' is not a comparison. {hint}")
        limit, unit = _parse_limit(match["limit"], wire)
        return ((operator, limit),), unit
    high, unit = _parse_limit(match["high"], wire)
    low, low_unit = split_unit(match["low"])
    if low_unit not in ("", unit):
        raise ValueError("write both ends of a range in the same unit")
    if low > high:
        raise ValueError("write the lower end of a range first")
    return ((">=", low), ("<=", high)), unit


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
