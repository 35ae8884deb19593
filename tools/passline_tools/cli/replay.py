"""`inspect replay`"""

import itertools
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from passline import Recipe, SetupError

from ..terminal import printable
from .drafts import drafts
from .extras import require
from .options import Changes, PrecisionName, RecipePath, RuntimeName, StationFile, load_both, on_target, station_beside
from .stored import HERE, Lot, OneVerdict, RecipeName, Since, StationName, Until, open_store, query_of
from .study.shared import Cluster, ReportFile, Workers, answer, pool_for, working

if TYPE_CHECKING:
    from passline_plugins.records.record import Query
    from passline_plugins.records.store import Store

    from ..studies.parts import Part

ESCAPED, INCOMPLETE = 1, 3


def replay(
    context: typer.Context,
    recipe_path: RecipePath,
    good: Annotated[list[Path] | None, typer.Option(help="A folder of good parts, in place of the records.")] = None,
    bad: Annotated[list[Path] | None, typer.Option(help="A folder of bad parts, in place of the records.")] = None,
    against: Annotated[Path | None, typer.Option(help="The recipe that says what was before.")] = None,
    changes: Changes = None,
    station_path: StationFile = None,
    since: Since = None,
    until: Until = None,
    lot: Lot = None,
    verdict: OneVerdict = None,
    judged_by: RecipeName = None,
    at: StationName = None,
    export: Annotated[
        Path | None, typer.Option(help="Write the disputed parts to this new folder, to train on.")
    ] = None,
    out: ReportFile = Path("replay.html"),
    as_json: Annotated[bool, typer.Option("--json", help="Print one line of JSON for each part.")] = False,
    workers: Workers = None,
    cluster: Cluster = None,
    runtime: RuntimeName = None,
    precision: PrecisionName = None,
) -> None:
    """Judge recorded parts again, or folders of known ones, and show what a change would have done.

    Exits with 1 if a bad or rejected part passes, 2 for a bad call, and 3 if parts could not be judged.
    """
    require("studies")
    if good or bad:
        if since or until or lot or verdict or judged_by or at or export:
            raise SetupError("--good and --bad stand in for the records, so they go with no filter and no --export")
    else:
        station_path = station_path or station_beside(recipe_path) or HERE
        if not station_path.exists():
            raise SetupError(
                f"there is no {station_path}. Name a --station with records, or folders with --good and --bad"
            )
    recipe, station = load_both(recipe_path.absolute(), changes, station_path)
    recipes = [recipe, *([load_both(against.absolute(), None, station_path)[0]] if against else [])]
    if set(recipes[-1].views) != set(recipe.views):
        raise SetupError(f"{against} takes other pictures than {recipe_path}, so they cannot judge the same parts")

    with drafts(out) as folder, pool_for(on_target(station, runtime, precision), recipes, workers, cluster) as pool:
        from ..reporting.wording import filters
        from ..studies import replay_report
        from ..studies.parts import in_store
        from ..studies.replay import Tally, replayed
        from ..studies.shown import recipe_facts

        if good or bad:
            store, known = None, _known(recipe, good or [], bad or [])
            parts, count, source = iter(known), len(known), ", ".join(map(str, [*(good or []), *(bad or [])]))
        else:
            store = context.with_resource(open_store(station_path or HERE))
            query = query_of(since, until, lot=lot, verdict=verdict, station=at, recipe=judged_by)
            query = _of_one_recipe(store, query, recipe)
            if recipe.calibrations and not _is_uniform(store, query.but(photos=False), "station"):
                raise SetupError("a calibration holds for one station, and these parts are of several. Name one: --at")
            parts, count, source = (
                in_store(store, query, recipe.views),
                store.count(query),
                f"records of {filters(query)}",
            )
            if export:
                _export(store, query, export)

        tally, output, listing = Tally(), sys.stdout, out.with_suffix(".parts.csv")
        with working() as progress, replay_report.listing(folder / listing.name) as write:
            for done, (part, outcome) in enumerate(replayed(pool, parts, count), 1):
                tally.add(part, outcome)
                write(outcome)
                progress(done, count)
                if as_json:
                    print(json.dumps(outcome.as_json()), file=output, flush=True)
            pictures = replay_report.galleries(pool, tally, store)
        trace = recipe_facts(recipe, changes or ()) | {
            "Against": f"{against}, {recipes[-1].sha256}" if against else None
        }
        answer(replay_report.show(tally, recipe, source, trace, pictures), folder / out.name, as_json=as_json)
    print(f"Wrote {out}, and a row for each part in {listing}.", file=sys.stderr)
    raise typer.Exit(ESCAPED if tally.lets_through else 0 if tally.is_complete else INCOMPLETE)


def _known(recipe: Recipe, good: list[Path], bad: list[Path]) -> list["Part"]:
    from ..studies.parts import in_folder

    if recipe.measure_only:
        raise SetupError(f"{recipe.path} only measures, so it cannot tell good parts from bad")
    for inner, outer in itertools.permutations([*good, *bad], 2):
        if inner.resolve().is_relative_to(outer.resolve()):
            raise SetupError(f"--good and --bad name one folder twice: {outer} takes in {inner}")
    parts = [part for folder in good for part in in_folder(folder, recipe.views, "good")]
    return parts + [part for folder in bad for part in in_folder(folder, recipe.views, "bad")]


def _of_one_recipe(store: "Store", query: "Query", recipe: Recipe) -> "Query":
    """Another product's parts would all fail. A changed recipe may have a new name, so the only one there will do."""
    from passline_plugins.records.record import Query

    if not query.recipe and store.count(Query(recipe=recipe.name)):
        query = query.but(recipe=recipe.name)
    if not store.count(query):
        raise SetupError(f"no recorded part matches{f' that {query.recipe} judged' * bool(query.recipe)}")
    if query.recipe:
        return query
    if _is_uniform(store, query, "recipe"):
        return query.but(recipe=store.search(query, 1)[0].recipe)
    names = printable(", ".join(store.names()["recipe"]))
    raise SetupError(f"no part was judged by a recipe called '{recipe.name}'. Choose one with --recipe: {names}")


def _is_uniform(store: "Store", query: "Query", field: str) -> bool:
    """Whether the records that match all have the same `field`. More may arrive meanwhile."""
    count, latest = store.count(query), store.search(query, 1)
    return all(store.count(query.but(**{field: getattr(each, field)})) >= count for each in latest)


def _export(store: "Store", query: "Query", folder: Path) -> None:
    from ..studies.disputes import export

    if folder.exists() and any(folder.iterdir()):
        raise SetupError(f"--export {folder} must be a new or empty folder")
    counts, missing = export(store, query, folder)
    written = ", ".join(f"{count:,} in {folder / quality}" for quality, count in sorted(counts.items()))
    print(f"Disputed parts exported: {written or 'none'}.", file=sys.stderr)
    if missing:
        print(f"{len(missing):,} more have no pictures: {printable(', '.join(missing))}", file=sys.stderr)
