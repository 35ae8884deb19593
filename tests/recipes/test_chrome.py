import re
import shutil
from pathlib import Path

import cv2
import numpy as np

from passline import Engine, load_recipe
from passline_tools.synthetic.chrome import part
from support import ROOT, inspect, rows, write

EXAMPLE = ROOT / "recipes/chrome"
FAULTS = {"3-scratch": "scratches", "4-hump": "humps", "5-three-pits": "pits", "6-blinded": "not_inspected"}


def test_the_samples_are_judged_as_they_are_named():
    parts = rows(inspect("run", EXAMPLE / "recipe.yaml", "--json"))
    assert [part["verdict"] for part in parts] == ["PASS"] * 2 + ["FAIL"] * 4
    assert {part["part"]: part["reason"].split()[0] for part in parts[2:]} == FAULTS
    assert [part["measurements"]["pits"]["value"] for part in parts] == [0, 2, 0, 0, 3, 0]


def test_new_parts_fail_for_their_defects_and_not_for_dust_or_stains():
    orders = [[], ["hump"], [], ["pit"], [], ["scratch"]] * 3
    with Engine(load_recipe(EXAMPLE / "recipe.yaml")) as engine:
        parts = (part(np.random.default_rng([1, seed]), defects, 512) for seed, defects in enumerate(orders))
        found = [sorted({region.label for region in engine.inspect(each.pictures).results["blobs"]}) for each in parts]
    assert sum(labels != defects for labels, defects in zip(found, orders, strict=True)) <= 1


def test_a_missing_a_dark_and_a_smaller_picture_are_error():
    shutil.copytree(EXAMPLE / "samples", "parts")
    Path("parts/1-good-with-stains_right.jpg").unlink()
    write("parts/2-good-two-pits_left.jpg", np.full((768, 768), 3, np.uint8))
    write("parts/3-scratch_right.jpg", cv2.imread("parts/3-scratch_right.jpg")[:700])
    done = inspect("run", EXAMPLE / "recipe.yaml", "--images", "parts", "--json")
    assert (done.returncode, [part["verdict"] for part in rows(done)]) == (3, ["ERROR"] * 3 + ["FAIL"] * 3)
    for row, advice in zip(rows(done), ["there is no file", "Check the light", "differ in size"], strict=False):
        assert advice in row["reason"]


def test_the_simulated_conveyor_strobes_the_lights_and_sorts_the_parts():
    patient = write("station.yaml", "station: 1\ndevices: {plc: modbus_server}\nlink: {with: plc, deadline: 2 s}")
    line = ["--over", "conveyor", "--station", patient]  # a busy machine would miss the usual deadline
    shown = inspect("plc", "sim", EXAMPLE / "recipe.yaml", *line, "--count", 6).stdout
    sorted_out = re.findall(r"^ +\d  \d-\S+ +(\w+) +(accepted|rejected)", shown, re.M)
    assert sorted_out == [("PASS", "accepted")] * 2 + [("FAIL", "rejected")] * 4, shown
