"""Labelme: a JSON file of shapes for each picture."""

import base64
import io
import math
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .canvas import Annotation, Canvas, Classes
from .folder import Folder, read_json
from .masks import open_mask

# Lines and points have no width of their own. Labelme's own masks draw them this wide.
STROKE = 10


def files(folder: Folder) -> list[Path]:
    return [file for file, keys in folder.json_keys.items() if "shapes" in keys]


def read(folder: Folder) -> tuple[Classes, list[Annotation]]:
    annotations = []
    for file in files(folder):
        with folder.reading(file):
            content = read_json(file)
            embedded = partial(_embedded, file) if content.pop("imageData", None) else None
            try:
                picture = folder.picture_for(file, content.get("imagePath") or "", [file.stem])
            except ValueError:
                if not embedded:
                    raise
                picture = file
            annotations.append(Annotation(file, picture, partial(_draw, content), embedded))
    return folder.allowed_labels(), annotations


def _embedded(file: Path) -> bytes:
    return base64.b64decode(read_json(file)["imageData"])


def _draw(content: dict[str, Any], canvas: Canvas) -> None:
    canvas.expect(content.get("imageWidth"), content.get("imageHeight"))
    for shape in content["shapes"]:
        label, points, group = shape["label"], shape["points"], shape.get("group_id")
        match shape.get("shape_type") or "polygon":
            case "polygon" | "oriented_rectangle" | "rotation":
                canvas.polygon(label, points, group)
            case "rectangle":
                canvas.rectangle(label, points, group)
            case "circle":
                canvas.stroke(label, points[0], 2 * math.dist(*points), group)
            case "line" | "linestrip":
                canvas.stroke(label, points, STROKE, group)
            case "point" | "points":
                for point in points:
                    canvas.stroke(label, point, STROKE, group)
            case "mask":
                patch = open_mask(io.BytesIO(base64.b64decode(shape["mask"])), canvas).convert("L")
                canvas.stamp(label, np.asarray(patch), np.min(points, 0), group)
            case unknown:
                raise ValueError(f"there is no shape_type '{unknown}'")
