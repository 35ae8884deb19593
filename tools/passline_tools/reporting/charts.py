"""Charts in one style. `draw` makes any; the rest are those of quality control."""

import io
import re
import textwrap
import threading
import warnings
from collections.abc import Callable, Sequence
from datetime import datetime
from itertools import accumulate
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import MaxNLocator, PercentFormatter

from .capability import Process
from .document import Picture

BLUE, RED, GREY = "#1d5fb8", "#c82020", "#5b6875"
STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",  # text stays text, so the reader finds a font for any script
    "text.parse_math": False,
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Arial"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#b8c2cc",
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.prop_cycle": cycler(color=[BLUE, RED, "#188038", "#a85f00", GREY]),
    "grid.color": "#e8ecf0",
    "legend.frameon": False,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "ytick.major.size": 0,
    "axes.labelcolor": GREY,
}
_drawing = threading.Lock()  # matplotlib's settings are global


def draw(
    paint: Callable[[Axes], object],
    caption: str = "",
    size: tuple[float, float] = (7.2, 2.8),
    margins: tuple[float, float, float] | None = None,
) -> Picture:
    """What `paint` puts on the axes. Left, bottom and right `margins`, in inches, save the time of working them out."""
    with _drawing, matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure, file = Figure(size, layout=None if margins else "constrained"), io.StringIO()
        if margins:
            left, bottom, right = margins
            figure.subplots_adjust(left / size[0], bottom / size[1], 1 - right / size[0], 1 - 0.12 / size[1])
        paint(figure.add_subplot())
        figure.savefig(file, format="svg", transparent=True, metadata={"Date": None})
    svg = re.sub(r"[\x00-\x08\x0b-\x1f]", " ", file.getvalue())  # XML cannot hold them
    return Picture(svg.encode(errors="replace"), caption, "svg+xml")


def pareto(causes: Sequence[tuple[str, int]], most: int = 8) -> Picture:
    """`causes` come with the most frequent first."""
    rest = [("all others", sum(count for _, count in causes[most - 1 :]))]
    names, counts = zip(*(causes if len(causes) <= most else [*causes[: most - 1], *rest]), strict=True)

    rows = max(len(names), 3)

    def paint(axes: Axes) -> None:
        labels = [textwrap.fill(name, 34, max_lines=2, placeholder="…") for name in names]
        axes.barh(range(len(names)), counts, 0.62, color=RED)
        for row, (count, so_far) in enumerate(zip(counts, accumulate(counts), strict=True)):
            axes.text(count + max(counts) / 50, row, f"{count:,} ({so_far / sum(counts):.0%})", va="center", color=GREY)
        axes.set_yticks(range(len(names)), labels)
        axes.set(xticks=[], ylim=(rows - 0.5, -0.5))
        axes.grid(False)
        axes.spines["bottom"].set_visible(False)

    caption = "Rejects by the first rule missed, with the running share."
    return draw(paint, caption, (7.2, min(2.8, 0.2 + 0.5 * rows)), margins=(2.5, 0.1, 1.1))


def yield_over_time(starts: Sequence[datetime], shares: Sequence[float], period: str) -> Picture:
    """`shares` are in per cent, and NaN for a period with no parts."""
    span = starts[-1] - starts[0]
    form = "%Y-%m-%d" if span.days > 6 else "%d %b %H:%M" if starts[0].date() != starts[-1].date() else "%H:%M"

    def paint(axes: Axes) -> None:
        axes.plot(shares, marker="o", markersize=3, linewidth=1.5, clip_on=False)
        ticks = range(0, len(starts), -(-len(starts) // 5))
        axes.set_xticks(ticks, [starts[index].strftime(form) for index in ticks])
        lowest = min(share for share in shares if share == share)
        axes.set_ylim(max(0, lowest - max(1, (100 - lowest) / 4)), 100)
        axes.yaxis.set(major_locator=MaxNLocator(5, steps=[1, 2, 5, 10]), major_formatter=PercentFormatter(symbol=" %"))

    return draw(paint, f"Yield for each {period}.", margins=(0.7, 0.35, 0.4))


def control_chart(process: Process) -> Picture:
    """Of individual values."""
    values, (lower, upper) = list(process.latest), process.control_limits
    lines = [("mean", process.mean, GREY, "-"), ("LCL", lower, GREY, "--"), ("UCL", upper, GREY, "--")]
    lines += [(name, at, RED, "-") for name, at in (("LSL", process.low), ("USL", process.high)) if at is not None]

    def paint(axes: Axes) -> None:
        numbers = range(process.count - len(values) + 1, process.count + 1)
        axes.plot(numbers, values, linewidth=0.9, marker="o" if len(values) < 30 else "", markersize=3)
        strays = [(number, value) for number, value in zip(numbers, values, strict=True) if not lower <= value <= upper]
        axes.plot(*zip(*strays, strict=True), "o", color=RED, markersize=4) if strays else None
        for _, level, colour, style in lines:
            axes.axhline(level, color=colour, linestyle=style, linewidth=0.9)
        bottom, top = axes.get_ylim()
        place = -float("inf")
        for name, level, colour, _ in sorted(lines, key=lambda line: line[1]):
            place = max(level, place + (top - bottom) / 19)  # so that no two labels overlap
            at_right = axes.get_yaxis_transform()
            axes.text(1.01, place, f"{name} {level:.5g}", transform=at_right, va="center", color=colour, size=8)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.yaxis.set_major_locator(MaxNLocator(4))

    caption = f"{process.label}: the latest {len(values):,} values. Dots mark those beyond the control limits."
    return draw(paint, caption, margins=(0.7, 0.35, 1.05))
