"""What a detectability study says."""

from collections.abc import Iterator, Mapping, Sequence

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from passline import Array, Length, Verdict
from passline_plugins.records.pictures import as_jpeg

from ..reporting.charts import GREY, draw
from ..reporting.document import Block, Cell, Facts, Gallery, Heading, Paragraph, Picture, Table, Toned
from .detectability import WANTED, Batch, Study, reliable_from
from .rates import Rate, per_cent
from .shown import Shown

BLIND, WEAK = (225, 30, 30), (255, 190, 0)
MAP_WIDTH, CLOSE_UP, EXAMPLES = 1200, 300, 3
METHOD = (
    "Each trial puts one defect at a random place in a good picture, and runs the whole recipe. Only FAIL counts as "
    "found. A size is a defect's length, and a bound holds with 95 % confidence on these pictures. Real defects may be "
    "easier or harder to find, so confirm by replaying real bad parts."
)


def show(study: Study, source: str, trace: Mapping[str, Cell | None]) -> Shown:
    kinds = list(dict.fromkeys(trial.kind for trial, _ in study.graded))
    contrasts = sorted({trial.contrast for trial, _ in study.graded}, reverse=True)
    results, surveyed = study.graded + study.mapped + study.stand_ins, len(study.grounds) + len(study.left_out)
    errors = sum(verdict is Verdict.ERROR for _, verdict in results)
    facts: dict[str, Cell | None] = {
        "Evidence": Toned("All figures come from inserted defects, not from real bad parts", "marginal"),
        "Defects": source,
        "Good parts": f"{len(study.grounds):,} of {study.offered:,} used",
        "Left out": f"{len(study.left_out)} of {surveyed} tried do not pass as they are" if study.left_out else None,
        "Trials": f"{len(results):,}" + f", of which {errors:,} ended in ERROR and count as missed" * bool(errors),
        **{f"Blind to {kind}": _blind_share(study, kind) for kind in kinds},
    }
    rows = [
        [
            kind,
            f"{100 * contrast:g} %",
            *(_reliable(study.curve(kind, contrast, blind_areas=whole)) for whole in (True, False)),
        ]
        for kind in kinds
        for contrast in contrasts
    ]
    header = ["Inserted defect", "Contrast", "Found 90 % of the time", "The same, outside blind areas"]
    details: list[Block] = [Paragraph(METHOD)]
    for kind in kinds:
        details += _about(study, kind, contrasts)
    if study.left_out:
        left_out = [[ground.part.name, ground.objection] for ground in study.left_out]
        details += [Heading("Good parts that were left out"), Table(["Part", "Why"], left_out)]
    title = f"Detectability of {study.pool.engines[0].recipe.name}"
    return Shown(title, [Facts(facts), Table(header, rows)], [*details, Heading("Traceability"), Facts(trace)])


def _blind_share(study: Study, kind: str) -> Cell:
    share = sum(study.zone.shares[cell] for cell in study.blind(kind))
    text = f"{per_cent(min(share, 1), up=True)} of the area, for a length of {study.mapped[0][0].size}"
    return Toned(text, "FAIL") if share else text


def _reliable(curve: dict[Length, Rate]) -> Cell:
    if size := reliable_from(curve):
        return f"from {size} ({curve[size]}, so over {per_cent(curve[size].least)})"
    if not curve:
        return Toned("all of it is blind", "FAIL")
    best = max(curve, key=lambda size: (curve[size].least, size))
    return Toned(f"at no size (best: {curve[best]} at {best})", "FAIL")


def _about(study: Study, kind: str, contrasts: Sequence[float]) -> Iterator[Block]:
    curves = {f"{100 * contrast:g} %": study.curve(kind, contrast) for contrast in contrasts}
    sizes = list(next(iter(curves.values())))
    yield Heading(f"Inserted {kind}: detection by size and contrast")
    yield _chart(curves, sizes)
    rows = [[name, *(f"{rate.hits}/{rate.tries}" for rate in curve.values())] for name, curve in curves.items()]
    yield Table(["Contrast", *map(str, sizes)], rows)
    yield Heading(f"Inserted {kind}: blind areas")
    yield _map(study, kind)
    yield Heading(f"Inserted {kind}: the largest that were missed, and the smallest that were found")
    yield Gallery(list(_examples(study, kind, contrasts[0])))


def _chart(curves: Mapping[str, dict[Length, Rate]], sizes: Sequence[Length]) -> Picture:
    values = [size.value for size in sizes]

    def paint(axes: Axes) -> None:
        for name, curve in curves.items():
            rates = curve.values()
            (line,) = axes.plot(values, [rate.share for rate in rates], "o-", markersize=4, label=name, clip_on=False)
            band = [rate.least for rate in rates], [rate.most for rate in rates]
            axes.fill_between(values, *band, color=line.get_color(), alpha=0.1, linewidth=0)
        axes.axhline(WANTED, color=GREY, linestyle="--", linewidth=0.9)
        axes.set(xscale="log", ylim=(0, 1), xlabel=f"length ({sizes[0].unit})", ylabel="found")
        axes.set_xticks(values, [f"{value:g}" for value in values])
        axes.minorticks_off()
        axes.yaxis.set_major_formatter(PercentFormatter(1, symbol=" %"))
        axes.legend(title="contrast", loc="center left", bbox_to_anchor=(1, 0.5))

    return draw(paint, "Inserted defects, with the blind areas included. The bands are the exact bounds.")


def _map(study: Study, kind: str) -> Picture:
    zone, rates, blind = study.zone, study.cells(kind), study.blind(kind)
    pixels = study.typical.part.frames()[study.views[0]].eight_bit()
    grey = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    zoom = MAP_WIDTH / max(grey.shape)
    size = max(1, round(zoom * grey.shape[1])), max(1, round(zoom * grey.shape[0]))
    canvas = _rgb(cv2.resize(grey, size, interpolation=cv2.INTER_AREA)).astype(np.float32)
    cells, inside = (
        cv2.resize(each.astype(np.int32), size, interpolation=cv2.INTER_NEAREST)
        for each in (np.arange(zone.rows * zone.columns).reshape(zone.rows, -1), zone.inside)
    )
    weak = [cell for cell, rate in rates.items() if rate.hits < rate.tries and cell not in blind]
    for marked, colour, weight in (list(blind), BLIND, 0.6), (weak, WEAK, 0.35):
        tinted = np.isin(cells, marked) & (inside > 0)
        canvas[tinted] += weight * (colour - canvas[tinted])
    canvas[(np.diff(cells, axis=0, prepend=0) != 0) | (np.diff(cells, axis=1, prepend=0) != 0)] *= 0.6
    canvas[inside == 0] = 0.25 * canvas[inside == 0] + 170
    trial, tries = study.mapped[0][0], next(iter(rates.values())).tries
    caption = (
        f"Each cell got {tries} defects of {trial.size} at {100 * trial.contrast:g} % "
        "contrast. Red is blind: at least half were missed. Amber missed some."
    )
    return Picture(as_jpeg(canvas.astype(np.uint8)), caption + " Pale is outside the zone." * (not inside.all()))


def _examples(study: Study, kind: str, contrast: float) -> Iterator[Picture]:
    own = [each for each in study.graded if (each[0].kind, each[0].contrast) == (kind, contrast)]
    missed = [each for each in reversed(own) if each[1] is not Verdict.FAIL]
    chosen = missed[:EXAMPLES] + [each for each in own if each[1] is Verdict.FAIL][:EXAMPLES]
    for trial, verdict in chosen:
        jpeg = _close_up(Batch(study.grounds[trial.ground], study.views, [trial]))
        yield Picture(jpeg, f"{trial.size}: {'found' if verdict is Verdict.FAIL else f'missed ({verdict})'}")


def _close_up(batch: Batch) -> bytes:
    """The defect is in the middle, unless the picture ends there."""
    (trial,), (frames,) = batch.trials, batch.frames()
    pixels, (x, y) = frames[batch.views[0]].eight_bit(), trial.centre(batch.ground)
    side = min(round(max(48, 3 * batch.ground.pixels(trial.size))), *pixels.shape[:2])
    left, top = (
        min(max(round(at - side / 2), 0), end - side) for at, end in zip((x, y), pixels.shape[1::-1], strict=True)
    )
    zoom = CLOSE_UP / side
    shown = _rgb(
        cv2.resize(pixels[top : top + side, left : left + side], (CLOSE_UP, CLOSE_UP), interpolation=cv2.INTER_NEAREST)
    )
    centre = round(zoom * (x + 0.5 - left)), round(zoom * (y + 0.5 - top))
    cv2.circle(shown, centre, round(zoom * (0.7 * batch.ground.pixels(trial.size) + 6)), (0, 220, 255), 1, cv2.LINE_AA)
    return as_jpeg(shown)


def _rgb(pixels: Array) -> Array:
    return pixels if pixels.ndim == 3 else cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)
