"""The records and the web station. Name any of `BENCHMARKS`, or none for all."""

import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import httpx2
import numpy as np
import psutil

from passline import Engine, RecordSettings, load_recipe, read_frame
from passline_plugins.records.record import Record, Setup, new_id
from passline_plugins.records.store import Store
from passline_tools.recording.writer import Entry, Writer
from passline_tools.synthetic.discs import disc
from timing import ROOT, ball_screw_photographs, race

INSPECT = Path(sys.executable).with_name("inspect")
DISC = load_recipe(ROOT / "recipes/disc/recipe.yaml")
PARTS, YEAR, ROUNDS = 1_000_000, 365 * 86400, 5


def inspections():
    """A pass, a marginal part, and three kinds of reject."""
    with Engine(DISC) as engine:
        files = [next(DISC.path.parent.glob(f"samples/{number}-*")) for number in (1, 4, 3, 5, 8)]
        return [replace(engine.inspect(read_frame(file)), results={}) for file in files]


@contextmanager
def serving(folder, *recipes):
    (folder / "station.yaml").write_text("station: 1\nrecords: {path: records, station: line-0}")
    command = [INSPECT, "serve", *recipes, "--station", folder, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().split()[-1]
            with httpx2.Client(base_url=url, follow_redirects=True, timeout=60, trust_env=False) as client:
                yield client
        finally:
            server.terminate()


def upload(folder):
    """From the first byte sent to the result's page, overlay included."""
    import PIL.Image
    import pillow_heif

    pillow_heif.register_heif_opener()
    large = cv2.resize(disc(5, ovality=1.2), (4000, 3000), interpolation=cv2.INTER_CUBIC)[..., None]
    grain = np.random.default_rng(0).normal(0, 4, (3000, 4000, 3))
    photo = PIL.Image.fromarray((large * np.array([1, 0.95, 0.85]) + grain).clip(0, 255).astype(np.uint8))
    photo.save(folder / "photo.jpg", quality=92)
    photo.save(folder / "photo.heic", quality=60, tile_size=512, enc_params={"preset": "ultrafast"})
    (folder / "disc.yaml").write_text(f"extends: {DISC.path}\nset: {{capture.scale: 0.016 mm/px}}")
    with serving(folder, folder / "disc.yaml") as client:

        def send(name):
            with (folder / name).open("rb") as file:
                assert (
                    "roundness is" in client.post("/measure", data={"fixed_camera": True}, files={"photo": file}).text
                )

        for name, seconds in race(
            {name: lambda _, name=name: send(name) for name in ("photo.jpg", "photo.heic")}, [0], 7
        ).items():
            size = (folder / name).stat().st_size / 1e6
            print(f"12 MP {name} of {size:.1f} MB: median {np.median(seconds):.2f} s, slowest {seconds.max():.2f} s")


def writing(folder):
    """From a station's inspections to committed rows, through the writing process."""
    kinds, writer = inspections(), Writer(RecordSettings(path=folder / "records"), {0: DISC})
    writer.write([], [])
    start = time.perf_counter()
    for _ in range(50):
        batch = [replace(kinds[index % 5], triggered=time.time()) for index in range(1000)]
        assert writer.write([Entry(new_id(each.triggered), "1", each) for each in batch], []).has_records
    seconds = time.perf_counter() - start
    writer.kill()
    print(f"{Store(folder / 'records').count() / seconds:,.0f} records a second")


def fill(store):
    """A year of four stations and eight recipes, in lots of 500. One part in 25 is marginal or rejected."""
    chance, setup, end = random.Random(0), Setup.of(DISC, ""), time.time()
    kinds = [Record.of(each, DISC, setup, id="", station="") for each in inspections()]
    for first in range(0, PARTS, 5000):
        batch = []
        for index in range(first, first + 5000):
            moment, lot = end - YEAR * (1 - index / PARTS), index // 2000 * 4 + index % 4
            kind = chance.choices(kinds, [96, 1, 1, 1, 1])[0]
            where = {
                "station": f"line-{index % 4}",
                "recipe": f"disc-{lot % 8}",
                "lot": f"L{lot}",
                "serial": f"S{index}",
            }
            when = {"id": new_id(moment), "time": kind.time.fromtimestamp(moment, kind.time.tzinfo)}
            batch.append(kind.model_copy(update=where | when))
        store.add(batch)


def pages(folder):
    """It keeps its million parts in out/, since they take minutes to write."""
    kept = ROOT / "out/million"
    with Store(kept / "records") as store:
        if store.count() != PARTS:
            shutil.rmtree(kept)
            store.database.close()
            fill(store)
        (part,) = store.search(limit=1, oldest_first=True)
    print(f"{PARTS:,} parts in {(kept / 'records/records.db').stat().st_size / 1e6:.0f} MB")
    spring = time.strftime("%Y-%m-%dT%H:%M", time.localtime(time.time() - YEAR * 0.7))
    filters = "", "lot=L900", "station=line-2", "verdict=FAIL", f"since={spring}", "workpiece=S7", "review=disputed"
    filters += "verdict=ERROR", "station=line-1&recipe=disc-2"  # these match nothing, which is the worst case
    paths = [
        "/",
        "/measure",
        f"/parts/{part.id}",
        *(f"/{page}?{each}" for page in ("parts", "quality") for each in filters),
    ]
    with serving(kept) as client:
        seconds = race({"get": lambda path: client.get(path).raise_for_status()}, paths, 5)["get"]
    for path, times in zip(paths, 1000 * seconds.T, strict=True):
        print(f"{path:42} median {np.median(times):4.0f} ms, slowest {times.max():4.0f} ms")


def slowdown(recipe, link, folder):
    """A station that runs flat out, with records and without. One part in fifty is a reject."""
    if recipe == "disc":
        for number in range(50):
            cv2.imwrite(str(folder / f"{number}.jpg"), disc(number, ovality=1.2 * (number == 0)))
    else:
        with Engine(load_recipe(ROOT / "recipes" / recipe / "recipe.yaml")) as engine:
            passes = {file: engine.inspect(read_frame(file)).is_plain for file in ball_screw_photographs()[:30]}
        good, bad = ([file for file in passes if passes[file] is wanted] for wanted in (True, False))
        for number in range(50):
            (folder / f"{number}.jpg").symlink_to(good[number % len(good)] if number else bad[0])
    rest = ", plc: {modbus_server: {port: 15027}}}\nlink: {with: plc, mode: publish, hold: 1 ms}" if link else "}"
    station = f"station: 1\ndevices: {{top: {{folder: {{path: ., loop: true}}}}{rest}\n"
    (folder / "without.yaml").write_text(station)
    (folder / "with.yaml").write_text(station + "records: {path: records}")
    rounds = np.array([[pace(recipe, folder / f"{each}.yaml") for each in ("without", "with")] for _ in range(ROUNDS)])
    ratios, share = rounds[:, 1, 0] / rounds[:, 0, 0] - 1, np.median(rounds[:, 1, 1])
    print(f"{recipe}, {'behind a' if link else 'no'} link: {1000 * np.median(rounds[:, 0, 0]):.1f} ms a part", end=". ")
    print(f"Recording adds {np.median(ratios):.1%}, from {ratios.min():.1%} to {ratios.max():.1%}", end=". ")
    print(f"The store's process takes {share:.1%} of the station's processor time")


def pace(recipe, station, warm=2, timed=2.5):
    command = [INSPECT, "run", ROOT / "recipes" / recipe, "--station", station, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as run:
        run.stdout.readline()
        for seconds in warm, timed:
            before, times = processor_time(run.pid), [time.perf_counter()]
            while run.stdout.readline() and times[-1] < times[0] + seconds:
                times.append(time.perf_counter())
        used = processor_time(run.pid) - before
        run.terminate()
        run.stdout.read()
    return np.diff(times).mean(), used["passline-store"] / used.total()


def processor_time(pid):
    used, first = Counter(), psutil.Process(pid)
    for process in first, *first.children(recursive=True):
        used[process.name()] += sum(process.cpu_times()[:2])
    return used


BENCHMARKS = {
    "upload": upload,
    "writing": writing,
    "pages": pages,
    "disc": partial(slowdown, "disc", False),
    "disc-link": partial(slowdown, "disc", True),
    "ball-screw-link": partial(slowdown, "ball-screw", True),
}

if __name__ == "__main__":
    for name in sys.argv[1:] or BENCHMARKS:
        with tempfile.TemporaryDirectory() as scratch:
            BENCHMARKS[name](Path(scratch))
