"""What a replay says."""

import csv
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from passline import Recipe
from passline_plugins.records.pictures import thumbnail
from passline_plugins.records.record import Setup
from passline_plugins.records.store import Store

from ..reporting.charts import BLUE, GREY, RED, draw
from ..reporting.document import Block, Cell, Facts, Gallery, Heading, Paragraph, Picture, Table, Toned
from ..reporting.spreadsheet import ENCODING, as_cell
from ..reporting.wording import labelled, when
from .parts import Judgement
from .pool import Pool
from .rates import Rate, per_cent
from .replay import MISSING, Finding, Movement, Outcome, Tally, overlays
from .shown import Shown

IN_SUMMARY, MOST_CHARTS = 10, 12
COLUMNS = "part", "record", "time", "known", "finding", "before", "reason before", "after", "reason after", "missing"
HEADINGS = {
    Finding.ESCAPE: "Escapes: bad parts that pass",
    Finding.LET_THROUGH: "Rejects that would now pass, and that nobody has called good",
    Finding.BAD_NOT_KEPT: "Bad parts whose pictures were not kept",
    Finding.BAD_IN_ERROR: "Bad parts that neither recipe can judge",
    Finding.NEW_ERROR: "Parts that now end in ERROR",
    Finding.UNREADABLE: "Parts whose pictures cannot be read",
    Finding.FALSE_REJECT: "False rejects: good parts that do not pass",
    Finding.FLIPPED: "Other flipped verdicts",
    Finding.NOT_KEPT: "Parts whose pictures were not kept",
    Finding.FIRST_VERDICT: "Parts that the station had given up",
}
LIMITS = " Dashed lines are the limits."
BOUNDS_NOTE = (
    "The rates count only parts of known quality: those from --good and --bad, and those that a manager has reviewed. "
    "Each bound is exact, and holds with 95 % confidence if the parts are a fair sample, each photographed once."
)


def show(
    tally: Tally,
    recipe: Recipe,
    source: str,
    trace: Mapping[str, Cell | None],
    pictures: Mapping[Finding, list[Gallery]],
) -> Shown:
    missing = [f"{tally.findings[each]:,} {each.value}" for each in MISSING if tally.findings[each]]
    flips = ", ".join(f"{count:,} {before} to {after}" for (before, after), count in tally.flips.most_common())
    then, now = (" and ".join(sorted(tally.runtimes[side] - {""})) for side in ("before", "after"))
    facts: dict[str, Cell | None] = {
        "Result": _result(tally),
        "Parts": f"{tally.verdicts.total():,} judged, from {source}",
        "Missing frames": Toned(", ".join(missing), "ERROR") if missing else "none",
        "Flipped verdicts": (flips or "none") if tally.compared else None,
        "Escapes": _bounded(tally.escapes, "bad"),
        "False rejects": _bounded(tally.false_rejects, "good"),
        "Runtime": f"{now}, but before {then}" if then and now and then != now else now,
    }
    summary: list[Block] = [Facts(facts)]
    notable = [each for finding in HEADINGS if finding is not Finding.NOT_KEPT for each in tally.listed[finding]]
    if notable:
        summary.append(_table(notable[:IN_SUMMARY], brief=True))
    if len(notable) > IN_SUMMARY:
        summary.append(Paragraph(f"These are the first {IN_SUMMARY}. The report has the rest."))
    if tally.compared and tally.movements:
        summary.append(_movements(tally))
    details = [Paragraph(BOUNDS_NOTE), *_lists(tally, pictures), *_charts(tally, recipe)]
    return Shown(f"Replay of {recipe.name}", summary, [*details, Heading("Traceability"), Facts(trace)])


def galleries(pool: Pool, tally: Tally, store: Store | None) -> dict[Finding, list[Gallery]]:
    """The first parts of each finding, as they were and as they are."""
    pictures = defaultdict[Finding, list[Gallery]](list)
    drawn = pool.map(overlays, (part for _, part in tally.examples))
    for (finding, part), jpegs in zip(tally.examples, drawn, strict=True):
        if len(jpegs) == 1 and store and (recorded := store.overlay(part.record)):
            jpegs.append(thumbnail(recorded))
        sides = [", after", ", before"] if len(jpegs) == 2 else [""] * len(jpegs)
        own = [Picture(jpeg, part.name + side) for jpeg, side in zip(jpegs, sides, strict=True)][::-1]
        # A before and its after have a row to themselves.
        so_far = pictures[finding].pop().pictures if pictures[finding] and len(own) < 2 else []
        pictures[finding].append(Gallery([*so_far, *own]))
    return pictures


@contextmanager
def listing(path: Path) -> Iterator[Callable[[Outcome], None]]:
    """Gives a function that adds a part's row to a CSV file."""

    def add(outcome: Outcome) -> None:
        before, after = (
            (side.verdict.value, side.reason) if side else ("", "") for side in (outcome.before, outcome.after)
        )
        time = outcome.time and outcome.time.isoformat(timespec="milliseconds")
        known = outcome.part, outcome.record, time, outcome.quality, outcome.finding.value
        writer.writerow(map(as_cell, (*known, *before, *after, outcome.missing)))

    with path.open("w", encoding=ENCODING, errors="backslashreplace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(COLUMNS)
        yield add


def _result(tally: Tally) -> Toned:
    count = tally.findings
    if tally.lets_through:
        kinds = (Finding.ESCAPE, "known to be bad"), (Finding.LET_THROUGH, "rejected before")
        passed = ", and ".join(f"{count[kind]:,} {text}" for kind, text in kinds if count[kind])
        return Toned(f"Parts pass that should not: {passed}", "FAIL")
    if not tally.is_complete:
        return Toned(f"Incomplete: {tally.unjudged:,} could not be judged", "ERROR")
    return Toned("No escape among these parts", "PASS")


def _bounded(rate: Rate, quality: str) -> str:
    if not rate.tries:
        return f"no rate, since no part known to be {quality} was judged"
    bounds = f"under {per_cent(rate.most, up=True)}" if rate.hits < rate.tries else "up to 100 %"
    least = f"over {per_cent(rate.least)} and " if rate.hits else ""
    return f"{rate} {quality} parts, which supports a rate {least}{bounds}"


def _verdict(judgement: Judgement | None) -> Cell:
    return Toned(judgement.verdict.value, judgement.verdict.value) if judgement else "-"


def _table(outcomes: Sequence[Outcome], *, brief: bool = False) -> Table:
    rows = []
    for each in outcomes:
        then, now = each.before.reason if each.before else "", each.after.reason if each.after else each.missing
        name = f"{each.part}\n{when(each.time)}" if each.time and not brief else each.part  # a camera only counts parts
        shared = name, each.quality or "-", _verdict(each.before), _verdict(each.after)
        rows.append([each.finding.value, *shared, now or (then and f"was: {then}")] if brief else [*shared, then, now])
    header = ["Part", "Known as", "Before", "After"]
    return Table(["Finding", *header, "Reason"] if brief else [*header, "Reason before", "Reason after"], rows)


def _lists(tally: Tally, pictures: Mapping[Finding, list[Gallery]]) -> Iterator[Block]:
    for finding, heading in HEADINGS.items():
        if listed := tally.listed[finding]:
            yield Heading(f"{heading} ({tally.findings[finding]:,})")
            yield from pictures.get(finding, ())
            if len(listed) < tally.findings[finding]:
                yield Paragraph(f"These are the first {len(listed)}. The CSV file beside this report has them all.")
            yield _table(listed)


def _movements(tally: Tally) -> Table:
    rows = [
        [
            labelled(name, tally.units.get(name)),
            f"{moved.changed:,} of {moved.compared:,}",
            f"{moved.total / moved.compared:+.4g}" if moved.changed else "-",
            f"{moved.largest:+.4g} at {moved.largest_at}" if moved.changed else "-",
            f"{moved.unmatched:,}",
        ]
        for name, moved in tally.movements.items()
    ]
    return Table(["Measurement", "Values moved", "Mean shift", "Largest shift", "Parts not comparable"], rows)


def _charts(tally: Tally, recipe: Recipe) -> Iterator[Block]:
    setup, charts = Setup.of(recipe, ""), []
    for name, moved in list(tally.movements.items())[:MOST_CHARTS]:
        unit = tally.units.get(name)
        limits = [limit for limit in setup.tolerance(name, unit) if limit is not None]
        if moved.changed:
            charts.append(_shifts(labelled(name, unit), moved, limits))
        elif any(point.quality for point in moved.points):
            charts.append(_margins(labelled(name, unit), moved, limits))
    if charts:
        yield Heading("Measurements")
        yield from charts


def _shifts(label: str, moved: Movement, limits: list[float]) -> Picture:
    pairs = np.array([point[:2] for point in moved.points if point.before is not None], float).reshape(-1, 2)

    def paint(axes: Axes) -> None:
        axes.plot(pairs[:, 1], pairs[:, 1] - pairs[:, 0], "o", markersize=4, alpha=0.6)
        axes.axhline(0, color=GREY, linewidth=0.9)
        _mark(axes, limits)
        axes.set(xlabel=f"{label}, after", ylabel="after, less before")

    return draw(paint, f"How {label} moved, on {len(pairs)} values.{LIMITS * bool(limits)}", (7.2, 2.3))


def _margins(label: str, moved: Movement, limits: list[float]) -> Picture:
    def paint(axes: Axes) -> None:
        for row, (quality, colour) in enumerate([("bad", RED), ("good", BLUE)]):
            values = [point.after for point in moved.points if point.quality == quality]
            axes.plot(values, row + np.linspace(-0.2, 0.2, len(values)), "o", color=colour, markersize=4, alpha=0.6)
        _mark(axes, limits)
        axes.set_yticks([0, 1], ["bad", "good"])
        axes.set(xlabel=label, ylim=(-0.5, 1.5))

    return draw(paint, f"{label} on the parts of known quality.{LIMITS * bool(limits)}", (7.2, 1.6))


def _mark(axes: Axes, limits: list[float]) -> None:
    for limit in limits:
        axes.axvline(limit, color=RED, linestyle="--", linewidth=0.9)
