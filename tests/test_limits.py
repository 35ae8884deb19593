"""Input beyond each limit in docs/limits.md is refused, with little memory and time to spare."""

import base64
import io
import json
import os
import resource
import signal
import struct
import zlib
from pathlib import Path

import numpy as np
import PIL.Image
import psutil
import pytest

from passline import LostFrame, SetupError, load_recipe, read_frame
from passline.testing import inspect_with
from passline_hardware.cameras.video import Video
from passline_tools.training.dataset import load_dataset
from support import colour_model, picture, problems, recipe_text, write

FIND = "capture, threshold: {keep: dark}, blobs"


@pytest.fixture(autouse=True)
def capped():
    """1 GB more memory, and 30 s of processor time. The slowest of these needs about one."""
    before = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 10**9, before[1]))
    signal.signal(signal.SIGPROF, lambda *_: pytest.fail("the refusal is not quick"))
    signal.setitimer(signal.ITIMER_PROF, 30)
    yield
    signal.setitimer(signal.ITIMER_PROF, 0)
    resource.setrlimit(resource.RLIMIT_AS, before)


def doubling(first, step):
    return f"a0: &a0 {first}\n" + "".join(f"a{n + 1}: &a{n + 1} {step.replace('@', f'*a{n}')}\n" for n in range(30))


RECIPES = {
    "long file": ("#" * 1_000_001, "larger than 1 MB"),
    "many values": ("a: [" + "1," * 490_000 + "]", "more than 20000 keys and values"),
    "aliases": (doubling("[x, x]", "[@, @]"), "more than 20000 keys and values"),
    "merges": (doubling("{x: 1}", "{<<: [@, @]}"), "more than 20000 keys and values"),
    "aliases of a long text": (f"a: &a {'x' * 200_000}\nb: [{'*a,' * 9000}]", "with its aliases"),
    "an alias of itself": ("a: &a [*a]", "nested more than 40"),
    "deep lists": ("a:\n" + "- " * 100_000, "nested more than 40"),
    "deep each": (recipe_text(f"{FIND}, " + "{each: blobs, do: [" * 20 + "area" + "]}" * 20), "nested more than 40"),
    "steps": (recipe_text(f"{{each: {[f'c{n}' for n in range(1001)]}, do: [capture]}}"), "at most 1000 steps"),
    "changes": (recipe_text(FIND, f"set: {dict.fromkeys(range(1001), 1)}"), "at most 1000 changes"),
    "extending itself": ("extends: recipe.yaml", "extending itself"),
    "a loop": ("extends: other.yaml", "extending itself"),
    "a long chain": ("extends: 1.yaml", "at most 20 others"),
    "a long quantity": (recipe_text(f'capture: {{scale: "1{" " * 99_000}a\\nb"}}'), "not a unit"),
    "a huge number": (recipe_text("capture, crop: {x: 1e308 m}"), "not a number up to"),
    "a long number": (recipe_text(f"capture: {{bits: 0x{'f' * 5000}}}"), "number is too large"),
    "iterations": (recipe_text(f"{FIND}, crf: {{iterations: 1000000}}"), "less than or equal to 100"),
    "corners": (recipe_text(f"capture, polygon: {{points: {[['1 px', '1 px']] * 1001}}}"), "at most 1000 items"),
}


@pytest.mark.parametrize("name", RECIPES)
def test_a_recipe(name):
    write("other.yaml", "extends: recipe.yaml")
    for number in range(1, 22):
        write(f"{number}.yaml", f"extends: {number + 1}.yaml")
    text, complaint = RECIPES[name]
    assert complaint in problems(text)[0]


def test_only_the_first_hundred_mistakes_are_listed():
    assert len(problems(recipe_text(FIND, f"require: {[f'blob{n} == 1' for n in range(5000)]}"))) == 100


def test_a_pipe_is_not_waited_for():
    os.mkfifo("recipe.yaml")
    with pytest.raises(SetupError, match="not an ordinary file"):
        load_recipe("recipe.yaml")


@pytest.mark.parametrize(
    ("change", "complaint"),
    [({"size": [80_000, 80_000], "fit": "stretch"}, "100 megapixels"), ({"stride": 10**6}, "multiple of stride")],
)
def test_a_model(change, complaint):
    file = colour_model() / "model.yaml"
    write(file, json.dumps(json.loads(file.read_text()) | change))
    assert complaint in problems(recipe_text("capture, segment: {model: model}"))[0]


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        ("crop: {width: 999999999 px}", "does not fit"),
        ("polygon: {points: [[0 px, 0 px], [999999999 px, 0 px], [9 px, 9 px]]}", "does not fit"),
        ("rectify: {size: 999999 px}", "4096 px"),
        ("line: {start: [9 px, 9 px], end: [7000 px, 9 px], search: 7000 px}", "reaches beyond"),
        ("circle: {centre: [9 px, 9 px], diameter: 9 px, search: 999999 px}", "16000 px long"),
    ],
)
def test_a_size_in_a_step(step, reason):
    assert reason in inspect_with(recipe_text(f"capture, {step}"), picture((9, 9, 30))).reason


def test_regions():
    dots = np.full((700, 700), 200, np.uint8)
    dots[::2, ::2] = 0
    steps = "capture: {allow_blank: true}, threshold: {keep: dark, level: 99}, blobs"
    assert "the limit is 100000" in inspect_with(recipe_text(steps), dots).reason


def claiming(kind, width, height):
    """A small picture whose header states another size."""
    PIL.Image.fromarray(picture()).save(file := io.BytesIO(), kind)
    data = bytearray(file.getvalue())
    if kind == "PPM":
        return bytes(data.replace(b"160 120", b"%d %d" % (width, height)))
    start, layout = {
        "BMP": (18, "<II"),
        "GIF": (6, "<HH"),
        "JPEG": (data.find(b"\xff\xc0") + 5, ">HH"),
        "PNG": (16, ">II"),
        "TIFF": (18, "<I8sI"),
        "WEBP": (26, "<HH"),
    }[kind]
    struct.pack_into(layout, data, start, width, *[bytes(data[22:30])] * (kind == "TIFF"), height)
    if kind == "PNG":
        struct.pack_into(">I", data, 29, zlib.crc32(data[12:29]))
    return bytes(data)


@pytest.mark.parametrize("side", [10_001, 16_000])  # Pillow has a limit of its own between these
@pytest.mark.parametrize("kind", ["BMP", "GIF", "JPEG", "PNG", "PPM", "TIFF", "WEBP"])
def test_a_pixel_bomb(kind, side):
    # Before 13, Pillow reserves 2 GB for this one that it never touches, and so fails first under the cap.
    starved = (kind, side) == ("WEBP", 16_000) and int(PIL.__version__.partition(".")[0]) < 13
    with pytest.raises(LostFrame, match="is truncated, or not a" if starved else "100 megapixels"):
        read_frame(write("picture", claiming(kind, side, side)))


def test_a_video():
    video = Video(path=write("clip.avi", b"YUV4MPEG2 W10002 H10002 F25:1 Cmono\nFRAME\n" + bytes(99)))
    with pytest.raises(SetupError, match="100 megapixels"), video.open():
        pass


def test_a_long_picture_and_a_large_file():
    with pytest.raises(LostFrame, match="1000000 px"):
        read_frame(file := write("picture", claiming("BMP", 2_000_000, 1)))
    os.truncate(file, 10**9 + 1)
    with pytest.raises(LostFrame, match="cannot read picture: the file is larger than 1000 MB"):
        read_frame(file)


def labelme(**shape):
    return json.dumps({"shapes": [{"label": "pit", "points": [[0, 0], [9, 9]]} | shape]})


def coco(size, counts):
    things = [{"image_id": 1, "category_id": 1, "segmentation": {"size": size, "counts": counts}}]
    images, categories = [{"id": 1, "file_name": "a.png"}], [{"id": 1, "name": "pit"}]
    return json.dumps({"images": images, "categories": categories, "annotations": things})


BOMB, HUGE_BOMB = (claiming("PNG", side, side) for side in (13_000, 60_000))
ENTITIES = '<!ENTITY e0 "x">' + "".join(f'<!ENTITY e{n + 1} "&e{n};&e{n};">' for n in range(40))
LABELS = {
    "mask": ("masks/a.png", BOMB, "its mask is 13000 x 13000"),
    "huge mask": ("SegmentationClass/a.png", HUGE_BOMB, "100 megapixels"),
    "patch": ("a.json", labelme(shape_type="mask", mask=base64.b64encode(BOMB).decode()), "its mask is 13000"),
    "embedded": ("a.json", json.dumps({"shapes": [], "imageData": base64.b64encode(BOMB).decode()}), "100 megapixels"),
    "tangle": ("a.json", labelme(points=[[n % 160, n * n % 120] for n in range(50_000)]), "500 times as long"),
    "far corner": ("a.json", labelme(points=[[1e30, 0]] * 3), "far too large"),
    "circle": ("a.json", labelme(shape_type="circle", points=[[0, 0], [90_000, 0]]), "32767 px wide"),
    "deep JSON": ("a.json", "[" * 500_000, "not as the format requires"),
    "size of runs": ("a.json", coco([10**5, 10**5], [5, 10**10 - 5]), "labelled at 100000 x 100000"),
    "long run": ("a.json", coco([120, 160], [5, 10**12]), "do not add up"),
    "long packed run": ("a.json", coco([120, 160], "0oooooo0"), "Invalid RLE"),
    "entities": ("a.xml", f"<!DOCTYPE a [{ENTITIES}]><annotation>&e40;</annotation>", "has no <!DOCTYPE>"),
    "aliases": ("data.yaml", doubling("[x, x]", "[@, @]"), "more than 20000 keys and values"),
}


@pytest.mark.parametrize("name", LABELS)
def test_labels(name):
    file, content, complaint = LABELS[name]
    write("data/a.png", picture()), write("data/a.txt", "0 .5 .5 .1 .1"), write(f"data/{file}", content)
    with pytest.raises(SetupError, match=complaint):
        load_dataset(Path("data"))


@pytest.mark.parametrize(("name", "most"), [("a.txt", 50), ("parts.csv", 50), ("a.xml", 50), ("a.json", 1000)])
def test_a_large_file_of_labels(name, most):
    write("data/a.png", picture()), write("data/a.txt", "0 .5 .5 .1 .1")
    os.truncate(write(f"data/{name}", ""), most * 10**6 + 1)
    with pytest.raises(SetupError, match=f"{name}: the file is larger than {most} MB"):
        load_dataset(Path("data"))


def test_many_pictures_of_one_name_and_links_that_loop_are_read_once_each():
    for number in range(500):
        write(f"data/{number}/images/a.png", picture(size=(8, 8))), write(f"data/{number}/labels/a.txt", "0 .5 .5 1 1")
    Path("data/0/up").symlink_to(".."), Path("data/1/across").symlink_to("../1")
    assert len(load_dataset(Path("data")).samples) == 500
