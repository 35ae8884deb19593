"""The gears example: accuracy on fresh generated parts and on real photographs, and time beside eager PyTorch.

Arguments are further model folders to score, such as one that was trained with `--net lone`. `speed` leaves
out the generated parts.
"""

import sys
from pathlib import Path

import cv2
import numpy as np

from passline import Engine, Image, Mask, Model, load_recipe, read_frame
from passline_plugins.gears import gear
from passline_plugins.segment import predict
from passline_plugins.snap import snap
from passline_plugins.zoom import close_up
from passline_tools.synthetic.gears import any_gear, picture
from shipped import Eager, fresh, overlaps, print_speeds
from timing import ROOT, data_set, race

EXAMPLE = ROOT / "recipes/gears"
PARTS = 240


def part(number):
    """Under highlights and shadows. Every third has lost a tooth, or half of one."""
    random = fresh(number)
    drawn = any_gear(random, 640, 480, least_pitch=8)._replace(missing=int(number % 3 == 0), stump=number % 2 / 2)
    return drawn, *picture(random, [drawn], 640, 480, harsh=True)


def masks(parts, folders):
    for folder in folders:
        with Model(path=folder).open() as model:
            found = [predict(model, pixels).classes for _, pixels, _ in parts]
            print(f"{model.info.network} ({model.in_use}): {overlaps(found, [truth for *_, truth in parts])}")


def gauging(parts, engine):
    results, outlines = [], []
    for drawn, pixels, truth in parts:
        inspection = engine.inspect(pixels)
        results.append((drawn, inspection.measurements))
        snapped = inspection.results.get("snap")
        outlines.append(Mask.paste([snapped], inspection.results["capture"].grid).pixels if snapped else truth * 0)
    print(f"the whole recipe: {overlaps(outlines, [truth for *_, truth in parts])}")
    for name, missing in ("whole", 0), ("broken", 1):
        own = [(drawn, found) for drawn, found in results if drawn.missing == missing]
        off = [found.get("teeth", np.nan) - drawn.teeth for drawn, found in own]
        whole = sum(found.get("broken_teeth") == 0 and found["teeth"] == drawn.teeth for drawn, found in own)
        print(
            f"{len(off)} {name} gears: {off.count(-missing)} counted right, {np.isnan(off).sum()} ERROR, "
            f"{whole} taken for whole"
        )
    for name, walled in ("from above", False), ("showing their side", True):
        errors = [
            [found[f"{size}_diameter"].to("px") - getattr(drawn, size) for size in ("tip", "root", "bore")]
            for drawn, found in results
            if "bore_diameter" in found and bool(drawn.wall) == walled
        ]
        usual, bad = np.percentile(np.abs(errors), (50, 95), axis=0).round(1)
        print(f"{len(errors)} {name}: tip, root and bore are off by {usual} px (median), {bad} (95th percentile)")


def photographs(engine):
    files = [file for file in sorted(data_set("gears").glob("*/images/*.jpg")) if "_" not in file.stem]
    files = [file for file in files if file.stem[:2] not in ("06", "76")]
    for split in "train", "val":
        own = [file for file in files if file.parent.parent.name == split]
        found = {file.stem: engine.inspect(read_frame(file)).measurements for file in own}
        counts = {name: each.get("teeth", "ERROR") for name, each in found.items()}
        print(f"{sum(each.get('broken_teeth', 0) > 0 for each in found.values())} with broken teeth, of the", end=" ")
        wrong = {name: count for name, count in counts.items() if count != int(name[3:])}
        print(f"real photographs, {split}: {len(own) - len(wrong)} of {len(own)} exact; wrong: {wrong}")
    return files


def speed(files, engine):
    whole, same = Eager(EXAMPLE / "model", size=None, fit="tile", tile=2048), Eager(EXAMPLE / "model")

    def usual_script(file):
        found = predict(whole, cv2.imread(str(file))[..., ::-1].copy()).classes
        return cv2.findContours(found, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)

    def same_steps(file):
        image = Image.of(read_frame(file))
        close = close_up(image, Mask(predict(same, image.rgb).classes, image.grid))
        return gear(snap(close, Mask(predict(same, close.rgb).classes, close.grid)), close)

    contenders = {
        "the recipe": lambda file: engine.inspect(read_frame(file)),
        "its steps, with the network in eager PyTorch": same_steps,
        "eager PyTorch on the whole picture, and no gauging": usual_script,
    }
    print_speeds(race(contenders, files[::16], rounds=4), "the recipe", "a photograph")


def main():
    with Engine(load_recipe(EXAMPLE / "recipe.yaml")) as engine:
        if sys.argv[1:] != ["speed"]:
            parts = [part(number) for number in range(PARTS)]
            masks(parts, [EXAMPLE / "model", *map(Path, sys.argv[1:])])
            gauging(parts, engine)
        speed(photographs(engine), engine)


if __name__ == "__main__":
    main()
