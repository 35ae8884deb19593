"""`inspect replay` from launch to report, on one core and on two: its time and its memory, on few parts and on many.

Name any of 3000, 20000, val and train to run just those.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from passline import Engine, load_recipe
from passline_plugins.records.pictures import Evidence, Original
from passline_plugins.records.record import Record, Setup, new_id
from passline_plugins.records.store import Store
from timing import ROOT, data_set

DISC = ROOT / "recipes/disc"


def archive(name, count):
    """The arguments to replay so many records of the disc samples, each with its JPEG."""
    recipe = load_recipe(DISC / "recipe.yaml")
    originals = [Original(file.read_bytes()) for file in sorted((DISC / "samples").iterdir())]
    with Engine(recipe) as engine, Store(Path(name)) as store:
        setup = Setup.of(recipe, "")
        judged = [Record.of(engine.inspect(each.frame()), recipe, setup, id="", station="a") for each in originals]
        for _ in range(count // 1000):
            records = [each.model_copy(update={"id": new_id(time.time())}) for each in judged * 125]
            store.add(records)
            pictures = {each.id: Evidence(b"", {"": file}) for each, file in zip(records, originals * 125, strict=True)}
            store.add_evidence(pictures, "a", 10**12)
    Path(f"{name}.yaml").write_text(f"station: 1\nrecords: {{path: {name}}}")
    return DISC, "--station", f"{name}.yaml"


def launch(arguments, cores):
    """The seconds that it takes, and the most megabytes that its processes hold together."""
    command = [Path(sys.executable).with_name("inspect"), "replay", *arguments]
    allowed, start, peak = sorted(os.sched_getaffinity(0))[:cores], time.perf_counter(), 0
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(command, preexec_fn=lambda: os.sched_setaffinity(0, allowed), **quiet)
    parent = psutil.Process(process.pid)
    while process.poll() is None:
        with suppress(psutil.Error, subprocess.TimeoutExpired):
            peak = max(peak, sum(each.memory_info().rss for each in (parent, *parent.children())))
            process.wait(0.5)
    assert process.returncode == 0
    return time.perf_counter() - start, peak / 1e6


def compare(name, arguments):
    one, _ = launch(arguments, 1)
    alone = Path("replay.parts.csv").read_text()
    two, megabytes = launch(arguments, 2)
    assert Path("replay.parts.csv").read_text() == alone
    print(f"{name}: {one:.1f} s on one core, {two:.1f} s on two, {one / two:.2f}x, {megabytes:.0f} MB", flush=True)


def main(cases):
    photographs = {case: data_set(f"ball-screw/{case}/images").absolute() for case in cases if not case.isdigit()}
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for case in cases:
            if case in photographs:
                compare(f"ball-screw's {case}", [ROOT / "recipes/ball-screw", "--good", photographs[case]])
            else:
                compare(f"{case} records of discs", archive(f"of-{case}", int(case)))


if __name__ == "__main__":
    main(sys.argv[1:] or ["3000", "20000", "val", "train"])
