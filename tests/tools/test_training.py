import csv
import os
from pathlib import Path

import cv2
import numpy as np
import pytest

from passline import Model
from support import ROOT, colour_model, inspect, needs, picture, write


def lay_out(folder, count, seed):
    """Textured plates. Three in four have a red spot, and all have a blue one, which is no defect."""
    random = np.random.default_rng(seed)
    for number in range(count):
        pixels = random.normal(150, 12, (150, 210, 3)).clip(0, 255).astype(np.uint8)
        truth = np.zeros((150, 210), np.uint8)
        cv2.circle(pixels, random.integers(20, 130, 2).tolist(), 14, (200, 60, 40), -1)
        if number % 4:
            cv2.circle(truth, random.integers(20, 130, 2).tolist(), 14, 1, -1)
        pixels[truth > 0] = 40, 60, 200
        write(f"{folder}/images/{number}.jpg", pixels)
        write(f"{folder}/masks/{number}.png", truth)


@pytest.fixture
def encoder():
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import hf_hub_download

    try:
        hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")
    except Exception as error:
        needs(False, f"the pretrained encoder cannot be downloaded: {error}")


def test_a_trained_model_finds_defects_in_new_pictures(encoder):
    lay_out("data/train", 16, seed=0)
    lay_out("data/val", 4, seed=1)
    write("data/classes.txt", "\ufeffbackground\r\nspot\r\n\r\n")
    done = inspect("model", "train", "data", "--out", "model", "--minutes", 1.5)
    assert done.returncode == 0, done.stderr
    info = Model(path="model").info
    assert info.classes == ("background", "spot")
    assert info.scores["val"]["f32"]["defect_iou"] > 0.7
    assert str(ROOT).encode() not in Path("model/model.onnx").read_bytes()

    assert inspect("model", "predict", "model", "data/val/images", "--out", "found").returncode == 0
    good, *bad = (float(row["score"]) for row in csv.DictReader(Path("found/scores.csv").read_text().splitlines()))
    assert good < min(bad)


def test_bad_data_is_named_before_training_starts():
    lay_out("data", 5, seed=0)
    Path("data/masks/0.png").unlink()
    Path("data/images/1.jpg").unlink()
    write("data/masks/2.png", np.zeros((9, 9), np.uint8))
    write("data/masks/3.png", np.full((150, 210), 7, np.uint8))
    write("data/images/4.jpg", b"?")
    done = inspect("model", "train", "data", "--out", "model")
    complaints = ["1.png has no picture", "0.jpg: it has no mask", "its mask is 9 x 9", "value 7", "cannot read 4.jpg"]
    assert done.returncode == 2
    for complaint, line in zip(complaints, done.stderr.splitlines(), strict=True):
        assert complaint in line


def test_training_never_replaces_a_model():
    done = inspect("model", "train", "data", "--out", colour_model())
    assert (done.returncode, "already exists" in done.stderr) == (2, True)


def test_predict_writes_class_indices_and_goes_on_after_a_bad_picture():
    spotted = cv2.merge([picture((10, 10, 5)), picture(), picture((50, 50, 7))])
    for name, content in {"=1+1.png": spotted, "bad.png": b"?", "plain.png": picture()}.items():
        write(f"parts/{name}", content)
    done = inspect("model", "predict", colour_model(), "parts", "--out", "found")
    assert (done.returncode, "bad.png" in done.stderr) == (3, True)
    assert np.bincount(cv2.imread("found/=1+1.png", cv2.IMREAD_UNCHANGED).ravel())[1:].tolist() == [25, 49]
    header, *scores = csv.reader(Path("found/scores.csv").read_text().splitlines())
    assert header == ["image", "score"]
    assert [(name, round(float(score))) for name, score in scores] == [("./=1+1.png", 1), ("plain.png", 0)]
