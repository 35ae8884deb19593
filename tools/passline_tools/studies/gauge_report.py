"""What a gauge study says."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ..reporting.charts import GREY, RED, draw
from ..reporting.document import Block, Cell, Facts, Heading, Paragraph, Picture, Table, Toned
from ..reporting.wording import as_index, labelled
from .gauge import ALLOWANCE, CAPABLE, SIGMAS, SIGNIFICANT, Crossed, TypeOne
from .readings import Readings
from .shown import Shown

MOST_LABELS = 30


def show(study: TypeOne | Crossed, readings: Readings, source: str) -> Shown:
    label, left_out = labelled(readings.name, readings.unit), readings.left_out
    facts: dict[str, Cell | None] = {
        "Measurement": f"{label}, from {source}",
        "Left out": Toned(f"{len(left_out)} with no single value: {'; '.join(left_out)}", "ERROR")
        if left_out
        else None,
        "Tolerance": f"{study.tolerance:.6g}" if study.tolerance else None,
    }
    shown = _type_one(study, label, facts) if isinstance(study, TypeOne) else _crossed(study, label, facts)
    trace: list[Block] = [Heading("Traceability"), Facts({"Recipe SHA-256": readings.recipe_sha256})]
    return shown._replace(details=[*shown.details, *trace]) if readings.recipe_sha256 else shown


def _type_one(study: TypeOne, label: str, given: dict[str, Cell | None]) -> Shown:
    needs = f"Cg and Cgk need {CAPABLE}"
    facts: dict[str, Cell | None] = {
        "Result": Toned("Capable", "PASS") if study.is_fit else Toned(f"Not capable: {needs}", "FAIL"),
        **given,
        "Readings": f"{len(study.values):,}",
        "Reference": f"{study.reference:.8g}",
        "Mean": f"{study.mean:.8g}",
        "Standard deviation": f"{study.sigma:.4g}",
        "Bias": f"{study.bias:+.4g} (p = {study.bias_p:.3f}, {'not ' * (study.bias_p >= SIGNIFICANT)}significant)",
        "Cg": as_index(study.cg),
        "Cgk": as_index(study.cgk),
    }

    def paint(axes: Axes) -> None:
        axes.plot(range(1, len(study.values) + 1), study.values, "o-", markersize=3, linewidth=0.9)
        axes.axhline(study.reference, color=GREY, linewidth=0.9)
        for side in -1, 1:
            axes.axhline(
                study.reference + side * ALLOWANCE * study.tolerance / 2, color=RED, linestyle="--", linewidth=0.9
            )
        axes.set(xlabel="reading", ylabel=label)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))

    method = f"Cg sets a fifth of the tolerance against {SIGMAS} standard deviations. Cgk takes the bias off first."
    chart = draw(paint, "The readings in order, with the reference and a tenth of the tolerance to each side of it.")
    return Shown(f"Type 1 gauge study of {label}", [Facts(facts)], [chart, Paragraph(f"{method} {needs}.")])


def _crossed(study: Crossed, label: str, given: dict[str, Cell | None]) -> Shown:
    parts, operators, trials = study.values.shape
    share = f"the gauge takes {100 * study.share:.2f} % of the {'tolerance' if study.tolerance else 'study variation'}"
    result = Toned(f"Acceptable: {share}", "PASS") if study.share < 0.1 else Toned(f"Marginal: {share}", "marginal")
    people = f"{operators} operators" if operators > 1 else "one operator (so reproducibility is not studied)"
    facts: dict[str, Cell | None] = {
        "Result": result if study.is_fit else Toned(f"Not acceptable: {share}", "FAIL"),
        **given,
        "Design": f"{parts} parts, {people}, {trials} trials",
        "Distinct categories": f"{study.categories}" + " (5 are needed to follow a process)" * (study.categories < 5),
    }
    components = [
        [
            name,
            f"{variance:.5g}",
            f"{math.sqrt(variance):.5g}",
            *("-" if each is None else f"{100 * each:.2f} %" for each in _shares(study, name).values()),
        ]
        for name, variance in study.variances.items()
    ]
    anova = [
        [name, str(each.freedom), f"{each.squares:.6g}", f"{each.mean_square:.6g}"]
        + ([f"{each.f:.5g}", f"{each.p:.3f}"] if each.against else ["", ""])
        for name, each in study.anova.items()
    ]
    details: list[Block] = [
        Paragraph("Under 10 % is acceptable, and over 30 % is not. The gauge's spread is six standard deviations."),
        _components(study),
        _by_part(study, label),
        Heading("Analysis of variance"),
        Table(["Source", "Degrees of freedom", "Sum of squares", "Mean square", "F", "p"], anova),
    ]
    if study.is_pooled and operators > 1:
        details.append(Paragraph(f"The interaction (p = {study.interaction.p:.3f}) is pooled with repeatability."))
    header = ["Source", "Variance", "Standard deviation", *_shares(study, "Total")]
    return Shown(f"Gauge R&R of {label}", [Facts(facts), Table(header, components)], details)


def _shares(study: Crossed, name: str) -> dict[str, float | None]:
    of_study = study.of_study(name)
    return {"Of variance": of_study**2, "Of study variation": of_study, "Of tolerance": study.of_tolerance(name)}


def _components(study: Crossed) -> Picture:
    names = [name for name in study.variances if name != "Total"]

    def paint(axes: Axes) -> None:
        kinds = [kind for kind, share in _shares(study, "Total").items() if share]
        for index, kind in enumerate(kinds):
            places = np.arange(len(names)) + 0.25 * (index - (len(kinds) - 1) / 2)
            axes.bar(places, [_shares(study, name)[kind] or 0 for name in names], 0.23, label=kind.lower())
        axes.set_xticks(range(len(names)), names)
        axes.yaxis.set_major_formatter(PercentFormatter(1, symbol=" %"))
        axes.legend(loc="upper left")

    return draw(paint, "Where the variation comes from.")


def _by_part(study: Crossed, label: str) -> Picture:
    parts, operators, trials = study.values.shape

    def paint(axes: Axes) -> None:
        for index, name in enumerate(study.operators):
            places = np.arange(parts).repeat(trials) + 0.5 * ((index + 0.5) / operators - 0.5)
            axes.plot(places, study.values[:, index].ravel(), "o", markersize=3.5, alpha=0.7, label=f" {name:.20}")
        if parts <= MOST_LABELS:
            names = [name[-16:] for name in study.parts]
            axes.set_xticks(range(parts), names, rotation=60 * (sum(map(len, names)) > 50))
        axes.set(xlabel="part", ylabel=label)
        if operators > 1:
            axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))

    return draw(paint, "Every reading, by part and operator.")
