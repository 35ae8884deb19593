"""CSV files as people save them, and the removal curve that is fitted to one."""

import pytest

from passline import InspectionError, SetupError, mm2, px2
from passline.testing import check_step, inspect_with
from passline_plugins.removal import removal_rate
from passline_plugins.spreadsheet import Sheet
from support import picture, problems, recipe_text, write


@pytest.mark.parametrize(
    "text",
    [
        "area,rate\n1200.5,0.25\n3000,2\n",
        "\ufeffArea;Rate\r\n1200,5;0,25\r\n3000;2\r\n;\r\n",
        "Area against rate;;\n\nNote;Removal rate (mm³/s);Spark_area [px²]\na, b;,25;1.200,50\n\n;2,0;3.000\n",
        'sep=,\n area , rate ,\n"1,200.5", 0.25,\n"3,000", 2e0,',
        '"Trial" 7\rarea,rate,note\r1200.5,0.25,"two\rlines"\r3000,2\0,5" disc\r',
        'area,rate\n"1200,5","0,25"\n3000,2\n',
        "area\tarea before\trate\n1 200,5\t7\t0,25\narea\tarea before\trate\n3 000\t7\t+2\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(text):
    assert Sheet(write("t.csv", text.encode()), "area", "rate").numbers("area", "rate") == [[1200.5, 3000], [0.25, 2]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"", "needs a line with the headings area and rate"),
        ("area,rate\n1,2".encode("utf-16"), "t.csv:1: this is not UTF-8 text"),
        ("area;rate;by\n1;2;Bo\n3;4;Möller".encode("cp1252"), "t.csv:3: this is not UTF-8 text"),
        (b'area,rate,note\n1,2,\n3,4,"worn\n5,6,\n', "t.csv:3: a cell that starts with a quote"),
        (b"area;rate\n1.200;2\n", r"t.csv:2: '1.200' may be 1.2 or 1200"),
        (b"area;rate\n1.5;2,5\n3.5;1\n", "t.csv:2: '2,5' is not a number like the others"),
        (b"area,rate\n1,5,2,5\n", "t.csv:2: there are more cells than headings"),
        (b"area,rate\n1,2\n3\n", "t.csv:3: a number is missing"),
        (b"area,rate\n1,nan\n", "'nan' is not a number"),
        (b"side area,front area,rate\n1,2,3\n", "'side area' and 'front area' could both be the area"),
        (b"area,rate" + b"\n" * 500_002, "more than 500,000 rows"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_doubtful_table_is_refused_with_the_cause(text, message):
    with pytest.raises(SetupError, match=message):
        Sheet(write("t.csv", text), "area", "rate").numbers("area", "rate")


def rate(area, table="area (mm2),rate (mm3/min)\n40,600\n10,54\n10,66\n20,250\n22,230\n"):
    return check_step(removal_rate, area, curve=str(write("curve.csv", table))).to("mm3/s")


@pytest.mark.parametrize(("area", "expected"), [(0, 0), (5, 0.5), (10, 1), (21, 4), (30.5, 7), (40, 10)])
def test_the_curve_rises_from_zero_and_averages_what_would_make_it_fall(area, expected):
    assert rate(mm2(area)) == pytest.approx(expected)


@pytest.mark.parametrize(("area", "message"), [(mm2(41), "Add measurements"), (px2(20), "need a scale")])
def test_the_curve_does_not_guess(area, message):
    with pytest.raises(InspectionError, match=message):
        rate(area)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (None, "curve.csv: No such file"),
        ("area,rate (mm3/s)\n1,1\n2,2\n3,3", "the heading of the area needs one of these in brackets: px2"),
        ("area (px2),rate (mm3/s)\n", "needs 3 or more different areas"),
        ("area (px2),rate (mm3/s)\n1,-1\n2,2\n3,3", "no negative number"),
        ("area (px2),rate (mm3/s)\n1,3\n2,1\n3,2", "does not rise"),
        ("area (px2),rate (mm3/s)\n1,2\n2,2\n3,2", "does not rise"),
    ],
)
def test_a_bad_curve_is_refused_at_load(table, message):
    if table:
        write("curve.csv", table)
    steps = "capture, threshold: {keep: dark}, area, removal_rate: {curve: curve.csv}"
    assert message in problems(recipe_text(steps))[0]


def test_a_rule_limits_the_rate_in_any_unit():
    curve = write("curve.csv", "area (px2),rate (mm3/s)\n100,1\n400,4\n900,9").resolve()
    steps = f"capture, threshold: {{keep: dark}}, area, removal_rate: {{curve: {curve}}}"
    recipe = recipe_text(steps, "require: [removal_rate in 200..300 mm3/min]")
    assert [inspect_with(recipe, picture((9, 9, side))).verdict for side in (10, 20, 25)] == ["FAIL", "PASS", "FAIL"]
