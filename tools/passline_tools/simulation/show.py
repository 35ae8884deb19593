"""What `inspect plc sim` shows: the belt as it moves, and a row for each part at the gate."""

import time
from collections import Counter, deque
from typing import Any

from rich.console import Console
from rich.text import Text

from passline_hardware.sim.belt import Piece
from passline_hardware.sim.line import Sample, SimLine

from ..terminal import STYLES, printable

BELT = 48
PATIENCE = 0.5
"""Seconds that a row waits for its verdict, since a conveyor reports a part only after the gate."""


class Show:
    def __init__(self, console: Console) -> None:
        self.console = console
        self._reports: dict[int, dict[str, Any]] = {}
        self.waiting: deque[tuple[float, Piece[Sample], bool]] = deque()
        self.bins: Counter[bool] = Counter()

    def report(self, report: dict[str, Any]) -> None:
        """A line of the station's JSON. The simulated camera ends each part's name with its serial number."""
        if "#" in report["part"]:
            self._reports[int(report["part"].rpartition("#")[2])] = report

    def log(self, line: str) -> None:
        self.console.print(Text(f"station: {printable(line)}", "dim"))

    def sorted_out(self, piece: Piece[Sample], accepted: bool) -> None:
        self.bins[accepted] += 1
        self.waiting.append((time.monotonic() + PATIENCE, piece, accepted))

    def print_rows(self) -> None:
        while self.waiting and (self.waiting[0][1].serial in self._reports or time.monotonic() > self.waiting[0][0]):
            self._print_row(*self.waiting.popleft()[1:])

    def _print_row(self, piece: Piece[Sample], accepted: bool) -> None:
        report = self._reports.pop(piece.serial, {})
        verdict = report.get("verdict", "")
        row = Text.assemble(
            f"{piece.serial:4}  {printable(piece.kind.name):20} ",
            (f"{verdict:9}", STYLES.get(verdict, "")),
            ("accepted  ", "green") if accepted else ("rejected  ", "red"),
            printable(report.get("reason", "")),
        )
        row.rstrip()
        self.console.print(row)

    def belt(self, line: SimLine) -> Text:
        belt, cells = line.belt, [Text("─", "dim")] * BELT
        for piece in belt.pieces:
            verdict = self._reports.get(piece.serial, {}).get("verdict", "")
            place = int(BELT * (belt.position - piece.start) / belt.layout.travel)
            cells[min(place, BELT - 1)] = Text("●", STYLES.get(verdict, ""))
        state = "" if line.controller.running else "  (waiting for the station)"
        return Text.assemble("\ncamera ", *cells, f" gate   {self.summary}{state}")

    @property
    def summary(self) -> str:
        return f"{self.bins[True]} accepted, {self.bins[False]} rejected"
