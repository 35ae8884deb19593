"""Steps and interfaces on small and large inputs, each beside the library calls that give the same result.

Times are processor time on one thread. Memory is the peak that Python and NumPy allocate.
Words on the command line choose the rows that contain them.
"""

import gc
import json
import os
import re
import subprocess
import sys
import tempfile
import time
import tracemalloc
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np
from ruamel.yaml import YAML
from scipy.sparse import coo_array, csgraph
from scipy.spatial import KDTree

from passline import Engine, load_recipe
from passline_hardware.cameras.files import list_pictures
from passline_tools.overlay import draw_overlay
from timing import ROOT, race

SCENES = {
    "256², 1 blob": (256, 256, 1),
    "25 MP, 1": (5792, 4344, 1),
    "1 MP, 10,000": (1152, 864, 10_000),
    "0.3 MP, noise": (640, 480, None),
    "2.5 MP, 1,000": (1832, 1374, 1000),
    "25 MP, 10,000": (5792, 4344, 10_000),
}
FIND = "capture: {scale: 0.1 mm/px}, threshold: {keep: dark, level: 128}"
PIXEL_EDGES = np.float32([(-0.5, 0), (0.5, 0), (0, -0.5), (0, 0.5)])


@cache
def scene(width, height, blobs):
    """Dark ellipses of many sizes on a noisy ground, or else 50 % noise. Nothing touches the border."""
    random = np.random.default_rng(0)
    pixels = random.integers(190, 210, (height, width), np.uint8)
    if blobs is None:
        pixels[1:-1, 1:-1] = random.integers(0, 256, (height - 2, width - 2))
        return pixels
    columns = int(np.ceil(np.sqrt(blobs * width / height)))
    pitch = min(width // columns, height // -(-blobs // columns))
    for index in range(blobs):
        centre = (np.array(divmod(index, columns)[::-1]) + random.uniform(0.4, 0.6, 2)) * pitch
        cv2.ellipse(pixels, (centre, pitch * random.uniform(0.1, 0.5, 2), random.uniform(0, 180)), 60, -1)
    return pixels


def dark(pixels):
    return cv2.threshold(pixels, 128, 1, cv2.THRESH_BINARY_INV)[1]


def statistics(pixels):
    return cv2.connectedComponentsWithStats(dark(pixels))[2][1:]


def otsu(pixels):
    return cv2.countNonZero(cv2.threshold(pixels, 0, 1, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)[1]) / 100


def large_area(pixels):
    areas = statistics(pixels)[:, 4]
    return areas[areas >= 10].sum() / 100


def groups(pixels):
    count, owners = cv2.connectedComponents(mask := dark(pixels))
    points = cv2.findNonZero(mask - cv2.erode(mask, None)).reshape(-1, 2)
    first, second = owners[points[:, 1], points[:, 0]][KDTree(points).query_pairs(6, output_type="ndarray").T]
    links = coo_array((first != second, (first, second)), (count, count))
    return csgraph.connected_components(links, directed=False)[0] - 1


def roundnesses(pixels):
    outlines, [tree] = cv2.findContours(dark(pixels), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    found = []
    for index in np.flatnonzero(tree[:, 3] < 0):
        centres = cv2.convexHull(outlines[index]).reshape(-1, 1, 2).astype(np.float32)
        hull = cv2.convexHull((centres + PIXEL_EDGES).reshape(-1, 2)).reshape(-1, 2).view(np.complex64)
        spans, sides = hull.T - hull, hull - np.concatenate((hull[-1:], hull[:-1]))
        found.append(100 * np.abs((spans * (np.abs(sides) / sides)).imag).max(1).min() / np.abs(spans).max())
    return found


def bright_in_boxes(pixels):
    whole = np.zeros_like(pixels)
    for x, y, width, height, _ in statistics(pixels).tolist():
        box = np.s_[y : y + height, x : x + width]
        whole[box] |= cv2.threshold(pixels[box], 128, 1, cv2.THRESH_BINARY)[1]
    return cv2.countNonZero(whole) / 100


STEPS = {
    "`threshold` by Otsu, `area`": ("capture: {scale: 0.1 mm/px}, threshold: {keep: dark}, area", otsu),
    "`threshold`, `coverage`": (f"{FIND}, coverage", lambda pixels: 100 * cv2.countNonZero(dark(pixels)) / pixels.size),
    "`blobs`, `count`": (f"{FIND}, blobs, count", lambda pixels: cv2.connectedComponents(dark(pixels))[0] - 1),
    "`min_area`, `area`": (f"{FIND}, blobs: {{min_area: 0.1 mm2}}, area", large_area),
    "`merge_within`": (f"{FIND}, blobs: {{merge_within: 0.5 mm}}, count", groups),
    "`each`: `diameter`": (
        f"{FIND}, blobs, {{each: blobs, do: [diameter]}}",
        lambda pixels: 0.2 * np.sqrt(statistics(pixels)[:, 4] / np.pi),
    ),
    "`each`: `roundness`": (f"{FIND}, blobs, {{each: blobs, do: [roundness]}}", roundnesses),
    "`each`: `crop`, `threshold`": (
        f"{FIND}, blobs, {{each: blobs, do: [crop, threshold: {{keep: bright, level: 128, as: rim}}]}}, area",
        bright_in_boxes,
    ),
}


def write_recipe(steps):
    path = Path(f"{abs(hash(steps))}.yaml")
    path.write_text(f"recipe: 1\nsteps: [{steps}]\nmeasure_only: true\n")
    return path


@cache
def engine_for(steps):
    return Engine(load_recipe(write_recipe(steps)), threads=1).__enter__()


def stepping(steps, direct, size):
    engine, pixels = engine_for(steps), scene(*size)
    [measured] = engine.inspect(pixels).as_json()["measurements"].values()
    assert np.allclose(np.sort(measured["value"], None), np.sort(direct(pixels), None), rtol=1e-3), steps
    return partial(engine.inspect, pixels), partial(direct, pixels)


def overlay(size):
    engine, pixels = engine_for(f"{FIND}, blobs, count"), scene(*size)
    inspection, mask, colour = engine.inspect(pixels), dark(pixels), (255, 40, 160)

    def direct():
        canvas, line = cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB), max(1, round(np.sqrt(pixels.size) / 450))
        cv2.copyTo(cv2.transform(canvas, np.column_stack([0.8 * np.eye(3), 0.2 * np.array(colour)])), mask, canvas)
        outlines = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
        cv2.polylines(canvas, outlines, True, colour, line if len(outlines) < 100 else min(line, 2), cv2.LINE_AA)
        return cv2.imencode(".jpg", canvas)

    return lambda: cv2.imencode(".jpg", draw_overlay(engine.recipe, inspection)), direct


def segmenting(side):
    """The direct call takes the picture whole, in memory that grows with it, where the step takes tiles."""
    engine = engine_for(f"capture, segment: {{model: {ROOT / 'recipes/ball-screw/model'}}}, area")
    [model], pixels = engine.models, cv2.cvtColor(scene(side, side, 100), cv2.COLOR_GRAY2RGB)

    def direct():
        background, pit = model.output(pixels)
        return np.count_nonzero(cv2.resize(pit - background, (side, side)) > 0)

    return partial(engine.inspect, pixels), direct


def json_line(size):
    inspection = engine_for(STEPS["`each`: `diameter`"][0]).inspect(scene(*size))
    line, values = inspection.as_json(), [each.value for each in inspection.measurements["diameter"]]

    def direct():
        rounded = [float(f"{value:.12g}") for value in values]
        return json.dumps(line | {"measurements": {"diameter": {"value": rounded, "unit": "mm"}}})

    assert direct() == json.dumps(line)
    return lambda: json.dumps(inspection.as_json()), direct


@cache
def folder_of(files):
    """Hard links, of which a file may have only so many."""
    (folder := Path(f"{files} files")).mkdir()
    for number in range(files):
        if number % 10_000 == 0:
            cv2.imwrite(original := folder / f"part{number}.jpg", scene(256, 256, 1))
        else:
            os.link(original, folder / f"part{number}.jpg")
    return folder


def natural(folder):
    def key(name):
        return [int(piece) if piece.isdigit() else piece for piece in re.split(r"(\d+)", name.casefold())]

    return [folder / name for name in sorted((file.name for file in os.scandir(folder) if file.is_file()), key=key)]


def listing(files):
    folder = folder_of(files)
    assert list_pictures(folder) == natural(folder)
    return partial(list_pictures, folder), partial(natural, folder)


def long_recipe(steps):

    three = "threshold: {{keep: dark, level: {0}, as: m{0}}}, blobs: {{mask: m{0}, as: b{0}}}, count: {{regions: b{0}"
    return ", ".join(["capture", *(three.format(n) + f", as: n{n}}}" for n in range(100, 100 + steps // 3))])


def loading(steps):
    path = write_recipe(long_recipe(steps))
    return partial(load_recipe, path), lambda: YAML().load(path)


def running(steps):
    engine, pixels = engine_for(long_recipe(steps)), scene(256, 256, 1)

    def direct():
        masks = (cv2.threshold(pixels, n, 1, cv2.THRESH_BINARY_INV)[1] for n in range(100, 100 + steps // 3))
        return [cv2.connectedComponents(mask)[0] - 1 for mask in masks]

    assert list(engine.inspect(pixels).measurements.values()) == direct()
    return partial(engine.inspect, pixels), direct


def compare(ours, direct):
    """Our seconds, their ratio to the direct calls', and our peak of memory."""
    tracemalloc.start()
    ours()
    memory = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    start = time.process_time()
    direct()
    repeats = int(np.clip(0.01 / (time.process_time() - start), 1, 100))
    contenders = {"ours": lambda _: ours(), "direct": lambda _: direct()}
    ours, direct = (each.mean(1) for each in race(contenders, range(repeats), 3, time.process_time).values())
    return np.median(ours), np.median(ours / direct), memory


SCRIPT = """
import cv2, json, os, sys
for name in sorted(os.listdir(sys.argv[1])):
    mask = cv2.threshold(cv2.imread(f"{sys.argv[1]}/{name}", 0), 128, 1, cv2.THRESH_BINARY_INV)[1]
    areas = cv2.connectedComponentsWithStats(mask)[2][1:, 4]
    print(json.dumps({"part": name, "count": int((areas >= 10).sum())}), flush=True)
"""


def launch(*command):
    one_thread = os.environ | {"OPENCV_FOR_THREADS_NUM": "1", "OPENBLAS_NUM_THREADS": "1"}
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL, env=one_thread).pid, 0)
    assert status == 0
    return usage.ru_utime + usage.ru_stime


def command_line(options, files):
    recipe, folder = write_recipe(f"{FIND}, blobs: {{min_area: 0.1 mm2}}, count"), folder_of(files)
    ours = launch(Path(sys.executable).with_name("inspect"), "run", recipe, "--images", folder, *options)
    return ours, ours / launch(sys.executable, "-c", SCRIPT, folder), None


def table(title, sizes, rows):
    """The last size is ten times the one before it."""
    if not (rows := {name: row for name, row in rows.items() if all(word in name for word in sys.argv[1:])}):
        return
    print(f"\n| {title} | {' | '.join(sizes)} | Time at 10x | Memory at 10x |\n{'|---' * (len(sizes) + 3)}|")
    for name, measure in rows.items():
        *_, small, large = cells = [measure(size) for size in sizes.values()]
        times = " | ".join(f"{float(f'{1000 * seconds:.2g}'):g} ms, {ratio:.2f}x" for seconds, ratio, _ in cells)
        memory = f"{large[2] / small[2]:.1f}x" if small[2] else ""
        print(f"| {name} | {times} | {large[0] / small[0]:.1f}x | {memory} |", flush=True)


def compared(prepare):
    return lambda size: compare(*prepare(size))


def main():
    cv2.setNumThreads(1)
    gc.freeze()  # as `inspect run` does
    rows = {name: partial(stepping, *row) for name, row in STEPS.items()} | {"Overlay": overlay, "JSON": json_line}
    table("Picture", SCENES, {name: compared(prepare) for name, prepare in rows.items()})
    table("Picture", {"256²": 256, "0.26 MP": 512, "2.6 MP": 1616}, {"`segment`": compared(segmenting)})
    table("Files", {f"{n:,}": n for n in (10, 10_000, 100_000)}, {"Listing a folder": compared(listing)})
    runs = {"`inspect run --json`": partial(command_line, ["--json"]), "`inspect run`": partial(command_line, [])}
    table("Files", {f"{n:,}": n for n in (10, 500, 5000)}, runs)
    table("Steps", {"20": 20, "200": 200}, {"Loading": compared(loading), "Running": compared(running)})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        main()
