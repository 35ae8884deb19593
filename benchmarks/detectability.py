"""What inserted pits predict for the ball-screw example, beside what it does with real ones.

The pits are cut from `train/` and put into the pit-free photographs of `val/`. The real ones are those of `val/`, each
photograph counted once, by its longest pit. An argument names another recipe.
"""

import os
import sys
import time
from pathlib import Path

import cv2
import numpy as np

from passline import Engine, Verdict, load_recipe, px
from passline_tools.studies.defects import cut_out, patches
from passline_tools.studies.detectability import Study
from passline_tools.studies.parts import Part
from passline_tools.studies.pool import Pool
from passline_tools.studies.rates import Rate
from passline_tools.studies.replay import replayed
from timing import ROOT, ball_screw_photographs, data_set

SIZES = np.array([8, 16, 32, 64, 128, 200])
TRIALS = 50


def longest_pit(photograph):
    mask = cv2.imread(str(photograph.parent.parent / "masks" / f"{photograph.stem}.png"), cv2.IMREAD_GRAYSCALE)
    return max((patch.length for patch in patches(mask > 0)), default=0)


def shams(pits, good):
    """The pits' outlines around sound steel. If these were found, it would be by their seams."""
    random, pictures = np.random.default_rng(0), [part.frames()[""].pixels for part in good]
    found = []
    for pit in pits.all:
        pixels, side = pictures[random.integers(len(pictures))], len(pit.pixels)
        top, left = (random.integers(each - side) for each in pixels.shape[:2])
        found.append(pit._replace(pixels=pixels[top:, left:][:side, :side]))
    return pits._replace(kind="sham", all=found)


def shown(rate):
    return f"{rate!s:>9} ({rate.least:4.0%} to {rate.most:4.0%})" if rate.tries else f"{'none':>9}{'':15}"


def main(recipe):
    start, lengths = time.perf_counter(), {file: longest_pit(file) for file in ball_screw_photographs()}
    good = [Part(file.name, {"": file}) for file, length in lengths.items() if not length]
    pitted = [Part(file.name, {"": file}) for file, length in lengths.items() if length]
    (pits,) = cut_out(data_set("ball-screw/train"))
    with Pool([Engine(load_recipe(recipe))], len(os.sched_getaffinity(0))) as pool:
        found = np.array([each.after.verdict is Verdict.FAIL for _, each in replayed(pool, pitted, len(pitted))])
        study = Study(pool, good, [""], None, seed=0)
        study.run([pits], study.sizes([*map(px, SIZES)]), [1], TRIALS, in_cell=0)
        curve = study.curve(pits.kind, 1)
        study.run([shams(pits, [ground.part for ground in study.grounds])], [px(64)], [1], TRIALS, in_cell=0)

    real = np.log([length for length in lengths.values() if length])
    nearest = np.abs(real[:, None] - np.log(SIZES)).argmin(1)
    print(f"{len(pits.all)} pits, put into the {len(study.grounds)} of {len(good)} good photographs that pass")
    print(f"{'length':>8}  {'inserted':>9}{'':15}  {'real':>9}")
    for index, (size, rate) in enumerate(curve.items()):
        own = found[nearest == index]
        print(f"{size!s:>8}  {shown(rate)}  {shown(Rate(int(own.sum()), len(own)))}")
    print(f"Sound steel, pasted in the shape of a pit of 64 px, fails {study.curve('sham', 1)[px(64)]}")
    predicted = np.interp(real, np.log(SIZES), [rate.share for rate in curve.values()]).sum()
    print(f"Of {len(real)} pitted photographs, {predicted:.1f} are predicted to fail, and {found.sum()} do")
    print(f"{study.typical.runtime}, {time.perf_counter() - start:.0f} s")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else ROOT / "recipes/ball-screw/recipe.yaml")
