"""`inspect study gauge`, against a published example and an independent ANOVA."""

import re
from pathlib import Path

import numpy as np
import pandas
import pytest
from scipy.stats import ttest_1samp
from statsmodels.formula.api import mixedlm, ols
from statsmodels.stats.anova import anova_lm

from passline import SetupError
from passline_plugins.records.store import Store
from passline_tools.cli import app
from passline_tools.studies.gauge import Crossed, Reading, TypeOne
from passline_tools.studies.readings import from_csv
from records import AWKWARD, record
from support import inspect, write

# The AIAG's worked example, as Kazufumi Furuse's examples/poc_measurement_system_analysis.py reprints it.
# In hundredths: a row for each part, with three trials by each of A, B and C.
AIAG = """
      29   41   64     8   25    7     4  -11  -15
     -56  -68  -58   -47 -122  -68  -138 -113  -96
     134  117  127   119   94  134    88  109   67
      47   50   64     1  103   20    14   20   11
     -80  -92  -84   -56 -120 -128  -146 -107 -145
       2  -11  -21   -20   22    6   -29  -67  -49
      59   75   66    47   55   83     2    1   21
     -31  -20  -17   -63    8  -34   -46  -56  -49
     226  199  201   180  212  219   177  145  187
    -136 -125 -131  -168 -162 -150  -149 -177 -216
"""


def readings_of(values):
    return [
        Reading(str(part + 1), "ABCD"[operator], float(value)) for (part, operator, _), value in np.ndenumerate(values)
    ]


EXAMPLE = readings_of(np.array(AIAG.split(), float).reshape(10, 3, 3) / 100)
CLEAN = "part,operator,value\n" + "".join(f"{part},{operator},{value}\n" for part, operator, value in EXAMPLE)


def test_the_published_example():
    """The figures are those of Minitab's "Example of Crossed Gage R&R Study", which uses these readings."""
    done = inspect("study", "gauge", write("study.csv", CLEAN))
    assert done.returncode == 0
    assert re.search(r"Gauge R&R +\S+ +\S+ +7.76 % +27.86 %", done.stdout)
    assert re.search(r"Part to part +\S+ +\S+ +92.24 %", done.stdout)
    assert re.search(r"Distinct categories +4 ", done.stdout)
    assert "The interaction (p = 0.974) is pooled" in Path("gauge.html").read_text()
    assert inspect("study", "gauge", "study.csv", "--tolerance", 5).returncode == 1


@pytest.mark.filterwarnings("ignore:The MLE may be on the boundary")
@pytest.mark.parametrize(
    ("shape", "interaction"), [((10, 3, 3), 0), ((7, 4, 2), 0.6), ((5, 2, 4), 0.6), ((6, 1, 3), 0)]
)
def test_statsmodels_agrees(shape, interaction):
    normal, (parts, operators, _) = np.random.default_rng(1).normal, shape
    effects = (
        normal(0, 2, (parts, 1, 1)) + np.arange(operators)[:, None] + normal(0, interaction, (parts, operators, 1))
    )
    readings = readings_of(1000 + effects + normal(0, 0.2, shape))
    study, table = Crossed(readings), pandas.DataFrame(readings)
    terms = ["part", *["operator"] * (operators > 1), *["part:operator"] * bool(interaction)]
    theirs = anova_lm(ols(f"value ~ {' + '.join(terms)}", table).fit())
    assert [source.freedom for source in study.anova.values()] == list(theirs["df"])
    assert [source.squares for source in study.anova.values()] == pytest.approx(list(theirs["sum_sq"]))
    assert list(study.anova.values())[-2].p == pytest.approx(theirs["PR(>F)"].iloc[-2], rel=1e-6, abs=0)

    # On a balanced study, restricted maximum likelihood gives the same variances by another road.
    random = {term: f"0 + {term}" for term in terms}
    fit = mixedlm("value ~ 1", table, groups=np.ones(len(table)), re_formula="0", vc_formula=random).fit(
        method="powell", ftol=1e-12
    )
    variances = dict(zip(fit.model.exog_vc.names, fit.vcomp, strict=True))
    expected = {"Repeatability": fit.scale, "Part to part": variances.pop("part")}
    expected["Reproducibility"] = sum(variances.values())
    assert {name: study.variances[name] for name in expected} == pytest.approx(expected, rel=0.01)


def test_type_one_on_a_known_scatter_and_bias():
    values = 40.01 + 0.005 * np.array([-1, 1] * 12 + [0])  # their standard deviation is 0.005
    study = TypeOne([Reading("master", "", value) for value in values], reference=40, tolerance=0.4)
    assert (study.cg, study.cgk, study.is_fit) == (pytest.approx(0.08 / 0.03), pytest.approx(0.03 / 0.015), True)
    assert study.bias_p == pytest.approx(ttest_1samp(values, 40).pvalue, rel=1e-6, abs=0)
    assert not TypeOne([Reading("master", "", value) for value in values], reference=40.04, tolerance=0.4).is_fit


@pytest.mark.parametrize(
    ("readings", "message"),
    [
        (EXAMPLE[:-1], "needs 3 readings by each operator, but part 10 by C has 2"),
        (EXAMPLE[3:], "part 1 by A has 0"),
        (EXAMPLE[::3], "2 times or more"),
        (EXAMPLE[:36], "needs 5 parts, and there are 4"),
        ([], "there are 0"),
        (EXAMPLE[::3] * 2, "all equal"),
    ],
)
def test_readings_that_will_not_do_are_refused(readings, message):
    with pytest.raises(SetupError, match=message):
        Crossed(readings)


def test_type_one_needs_enough_readings_of_one_part():
    for readings, message in (EXAMPLE[:9], "needs 25"), (EXAMPLE, "of one part"), (EXAMPLE[:1] * 30, "all equal"):
        with pytest.raises(SetupError, match=message):
            TypeOne(readings, 0, 1)


def test_a_csv_as_a_spreadsheet_saves_it():
    german = CLEAN.replace(",", ";").replace(".", ",").replace("part;operator;value", "Part No.;Operator;Value (mm)")
    saved = f"\ufeffGauge study;;\n;;\n{german};;\n".replace("\n", "\r\n").replace("9;A", "9; a")
    readings = from_csv(write("saved.csv", saved.encode()), "value", "operator", None)
    assert (readings.all, readings.unit) == (EXAMPLE, "mm")


def test_an_ambiguous_csv_is_refused_until_the_mark_is_named():
    file = write("study.csv", "part;value\n1;40,012\n1;39,998\n")
    with pytest.raises(SetupError, match=r"'40,012' may be 40012 or 40.012.*--decimal"):
        from_csv(file, "value", None, None)
    assert [each.value for each in from_csv(file, "value", None, "comma").all] == [40.012, 39.998]
    with pytest.raises(SetupError, match="with a decimal point"):
        from_csv(file, "value", None, "point")
    with pytest.raises(SetupError, match="reading 2 has no part"):
        from_csv(write("merged.csv", "part,value\n1,4.1\n,4.2\n"), "value", None, None)


def test_both_studies_from_the_records():
    write("station.yaml", "station: 1")
    workers = {"A": "Ana", "B": "Bo", "C": AWKWARD}
    crossed = [record(0, 40 + value / 100, lot="rr", part=part, worker=workers[name]) for part, name, value in EXAMPLE]
    repeats = [record(minute, 40 + 0.005 * (-1) ** minute, lot="master", part=str(minute)) for minute in range(26)]
    with Store(Path("records")) as store:
        store.add([*crossed, *repeats, record(30, 0, lot="master", part="blank", verdict="ERROR", reason="no light")])

    done = inspect("study", "gauge", "--measurement", "diameter", "--lot", "rr")
    assert re.search(r"Gauge R&R .* 27.86 % +4.54 %", done.stdout)  # of the recipe's tolerance, 0.4 mm
    assert "<img src=x" not in Path("gauge.html").read_text()
    done = inspect("study", "gauge", "--measurement", "diameter", "--lot", "master", "--reference", 40)
    assert (done.returncode, re.search(r"Cgk +(\S+)", done.stdout)[1]) == (0, "2.61")
    assert "blank (no light)" in done.stdout
    for measurement, message in ("value", "one of: diameter"), ("diameter", "names no worker"):
        with pytest.raises(SetupError, match=message):
            app(["study", "gauge", "--measurement", measurement], standalone_mode=False)
