"""What the reports on a workpiece and on a lot say. The web station's pages show the same blocks."""

import math
from collections.abc import Iterable, Iterator, Sequence

from passline import Model, SetupError, Verdict
from passline_plugins.records.pictures import thumbnail
from passline_plugins.records.record import Query, Reading, Record, Review, Setup
from passline_plugins.records.store import Store

from . import charts
from .capability import FEWEST, Process, by_title, processes
from .document import Block, Cell, Facts, Gallery, Heading, Paragraph, Picture, Report, Table, Toned
from .summaries import Trend
from .wording import as_index, filters, typeset, when

MOST_INSPECTIONS, MOST_REJECTS, MOST_PICTURES, MOST_CHARTS, MOST_VALUES = 100, 200, 9, 24, 12


class NothingFound(SetupError):
    """No record matches, so there is nothing to report on."""


def workpiece_report(store: Store, records: Sequence[Record]) -> Report:
    """On one inspection, or on each that a workpiece had, newest first."""
    blocks: list[Block] = [_listing(records)] if len(records) > 1 else []
    for record in records:
        overlay = store.overlay(record.id)
        blocks += [Heading(f"Inspection at {when(record.time)}"), Facts(verdict_facts(record) | part_facts(record))]
        blocks += [
            Picture(overlay) if overlay else Paragraph("The pictures of this part were not kept."),
            results(record),
        ]
        if reviews := store.reviews(record.id):
            blocks += [Heading("Reviews"), review_table(reviews)]
        blocks += [Heading("Traceability"), Facts(trace_facts(record))]
    return Report(f"Workpiece {records[0].name}", blocks)


def report_on(store: Store, query: Query) -> Report:
    """On the workpiece that `query` names, or else on all the parts that it matches."""
    if not (records := store.search(query, MOST_INSPECTIONS + 1)):
        raise NothingFound(f"no part is recorded{' with ' * bool(filters(query))}{filters(query)}")
    if query.workpiece is None and query.serial is None:
        return _lot_report(store, query)
    if len(records) > MOST_INSPECTIONS:
        raise SetupError(f"more than {MOST_INSPECTIONS} inspections have {filters(query)}. Name a lot or a time too")
    return workpiece_report(store, records)


def _lot_report(store: Store, asked: Query) -> Report:
    def records() -> Iterator[Record]:
        for record in store.each(query):
            setups[record.station, record.recipe, record.setup.key] = record.setup
            yield record

    query, setups = asked.for_yield(), dict[tuple[str, str, str], Setup]()
    trend, measured = Trend(store, query), processes(records())
    if not trend.span:
        raise NothingFound("only photos match. To report on them, choose Photos: Only, or say --photos")
    counts = {verdict.value: f"{trend.verdicts[verdict]:,}" for verdict in Verdict if trend.verdicts[verdict]}
    facts = {
        "Selection": filters(asked) or "all parts",
        "Inspected": " to ".join(map(when, trend.span)),
        "Stations": _distinct(station for station, _, _ in setups),
        "Recipes": _distinct(recipe for _, recipe, _ in setups),
        "Parts": f"{trend.parts:,}",
        **counts,
        "Marginal": f"{trend.marginal:,}",
        "Disputed": f"{store.count(query.but(review='disputed')):,}",
        "Yield": trend.shown_yield,
        "Photos left out": f"{left_out:,}" if (left_out := photos_left_out(store, asked)) else None,
    }
    blocks: list[Block] = [Facts(facts)]
    for title, chart in trend_charts(trend).items():
        blocks += [Heading(title), chart]
    if measured:
        blocks += [Heading("Capability"), capability_table(measured), Paragraph(CAPABILITY_NOTE)]
    varying = [each for each in measured if each.sigma_within and (each.low is None or each.low != each.high)]
    for process in varying[:MOST_CHARTS]:
        blocks += [Heading(f"{process.name}: {process.recipe} on {process.station}"), charts.control_chart(process)]
    blocks += _rejects(store, query, trend.causes.total())
    blocks += [Heading("Traceability"), Facts(setup_facts(*setups.values()))]
    return Report(f"Lot {query.lot}" if query.lot else "Inspection summary", blocks)


def photos_left_out(store: Store, asked: Query) -> int:
    return 0 if asked.for_yield() == asked else store.count(asked.but(photos=True))


def _rejects(store: Store, query: Query, count: int) -> Iterator[Block]:
    if found := store.rejects(query, MOST_REJECTS):
        yield Heading("Rejects" if len(found) >= count else f"The latest {len(found)} of {count:,} rejects")
        kept = [each for each in found if each.has_pictures][:MOST_PICTURES]
        yield Gallery([Picture(thumbnail(jpeg), each.name) for each in kept if (jpeg := store.overlay(each.id))])
        yield _listing(found)


def trend_charts(trend: Trend) -> dict[str, Picture]:
    drawn = {}
    if not math.isnan(trend.share):
        drawn["Yield over time"] = charts.yield_over_time(trend.starts, trend.shares, trend.period)
    if trend.causes:
        drawn["Reasons for rejects"] = charts.pareto(trend.causes.most_common())
    return drawn


CAPABILITY_NOTE = (
    "Cp and Cpk use the spread from part to part, and Pp and Ppk the overall spread. They assume a normal "
    f"distribution, and need {FEWEST} parts and a limit. Rejects count, and parts in ERROR do not."
)


def capability_table(measured: Sequence[Process]) -> Table:
    def index(value: float | None) -> Cell:
        if value is None:
            return "-"
        return as_index(value) if value >= 1.33 else Toned(as_index(value), "marginal" if value >= 1 else "FAIL")

    rows = [
        [
            title,
            f"{each.count:,}",
            *("-" if value is None else f"{value:.6g}" for value in (each.low, each.high, each.mean)),
            f"{each.sigma_overall:.3g}",
            *map(index, (*each.indices(each.sigma_within), *each.indices(each.sigma_overall))),
        ]
        for title, each in by_title(measured).items()
    ]
    return Table(["Measurement", "Values", "Low", "High", "Mean", "Std. dev.", "Cp", "Cpk", "Pp", "Ppk"], rows)


def results(record: Record) -> Table:
    """Each measurement beside its rules."""
    values = {name: shown(reading) for name, reading in record.measurements.items()}
    values |= {name: text if isinstance(text, str) else ", ".join(text) for name, text in record.texts.items()}
    rows: list[list[Cell]] = []
    for name in {**values, **dict.fromkeys(limit.measurement for limit in record.setup.limits)}:
        limits = [limit for limit in record.setup.limits if limit.measurement == name]
        missed = [limit for limit in limits if limit.rule in record.missed]
        if not limits or name not in values or record.verdict is Verdict.ERROR:
            result: Cell = ""
        elif any(not limit.warn for limit in missed):
            result = Toned("missed", "FAIL")
        else:
            result = Toned("marginal", "marginal") if missed else Toned("met", "PASS")
        rules = "\n".join(f"{'warn: ' * limit.warn}{limit.rule}" for limit in limits)
        rows.append([name, values.get(name, "not measured"), rules, result])
    return Table(["Measurement", "Value", "Rule", "Result"], rows)


def shown(reading: Reading) -> str:
    values = reading.values
    texts = [str(value).lower() if isinstance(value, int) else f"{value:.6g}" for value in values]
    if len(values) > MOST_VALUES:
        texts = [f"{len(values):,} values from {min(values):.6g} to {max(values):.6g}"]
    return f"{', '.join(texts) or 'none'}\N{NO-BREAK SPACE}{typeset(reading.unit)}".rstrip()


def toned(record: Record) -> Toned:
    return Toned(record.verdict.value + ", marginal" * record.marginal, record.verdict.value)


def verdict_facts(record: Record) -> dict[str, Cell | None]:
    review = Toned("disputed", "FAIL") if record.review == "disputed" else record.review
    return {"Verdict": toned(record), "Reason": record.reason, "Review": review}


def part_facts(record: Record) -> dict[str, Cell | None]:
    return {
        "Workpiece": record.part,
        "Serial number": record.serial,
        "Machine": record.machine,
        "Lot": record.lot,
        "Station": record.station,
        "Recipe": record.recipe,
        "Measured by": record.worker,
        "Note": record.note,
    }


def trace_facts(record: Record) -> dict[str, Cell | None]:
    return {
        "Record": record.id,
        "Time": f"{record.time:%Y-%m-%d %H:%M:%S.%f}"[:-3] + " UTC",
        "Took": f"{record.ms:.1f} ms, with {record.analysis_ms:.1f} ms of analysis",
        "ID on the link": str(record.link_id or ""),
        "Acknowledged": {None: "", True: "yes", False: "no"}[record.acknowledged],
        "Reason code": str(record.code or ""),
        **setup_facts(record.setup),
    }


def setup_facts(*setups: Setup) -> dict[str, Cell | None]:
    """Just what judged the parts, so that a signature under a report means something."""
    facts = {
        "Recipe SHA-256": [setup.recipe_sha256 for setup in setups],
        "Model SHA-256": [files.get(Model.GRAPH, "") for setup in setups for files in setup.models.values()],
        "Calibration": [f"{camera} {sha}" for setup in setups for camera, sha in setup.calibrations.items()],
        "Runtime": [setup.runtime for setup in setups],
    }
    return {name: _distinct(values, "\n") for name, values in facts.items()}


def _distinct(texts: Iterable[str], separator: str = ", ") -> str:
    return separator.join(dict.fromkeys(filter(None, texts)))


def review_table(reviews: Sequence[Review]) -> Table:
    return Table(
        ["Time", "By", "Finding", "Note"], [[when(each.time), each.by, each.finding, each.note] for each in reviews]
    )


def _listing(records: Sequence[Record]) -> Table:
    rows: list[list[Cell]] = [
        [when(each.time), each.name, toned(each), each.reason, each.review or ""] for each in records
    ]
    return Table(["Time", "Workpiece", "Verdict", "Reason", "Review"], rows)
