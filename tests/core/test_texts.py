"""Results that are text, rules on them, and the serial number."""

import pytest

from passline import testing
from stations import free_port
from support import inspect, picture, problems, recipe_text, rows, write

STAMPED = "capture, {faulty.stamp: {as: code}}"
PART = picture((20, 20, 30), (80, 60, 30))


@pytest.mark.parametrize(
    ("pattern", "reason"),
    [
        ("AB-*", ""),
        ("'AB-2[0-9]?'", ""),
        ("AB-20", "code is 'AB-200', needs like AB-20"),
        ("ab-*", "code is 'AB-200', needs like ab-*"),
    ],
)
def test_text_is_judged_and_is_the_serial_whatever_the_verdict(pattern, reason):
    rest = f"serial: code\npresence: sensor\nrequire:\n- code like {pattern}"
    found = testing.inspect_with(recipe_text(STAMPED, rest), PART)
    assert (found.verdict, found.reason) == ("FAIL" if reason else "PASS", reason)
    assert (found.serial, found.texts, found.measurements) == ("AB-200", {"code": "AB-200"}, {})


def test_a_serial_outlasts_a_later_error_and_an_empty_one_is_error():
    rest = "serial: stamp\nmeasure_only: true"
    late = testing.inspect_with(recipe_text("capture, faulty.stamp, faulty.nan_length", rest), PART)
    empty = testing.inspect_with(recipe_text("capture, {faulty.stamp: {prefix: ''}}", rest), PART)
    assert [(each.verdict, each.serial) for each in (late, empty)] == [("ERROR", "AB-200"), ("ERROR", None)]


def test_texts_under_each_are_a_series():
    steps = "capture, {threshold: {keep: dark}}, blobs, {each: blobs, do: [crop, faulty.stamp]}"
    found = testing.inspect_with(recipe_text(steps, "require: [every stamp like AB-30]"), PART)
    assert (found.verdict, found.texts) == ("PASS", {"stamp": ("AB-30", "AB-30")})
    assert "series of text" in problems(recipe_text(steps, "serial: stamp\nmeasure_only: true"))[0]


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("serial: cod\nmeasure_only: true", "Did you mean 'code'?"),
        ("serial: capture\nmeasure_only: true", "a serial number is one text"),
        ("require: [code == 3]", "`code like AB-*`"),
        ("publish: [code]\nmeasure_only: true", "only a single number"),
    ],
)
def test_text_is_checked_at_load(rest, message):
    assert message in problems(recipe_text(STAMPED, rest))[0]


def test_the_serial_comes_back_from_a_worker():
    write("parts/a.png", PART)
    write("recipe.yaml", recipe_text(STAMPED, "serial: code\nrequire: [code like AB-*]\npresence: sensor"))
    devices = f"{{top: {{folder: {{path: parts}}}}, plc: {{modbus_server: {{port: {free_port()}}}}}}}"
    write(
        "station.yaml", f"station: 1\ndevices: {devices}\nlink: {{with: plc, mode: publish, hold: 1 ms, deadline: 9 s}}"
    )
    (row,) = rows(inspect("run", "recipe.yaml", "--json"))
    assert (row["verdict"], row["serial"], row["texts"]) == ("PASS", "AB-200", {"code": "AB-200"})
