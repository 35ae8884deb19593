"""Scores in words and rows, for the terminal and the sheet alike."""

from typing import Any, NamedTuple

from .scores import Scores

TITLES = {
    "defect_iou": "defect mIoU",
    "pixel_accuracy": "pixel accuracy",
    "map50": "mAP50",
    "map50_95": "mAP50-95",
    "auroc": "image AUROC",
    "iou": "IoU",
    "ap50": "AP50",
    "ap50_95": "AP50-95",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
}


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


def headline(summary: dict[str, Any]) -> str:
    measures = [
        f"{TITLES[key]} {summary[key]:.3f}" for key in ("defect_iou", "map50", "auroc") if summary.get(key) is not None
    ]
    return ", ".join([*measures, *(f"{name} {count}" for name, count in _mistakes(summary).items())])


def tables(by_threshold: dict[float, Scores], threshold: float) -> list[Table]:
    summary = by_threshold[threshold].summary()
    overall = [[title, _number(summary[key])] for key, title in TITLES.items() if key in summary]
    keys = list(next(iter(summary["classes"].values())))
    return [
        Table(
            f"{summary['pictures']} pictures",
            ["Measure", "Value"],
            overall + list(map(list, _mistakes(summary).items())),
        ),
        Table(
            "By class",
            ["Class", *(TITLES[key] for key in keys)],
            [[name, *map(_number, own.values())] for name, own in summary["classes"].items()],
        ),
        Table(
            "Escapes against false rejects",
            ["Confidence", "Escapes", "False rejects"],
            [
                [
                    f"{100 * level:g} %" + " (the model's)" * (level == threshold),
                    str(len(one.escapes)),
                    str(len(one.false_rejects)),
                ]
                for level, one in by_threshold.items()
            ],
        ),
    ]


def _mistakes(summary: dict[str, Any]) -> dict[str, str]:
    return {
        "escapes": f"{summary['escapes']} of {summary['defective']}",
        "false rejects": f"{summary['false_rejects']} of {summary['pictures'] - summary['defective']}",
    }


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"
