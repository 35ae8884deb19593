import re

import pytest

from passline import Engine, load_recipe
from stations import BAD, GOOD, free_port, lay_out
from support import inspect, picture, recipe_text, rows, write

STEPS = """capture, faulty.dawdle: {over: 0, by: 20 ms}, threshold: {keep: dark}, blobs, count, area,
    {each: blobs, do: [area: {as: size}]}, {each: blobs, do: [length]}"""


def test_an_engine_times_the_stages_that_ran_for_this_part():
    recipe = load_recipe(write("recipe.yaml", recipe_text(STEPS)))
    with Engine(recipe, profile=True) as engine, Engine(recipe) as plain:
        engine.inspect(GOOD)
        two, blank = engine.inspect(BAD), engine.inspect(picture())
        assert plain.inspect(BAD).profile is None
    calls = {stage: spent.calls for stage, spent in two.profile.items()}
    once = ["capture", "dawdle", "threshold", "blobs", "count", "area", "each blobs", "each blobs#2", "(rules)"]
    assert calls == dict.fromkeys(once, 1) | {"size": 2, "length": 2}
    assert two.profile["dawdle"].ms >= 20
    assert two.profile["each blobs"].ms > two.profile["size"].ms
    assert sum(two.profile[stage].ms for stage in once) <= two.ms
    assert list(blank.profile) == ["capture"]


@pytest.mark.parametrize("linked", [False, True])
def test_the_table_adds_up_and_stays_out_of_the_json(linked):
    plc = f"{{modbus_server: {{port: {free_port()}}}}}"
    link = "mode: publish, deadline: 20 s, hold: 10 ms"
    lay_out(plc, GOOD, GOOD, BAD, link=link, camera="top: {folder: {path: parts}}", steps=STEPS)
    done = inspect("run", "recipe.yaml", "--profile", "--json", *([] if linked else ["--images", "parts"]))
    found = re.findall(r"^(.*?) +([\d.]+) +([\d.]+) +\d+ % +[\d.]+$", done.stderr, re.M)
    calls, ms = ({row[0]: float(row[column]) for row in found} for column in (1, 2))
    assert (calls["  size = area"], calls["(rules)"], len(rows(done))) == (1.5, 1, 3)
    assert ms["dawdle"] >= 20
    assert ms["(camera, decoding)"] > 0
    whole = ms.pop("trigger to verdict")
    assert whole == pytest.approx(sum(row["ms"] for row in rows(done)[1:]) / 2, abs=0.01)
    assert whole == pytest.approx(sum(each for stage, each in ms.items() if stage[0] != " "), abs=0.01)
