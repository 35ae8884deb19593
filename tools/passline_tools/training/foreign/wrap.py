"""From a foreign ONNX file to a model folder."""

import math
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx

from passline import Array, Model, ModelInfo, SetupError

from ..folders import check_free, describe, new_folder, pattern, write_reference
from ..labels.canvas import BACKGROUND_NAMES, IGNORE
from .adapters import Wrapper, anomaly_logits, detector_output, segmenter_logits
from .answers import Answers
from .source import Source

LUMA = np.array([[0.299, 0.587, 0.114]])
# Of a segmenter that takes any size, nothing more is known. These suit the usual encoders.
TILE, STRIDE, CONTEXT = 1024, 32, 128
PROBE_SIZE = (256, 192)
YOLO_SIZE = "640"


class Adapted(NamedTuple):
    result: str
    defects: list[str]
    threshold: float


def wrap(file: Path, out: Path, given: Answers) -> Model:
    check_free(out)
    source = Source(file)
    answers = _completed(source, given)
    size, (gain, offsets) = answers.width_and_height() or source.size, answers.normalisation()
    if source.size and size != source.size:
        raise source.refusal(f"it takes only {source.size[0]} x {source.size[1]} px. Leave out --size")
    if source.colours == 1:
        weights, offsets = LUMA * gain, LUMA @ offsets
    else:
        order = [2, 1, 0] if answers.channels == "bgr" else [0, 1, 2]
        weights, offsets = np.diag(gain)[order], offsets[order]

    pixels = pattern(
        size or PROBE_SIZE, np.array([(90, 100, 110), (190, 180, 170)]), np.array([(0, 10, 20), (120, 80, 60)])
    )
    planes = pixels @ weights.T + offsets
    _check_margin(source, planes)
    outputs, graph = source.run(planes), Wrapper(source, weights, offsets)
    adapt = {"segmenter": _segmenter, "anomalib": _anomalies}.get(str(answers.kind), _detector)
    result, defects, threshold = adapt(source, answers, graph, outputs)
    if not 0 < threshold < 1:
        raise SetupError(f"--threshold {threshold:g} must lie between 0 and 1")
    if not 0 < len({name.casefold() for name in defects if name}) == len(defects) < IGNORE:
        raise SetupError(f"--classes must give 1 to {IGNORE - 1} defects, each with a name of its own")

    detects = adapt is _detector
    takes = f"{answers.channels if source.colours == 3 else 'grey'} as {answers.pixels}"
    takes += f", less {answers.mean or 0}, over {answers.std or 1}" * bool(answers.mean or answers.std)
    takes += f", brought to {size[0]} x {size[1]} px by {answers.fit}" if size else ", in tiles of any size"
    info = ModelInfo(
        model=1,
        task="detect" if detects else "segment",
        classes=("background", *defects),
        threshold=threshold,
        tile=max(size) if size else TILE,
        stride=1 if size else STRIDE,
        context=min(size) // (4 if detects else 8) * (answers.fit == "tile") if size else CONTEXT,
        size=size,
        fit=answers.fit or "tile",
        sha256={},
        network=str(answers.kind),
        trained_on={"imported": file.name, "takes": takes},
    )
    with new_folder(out) as draft:
        onnx.save(graph.finish(result, size, 3 if detects else 4), draft / Model.GRAPH)
        if not np.isfinite(expected := Source(draft / Model.GRAPH).run(pixels)["logits"][0]).all():
            raise source.refusal("it gives NaN or infinite values")
        write_reference(draft, pixels, expected)
        describe(draft, info)
        with Model(path=draft, precision="f32").open():
            pass
    return Model(path=out)


def _completed(source: Source, given: Answers) -> Answers:
    """The answers, with what the file and its kind say. All that is still open is asked for at once."""
    answers = replace(given, kind=given.kind or source.kind)
    if answers.kind is None:
        raise source.refusal("it does not say what it is. Add --kind segmenter, yolov5, yolov8 or anomalib")
    if answers.kind.startswith("yolo"):
        answers = replace(
            answers, channels=given.channels or "rgb", pixels=given.pixels or "0..1", fit=given.fit or "letterbox"
        )
        answers = replace(answers, size=given.size or (None if source.size else YOLO_SIZE))
    elif answers.kind == "anomalib":
        answers = replace(
            answers, channels=given.channels or "rgb", fit=given.fit or "stretch", classes=given.classes or "anomaly"
        )
        if "pred_score" in source.outputs:  # such an export normalises its input and its scores itself
            answers = replace(answers, pixels=given.pixels or "0..1")
    elif source.input_type == onnx.TensorProto.UINT8:
        answers = replace(answers, pixels=given.pixels or "0..255")

    sized, bare_map = source.size or answers.size, answers.kind == "anomalib" and "pred_score" not in source.outputs
    questions = {
        "its classes. Add --classes, such as background,scratch,pit": answers.classes or source.class_names,
        "the order of its colours. Add --channels rgb or bgr": answers.channels or source.colours == 1,
        "the range of its input. Add --pixels 0..1, 0..255, -1..1 or imagenet": answers.pixels,
        "how pictures are brought to its size. Add --fit tile, stretch or letterbox": answers.fit or not sized,
        "the size that it was trained at. Add --size, such as 256x256": sized or answers.fit in (None, "tile"),
        "the level above which its map is an anomaly. Add --threshold": answers.threshold is not None or not bare_map,
    }
    if unanswered := [question for question, answer in questions.items() if not answer]:
        raise SetupError(*(f"{source.file} does not say {question}" for question in unanswered))
    return answers


def _names(source: Source, answers: Answers) -> list[str]:
    return [name.strip() for name in answers.classes.split(",")] if answers.classes else source.class_names


def _as_planes(source: Source, graph: Wrapper, name: str, output: Array) -> tuple[str, int]:
    """An output as (1, planes, height, width), and how many planes that is."""
    if output.dtype.kind != "f" or output.ndim not in (3, 4) or len(output) != 1:
        raise source.refusal(f"its output {name} is {output.dtype} {output.shape}, and not a score for each pixel")
    values = graph.output(name)
    if output.ndim == 3:
        return graph.transpose(graph.add("Reshape", values, [0, 0, -1, 1]), 0, 3, 1, 2), 1
    last = output.shape[3] < output.shape[1]  # there are fewer classes than pixels along a side
    return (graph.transpose(values, 0, 3, 1, 2), output.shape[3]) if last else (values, output.shape[1])


def _segmenter(source: Source, answers: Answers, graph: Wrapper, outputs: dict[str, Array]) -> Adapted:
    output, names = outputs[source.outputs[0]], _names(source, answers)
    planes, count = _as_planes(source, graph, source.outputs[0], output)
    bounded = output.min() >= 0 and output.max() <= 1
    if not (gives := answers.gives or source.gives or (None if bounded else "logits")):
        raise SetupError(f"{source.file} does not say what it gives. Add --gives logits or probabilities")
    if gives == "probabilities" and not bounded:
        raise source.refusal(f"it gives values from {output.min():g} to {output.max():g}, which are not probabilities")

    defects = [name for name in names if name.casefold() not in BACKGROUND_NAMES]
    if len(names) == count - 1 == len(defects):
        names = ["background", *names]
    elif count == 1:
        names = defects
    if len(names) != count or len(names) > len(defects) + 1:
        raise source.refusal(f"it has {count} output channels, but --classes names {len(names)}")
    background = next((index for index, name in enumerate(names) if name not in defects), None)
    if background is None and count > 1 and source.gives == "probabilities" and not source.has("Sigmoid"):
        raise source.refusal("its classes share one softmax, so one of --classes must be called background")
    result = segmenter_logits(
        graph, planes, [background, *map(names.index, defects)], probabilities=gives == "probabilities"
    )
    return Adapted(result, defects, 0.5 if answers.threshold is None else answers.threshold)


def _detector(source: Source, answers: Answers, graph: Wrapper, outputs: dict[str, Array]) -> Adapted:
    output, names, version_5 = outputs[source.outputs[0]], _names(source, answers), answers.kind == "yolov5"
    if source.has("NonMaxSuppression", "TopK") or source.metadata.get("task", "detect") != "detect":
        raise source.refusal("only plain detectors can be imported. Export one without NMS, masks, poses or angles")
    if output.ndim != 3:
        raise source.refusal(f"its output has the shape {output.shape}, and not that of {answers.kind}")
    probabilities = output[0, :, 4:].T if version_5 else output[0, 4:]
    if len(names) == len(probabilities) - version_5 + 1 and names[0].casefold() in BACKGROUND_NAMES:
        names = names[1:]
    if len(probabilities) - version_5 != len(names):
        raise source.refusal(
            f"as {answers.kind} it has {len(probabilities) - version_5} classes, but {len(names)} are named"
        )
    if probabilities.min() < 0 or probabilities.max() > 1:
        raise source.refusal(f"its output does not hold probabilities where {answers.kind} has them")
    if np.abs(output[0, :, :4] if version_5 else output[0, :4]).max() < 4:
        raise source.refusal("it gives its boxes as fractions of the picture, but they must be in pixels")
    result = detector_output(graph, graph.output(source.outputs[0]), len(names), version_5=version_5)
    return Adapted(result, names, 0.25 if answers.threshold is None else answers.threshold)


def _anomalies(source: Source, answers: Answers, graph: Wrapper, outputs: dict[str, Array]) -> Adapted:
    name = "anomaly_map" if "anomaly_map" in outputs else source.outputs[0]
    (heat, count), names = _as_planes(source, graph, name, outputs[name]), _names(source, answers)
    if count != 1 or len(names) != 1:
        raise source.refusal(f"an anomaly model has one map and one class, and not {count} and {len(names)}")
    level = 0.5 if answers.threshold is None else answers.threshold
    if not level or not math.isfinite(level):
        raise SetupError("--threshold must be a number other than zero")
    if answers.threshold is None and not 0 <= outputs["pred_score"].item() <= 1:
        raise source.refusal("its scores are not normalised. Add --threshold")
    score = graph.output("pred_score") if "pred_score" in outputs else None
    label = graph.output("pred_label") if "pred_label" in outputs and answers.threshold is None else None
    return Adapted(anomaly_logits(graph, heat, score, label, level), names, 0.5)


def _check_margin(source: Source, planes: Array) -> None:
    """The margin must reach the first convolution. The final output would not tell, as it may be saturated."""
    margin, marked = max(min(planes.shape[:2]) // 50, 1), planes + 1
    marked[margin:-margin, margin:-margin] = planes[margin:-margin, margin:-margin]
    first = source.first_features
    if first and np.array_equal(source.run(planes)[first], source.run(marked)[first]):
        raise source.refusal("it crops its input, so a defect near the edge would pass. Export it without the crop")
