"""`inspect run`"""

import errno
import gc
import logging
import signal
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, redirect_stdout
from pathlib import Path
from threading import Event
from typing import Annotated

import typer

from passline import Camera, Line, SetupError, Verdict
from passline_hardware.cameras.recordings import cameras_replaying

from .options import (
    Changes,
    PrecisionName,
    RecipePath,
    RuntimeName,
    StationFile,
    load_both,
    on_target,
    recipe_file,
    station_beside,
)
from .overlays import OverlayFolder
from .profile import StageTimes
from .rows import JsonLines, Table

REJECTED, ERRORS, INTERRUPTED = 1, 3, 130
PATIENCE = 10


def run(
    context: typer.Context,
    recipe_path: RecipePath,
    images: Annotated[Path | None, typer.Option(help="Inspect this picture, folder or video, not a camera.")] = None,
    station_path: StationFile = None,
    count: Annotated[int | None, typer.Option(min=1, help="Stop after this many parts.")] = None,
    changes: Changes = None,
    out: Annotated[Path | None, typer.Option(help="Write an overlay picture of each part to this folder.")] = None,
    lot: Annotated[str | None, typer.Option(help="The lot that the records name.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one line of JSON for each part.")] = False,
    fail_on_reject: Annotated[bool, typer.Option("--fail-on-reject", help="Exit with 1 if a part fails.")] = False,
    profile: Annotated[bool, typer.Option("--profile", help="End with the time that each step took.")] = False,
    runtime: RuntimeName = None,
    precision: PrecisionName = None,
) -> None:
    """Inspect parts.

    Exits with 0 when every part was judged, 2 for a bad call, recipe or station, and 3 if a part ended in ERROR.
    """
    json_lines = JsonLines(sys.stdout) if as_json else None
    if as_json:
        context.with_resource(redirect_stdout(sys.stderr))  # whatever a plugin prints
    station_path = station_path or (None if images else station_beside(recipe_path))
    recipe, station = load_both(recipe_path, changes, station_path)
    if not images and not station_path:
        beside = recipe_file(recipe_path).with_name("station.yaml")
        raise SetupError(f"there is no {beside}. Name a station with --station, or pictures with --images")
    station = on_target(station, runtime, precision)
    if lot is not None and not station.records:
        raise SetupError("--lot needs a station that keeps records. Give it `records: {path: records}`")
    stand_ins = cameras_replaying(images, recipe.views) if images else None
    line = Line(recipe, station, stand_ins, pictures=bool(out), lot=lot, profile=profile)
    overlays = OverlayFolder(out, line.recipes, (stand_ins or station.all_of(Camera)).values()) if out else None

    times = {number: StageTimes(each) for number, each in line.recipes.items()} if profile else {}
    verdicts: Counter[Verdict] = Counter()
    with ExitStack() as stack:
        stack.enter_context(line)
        gc.freeze()  # or a part with thousands of regions has the collector go through all that was imported
        for model in line.in_use:
            print(model, file=sys.stderr)
        expected = min(filter(None, [count, line.part_count]), default=None)
        report = json_lines or stack.enter_context(Table(line.recipes, expected))
        stopped = _stop_in_order(line) if station.link else Event()
        try:
            for inspection in line.run(count):
                verdicts[inspection.verdict] += 1
                start = time.perf_counter()
                with _despite_a_full_disk() if station.link else nullcontext():
                    report.add(inspection)
                if overlays:
                    overlays.add(inspection)
                if times:
                    times[inspection.recipe].add(inspection, 1000 * (time.perf_counter() - start))
        except KeyboardInterrupt:
            stopped.set()
    for row in (row for each in times.values() for row in each.lines()):
        print(row)
    if stopped.is_set() and expected and verdicts.total() < expected:
        raise typer.Exit(INTERRUPTED)
    if not verdicts and not stopped.is_set():
        raise SetupError("the camera gave no frames")
    raise typer.Exit(
        ERRORS if verdicts[Verdict.ERROR] else REJECTED if fail_on_reject and verdicts[Verdict.FAIL] else 0
    )


@contextmanager
def _despite_a_full_disk() -> Iterator[None]:
    """It costs the report, and not the line."""
    try:
        yield
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise
        logging.getLogger(__name__).warning("a part's report is lost: %s", error.strerror)


def _stop_in_order(line: Line) -> Event:
    """The first signal lets the parts in work be reported. A second, or output that is stuck, ends the run at once."""
    stopped = Event()

    def stop(*_: object) -> None:
        for each in (signal.SIGINT, signal.SIGTERM, signal.SIGALRM):
            signal.signal(each, signal.default_int_handler)
        signal.alarm(PATIENCE)
        stopped.set()
        line.stop()

    signal.signal(signal.SIGINT, stop)
    signal.signal(signal.SIGTERM, stop)
    return stopped
