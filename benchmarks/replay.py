"""`inspect replay` from launch to report: on one core and on two, and its memory on few parts and on many.

Name `records`, `model` or `memory` to run just that.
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
from timing import ROOT, ball_screw_photographs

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
    command = [Path(sys.executable).with_name("inspect"), "replay", *arguments]
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return psutil.Popen(command, preexec_fn=lambda: os.sched_setaffinity(0, allowed), **quiet)


def scaling(name, arguments):
    seconds, busy, rows = [], [], set()
    for cores in 1, 2:
        start, used = time.perf_counter(), sum(os.times()[2:4])
        assert launch(arguments, cores).wait() == 0
        seconds.append(time.perf_counter() - start)
        busy.append(f"{(sum(os.times()[2:4]) - used) / seconds[-1] / cores:.0%}")
        rows.add(Path("replay.parts.csv").read_text())
    assert len(rows) == 1
    print(f"{name}: {seconds[0]:.1f} s on one core, {seconds[1]:.1f} s on two, {seconds[0] / seconds[1]:.2f}x")


def peak_megabytes(arguments):
    process, peak = launch(arguments, 2), 0
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children())))
        time.sleep(0.1)
    assert process.returncode == 0
    return peak / 1e6


def main(wanted):
    photographs = ball_screw_photographs()[0].parent.absolute() if "model" in wanted else None
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        if "records" in wanted:
            scaling("10,000 records of discs", archive("timed", 10_000))
        if "model" in wanted:
            scaling("94 ball-screw photographs", [ROOT / "recipes/ball-screw", "--good", photographs])
        for count in (3000, 30_000) if "memory" in wanted else ():
            print(f"{count:,} records: {peak_megabytes(archive(f'of-{count}', count)):.0f} MB in all processes")


if __name__ == "__main__":
    main(sys.argv[1:] or ["records", "model", "memory"])
