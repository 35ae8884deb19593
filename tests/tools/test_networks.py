"""One contract for every network, and then what is particular to each paper."""

import copy
from pathlib import Path
from typing import get_args

import cv2
import numpy as np
import pytest
import torch

from labelled import lay_out, needs_encoder
from passline import Model
from passline_plugins.passes import passes
from passline_tools.training.batches import batches, false_alarms
from passline_tools.training.crops import Crops, Spot
from passline_tools.training.dataset import load_dataset
from passline_tools.training.mosaic import mosaic
from passline_tools.training.networks import NETWORKS
from passline_tools.training.networks.cascaded import targets
from passline_tools.training.plan import NetworkName, Plan, Reporter
from passline_tools.training.train import train

# A width and a number of steps with which each learns a red spot.
ENOUGH = {
    "default": (8, 60),
    "unet": (8, 60),
    "cascaded-unet": (4, 120),
    "baru-net": (8, 200),
    "cascaded-unet-fast": (4, 80),
    "baru-net-fast": (8, 80),
    "joint": (8, 200),
    "joint-fast": (8, 160),
    "lone": (8, 160),
    "yolo": (8, 200),
}


@pytest.fixture(autouse=True)
def one_thread():
    """Networks this small gain nothing from a second, and on a busy machine they lose much."""
    torch.set_num_threads(1)


@pytest.fixture
def crops():
    lay_out("data", 8)
    return Crops(load_dataset(Path("data")).samples, 64, seed=0)


def test_the_command_offers_every_network():
    assert set(get_args(NetworkName)) == set(NETWORKS) == set(ENOUGH)


@pytest.mark.parametrize("name", NETWORKS)
def test_it_learns_and_its_export_finds_defects_in_pictures_of_another_size(name):
    if name in ("default", "joint-fast", "lone"):
        needs_encoder()
    lay_out("data/train", 20)
    lay_out("data/val", 8, seed=1, size=(203, 117))
    width, steps = ENOUGH[name]
    info = train(Path("data"), Path("model"), Plan(name, width, 64, steps=steps, int8=False), Reporter()).info
    scores = info.scores["val"]["f32"]
    assert scores["map50" if info.task == "detect" else "defect_iou"] > 0.6
    assert (scores["auroc"], scores["escapes"]) == (1, 0)
    with Model(path="model", runtime="onnxruntime").open() as model:
        assert {len(output) for _, output in passes(model, np.zeros((1, 1, 3), np.uint8))} == {sum(info.channels)}


@pytest.mark.parametrize("name", NETWORKS)
def test_every_weight_is_trained_and_only_the_heads_depend_on_the_classes(name, crops):
    network, other = NETWORKS[name](2, 8), NETWORKS[name](5, 8).state_dict()
    network.loss(next(batches(network, crops, lambda: 0.5, 0)), 0.5).backward()
    assert [key for key, weights in network.named_parameters() if weights.grad is None] == []
    differing = {key for key, weights in network.state_dict().items() if weights.shape != other[key].shape}
    assert differing == {key for key in other if "head" in key}


@pytest.mark.parametrize(("name", "millions"), [("unet", 31.0), ("yolo", 7.0)])
def test_at_full_width_it_has_the_size_that_it_is_known_by(name, millions):
    with torch.device("meta"):
        network = NETWORKS[name](2, NETWORKS[name].full_width)
    assert sum(weights.numel() for weights in network.parameters()) / 1e6 == pytest.approx(millions, abs=0.1)


def test_each_cascaded_stage_sees_only_what_the_one_before_lets_through():
    network, pixels = NETWORKS["cascaded-unet"](2, 8).eval(), torch.rand(2, 3, 64, 64)
    stages, border = network.stages(pixels)
    assert [output.shape[-1] for output in (*stages, border)] == [8, 16, 32, 64, 64]
    assert not torch.equal(*stages[-1])
    network.heads[2].bias.data[:] = -1000
    assert torch.equal(*network.stages(pixels)[0][-1])


def test_cascaded_targets_are_dilated_but_for_the_last_and_the_border_lies_inside():
    mask = torch.zeros(1, 1, 64, 64)
    mask[..., 16:32, 16:32] = 1
    stages, border = targets(mask)
    assert [int(stage.sum()) for stage in stages] == [4**2, 6**2, 10**2, 16**2]
    assert int(border.sum()) == int((border * mask).sum()) == 16**2 - 14**2


def test_baru_net_meets_background_blocks_only_in_its_second_stage(crops):
    network = NETWORKS["baru-net"](2, 8)
    first, second = (
        [truth.any() for _ in range(10) for truth in network.examples(crops, done)["truth"]] for done in (0, 0.9)
    )
    assert (np.mean(first), np.mean(second)) == (1, pytest.approx(0.5, abs=0.05))


def test_other_processes_draw_different_batches_and_hear_of_false_alarms(crops):
    network, good = NETWORKS["default"](2, 8), next(n for n, one in enumerate(crops.samples) if not one.classes)
    drawn = batches(network, crops, lambda: 0, workers=2)
    before = [next(drawn) for _ in range(60)]
    assert len({batch["pixels"].numpy().tobytes() for batch in before}) == 60
    crops.false_alarms.extend([Spot(good, 9, 9)] * 30)
    after = [next(drawn) for _ in range(60)]
    first, second = (sum(int((batch["sample"] == good).sum()) for batch in each) for each in (before, after))
    assert second > first + 25


def test_a_false_alarm_is_traced_to_its_place_in_a_good_picture(crops):
    batch = next(batches(NETWORKS["unet"](2, 8), crops, lambda: 0, 0))
    batch["suspicion"] = torch.zeros(8, 32, 32)
    batch["suspicion"][:, 5, 20] = 0.9
    good = [n for n, truth in enumerate(batch["truth"]) if not truth.any()]
    expected = [(batch["sample"][n], *batch["to_sample"][n].numpy() @ (40, 10, 1)) for n in good]
    assert 0 < len(good) < 8
    assert np.array(list(false_alarms(batch))) == pytest.approx(np.array(expected))


def test_a_pasted_defect_brings_its_label_to_another_picture(crops):
    pasted = [crops.pasted() for _ in range(30)]
    assert any(not crops.samples[crop.sample].classes for crop in pasted)
    for crop in pasted:
        red = crop.pixels[..., 0].astype(int) - crop.pixels[..., 1] > 50
        assert (red & (crop.truth > 0)).sum() / (red | (crop.truth > 0)).sum() > 0.75


def test_the_joint_network_folds_into_single_kernels_that_give_the_same(crops):
    network = NETWORKS["joint"](2, 4)
    for _ in range(5):
        network.loss(next(batches(network, crops, lambda: 0, 0)), 0)  # which moves the statistics of the batch norms
    for norm in (layer for layer in network.modules() if isinstance(layer, torch.nn.BatchNorm2d)):
        norm.weight.data.uniform_(0.5, 2), norm.bias.data.normal_()
    folded, pixels = network.eval().folded(), network.stack([crops.at_defect().pixels])
    assert {tuple(weights.shape[2:]) for weights in folded.parameters()} == {(3, 3), (1, 1), ()}
    assert not any(isinstance(layer, torch.nn.BatchNorm2d) for layer in folded.modules())
    torch.testing.assert_close(folded(pixels), network(pixels), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(("changed", "watched"), [("decomposition", slice(2)), ("segmentation", slice(2, 5))])
def test_the_joint_decoders_feed_each_other(changed, watched, crops):
    network = NETWORKS["joint"](2, 4).eval()
    other, pixels = copy.deepcopy(network), network.stack([crops.at_defect().pixels])
    getattr(other, changed)[3].norms[0].bias.data += 1
    assert not torch.allclose(network(pixels)[:, watched], other(pixels)[:, watched])


def test_a_mosaic_keeps_its_boxes_on_the_defects(crops):
    crops.side, counts = 128, []
    for _ in range(30):
        pixels, boxes = mosaic(crops)
        red = cv2.subtract(pixels[..., 0], pixels[..., 2]) > 70
        counts.append(len(boxes))
        for _, left, top, right, bottom in boxes.round().astype(int):
            assert red[top:bottom, left:right].mean() > 0.45
    assert max(counts) >= 3
