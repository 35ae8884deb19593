"""`inspect model eval`"""

import json
import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from passline import InspectionError, Model, SetupError

from ...terminal import progress_bar
from ..extras import require
from ..options import PrecisionName, RuntimeName
from .shared import DataFolder, ModelFolder, UnlabelledPictures


def evaluate(
    folder: ModelFolder,
    data: DataFolder,
    out: Annotated[
        Path | None, typer.Option(help="The HTML sheet to write. Unless given: MODEL-eval.html, here.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the scores as JSON, and nothing else.")] = False,
    runtime: RuntimeName = None,
    precision: PrecisionName = None,
    unlabelled: UnlabelledPictures = None,
) -> None:
    """Score a model on a set's validation pictures and show its worst cases."""
    require("models")
    import rich.box
    import rich.table

    from ...training.dataset import load_dataset
    from ...training.scores import THRESHOLDS, sweep
    from ...training.sheet import render_sheet
    from ...training.splits import trained_with
    from ...training.tables import tables

    model, say = (
        Model(path=folder, runtime=runtime or "auto", precision=precision or "auto"),
        partial(print, file=sys.stderr),
    )
    info, sheet = model.info, out or Path(f"{folder.resolve().name}-eval.html")
    if sheet.suffix.lower() not in (".htm", ".html"):
        raise SetupError(f"--out {sheet} must be the name of an .html file")
    boxes = info.task == "detect"
    learnt = trained_with(folder) if info.trained_on.get("data") == data.resolve().name else ()
    read = load_dataset(data, scoring=info.classes, learnt=learnt, boxes=boxes, unlabelled=unlabelled, say=say)
    with model.open(), progress_bar() as progress:
        say(f"{folder} runs on {model.in_use}")
        try:
            by_threshold = sweep(model, progress.track(read.samples, description=""), [info.threshold, *THRESHOLDS])
        except InspectionError as error:
            raise SetupError(f"{folder}: {error}") from None
        scores, shown = by_threshold[info.threshold], tables(by_threshold, info.threshold)
        page = render_sheet(model, f"{folder.resolve().name} on {data.resolve().name}", scores, shown)
    sheet.parent.mkdir(parents=True, exist_ok=True)
    sheet.write_text(page, encoding="utf-8", errors="replace")
    if as_json:
        trade = [
            {"threshold": level, "escapes": len(one.escapes), "false_rejects": len(one.false_rejects)}
            for level, one in by_threshold.items()
        ]
        print(json.dumps({"threshold": info.threshold, **scores.summary(), "thresholds": trade}))
    for title, header, rows in () if as_json else shown:
        table = rich.table.Table(*header, title=title, title_justify="left", box=rich.box.SIMPLE_HEAD)
        for row in rows:
            table.add_row(*row)
        progress.console.print(table)
    say(f"The worst cases are in {sheet}")
