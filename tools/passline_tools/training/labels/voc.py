"""Pascal VOC: palette masks in `SegmentationClass`, or an XML file of boxes for each picture."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path, PureWindowsPath
from xml.etree import ElementTree

from passline import folded, read_bytes, read_text

from .canvas import IGNORE, Annotation, Canvas, Classes
from .folder import Folder, split_named
from .masks import read_mask


def mask_files(folder: Folder) -> list[Path]:
    return [file for file in folder.masks if "segmentationclass" in folder.places(file)]


def read_masks(folder: Folder, known: Sequence[str]) -> tuple[Classes, list[Annotation]]:
    listed = folder.class_list("class_names.txt", "classes.txt", "labels.txt")
    names = [name for name in listed if name != "__ignore__"] or known or ("background", "defect")
    annotations, splits = [], _splits(folder, "segmentation")
    for file in mask_files(folder):
        with folder.reading(file):
            picture, draw = folder.picture_for(file, stems=[file.stem]), partial(_draw_mask, file, names)
            annotations.append(Annotation(file, picture, draw, split=splits.get(folded(file.stem), "")))
    return Classes(["background", *names[1:]]), annotations


def read_boxes(folder: Folder) -> tuple[Classes, list[Annotation]]:
    annotations, splits = [], _splits(folder, "main")
    for file in folder.ending(".xml"):
        with folder.reading(file):
            root = _read_xml(file)
            # Its own name comes first: <filename> goes stale when a pair of files is renamed.
            written = PureWindowsPath(root.findtext("filename", "").strip())
            picture = folder.picture_for(file, stems=[file.stem, written.stem])
            split = splits.get(folded(file.stem), "")
            annotations.append(Annotation(file, picture, partial(_draw_boxes, root), split=split))
    return folder.allowed_labels(), annotations


class _WithoutEntities(ElementTree.TreeBuilder):
    def doctype(self, *_: object) -> None:
        raise ValueError("Pascal VOC has no <!DOCTYPE>, whose entities can make a short file enormous")


def _read_xml(file: Path) -> ElementTree.Element:
    try:
        root = ElementTree.fromstring(read_bytes(file), ElementTree.XMLParser(target=_WithoutEntities()))
    except (ElementTree.ParseError, LookupError) as error:
        raise ValueError(f"{error}. It must be valid XML, in UTF-8 unless its first line names another") from None
    if root.tag != "annotation":
        raise ValueError("this XML is not Pascal VOC, which starts with <annotation>")
    return root


def _splits(folder: Folder, kind: str) -> dict[str, str]:
    splits: dict[str, str] = {}
    for file in folder.ending(".txt"):
        if folder.places(file)[-2:] == ["imagesets", kind] and split_named(file.stem):
            with folder.reading(file):
                splits |= {folded(line): split_named(file.stem) for line in read_text(file).splitlines()}
    return splits


def _draw_mask(file: Path, names: Sequence[str], canvas: Canvas) -> None:
    mask = read_mask(file, canvas)
    if (highest := mask.max(where=mask != IGNORE, initial=0)) >= len(names):
        raise ValueError(f"it holds the value {highest}, but class_names.txt names classes only up to {len(names) - 1}")
    if mask.any() and not highest:
        raise ValueError(f"it marks only {IGNORE}, which VOC ignores. Black and white masks belong in masks/")
    canvas.indices(mask, names)


def _draw_boxes(root: ElementTree.Element, canvas: Canvas) -> None:
    canvas.expect(root.findtext("size/width"), root.findtext("size/height"))
    for thing in root.iterfind("object"):
        edges = [thing.findtext(f"bndbox/{edge}", "") for edge in ("xmin", "ymin", "xmax", "ymax")]
        if "," in "".join(edges):
            raise ValueError("a <bndbox> has a decimal comma, and needs a point")
        if not all(edges):
            raise ValueError("an <object> has no complete <bndbox>")
        canvas.rectangle(thing.findtext("name", ""), [float(edge) for edge in edges])
