"""`inspect plc prove`"""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from passline import SetupError, Verdict

from ..terminal import plain_console, printable, progress_bar
from .options import Changes, Pitch, RecipePath, StationFile, Transport, load_both, station_beside, transport_of

if TYPE_CHECKING:
    from ..simulation.proof import Proof

FAILED = 1


def prove(
    recipe_path: RecipePath,
    good: Annotated[Path, typer.Option(help="A folder with pictures of good parts.")],
    bad: Annotated[Path, typer.Option(help="A folder with pictures of bad parts.")],
    over: Transport = None,
    station_path: StationFile = None,
    parts: Annotated[int, typer.Option(min=0, help="Repeat the faults until this many parts have run.")] = 0,
    fault: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Inject only this fault, such as lost-frames, or none.")
    ] = None,
    pitch: Pitch = None,
    seed: Annotated[int, typer.Option(help="Fixes the order of the parts and the length of each fault.")] = 0,
    changes: Changes = None,
    without_confirmation: Annotated[
        bool, typer.Option("--without-confirmation", help="Leave out the PLC's check of CapturedId, to see it fail.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Run the real station against a simulated line, inject faults, and count the parts that are wrongly accepted.

    Exits with 1 for a wrong accept, if the line does not recover, if under half of the good parts get through, or if a
    fault of the records raises no alarm or loses one.
    """
    from passline_hardware.sim.line import Over, SimLine

    from ..simulation.faults import faults_for
    from ..simulation.proof import Proof
    from ..simulation.rig import Rig, run_to_the_end
    from ..simulation.samples import gather, lay_out, try_out

    recipe, station = load_both(recipe_path, changes, station_path or station_beside(recipe_path))
    faults = faults_for(kind := Over(over or transport_of(station)))
    if unknown := [name for name in fault or () if name not in (*faults, "none")]:
        raise SetupError(f"there is no fault '{unknown[0]}' over {kind.value}. Choose from: {', '.join(faults)}, none")
    faults = {name: each for name, each in faults.items() if not fault or name in fault}
    if without_confirmation and not kind.has_plc:
        raise SetupError("--without-confirmation changes the PLC's program, and a conveyor has none")

    good_ones, bad_ones = gather(good, recipe), gather(bad, recipe)
    trials = try_out([*good_ones, *bad_ones], recipe, station)
    passing = {sample for sample, trial in trials.items() if trial.inspection.verdict is Verdict.PASS}
    if len(passing) == len(trials):
        raise SetupError(f"the recipe passes every picture, also those in {bad}, so no accept could be wrong")
    escapes = [sample.name for sample in bad_ones if sample in passing]
    false_rejects = [sample.name for sample in good_ones if sample not in passing]
    given = station.link.deadline.to("s") if station.link else None
    layout, deadline = lay_out(list(trials.values()), recipe, kind, pitch / 1000 if pitch else None, given)

    proof = Proof(good_ones, bad_ones, passing, seed)
    line = SimLine(kind, layout, recipe.shots, proof.feed(), proof.sorted_out, confirm_capture=not without_confirmation)
    rig = Rig(line, recipe, station, deadline, [f"--set={change}" for change in changes or ()], keeps_records=True)
    setting = (
        f"over {kind.value}, with a part every {1000 * layout.pitch:.0f} ms and a deadline of {1000 * deadline:.0f} ms"
    )
    print(f"Proving {recipe.path} {setting}", file=sys.stderr)

    async def run() -> None:
        with progress_bar(stderr=True) as bar:
            task = bar.add_task("starting the station", total=parts or None)
            async with rig.running():
                await proof.run(
                    rig, faults, parts, lambda now: bar.update(task, completed=proof.parts, description=now)
                )

    run_to_the_end(run())
    if as_json:
        print(json.dumps(_as_json(proof) | {"recipe_escapes": escapes, "recipe_false_rejects": false_rejects}))
    else:
        _print(proof, escapes, false_rejects)
    raise typer.Exit(FAILED if proof.objections else 0)


def _as_json(proof: "Proof") -> dict[str, object]:
    return {
        "parts": proof.parts,
        "wrong_accepts": len(proof.wrong),
        "good_parts": proof.good_fed,
        "good_through": proof.good_through,
        "faults": {name: asdict(tally) for name, tally in proof.tallies.items()},
        "objections": proof.objections,
    }


def _print(proof: "Proof", escapes: list[str], false_rejects: list[str]) -> None:
    console = plain_console()
    console.print(
        f"\n{'fault':20} {'times':>5} {'parts':>7} {'wrong accepts':>14} {'good parts lost':>16} {'recovery':>9}"
    )
    for name, tally in proof.tallies.items():
        counts = f"{tally.times or '':5} {tally.parts:7} {tally.wrong_accepts:14} {tally.good_lost:16}"
        recovery = f"{tally.recovery:8.1f} s" if tally.times else ""
        console.print(f"{name:20} {counts}{recovery}", style="bold red" if tally.wrong_accepts else None)
    through = f"{proof.good_through} of {proof.good_fed} good parts got through"
    console.print(f"\n{proof.parts} parts, {len(proof.wrong)} wrong accepts, {through}.", style="bold")
    for names, what in (escapes, "passes these bad parts"), (false_rejects, "rejects these good parts"):
        if names:
            console.print(printable(f"Even without faults, the recipe {what}: {', '.join(names)}"), style="yellow")
    for objection in proof.objections:
        console.print(printable(objection), style="bold red")
    console.print("The proof failed." if proof.objections else "The proof held, on a simulated line.", style="bold")
