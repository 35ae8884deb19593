"""The sparks example: accuracy on fresh generated plumes and on real frames, and speed. It needs pydensecrf2.

Arguments are segmenters to score beside it, such as one from `--net unet`. `speed` leaves out accuracy.
"""

import asyncio
import shutil
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from crf import reference
from passline import Engine, Line, Mask, Model, load_recipe, load_station, read_frame
from passline.testing import image
from passline_hardware.sim import ads
from passline_plugins.detect import find_boxes, whole_pixels
from passline_plugins.segment import predict
from passline_tools.synthetic.sparks import example
from shipped import Eager, fresh, overlaps, print_speeds
from timing import ROOT, data_set, race

EXAMPLE = ROOT / "recipes/sparks"
PICTURES, TURNS = 300, 1500


def both(pixels):
    return {"side": pixels, "front": pixels}


def mistakes(seen, plumes):
    return f"{sum(plumes & ~seen)} missed, {sum(seen & ~plumes)} false"


def accuracy(engine, rivals, booth):
    pictures, truths, _ = zip(*(example(fresh(number), booth=booth) for number in range(PICTURES)), strict=True)
    results = [engine.inspect(both(pixels)).results for pixels in pictures]
    found = {
        "the recipe": [result["side.crf"].pixels for result in results],
        "without the CRF": [result["side.segment"].pixels for result in results],
        "the boxes alone": [result["side.detect"].mask.pixels for result in results],
    }
    for folder in rivals:
        with Model(path=folder).open() as model:
            start = time.perf_counter()
            masks = [predict(model, pixels).classes for pixels in pictures]
            found[f"{model.info.network}, {1000 * (time.perf_counter() - start) / PICTURES:.0f} ms a frame"] = masks
    plumes = np.array([truth.any() for truth in truths])
    print(f"{PICTURES} generated {'booths' if booth else 'workshops'}, {plumes.sum()} with a plume")
    for name, masks in found.items():
        seen = np.array([mask.any() for mask in masks])
        print(f"{name:22} {overlaps(masks, truths)}; {mistakes(seen, plumes)}")


def real_frames(engine):
    files = sorted(data_set("grinding-sparks").glob("*/images/*.jpg"))
    plumes = np.array([bool((file.parent.parent / f"labels/{file.stem}.txt").read_text().strip()) for file in files])
    seen = np.array([engine.inspect(both(read_frame(file))).measurements["side.area"].value > 0 for file in files])
    print(f"{len(files)} real frames, {sum(plumes)} with a plume: {mistakes(seen, plumes)}")


def plain_way(detector, outline):
    def judge(frames):
        for pixels in frames.values():
            masks, whole = [], image(pixels)
            for corners in find_boxes(detector, pixels, detector.info.threshold).corners:
                seed = predict(outline, (crop := whole.crop(whole_pixels(corners))).rgb).classes
                beliefs = reference(crop.pixels.copy(), np.float32([0.7 - 0.4 * seed, 0.3 + 0.4 * seed]))
                masks.append(Mask(beliefs.argmax(0), crop.grid))
            cv2.moments(Mask.paste(masks, whole.grid).pixels)

    return judge


def speed(engine):
    pairs = [{"side": example(fresh(n))[0], "front": example(fresh(n + 1))[0]} for n in range(0, 40, 2)]
    plain = plain_way(Eager(EXAMPLE / "model"), Eager(EXAMPLE / "outline"))
    contenders = {"the recipe": engine.inspect, "eager PyTorch and pydensecrf2": plain}
    print_speeds(race(contenders, pairs, rounds=3), "the recipe", "a pair of frames")


def on_a_line(folder, port):
    """Through the whole station: JPEG files, the camera and analysis processes, and ADS."""
    text = (folder / "ads.yaml").read_text().replace("127.0.0.1.1.1", f"127.0.0.1.1.1, tcp_port: {port}")
    (folder / "ads.yaml").write_text(text)
    with Line(load_recipe(folder / "recipe.yaml"), load_station(folder / "ads.yaml")) as line:
        parts = [(time.perf_counter(), part) for part in line.run(TURNS)][100:]
    rate, delays = 2 * (len(parts) - 1) / (parts[-1][0] - parts[0][0]), [part.ms for _, part in parts]
    dropped, errors = sum(part.dropped for _, part in parts), sum(part.verdict == "ERROR" for _, part in parts)
    print(
        f"on a line at 100 Hz: {rate:.0f} frames/s; {len(parts)} pairs measured, {dropped} dropped, {errors} ERROR; "
        f"{np.median(delays):.0f} ms from trigger to result, and {np.percentile(delays, 99):.0f} at the 99th percentile"
    )


async def with_controller(folder):
    memory, blocks = [0] * 57, {"Passline.PlcBlock": (0, 8), "Passline.VisionBlock": (8, 49)}
    runtime = ads.AdsRuntime({name: ads.Variable(memory, *place, "H") for name, place in blocks.items()})
    async with runtime.serve() as port:
        await asyncio.to_thread(on_a_line, folder, port)


def main():
    with Engine(load_recipe(EXAMPLE / "recipe.yaml")) as engine:
        if sys.argv[1:] != ["speed"]:
            for booth in True, False:
                accuracy(engine, map(Path, sys.argv[1:]), booth)
            real_frames(engine)
        speed(engine)
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(EXAMPLE, folder, dirs_exist_ok=True)
        asyncio.run(with_controller(Path(folder)))


if __name__ == "__main__":
    main()
