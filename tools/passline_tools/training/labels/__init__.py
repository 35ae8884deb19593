"""Labels as annotation tools save them. A module reads each format, and the folder tells which it is."""

from collections.abc import Sequence

from passline import SetupError

from . import coco, labelme, masks, voc, yolo
from .canvas import Annotation, Classes
from .folder import Folder


def read_labels(folder: Folder, known: Sequence[str], *, boxes: bool) -> tuple[str, Classes, list[Annotation]]:
    """The format's name, the classes that it lists, and what it says of each picture.

    `known` names the class indices where the folder does not. `boxes` prefers those where it also has masks.
    """
    if folder.ending(".xml") and boxes:
        return "VOC", *voc.read_boxes(folder)
    if voc.mask_files(folder):
        return "VOC", *voc.read_masks(folder, known)
    if folder.masks:
        return "masks", *masks.read(folder, known)
    if coco.files(folder):
        return "COCO", *coco.read(folder)
    if labelme.files(folder):
        return "Labelme", *labelme.read(folder)
    if folder.ending(".xml"):
        return "VOC", *voc.read_boxes(folder)
    if yolo.files(folder):
        return "YOLO", *yolo.read(folder, known)
    folder.raise_any()
    raise SetupError(f"{folder.root} holds no labels: neither masks/, nor Labelme, COCO, YOLO or VOC files")
