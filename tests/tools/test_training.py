import csv
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
import torch

from labelled import RED, lay_out, needs_encoder
from passline import Model, SetupError
from passline_tools.training.plan import Plan, Reporter
from passline_tools.training.train import train
from support import BALL_SCREW, INSPECT, ROOT, colour_model, inspect, write

GREEN = (40, 200, 60)
LEARNER = {"net": "baru-net-fast", "width": 8, "steps": 200}  # by then, `unet` still takes the ground for a defect


def quick(out, data="data", report=None, **options):
    torch.set_num_threads(1)
    plan = Plan(**{"net": "unet", "width": 4, "crop": 64, "steps": 6, "int8": False} | options)
    return train(Path(data), Path(out), plan, report or Reporter())


def weights(folder):
    return Path(folder, "weights.safetensors").read_bytes()


def test_eval_on_the_unsplit_set_scores_only_what_training_kept_for_validation():
    lay_out("data", 20)
    quick("model")
    kept = sum(row["use"] == "val" for row in csv.DictReader(Path("model/split.csv").read_text().splitlines()))
    assert 0 < kept < 10
    assert f"Read {kept} pictures" in inspect("model", "eval", "model", "data").stderr
    assert "Read 20 pictures" in inspect("model", "eval", "model", shutil.copytree("data", "other")).stderr


def test_one_command_goes_from_an_unsplit_set_to_a_model_even_if_it_is_interrupted(monkeypatch):
    needs_encoder()
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    lay_out("data", 40)
    write("data/classes.txt", "background\nspot")
    command = ["model", "train", "data", "--out", "model", "--steps", "80", "--crop", "64"]
    with subprocess.Popen([INSPECT, *command], stderr=subprocess.PIPE, text=True) as running:
        while running.poll() is None and not Path("model.checkpoint").exists():
            time.sleep(0.02)
        running.send_signal(signal.SIGTERM)
        assert "The same command goes on" in running.stderr.read()
    assert sorted(path.name for path in Path().iterdir()) == ["data", "model.checkpoint"]

    done = inspect(*command)
    assert (done.returncode, "Going on from model.checkpoint" in done.stdout) == (0, True), done.stderr
    assert sorted(path.name for path in Path().iterdir()) == ["data", "model"]
    info = Model(path="model").info
    assert info.classes == ("background", "spot")
    assert info.scores["val"]["f32"]["defect_iou"] > 0.7
    assert ("int8 is left out: " in done.stdout) != Path("model/model.int8.onnx").exists()
    assert str(ROOT).encode() not in Path("model/model.onnx").read_bytes()
    uses = [row["use"] for row in csv.DictReader(Path("model/split.csv").read_text().splitlines())]
    assert [uses.count(use) for use in ("train", "held_out", "val")] == [27, 5, 8]


def test_a_run_that_was_stopped_ends_as_one_that_was_not():
    def stop(done, loss):
        if done > 0.5:
            raise KeyboardInterrupt

    lay_out("data", 20)
    with pytest.raises(KeyboardInterrupt):
        quick("resumed", report=Reporter(step=stop))
    with pytest.raises(SetupError, match=r"resumed\.checkpoint is from a run with other pictures or options"):
        quick("resumed", seed=1)
    shutil.copy("resumed.checkpoint", "cut.checkpoint")
    assert quick("cut", steps=1).info.trained_on["chosen_step"] <= 3  # a smaller budget ends it at once
    quick("resumed"), quick("straight"), quick("reseeded", seed=1)
    assert weights("resumed") == weights("straight") != weights("reseeded")


def test_validation_pictures_change_nothing_but_the_report():
    for seed in (1, 2):
        lay_out(f"data{seed}/train", 20)
        lay_out(f"data{seed}/val", 4, seed=seed, colours=[RED if seed == 1 else GREEN])
    first, second = (quick(f"model{seed}", f"data{seed}", **LEARNER, int8=True).info for seed in (1, 2))
    assert first.scores["val"] != second.scores["val"]
    assert (first.threshold, first.sha256.keys(), weights("model1")) == (
        second.threshold,
        second.sha256.keys(),
        weights("model2"),
    )


def test_fine_tuning_keeps_what_was_learnt_whatever_the_order_of_the_classes():
    lay_out("data", 24, colours=[RED, GREEN])
    write("data/classes.txt", "background\nrust\nmould")
    learnt = quick("first", **LEARNER).info.scores["val"]["f32"]["defect_iou"]
    lay_out("more", 24, seed=1, colours=[GREEN, RED])
    write("more/classes.txt", "background\nmould\nrust")
    tuned = quick("tuned", "more", net=None, width=None, steps=2, start=Path("first")).info
    assert min(learnt, tuned.scores["val"]["f32"]["defect_iou"]) > 0.6
    lay_out("other", 8)
    assert quick("anew", "other", net=None, width=None, start=Path("first")).info.classes == ("background", "defect")
    with pytest.raises(SetupError, match="is baru-net-fast at width 8"):
        quick("wider", net=None, start=Path("first"), width=16)
    with pytest.raises(SetupError, match=r"has no weights\.safetensors"):
        quick("shipped", start=BALL_SCREW / "model")


def test_a_shrunk_model_gives_masks_of_the_whole_picture():
    lay_out("data", 20, size=(150, 171))
    info = quick("model", width=8, steps=60, shrink=2).info
    assert (info.shrink, info.scores["val"]["f32"]["defect_iou"] > 0.6) == (2, True)


@pytest.mark.parametrize("precision", ["bf16", "f16"])
def test_mixed_precision_trains_weights_of_full_precision(precision):
    from safetensors.numpy import load

    lay_out("data", 4)
    quick("mixed", precision=precision, steps=2), quick("full", precision="f32", steps=2)
    mixed, full = (load(weights(name))["head.weight"] for name in ("mixed", "full"))
    assert mixed.dtype == np.float32
    assert 0 < np.abs(mixed - full).max() < 0.01


def test_minutes_end_the_training():
    lay_out("data", 4)
    ticks = iter(range(0, 10_000, 10))
    assert quick("model", steps=None, minutes=1, clock=lambda: next(ticks)).info.trained_on["steps"] == 6


def test_boxes_alone_call_for_the_detector_which_refuses_what_it_cannot_span():
    write("data/a.png", np.zeros((90, 2000), np.uint8))
    write("data/a.txt", "0 0.5 0.5 0.8 0.5")
    with pytest.raises(SetupError, match=r"a\.png has a box of 1600 px, too large for yolo\. Add --shrink 3"):
        quick("model", net=None)


def test_all_bad_data_is_named_before_training_starts():
    lay_out("data", 5)
    Path("data/masks/0.png").unlink()
    Path("data/images/1.jpg").unlink()
    write("data/masks/2.png", np.zeros((9, 9), np.uint8))
    write("data/masks/3.png", np.full((100, 130), 7, np.uint8))
    write("data/images/4.jpg", b"?")
    with pytest.raises(SetupError) as caught:
        quick("model")
    complaints = ["1.png: its picture", "0.jpg has no mask", "--unlabelled", "mask is 9 x 9", "value 7", "read 4.jpg"]
    for complaint, line in zip(complaints, caught.value.problems, strict=True):
        assert complaint in line


def test_training_never_replaces_a_model():
    with pytest.raises(SetupError, match="already exists"):
        quick(colour_model())


def test_a_letterbox_model_takes_pictures_at_the_size_that_it_learnt_from():
    lay_out("data", 8)
    with pytest.raises(SetupError, match="about as large as the pictures"):
        quick("model", fit="letterbox", crop=512)
    info = quick("model", fit="letterbox", crop=96).info
    assert (info.size, info.fit) == ((96, 96), "letterbox")
