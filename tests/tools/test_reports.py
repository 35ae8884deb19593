"""`inspect report`, and the figures in it."""

import csv
import shutil
import subprocess
from hashlib import sha256
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest

from passline import Inspection, Verdict, decode_frame, load_recipe
from passline_plugins.records.pictures import as_jpeg
from passline_plugins.records.record import Query, Setup
from passline_plugins.records.store import Store
from passline_tools.cli import app
from passline_tools.overlay import overlay_jpeg
from passline_tools.reporting.capability import processes
from passline_tools.reporting.contents import capability_table, report_on
from passline_tools.reporting.summaries import Trend
from records import AWKWARD, SETUP, disc_station, record
from support import DISC, inspect, needs

BAD_TIMES = (["--since", "1/2/2027"], "2027-01-31"), (["--until", "0027-01-31"], "not a time")


@pytest.fixture
def store():
    disc_station()
    with Store(Path("records")) as store:
        yield store


def text_of(pdf):
    needs(shutil.which("pdftotext"), "install poppler-utils")
    return " ".join(subprocess.check_output(["pdftotext", "-layout", "-", "-"], input=pdf).decode().split())


def test_capability_follows_the_textbook_formulas():
    values = 40.05 + np.random.default_rng(0).normal(0, 0.02, 400) + np.linspace(0, 0.05, 400)
    parts = [record(index, value) for index, value in enumerate(values)]
    (process,) = processes([*parts, record(500, 7, verdict="ERROR")])
    within, overall = np.abs(np.diff(values)).mean() / 1.128, values.std(ddof=1)
    for found, sigma in (process.sigma_within, within), (process.sigma_overall, overall):
        assert process.indices(found) == pytest.approx((0.4 / (6 * sigma), (40.2 - values.mean()) / (3 * sigma)))
    assert process.control_limits == pytest.approx((values.mean() - 3 * within, values.mean() + 3 * within))
    (few,) = processes(parts[:24])
    assert few.indices(few.sigma_within) == (None, None)
    assert len(processes([*parts, record(station="another")])) == 2


def test_a_series_has_only_the_figures_of_its_overall_spread(store):
    chance = np.random.default_rng(0)
    values = chance.normal(40, 0.1, (50, 1)) + chance.normal(0, 0.002, (50, 20))
    readings = [{"diameter": {"value": row, "unit": "mm"}} for row in values.tolist()]
    parts = [record(index, measurements=each) for index, each in enumerate(readings)]
    (process,), mean, sigma = processes(parts), values.mean(), values.std(ddof=1)
    assert capability_table([process]).rows[0][-4:-2] == ["-", "-"]
    expected = 0.4 / (6 * sigma), (0.2 - abs(mean - 40)) / (3 * sigma)
    assert process.indices(process.sigma_overall) == pytest.approx(expected)
    assert process.control_limits == pytest.approx((mean - 3 * sigma, mean + 3 * sigma))
    (few,) = processes(parts[:24])
    assert few.indices(few.sigma_overall) == (None, None)
    store.add(parts)
    assert "beyond the control limits" in report_on(store, Query()).html()


def test_yield_counts_errors_against_it_and_is_never_rounded_up(store):
    store.add([record(index / 100) for index in range(2999)] + [record(180, verdict="ERROR", cause="late")])
    store.add([record(181, verdict="MEASURED")])
    trend = Trend(store, Query())
    assert (trend.shown_yield, trend.causes, trend.period) == ("99.9 %", {"late": 1}, "ten minutes")
    assert np.array_equal(trend.shares, [100] * 3 + [np.nan] * 15 + [0], equal_nan=True)


def test_names_stay_text_in_every_form(store):
    fields = dict.fromkeys(["lot", "part", "machine", "note", "cause"], AWKWARD)
    store.add([record(index, 40 + index / 1000, verdict="FAIL", **fields) for index in range(30)])
    store.add([record(40, -1, lot="a;=1", measurements={"offsets": {"value": [-1, -2], "unit": None}})])
    for query in Query(lot=AWKWARD), Query(workpiece=AWKWARD):
        report = report_on(store, query)
        assert AWKWARD in text_of(report.pdf())
        assert "<img src=x" not in report.html() and "&lt;img src=x" in report.html()
    assert inspect("report", "--out", "all.csv").returncode == 0
    with Path("all.csv").open(encoding="utf-8-sig", newline="") as file:
        first, *_, last = csv.DictReader(file)
    assert (first["note"], first["diameter (mm)"], first["offsets"]) == (f"'{AWKWARD}", "40.0", "")
    assert (last["lot"], last["diameter (mm)"], last["offsets"]) == ("a;'=1", "", "[-1, -2]")


def test_a_report_counts_the_parts_that_it_is_on(store, capsys):
    def parts_in(name, *options):
        app(["report", "--out", name, *options], standalone_mode=False)
        return int(capsys.readouterr().out.split()[-2])

    store.add([record(0), *(record(1, station="line-1 (photos)", part="W-1") for _ in range(3))])
    store.add_review(store.search()[0].id, "disputed", "mia")
    assert [parts_in("all.html"), parts_in("all.csv"), parts_in("some.csv", "--review", "disputed")] == [1, 4, 1]
    assert "<dt>Photos left out</dt><dd>3</dd>" in Path("all.html").read_text()
    assert parts_in("some.html", "--photos") == parts_in("some.html", "--workpiece", "W-1") == 3


def test_a_lots_report_names_what_judged_even_the_parts_without_a_measurement(store):
    changed = Setup(**SETUP.model_dump() | {"recipe_sha256": "changed"})
    store.add([record(0), record(1, station="line-2", verdict="ERROR", setup=changed)])
    page = report_on(store, Query()).html()
    assert "<dd>line-1, line-2</dd>" in page and f"<dd>{SETUP.recipe_sha256}\nchanged</dd>" in page


def test_an_overlay_leaves_out_a_name_that_it_cannot_draw():
    recipe = load_recipe(DISC / "recipe.yaml")
    chinese, latin, none = (overlay_jpeg(recipe, Inspection(name, Verdict.PASS)) for name in ("刮研", "W-1", ""))
    assert chinese == none != latin


@pytest.mark.parametrize(("shape", "shrunk"), [((901, 1201), (87, 115)), ((1, 99_999), (1, 16_000)), ((9, 9), (9, 9))])
def test_a_picture_for_a_screen_keeps_its_shape_and_its_mean(shape, shrunk):
    stripes = np.broadcast_to(np.arange(shape[1]) % 2 * 200, shape).astype(np.uint8)
    pixels = decode_frame(as_jpeg(stripes, 100)).pixels
    assert (pixels.shape, pixels.mean()) == (shrunk, pytest.approx(stripes.mean(), abs=2))


def test_the_font_is_the_makers_own():
    """Its package is a stranger's. This is the hash of the same file in Debian's fonts-noto-cjk, 20220127."""
    (font,) = (file for file in metadata.files("noto-cjk-sans-otc") if file.suffix in (".ttc", ".ttf", ".otf"))
    assert sha256(font.read_binary()).hexdigest() == "b76b0433203017ca80401b2ee0dd69350349871c4b19d504c34dbdd80541690a"


def test_reports_on_a_run(store):
    inspect("run", "disc.yaml", "--lot", "L-7")
    store.add_review(store.search()[0].id, "disputed", "mia", "an offcut, not the part")
    assert inspect("report", "--lot", "L-7", "--out", "lot.pdf").stdout == "Wrote lot.pdf, on 8 parts.\n"
    lot = text_of(Path("lot.pdf").read_bytes())
    assert "PASS 4 FAIL 4 Marginal 1 Disputed 1 Yield 50.0 %" in lot and "5-oval.jpg FAIL roundness is 94 %" in lot
    pdf = report_on(store, Query(workpiece="8-offcut.jpg")).pdf()
    assert "count 2 count == 1 missed" in text_of(pdf) and "mia disputed an offcut" in text_of(pdf)
    assert b"DCTDecode" in pdf
    for options, complaint in (["--lot", "L-8"], "no recorded part"), *BAD_TIMES:
        done = inspect("report", *options, "--out", "lot.pdf")
        assert (done.returncode, complaint in done.stderr) == (2, True)
    assert text_of(Path("lot.pdf").read_bytes()) == lot
