"""`inspect plc sim`"""

import itertools
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from passline import SetupError

from ..terminal import plain_console
from .options import Changes, Pitch, RecipePath, StationFile, Transport, load_both, station_beside, transport_of

if TYPE_CHECKING:
    from ..simulation.rig import Rig
    from ..simulation.show import Show

LEISURELY_PITCH = 0.4
LEISURELY_DEADLINE = 1.5


def sim(
    recipe_path: RecipePath,
    images: Annotated[Path | None, typer.Option(help="The parts' pictures, if not samples/ beside the recipe.")] = None,
    over: Transport = None,
    station_path: StationFile = None,
    count: Annotated[int | None, typer.Option(min=1, help="Stop after this many parts, and not at Ctrl-C.")] = None,
    pitch: Pitch = None,
    changes: Changes = None,
    out: Annotated[Path | None, typer.Option(help="Write an overlay picture of each part to this folder.")] = None,
    alone: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write this new station file, and wait for you to run it.")
    ] = None,
) -> None:
    """Run parts down a simulated belt, past the real station, to a gate. Everything stays on loopback."""
    from passline_hardware.sim.line import Over, SimLine

    from ..simulation.rig import Rig, run_to_the_end
    from ..simulation.samples import gather, lay_out, try_out
    from ..simulation.show import Show

    recipe, station = load_both(recipe_path, changes, station_path or station_beside(recipe_path))
    if alone and alone.exists():
        raise SetupError(f"{alone} already exists. Choose a new file")
    pictures = images or recipe.path.with_name("samples")
    if not images and not pictures.exists():
        raise SetupError(f"there is no folder {pictures}. Name the parts' pictures with --images")
    samples = gather(pictures, recipe)
    trials, kind = list(try_out(samples[:20], recipe, station).values()), Over(over or transport_of(station))
    layout, deadline = lay_out(trials, recipe, kind, None, None)
    deadline = station.link.deadline.to("s") if station.link else max(deadline, LEISURELY_DEADLINE * kind.has_plc)
    seconds = pitch / 1000 if pitch else max(layout.pitch, LEISURELY_PITCH) if kind.has_plc else None
    layout, _ = lay_out(trials, recipe, kind, seconds, deadline)

    show = Show(console := plain_console())
    line = SimLine(kind, layout, recipe.shots, itertools.islice(itertools.cycle(samples), count), show.sorted_out)
    options = [*(f"--set={change}" for change in changes or ()), *([f"--out={out.resolve()}"] if out else [])]
    ending = "" if count else " The pictures go round until Ctrl-C."
    console.print(f"A simulated line over {kind.value}, with a part every {1000 * layout.pitch:.0f} ms.{ending}")
    if alone:
        console.print(f"Start the station: {shlex.join(['inspect', 'run', str(recipe.path), '--station', str(alone)])}")
    try:
        run_to_the_end(_watch(Rig(line, recipe, station, deadline, options, show.report, show.log), show, alone))
    except KeyboardInterrupt:
        pass
    finally:
        if alone:
            alone.unlink(missing_ok=True)  # its ports mean nothing any more
    console.print(f"\n{show.bins.total()} parts: {show.summary}", style="bold")


async def _watch(rig: "Rig", show: "Show", station_file: Path | None) -> None:
    from rich.live import Live

    async with rig.running(station_file):
        with Live(console=show.console, auto_refresh=False, transient=True) as live:
            for ticks in itertools.takewhile(lambda _: not rig.line.belt.empty or show.waiting, itertools.count()):
                await rig.tick()
                show.print_rows()
                if ticks % 4 == 0 and show.console.is_terminal:
                    live.update(show.belt(rig.line), refresh=True)
        rig.on_log = lambda line: None  # that it stops is no news
