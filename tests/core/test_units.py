import math
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from passline import Angle, Area, Duration, InspectionError, Length, Ratio, Scale, mm, mm2, px, px2


@pytest.mark.parametrize(
    ("kind", "text", "value", "unit"),
    [
        (Length, "1 in", 25.4, "mm"),
        (Length, "50µm", 0.05, "mm"),
        (Length, "1.5\u00a0MM", 1.5, "mm"),
        (Length, "12 px", 12, "px"),
        (Area, "0.8 mm²", 0.8, "mm2"),
        (Area, "1 cm^2", 100, "mm2"),
        (Area, "40 px2", 40, "px2"),
        (Ratio, "33%", 33, "%"),
        (Angle, "\N{MINUS SIGN}5 DEG", -5, "deg"),
        (Angle, "45°", 45, "deg"),
        (Duration, "2 s", 2000, "ms"),
        (Scale, "20 um / px", 0.02, "mm/px"),
    ],
)
def test_quantities_as_people_type_them(kind, text, value, unit):
    quantity = kind.parse(text)
    assert (quantity.value, quantity.unit) == (pytest.approx(value), unit)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [(3, "needs a unit"), ("3 mm2", "not a unit of length"), ("0,8 mm", "decimal point"), ("1e999 mm", "not a number")],
)
def test_unclear_quantities_are_refused(text, complaint):
    with pytest.raises(ValueError, match=complaint):
        Length.parse(text)


@given(st.floats(-1e9, 1e9), st.sampled_from([*Length.units, "px"]))
def test_a_written_length_reads_back(value, unit):
    assert Length.parse(f"{value!r} {unit}").to(unit) == pytest.approx(value)


@given(
    st.lists(st.sampled_from([*"0159.,-+eE _'\n²", "000", "e308", "inf", "nan", "m", "mm", "px"]), max_size=7).map(
        "".join
    )
)
@settings(max_examples=500)
def test_any_text_is_refused_or_is_one_plain_number_and_a_unit(text):
    try:
        length = Length.parse(f"1{text} m")
    except ValueError:
        return
    number, unit = re.fullmatch(r"([\d.eE+-]+)([m\s]+)", f"1{text} m").groups()
    assert math.isfinite(length.value)
    assert length.to("".join(unit.split())) == pytest.approx(float(number))


@given(st.data(), st.sampled_from([Length, Area, Ratio, Angle, Duration, Scale]), st.floats(1e-6, 1e2))
def test_order_does_not_depend_on_the_units(data, kind, value):
    first, second = (data.draw(st.sampled_from(list(kind.units))) for _ in range(2))
    quantity = kind.parse(f"{value!r}{first}")
    less, same, more = (kind.parse(f"{quantity.to(second) * factor!r} {second}") for factor in (0.999999, 1, 1.000001))
    assert less < quantity == same < more


def test_a_measured_quantity_compares_in_both_units():
    measured = Length(2, "mm", pixels=20)
    assert mm(1.9) < measured < px(21)
    assert sum([measured, measured]) == px(40)
    assert abs(measured - 2 * measured) == mm(2)


def test_rounding_error_is_no_difference():
    assert mm2(80 * 0.1 * 0.1) <= mm2(0.8)


@pytest.mark.parametrize(
    ("left", "right", "error"),
    [
        (px(3), mm(1), InspectionError),
        (mm(3), px(1), InspectionError),
        (px(1), px2(1), TypeError),
        (mm(1), 1, TypeError),
    ],
)
def test_what_cannot_be_compared_raises(left, right, error):
    with pytest.raises(error):
        assert left > right


def test_nan_is_not_quietly_within_limits():
    with pytest.raises(InspectionError):
        assert not mm(float("nan")) > mm(2)
