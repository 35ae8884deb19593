"""`inspect study detectability`"""

import re
import sys
from pathlib import Path
from typing import Annotated

import typer

from passline import Length, Recipe, SetupError

from ..drafts import drafts
from ..extras import require
from ..options import Changes, PrecisionName, RecipePath, RuntimeName, load_both, on_target
from .shared import Cluster, ReportFile, Workers, answer, pool_for, working

MOST_GRADES = 16
DRAWN, CUT_OUT = "20,40,80", "50,100"


def detectability(
    recipe_path: RecipePath,
    good: Annotated[Path, typer.Option(help="A folder of good parts.")],
    defects: Annotated[
        Path | None, typer.Option(help="Labelled pictures to cut real defects from, in place of drawn ones.")
    ] = None,
    sizes: Annotated[str, typer.Option(help="The lengths to try, as in 0.2,0.5,1mm or 8,16px.")] = "",
    contrasts: Annotated[
        str, typer.Option(help=f"In per cent. By default {DRAWN} for drawn defects, and {CUT_OUT} for real ones.")
    ] = "",
    bright: Annotated[bool, typer.Option("--bright", help="Draw defects that are brighter than the ground.")] = False,
    zone: Annotated[Path | None, typer.Option(help="A picture that is white where defects matter.")] = None,
    camera: Annotated[str | None, typer.Option(help="Which of several cameras sees the defects.")] = None,
    trials: Annotated[int, typer.Option(min=20, max=2000, help="For each kind, size and contrast.")] = 30,
    seed: Annotated[int, typer.Option(min=0, help="Another gives other defects and places.")] = 0,
    changes: Changes = None,
    station_path: Annotated[Path | None, typer.Option("--station", help="Judge as this station would.")] = None,
    out: ReportFile = Path("detectability.html"),
    workers: Workers = None,
    cluster: Cluster = None,
    runtime: RuntimeName = None,
    precision: PrecisionName = None,
) -> None:
    """Insert graded defects into good pictures, to find how small a one the recipe rejects, and where it is blind."""
    require("studies")
    recipe, station = load_both(recipe_path.absolute(), changes, station_path)
    if recipe.measure_only:
        raise SetupError(f"{recipe.path} only measures, so it rejects no defect")
    if defects and bright:
        raise SetupError("--bright is for drawn defects, so it does not go with --defects")
    lengths, shares = _lengths(sizes), _shares(contrasts or (CUT_OUT if defects else DRAWN))
    with drafts(out) as folder:
        from ...studies.defects import Drawn, Kind, cut_out
        from ...studies.detectability import Study
        from ...studies.detectability_report import show
        from ...studies.parts import in_folder
        from ...studies.shown import recipe_facts

        views, parts = _views_of(recipe, camera), in_folder(good, recipe.views, "good")
        kinds: list[Kind] = [Drawn("pit", bright), Drawn("scratch", bright)]
        source = f"drawn, and {'brighter' if bright else 'darker'} than the ground"
        if defects:
            require("models")
            kinds = [*(real := cut_out(defects))]
            source = f"cut from {defects}: " + ", ".join(f"{len(each.all):,} of {each.kind}" for each in real)
        with (
            working() as progress,
            pool_for(on_target(station, runtime, precision), [recipe], workers, cluster) as pool,
        ):
            study = Study(pool, parts, views, zone, seed)
            study.run(kinds, study.sizes(lengths), shares, trials, progress)
        used = {
            "Runtime": study.typical.runtime,
            "Good parts": str(good),
            "Zone": str(zone or ""),
            "Seed": str(seed),
        }
        answer(show(study, source, recipe_facts(recipe, changes or ()) | used), folder / out.name)
    print(f"Wrote {out}.", file=sys.stderr)


def _views_of(recipe: Recipe, camera: str | None) -> list[str]:
    cameras = list(dict.fromkeys(shot.camera for shot in recipe.shots))
    if camera not in cameras and (camera or len(cameras) > 1):
        choice = f"Choose from: {', '.join(cameras)}" if any(cameras) else "This recipe names none, so leave it out"
        raise SetupError(f"--camera must name the one that sees the defects. {choice}")
    return [shot.view for shot in recipe.shots if shot.camera == (camera or cameras[0])]


def _lengths(text: str) -> list[Length]:
    """A unit at the end serves all that have none."""
    unit = re.split(r"[\d.]", text)[-1]
    try:
        return [Length.parse(each + unit * each[-1].isdigit()) for each in _listed(text, "--sizes")]
    except ValueError as error:
        raise SetupError(f"--sizes: {error}") from None


def _shares(text: str) -> list[float]:
    try:
        shares = sorted({float(each.rstrip("% ")) / 100 for each in _listed(text, "--contrasts")})
    except ValueError:
        shares = []
    if not shares or not all(0.02 <= share <= 1 for share in shares):
        raise SetupError("--contrasts are from 2 to 100 per cent, as in 20,40,80")
    return shares


def _listed(text: str, option: str) -> list[str]:
    items = [each for each in map(str.strip, text.split(",")) if each]
    if len(items) > MOST_GRADES:
        raise SetupError(f"{option} takes {MOST_GRADES} values at most")
    return items
