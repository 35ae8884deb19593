import base64
import io
import json
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import pytest
from pycocotools import mask as run_lengths

from labelled import lay_out
from passline import SetupError
from passline_tools.training.dataset import load_dataset
from passline_tools.training.splits import split
from support import picture, write

# One picture of 160 x 120 px with one pit, as each tool would save it.
PIT = np.zeros((120, 160), np.uint8)
PIT[30:60, 40:100] = 1
OUTLINE = [[40.5, 30.5], [99.5, 30.5], [99.5, 59.5], [40.5, 59.5]]
PNG = cv2.imencode(".png", picture())[1].tobytes()
VOC = """<annotation><filename>old.png</filename><size><width>160</width><height>120</height></size>
<object><name>pit</name><bndbox><xmin>40</xmin><ymin>30</ymin><xmax>100</xmax><ymax>60</ymax></bndbox></object>
</annotation>"""


def labelme(*shapes, **entries):
    shapes = [{"label": "pit", "points": OUTLINE} | shape for shape in shapes or [{}]]
    return json.dumps({"shapes": shapes, "imagePath": "a.png", "imageWidth": 160, "imageHeight": 120} | entries)


def coco(**thing):
    things = [{"image_id": 7, "category_id": 3, "bbox": [40, 30, 60, 30]} | thing]
    images = [{"id": 7, "file_name": "a.png", "width": 160, "height": 120}]
    return json.dumps({"images": images, "categories": [{"id": 3, "name": "pit"}], "annotations": things})


def encoded(pixels):
    return base64.b64encode(cv2.imencode(".png", pixels)[1]).decode()


def load(files, **options):
    for name, content in files.items():
        write(f"data/{name}", content)
    return load_dataset(Path("data"), **options)


RUNS = np.diff(np.flatnonzero(np.diff(PIT.ravel("F"), prepend=2, append=2))).tolist()
PACKED = run_lengths.encode(np.asfortranarray(PIT))["counts"].decode()
FORMATS = {
    "masks": {"images/a.png": PNG, "masks/a.png": PIT, "classes.txt": "\ufeffbackground\r\npit\r\n\r\n"},
    "white masks": {"Images/A.PNG": PNG, "Masks/a_mask.png": cv2.merge([255 * PIT] * 3), "Classes.txt": "pit"},
    "labelme": {"a.png": PNG, "a.json": labelme()},
    "labelme from Windows": {"images/a.png": PNG, "labels/a.json": "\ufeff" + labelme(imagePath="C:\\Old\\A.PNG")},
    "labelme embedded": {"a.json": labelme(imageData=base64.b64encode(PNG).decode())},
    "labelme rectangle": {
        "a.png": PNG,
        "a.json": labelme({"shape_type": "rectangle", "points": [[100, 60], [40, 30]]}),
    },
    "labelme mask": {
        "a.png": PNG,
        "a.json": labelme({"shape_type": "mask", "points": [[30, 20], [109, 69]], "mask": encoded(PIT[20:70, 30:110])}),
    },
    "coco polygon": {"images/a.png": PNG, "annotations/all.json": coco(segmentation=[np.ravel(OUTLINE).tolist()])},
    "coco box": {"a.png": PNG, "_annotations.coco.json": coco(segmentation=[])},
    "coco box as text": {"a.png": PNG, "all.json": coco(bbox=["40", "30", "60", "30"])},
    "coco runs": {"a.png": PNG, "all.json": coco(segmentation={"size": [120, 160], "counts": RUNS})},
    "coco packed runs": {"a.png": PNG, "all.json": coco(segmentation={"size": [120, 160], "counts": PACKED})},
    "yolo box": {"images/a.png": PNG, "labels/a.txt": "1 0.4375 0.375 0.375 0.25\r\n", "data.yaml": "names: [no, pit]"},
    "yolo outline": {
        "a.png": PNG,
        "a.txt": "0 " + " ".join(map(str, np.divide(OUTLINE, (160, 120)).ravel())),
        "classes.txt": "pit",
    },
    "yolo from macOS": {"Gro\u0308sse 1.png": PNG, "grösse 1.txt": "0\t.4375\t.375\t.375\t.25", "classes.txt": "pit"},
    "voc boxes from Windows": {"b.png": PNG, "a.xml": VOC.replace("old", "C:\\Old\\b").encode("utf-16")},
    "voc boxes": {"JPEGImages/a.png": PNG, "Annotations/a.xml": VOC},
    "voc masks": {"JPEGImages/a.png": PNG, "SegmentationClass/a.png": PIT, "class_names.txt": "_background_\npit"},
}


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_mask_and_box(name):
    data = load(FORMATS[name])
    (sample,) = data.samples
    assert data.classes == ("background", "pit")
    assert np.array_equal(sample.pixels[..., 0], picture())
    assert np.array_equal(sample.truth, PIT)
    assert sample.boxes.tolist() == [pytest.approx([1, 40, 30, 100, 60], abs=0.51)]


@pytest.mark.parametrize(
    ("name", "changes", "complaint"),
    [
        ("masks", {"masks/b.png": PIT}, "b.png: its picture b is missing"),
        ("masks", {"images/b.png": PNG}, "b.png has no mask"),
        ("masks", {"images/a.png": b"?"}, "cannot read a.png"),
        ("masks", {"images/a.jpg": picture()}, "a.png: it could belong to"),
        ("masks", {"masks/a.png": PIT[:9, :9]}, "a.png: the picture is 160 x 120 px, but its mask is 9 x 9"),
        ("masks", {"masks/a.png": PIT.T}, "a.png: .* EXIF"),
        ("masks", {"masks/a.png": 7 * PIT}, "a.png: it holds the value 7"),
        ("masks", {"masks/a.png": cv2.merge([PIT, PIT, 0 * PIT])}, "a.png: it is in colour"),
        ("masks", {"masks/a.png": 0 * PIT}, "data has no labelled defect"),
        ("masks", {"classes.txt": "background\npit\ndent"}, "classes.txt: no picture shows the class 'dent'"),
        ("masks", {"classes.txt": "background\npit\nPit"}, "classes.txt: list the classes, one different name"),
        ("masks", {"parts.csv": "image,part\nb.png,1"}, "parts.csv: it gives no part for a.png"),
        ("masks", {"classes.txt": "pit".encode("utf-16")}, "classes.txt:1: this is not UTF-8"),
        ("masks", {"parts.csv": "image,part\na.png,Größe".encode("cp1252")}, "parts.csv:2: this is not UTF-8"),
        ("labelme", {"b.png": PNG}, "b.png has no labels"),
        ("labelme", {"b.json": labelme()}, "a.png is labelled twice"),
        ("labelme", {"b.json": labelme()[:-9]}, "b.json: this is not valid JSON"),
        ("labelme", {"classes.txt": "pits"}, "a.json: the class 'pit' is not in .*Did you mean 'pits'"),
        ("labelme", {"a.json": labelme(imageWidth=320)}, "a.json: .* labelled at 320 x 120"),
        ("labelme", {"a.json": labelme({"label": " "})}, "a.json: a class has no name"),
        ("labelme", {"a.json": labelme({"shape_type": "star"})}, "a.json: there is no shape_type 'star'"),
        ("labelme", {"a.json": labelme({"points": np.add(OUTLINE, 200).tolist()})}, "a.json: .* lies outside"),
        ("coco box", {"_annotations.coco.json": coco(category_id=4)}, "a.png: the category_id 4"),
        ("coco box", {"_annotations.coco.json": coco(image_id=8)}, "coco.json: .* image_id 8"),
        ("coco runs", {"all.json": coco(segmentation={"size": [120, 160], "counts": [5, 5]})}, "do not add up"),
        ("coco runs", {"all.json": coco(segmentation={"size": [120, 160], "counts": "05"})}, "do not add up"),
        ("yolo box", {"labels/a.txt": "2 0.5 0.5 0.1 0.1"}, "a.txt: line 1 has the class 2"),
        ("yolo box", {"labels/a.txt": "1 0 0 1 1\n1 70 45 60 30"}, "a.txt: line 2 .* fractions"),
        ("yolo box", {"labels/a.txt": "1 0,5 0,5 0,1 0,1"}, "a.txt: line 1 .* decimal points"),
        ("voc boxes", {"Annotations/a.xml": VOC[:-5]}, "a.xml: unclosed token"),
        ("voc boxes", {"Annotations/a.xml": VOC.replace("pit", "Riß").encode("cp1252")}, "a.xml: .* UTF-8"),
        ("voc boxes", {"Annotations/a.xml": VOC.replace("40", "40,5")}, "a.xml: .* decimal comma"),
        ("yolo box", {"data.yaml": "names:\n\t- pit"}, "data.yaml:2:1: .* not tabs"),
        ("voc masks", {"SegmentationClass/a.png": 255 * PIT}, "a.png: it marks only 255"),
    ],
)
def test_what_is_wrong_is_named_by_file(name, changes, complaint):
    with pytest.raises(SetupError, match=complaint):
        load(FORMATS[name] | changes)


@pytest.mark.parametrize(
    ("name", "choice", "defects"),
    [("labelme", "good", [1, 0]), ("labelme", "skip", [1]), ("yolo outline", None, [1, 0])],
)
def test_the_user_is_told_what_becomes_of_unlabelled_pictures(name, choice, defects):
    said = []
    data = load(FORMATS[name] | {"b.png": PNG}, unlabelled=choice, say=said.append)
    assert [len(sample.boxes) for sample in data.samples] == defects
    assert "b.png" in said[0]


def test_shapes_without_an_outline_get_an_area_and_groups_share_a_box():
    shapes = [
        {"shape_type": "circle", "points": [[30, 30], [42, 46]]},
        {"shape_type": "line", "points": [[70, 10], [150, 10]], "label": "Scratch", "group_id": 0},
        {"shape_type": "linestrip", "points": [[70, 40], [110, 40], [150, 40]], "label": "scratch ", "group_id": 0},
        {"shape_type": "point", "points": [[30, 90]], "label": "speck"},
        {"shape_type": "rectangle", "points": [[100, 80], [120, 90]], "label": "__ignore__"},
    ]
    data = load({"a.png": PNG, "a.json": labelme(*shapes)})
    (sample,) = data.samples
    assert data.classes == ("background", "pit", "Scratch", "speck")
    assert np.bincount(sample.truth.ravel())[[1, 2, 3, 255]] == pytest.approx([np.pi * 400, 1900, 85, 200], rel=0.1)
    assert sample.boxes.tolist() == [[1, 10, 10, 50, 50], [2, 65, 5, 155, 45], [3, 25, 85, 35, 95]]


def test_a_class_keeps_the_name_that_a_recipe_would_type():
    shapes = {"label": "Lo\u0308chlein"}, {"label": "LÖCHLEIN"}
    assert load({"a.png": PNG, "a.json": labelme(*shapes)}).classes == ("background", "Löchlein")
    write("yolo/a.png", PNG), write("yolo/a.txt", "0 .5 .5 .1 .1"), write("yolo/data.yaml", "names: [007]")
    assert load_dataset(Path("yolo")).classes == ("background", "007")


def test_parts_are_read_from_any_table_and_told_apart_by_their_folders():
    table = "Parts of lot 7\n\nImage file;Part no.;Split\nTür 1\\a.png;Spindle  7;Train\nTür 2\\a;8;valid\n"
    files = {f"Tu\u0308r {n}/{name}": content for n in (1, 2) for name, content in FORMATS["labelme"].items()}
    samples = load(files | {"parts.csv": table}).samples
    assert [(sample.part, sample.split) for sample in samples] == [("spindle 7", "train"), ("8", "val")]


def test_labels_meet_a_picture_that_exif_turns_upright():
    stored, tags = io.BytesIO(), PIL.Image.Exif()
    tags[0x0112] = 6
    PIL.Image.fromarray(np.rot90(255 * PIT)).save(stored, "JPEG", exif=tags)
    (sample,) = load({"a.jpg": stored.getvalue(), "a.json": labelme()}).samples
    assert np.array_equal(sample.pixels[..., 0] > 128, sample.truth)


@pytest.mark.parametrize("layout", ["{split}/{kind}/a", "{kind}/{split}/a"])
def test_pictures_of_one_name_stay_in_their_own_split(layout):
    files = {}
    for name, size in (("train", 0.5), ("valid", 0.25)):
        files[layout.format(split=name, kind="images") + ".png"] = PNG
        files[layout.format(split=name, kind="labels") + ".txt"] = f"0 0.5 0.5 {size} {size}"
    train, _, val = split(load(files), print)
    assert [[sample.truth.sum() for sample in each] for each in (train, val)] == [[4800], [1200]]


@pytest.mark.parametrize("separator", [",", ";"])
def test_an_unsplit_set_is_split_by_physical_part(separator):
    lay_out("data", 60, size=(90, 90))
    rows = ["\ufeffImage,Part", *(f"images\\{number}.JPG,spindle {number // 4}" for number in range(60))]
    splits = split(load({"parts.csv": "\r\n".join(rows).replace(",", separator)}), print)
    parts = [{int(Path(sample.name).stem) // 4 for sample in each} for each in splits]
    assert list(map(len, parts)) == [10, 2, 3]
    assert set().union(*parts) == set(range(15))


def test_the_only_part_of_its_kind_is_never_held_out():
    lay_out("data/train", 8)
    (name,) = (sample.name for sample in split(load({}), print).held_out)
    for file in (f"data/{name}", f"data/{name}".replace("images", "masks").replace("jpg", "png")):
        write(file, cv2.resize(cv2.imread(file), None, fx=3, fy=3, interpolation=cv2.INTER_NEAREST))
    (other,) = split(load({}), print).held_out
    assert other.name != name


def test_a_class_that_only_validation_shows_is_refused():
    files = {"train/a.png": PNG, "train/a.json": labelme(), "val/a.png": PNG, "val/a.json": labelme({"label": "dent"})}
    with pytest.raises(SetupError, match=r"val/a\.png shows the class 'dent'"):
        split(load(files), print)


def test_real_files_of_each_tool_load_and_agree(data):
    sets = {folder.name: load_dataset(folder) for folder in (data / "label-formats").iterdir() if folder.is_dir()}
    assert {name: (len(one.samples), len(one.classes) - 1) for name, one in sets.items()} == {
        "coco-polygons": (3, 6),
        "coco-rle": (2, 8),
        "labelme-embedded": (3, 5),
        "labelme-legacy": (1, 2),
        "labelme-polygons": (3, 6),
        "labelme-shapes": (1, 7),
        "labelme-windows": (1, 7),
        "voc": (3, 6),
        "yolo-obb": (3, 2),
    }

    def people(name):
        sample = next(sample for sample in sets[name].samples if "000003" in sample.name)
        return sample.truth == sets[name].classes.index("person")

    for name in ("coco-polygons", "labelme-polygons"):  # the VOC masks were drawn from these by Labelme itself
        assert (people(name) & people("voc")).sum() / (people(name) | people("voc")).sum() > 0.96
