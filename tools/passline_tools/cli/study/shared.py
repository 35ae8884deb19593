"""What the studies and `inspect replay` take, and how they answer."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from passline import Recipe, Station, runs_on_gpu

from ...terminal import STYLES, plain_console, printable, progress_bar
from ..extras import require

if TYPE_CHECKING:
    from ...reporting.document import Cell
    from ...studies.pool import Pool
    from ...studies.shown import Shown

ReportFile = Annotated[Path, typer.Option("--out", help="The report to write: .html or .pdf.")]
Workers = Annotated[int | None, typer.Option(min=1, max=256, help="How many processes. By default, one for each core.")]
Cluster = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")]


def pool_for(station: Station, recipes: Sequence[Recipe], workers: int | None, cluster: str | None) -> "Pool":
    from ...studies.pool import Pool

    if cluster:
        require("cluster")
    elif not workers:
        on_gpu = any(recipe.models for recipe in recipes) and runs_on_gpu(station.runtime)
        workers = 2 if on_gpu else len(os.sched_getaffinity(0))
    return Pool([station.engine_for(recipe) for recipe in recipes], workers or 1, cluster)


@contextmanager
def working() -> Iterator[Callable[[int, int], None]]:
    """Gives a function that shows how much is done, of how much. What plugins print is kept out of the results."""
    with redirect_stdout(sys.stderr), progress_bar(stderr=True) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def answer(shown: "Shown", draft: Path, *, as_json: bool = False) -> None:
    """Write the report, and print its summary: on standard error, if JSON has standard output."""
    from rich.table import Table as Columns
    from rich.text import Text

    from ...reporting.document import Facts, Paragraph, Table

    def text(cell: "Cell") -> Text:
        return Text(printable(cell)) if isinstance(cell, str) else Text(printable(cell.text), STYLES[cell.tone])

    shown.report.save(draft)
    console = plain_console(stderr=as_json)
    if not console.is_terminal:
        console.width = 240  # a log is searched by the line
    for block in shown.summary:
        if isinstance(block, Facts):
            given = {name: value for name, value in block.facts.items() if value}
            for name, value in given.items():
                console.print(Text.assemble(printable(name).ljust(max(map(len, given)) + 2), text(value)))
        elif isinstance(block, Table):
            columns = Columns(box=None, pad_edge=False)
            for name in block.header:
                columns.add_column(text(name), overflow="fold")
            for row in block.rows:
                columns.add_row(*map(text, row))
            console.print(columns, soft_wrap=False)
        elif isinstance(block, Paragraph):
            console.print(text(block.text))
        console.print()
