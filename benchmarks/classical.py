"""What the engine costs: a five-step recipe on 640 x 480 frames, beside OpenCV by hand."""

import tempfile
from pathlib import Path

import cv2
import numpy as np

from passline import Engine, load_recipe
from passline_plugins.components import find_runs
from passline_tools.synthetic.discs import disc
from timing import race

RECIPE = """
recipe: 1
steps:
  - capture: {scale: 0.1 mm/px}
  - threshold: {keep: dark}
  - blobs: {min_area: 20 mm2}
  - count
  - coverage
require: [count == 1, coverage > 40 %]
"""


def judge(areas, grey):
    areas = areas[areas >= 2000]
    return len(areas) == 1 and areas.sum() / grey.size > 0.4


def by_hand(frame):
    """The five steps as OpenCV offers them, with none of the recipe's checks."""
    grey = frame if frame.ndim == 2 else cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
    _, mask = cv2.threshold(grey, 0, 255, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)
    return judge(cv2.connectedComponentsWithStats(mask)[2][1:, cv2.CC_STAT_AREA], grey)


def no_engine(frame):
    """Exactly the library calls that the recipe makes, with no recipe, values, units or rules around them."""
    band = frame[240:248]
    band = band if band.ndim == 2 else cv2.cvtColor(band, cv2.COLOR_RGB2GRAY)
    darkest, brightest, *_ = cv2.minMaxLoc(cv2.resize(band, (80, 1), interpolation=cv2.INTER_AREA))
    grey = frame if frame.ndim == 2 else cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
    level, mask = cv2.threshold(grey, 0, 1, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)
    dark, above = cv2.countNonZero(mask), cv2.sumElems(cv2.threshold(grey, level, 0, cv2.THRESH_TOZERO)[1])[0]
    contrast = above / (grey.size - dark) - (cv2.sumElems(grey)[0] - above) / dark
    runs = find_runs(mask)
    return brightest - darkest >= 10 and contrast >= 30 and judge(runs.totals(runs.lengths), grey)


def compare(engine, title, frames):
    def passline(frame):
        return engine.inspect(frame).verdict == "PASS"

    contenders = {"passline": passline, "by hand": by_hand, "no engine": no_engine}
    assert len({tuple(bool(function(frame)) for frame in frames) for function in contenders.values()}) == 1
    micros = {name: 1e6 * times.mean(1) for name, times in race(contenders, frames * 5, rounds=60).items()}
    ours = micros.pop("passline")
    print(f"{title}: passline {np.median(ours):.0f} us a frame")
    for name, theirs in micros.items():
        ratio, extra = np.median(ours / theirs), np.median(ours - theirs)
        print(f"  {name:13} {np.median(theirs):5.0f} us   passline takes {ratio:.3f}x, {extra:+.0f} us")


def main():
    # Those with a large offcut fail, so the recipe has to word a reason as well.
    greys = [disc(seed, diameter=40 - seed % 2, offcut=seed % 4) for seed in range(12)]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "recipe.yaml").write_text(RECIPE)
        recipe = load_recipe(Path(folder, "recipe.yaml"))
    with Engine(recipe) as engine:
        for threads in (1, cv2.getNumThreads()):
            cv2.setNumThreads(threads)
            compare(engine, f"grey, {threads} OpenCV thread(s)", greys)
            compare(engine, f"colour, {threads} OpenCV thread(s)", [cv2.merge([grey] * 3) for grey in greys])


if __name__ == "__main__":
    main()
