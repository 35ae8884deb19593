"""Properties of rules, against exact arithmetic. `test_recipes` has the mistakes one by one."""

import json
import operator
import re
from decimal import Decimal

from hypothesis import given, settings
from hypothesis import strategies as st

from passline import SetupError, load_recipe, mm
from support import recipe_text, write

STEPS = "capture: {scale: 1 mm/px}, threshold: {keep: dark}, blobs, count, {each: blobs, do: [length]}, read_code"
COMPARISONS = {"<": "lt", "<=": "le", "≤": "le", ">": "gt", ">=": "ge", "≥": "ge", "==": "eq", "!=": "ne", "≠": "ne"}
MILLIMETRES = {"mm": "1", "µm": "0.001", "CM": "10", "in": "25.4"}
numbers = st.decimals(-999, 999, places=3)
near = st.sampled_from([Decimal(each) for each in ("0", "0.0001", "-0.0001", "7", "-7")])
units, gaps = st.sampled_from(list(MILLIMETRES)), st.sampled_from(["", " ", "\t ", "\u00a0"])


def rule(text):
    recipe = recipe_text(STEPS, f"require: [{json.dumps(text, ensure_ascii=False)}]")
    return load_recipe(write("recipe.yaml", recipe)).require[0]


def length(number, unit):
    return mm(float(number * Decimal(MILLIMETRES[unit])))


@given(st.sampled_from(list(COMPARISONS)), numbers, near, units, gaps)
def test_a_comparison_means_what_it_says_and_a_miss_is_shown_on_its_side(sign, limit, off, unit, gap):
    holds = getattr(operator, COMPARISONS[sign])
    objection = rule(f"every length{gap}{sign}{gap}{limit}{gap}{unit}").objection((length(limit + off, unit),))
    assert (objection is None) == holds(limit + off, limit)
    if objection:
        assert not holds(Decimal(objection.split()[2]), limit)


@given(
    st.lists(numbers, min_size=2, max_size=2).map(sorted),
    st.lists(st.tuples(st.booleans(), near), max_size=3),
    units,
    gaps,
)
def test_a_range_holds_its_ends_for_every_value_or_for_none(ends, offsets, unit, gap):
    values = [ends[end] + off for end, off in offsets]
    inside, series = [ends[0] <= value <= ends[1] for value in values], tuple(length(each, unit) for each in values)
    every, no = (rule(f"{word} length in {ends[0]}{gap}..{gap}{ends[1]} {unit}") for word in ("every", "no"))
    assert (every.objection(series) is None) == (bool(values) and all(inside))
    assert (no.objection(series) is None) == (not any(inside))


typed = st.sampled_from(["0", "-1", "0.2", "5", ".7", "9.", "1e3", "1e999", "nan", "2 mm", ""])
joints = st.sampled_from(["..", " .. ", "...", "....", ".", ",", "-", " ", " or ", " < ", ""])


@given(st.sampled_from(["in ", "in ", "== ", ">"]), typed, joints, typed)
@settings(max_examples=300)
def test_any_text_is_refused_or_has_just_one_reading(start, first, joint, second):
    test = start + first + joint + second
    try:
        rule(f"count {test}")
    except SetupError:
        return
    number = r"-?(\d+|\d*\.\d+)(e-?\d+)?"
    assert re.fullmatch(rf" *(([<>]=?|==) *{number}|in +{number} *\.\.(?!\.) *{number}) *", test)


def test_quotes_from_a_word_processor_are_not_part_of_a_pattern():
    assert rule("read_code like “AB-*”").objection("AB-7") is None
