"""The chrome recipe on generated parts that it has never seen: `chrome.py [accuracy [PARTS] | time]`."""

import sys
import tempfile
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
from ruamel.yaml import YAML

from passline import Engine, load_recipe, read_frame
from passline_plugins.fuse.relief import relief
from passline_tools.synthetic.chrome import CLASSES, LIGHTS, part
from plain import eager, report_speeds
from timing import ROOT, race

RECIPE = ROOT / "recipes/chrome/recipe.yaml"
SEED = 2027
GOOD = [[], [], ["pit"], ["pit"] * 2]
BAD = [["scratch"], ["hump"], ["pit"] * 3, ["hump", "pit", "scratch"]]
ALL = [*GOOD, *BAD]


def after_fusion():
    """The recipe, for a picture that is fused already."""
    recipe = YAML().load(RECIPE)
    recipe["steps"][:2] = [{"capture": {"scale": recipe["steps"][0]["strobe"]["scale"], "allow_blank": True}}]
    with tempfile.TemporaryDirectory() as folder:
        YAML().dump(recipe, path := Path(folder, "recipe.yaml"))
        return load_recipe(path, [f"segment.model={RECIPE.parent / 'model'}"])


def accuracy(engine, one_light, parts=400):
    """A light alone goes the way of a surface that the other light blinds, which the model has learnt."""
    names, classes = ("fused", *LIGHTS), len(CLASSES)
    pixels, verdicts = dict.fromkeys(names, 0), {name: Counter() for name in names}
    blinded = 0
    for number in range(int(parts)):
        defects = ALL[number % len(ALL)]
        pictures, truth, move = part(np.random.default_rng([SEED, number]), defects)
        inspection = engine.inspect(pictures)
        if inspection.verdict == "ERROR" or "not_inspected" in inspection.reason:
            blinded += 1
            continue
        assert {CLASSES[index] for index in np.unique(truth)[1:]} == set(defects), "there was no room for a defect"
        found = {"fused": inspection}
        back = np.column_stack([np.eye(2), -move])
        pictures["right"] = cv2.warpAffine(pictures["right"], back, truth.shape, borderMode=cv2.BORDER_REPLICATE)
        for light, way in zip(LIGHTS, (-1, 1), strict=True):
            found[light] = one_light.inspect(relief([pictures[light]], np.array([(way, 0)])))
        for name, each in found.items():
            labels = each.results["blobs"].mask.pixels
            pixels[name] += np.bincount((truth * classes + labels).ravel(), minlength=classes**2)
            verdicts[name][defects in GOOD, each.verdict == "PASS"] += 1
    print(f"{parts} parts, of which {blinded} were rejected as blinded, and are left out")
    for name in names:
        matrix, counts = pixels[name].reshape(classes, classes), verdicts[name]
        f1 = 200 * matrix.diagonal() / (matrix.sum(0) + matrix.sum(1))
        print(
            f"  {name:6} macro-F1 {f1.mean():.1f} % ({', '.join(map('{} {:.1f}'.format, CLASSES, f1))}); "
            f"{(counts[True, True] + counts[False, False]) / counts.total():.1%} right verdicts, "
            f"{counts[False, True]} escapes, {counts[True, False]} false rejects"
        )


def usual_script(network):
    """Phase correlation and exposure fusion as OpenCV offers them."""

    def judge(pictures):
        left, right = pictures.values()
        (x, y), _ = cv2.phaseCorrelate(np.float32(left), np.float32(right))
        right = cv2.warpAffine(right, np.float32([(1, 0, -x), (0, 1, -y)]), right.shape[::-1])
        fused = cv2.convertScaleAbs(cv2.createMergeMertens().process([left, right]), alpha=255)
        found = network(cv2.cvtColor(fused, cv2.COLOR_GRAY2RGB))
        sizes = (cv2.connectedComponentsWithStats((found == index).view(np.uint8))[2][1:, -1] for index in (1, 2, 3))
        return all((size >= 50).sum() <= most for size, most in zip(sizes, (0, 2, 0), strict=True))

    return judge


def speed(engine):
    info = engine.models[0].info
    parts = [part(np.random.default_rng([SEED, number]), ALL[number]).pictures for number in (0, 3, 7)]
    assert all(engine.inspect(pictures).verdict != "ERROR" for pictures in parts)
    with tempfile.TemporaryDirectory() as folder:
        files = {id(each): Path(folder, f"{id(each)}.png") for pictures in parts for each in pictures.values()}
        for pictures in parts:
            for each in pictures.values():
                cv2.imwrite(str(files[id(each)]), each)
        contenders = {
            "Passline": engine.inspect,
            "Passline, from PNG files": lambda pictures: engine.inspect(
                {light: read_frame(files[id(each)]) for light, each in pictures.items()}
            ),
            "eager PyTorch, the same network": usual_script(eager(info.network, len(CLASSES), info.width)),
            "eager PyTorch, baru-net of that width": usual_script(eager("baru-net", len(CLASSES), info.width)),
        }
        print("From two frames of 1024 x 1024 px to the verdict")
        report_speeds(race(contenders, parts, rounds=3))


if __name__ == "__main__":
    wanted, *arguments = sys.argv[1:] or ["both"]
    with Engine(load_recipe(RECIPE)) as engine:
        print(engine.models[0].in_use)
        if wanted != "accuracy":
            speed(engine)
        if wanted != "time":
            with Engine(after_fusion()) as one_light:
                accuracy(engine, one_light, *arguments)
