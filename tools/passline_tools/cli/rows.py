"""What `inspect run` prints: lines of JSON for programs, a table for people."""

import json
from collections import Counter
from collections.abc import Mapping
from typing import TextIO

from typing_extensions import Self

from passline import Inspection, Measurement, Quantity, Recipe, Verdict

from ..terminal import STYLES, printable, progress_bar


class JsonLines:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def add(self, inspection: Inspection) -> None:
        print(json.dumps(inspection.as_json()), file=self._stream, flush=True)


class Table:
    """A row for each part as it is judged, a progress bar, and a summary at the end."""

    def __init__(self, recipes: Mapping[int, Recipe], expected: int | None) -> None:
        self._recipes, self._recipe = recipes, -1
        self._widths: dict[str, int] = {}
        self._part_width = 0
        self._verdicts: Counter[Verdict] = Counter()
        self._marginal, self._dropped, self._total_ms = 0, 0, 0.0
        self._progress = progress_bar()
        self._task = self._progress.add_task("", total=expected)

    def __enter__(self) -> Self:
        self._progress.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._progress.live.stop()
        parts = self._verdicts.total()
        each = f", {self._total_ms / parts:.1f} ms a part" if parts else ""
        self._progress.console.print(f"\n{self._tally()}{each}", style="bold")

    def add(self, inspection: Inspection) -> None:
        part, console = printable(inspection.part), self._progress.console
        if inspection.recipe != self._recipe:
            self._recipe = inspection.recipe
            self._widths = {name: max(len(name), 9) for name in self._recipes[self._recipe].measurements}
            self._part_width = max(len(part), 20)
            console.print(f"{'verdict':9}{self._columns('part', 'ms', {name: name for name in self._widths})}  reason")
        self._verdicts[inspection.verdict] += 1
        self._marginal += bool(inspection.warnings)
        self._dropped += inspection.dropped
        self._total_ms += inspection.ms

        cells = {name: _show(value) for name, value in inspection.measurements.items()}
        rest = f"{self._columns(part, f'{inspection.ms:.1f}', cells)}  {printable(inspection.remark)}".rstrip()
        verdict = f"{inspection.verdict.value:9}"
        if console.is_terminal:
            from rich.text import Text

            console.print(Text.assemble((verdict, STYLES[inspection.verdict]), rest))
            self._progress.update(self._task, advance=1, description=self._tally())
        else:
            print(verdict + rest, flush=True)  # rich takes half as long over a row as a small part takes

    def _columns(self, part: str, ms: str, cells: dict[str, str]) -> str:
        measurements = "".join(f"  {cells.get(name, '-'):>{width}}" for name, width in self._widths.items())
        return f"{part:{self._part_width}} {ms:>7}{measurements}"

    def _tally(self) -> str:
        parts = self._verdicts.total()
        first = Verdict.MEASURED if self._verdicts[Verdict.MEASURED] else Verdict.PASS
        counts = [f"{self._verdicts[verdict]} {verdict}" for verdict in (first, Verdict.FAIL, Verdict.ERROR)]
        if self._marginal:
            counts[0] += f" ({self._marginal} marginal)"
        counts += [f"{self._dropped} more dropped"] * bool(self._dropped)
        return f"{parts} part{'s' * (parts != 1)}: {', '.join(counts)}"


def _show(measurement: Measurement) -> str:
    """A series shows its range."""
    numbers = measurement if isinstance(measurement, tuple) else (measurement,)
    if not numbers:
        return "none"
    unit = f" {numbers[0].unit}" if isinstance(numbers[0], Quantity) else ""
    values = [number.value if isinstance(number, Quantity) else number for number in numbers]
    ends = min(values), max(values)
    texts = [
        str(end).lower() if isinstance(end, int) else f"{end:.0f}" if abs(end) >= 1e3 else f"{end:.4g}" for end in ends
    ]
    return "..".join(dict.fromkeys(texts)) + unit
