"""COCO: one JSON file with the polygons, run lengths or boxes of many pictures."""

import re
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from passline import Array

from .canvas import Annotation, Canvas, Classes
from .folder import Folder, read_json, split_named

MISCOUNTED = "a mask's run lengths do not add up to its size"


def files(folder: Folder) -> list[Path]:
    return [file for file, keys in folder.json_keys.items() if {"annotations", "categories", "images"} <= keys]


def read(folder: Folder) -> tuple[Classes, list[Annotation]]:
    classes, annotations = folder.allowed_labels(), []
    for file in files(folder):
        with folder.reading(file):
            content = read_json(file)
            if any("segments_info" in thing for thing in content["annotations"]):
                continue  # the panoptic format, whose pixels are elsewhere
            names = {category["id"]: category["name"] for category in content["categories"]}
            for name in () if classes.closed_by else names.values():
                classes.index(name)
            things: dict[Any, list[Any]] = {image["id"]: [] for image in content["images"]}
            if len(things) < len(content["images"]):
                raise ValueError("several images have the same id")
            for thing in content["annotations"]:
                if thing["image_id"] not in things:
                    raise ValueError(f"an annotation has the image_id {thing['image_id']!r}, which is not in images")
                things[thing["image_id"]].append(thing)
            split = next(filter(None, map(split_named, re.split(r"[\W_]", file.stem))), "")
            for image in content["images"]:
                with folder.reading(file):
                    picture = folder.picture_for(file, image["file_name"])
                    draw = partial(_draw, image, things[image["id"]], names)
                    annotations.append(Annotation(file, picture, draw, split=split))
    return classes, annotations


def _draw(image: dict[str, Any], things: list[Any], names: dict[Any, str], canvas: Canvas) -> None:
    canvas.expect(image.get("width"), image.get("height"))
    for number, thing in enumerate(things):
        if thing["category_id"] not in names:
            raise ValueError(f"the category_id {thing['category_id']!r} is not in categories")
        label, shape = names[thing["category_id"]], thing.get("segmentation")
        if isinstance(shape, dict):
            canvas.expect(*shape["size"][::-1])
            canvas.stamp(label, _decoded(shape))
        elif shape and any(shape):
            for outline in shape:
                # Labelme exports a rectangle as a polygon of two corners.
                (canvas.rectangle if len(outline) == 4 else canvas.polygon)(label, outline, group=number)
        else:
            x, y, width, height = map(float, thing["bbox"])
            canvas.rectangle(label, [(x, y), (x + width, y + height)])


def _decoded(runs: dict[str, Any]) -> Array:
    from pycocotools import mask

    if isinstance(runs["counts"], list):
        if sum(runs["counts"]) != np.prod(runs["size"]) or min(runs["counts"]) < 0:
            raise ValueError(MISCOUNTED)
        runs = mask.frPyObjects(runs, *runs["size"])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # from its use of NumPy
        pixels: Array = mask.decode(runs)
        try:  # it refuses runs that are too long, but leaves whatever was in memory after short ones
            mask.decode(runs | {"size": [pixels.size - 1, 1]})
        except ValueError:
            return pixels
    raise ValueError(MISCOUNTED)
