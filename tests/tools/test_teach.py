"""`inspect model teach`, and the `anomaly` step."""

import platform
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch

from labelled import needs_encoder
from passline import Engine, Image, Model, SetupError, load_recipe, read_frame, testing
from passline_plugins.anomaly import anomaly, anomaly_score
from passline_plugins.gpu.graph import gpu_graph
from passline_plugins.runtimes.tensorrt import edition, engines
from passline_plugins.segment import segment
from passline_tools.preparing import prepared_for
from passline_tools.synthetic import plates
from passline_tools.synthetic.weaves import weave
from passline_tools.torch_runtime.program import Program
from passline_tools.training.teaching.network import BACKBONE
from passline_tools.training.teaching.teach import teach
from support import ROOT, colour_model, inspect, needs, problems, recipe_text, rows, write


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    """The weave example, taught as its README says."""
    needs_encoder(BACKBONE)
    folder = shutil.copytree(ROOT / "recipes/weave", tmp_path_factory.mktemp("taught") / "weave")
    assert inspect("model", "teach", "good", "--out", "model", cwd=folder).returncode == 0
    return folder


def quick(recipe=None, false_rejects=0.05):
    needs_encoder(BACKBONE)
    said = []
    with prepared_for("anomaly", recipe, None) as read:
        teach(Path("good"), Path("model"), read, false_rejects=false_rejects, side=128, say=said.append)
    return "\n".join(said)


def test_the_example_fails_each_flaw_and_draws_its_heat(example):
    found = rows(inspect("run", example, "--json", "--out", "overlays"))
    assert [row["verdict"] for row in found] == ["PASS", "FAIL", "PASS", "FAIL", "FAIL"]
    assert [row["measurements"]["anomaly_score"]["value"] > 100 for row in found] == [False, True, False, True, True]
    red, green, blue = np.moveaxis(read_frame("overlays/2-hole.jpg").pixels[:240].astype(int), -1, 0)
    assert np.sum(np.minimum(red, green) - blue > 25) > 50  # the yellow rim, just short of the threshold


def test_new_good_parts_are_seldom_rejected_and_a_flaw_is_marked_where_it_is(example):
    with Model(path=example / "model").open() as model:
        pictures = (cv2.imdecode(cv2.imencode(".jpg", weave(seed), [1, 75])[1], 0) for seed in range(200, 230))
        assert sum(anomaly_score(anomaly(testing.image(each), model=model)).value > 100 for each in pictures) <= 4
        pixels = read_frame(example / "samples/1-good.jpg").pixels.copy()
        pixels[40:60, 250:270] = 20
        found = anomaly(testing.image(pixels), model=model)
        assert np.array_equal(found.pixels, segment(testing.image(pixels), model=model).pixels)
        assert found.pixels[50, 260] and not found.pixels[120:].any() and not found.pixels[:, :190].any()
        left = anomaly(testing.image(pixels).keep(np.indices(pixels.shape)[1] < 190), model=model)
        assert anomaly_score(left).value < 100 < anomaly_score(found).value


@pytest.mark.parametrize("precision", ["f32", "f16"])
def test_every_runtime_gives_the_same_heat(example, precision):
    folder = example / "model"
    with Model(path=folder, runtime="onnxruntime").open() as model:
        pixels = cv2.resize(Image.of(read_frame(example / "samples/2-hole.jpg")).rgb, model.info.size)
        expected = model.output(pixels)
    program = Program(gpu_graph(folder / "model.onnx", precision, model.info), "cpu")
    found = program({"pixels": torch.tensor(pixels[None])})["output"][0].numpy()
    assert np.abs(found - expected).max() < 0.02 * expected[0].mean()


@pytest.mark.skipif(platform.machine() != "x86_64", reason="TensorRT-RTX is only for x86-64")
def test_tensorrt_builds_its_engine(example, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("cache").absolute()))
    needs(edition(), "pip install tensorrt-rtx")
    assert len(engines.Blueprint(example / "model", "f16").built()) > 1_000_000


def test_a_bad_part_among_the_good_is_named_and_does_not_set_the_threshold():
    for seed in range(19):
        write(f"good/{seed}.png", weave(seed)[:128, :128])
    bad, other = (weave(seed)[:128, :128].copy() for seed in (50, 51))
    bad[50:80, 40:70] = other[30:60, 70:100] = 20
    write("good/bad.png", bad)
    assert "bad.png is left out: it is far unlike the rest" in quick()
    with Model(path="model").open() as model:
        assert anomaly(testing.image(other), model=model).pixels.any()


def test_several_pictures_of_each_part_do_not_lower_the_threshold():
    def shot(part, number):
        """Each part has a grain of its own."""
        grain = cv2.GaussianBlur(np.random.default_rng(part).normal(0, 150, (130, 130)), (0, 0), 2)
        noise = np.random.default_rng([part, number]).normal(0, 1, (128, 128))
        return (120 + grain[number : 128 + number, :128] + noise).clip(0, 255).astype(np.uint8)

    for part, number in np.ndindex(12, 3):
        write(f"good/{number}-{part}.png", shot(part, number))
    assert "form 12 groups of look-alikes" in quick()
    with Model(path="model").open() as model:
        assert sum(anomaly(testing.image(shot(part, 0)), model=model).pixels.any() for part in range(20, 50)) <= 5


def test_a_model_is_taught_on_what_the_recipe_shows_it():
    write("reference.png", cv2.resize(plates.reference(), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    steps = "capture, {locate: {reference: reference.png}}, {anomaly: {model: model}}, anomaly_score"
    recipe = write("recipe.yaml", recipe_text(steps, "require: [anomaly_score < 115 %]"))

    def shot(degrees, **options):
        pixels = plates.plate(280 + 280j + degrees / 50, degrees, size=(560, 560), serial="", **options)
        return cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)

    for number in range(10):
        write(f"good/{number}.png", shot(37 * number))
    write("good/empty.png", weave(0))
    assert "empty.png is left out: locate: there is no part" in quick(recipe, 0.1)
    with Engine(load_recipe(recipe)) as engine:
        assert [engine.inspect(each).verdict for each in (shot(200), shot(200, scratch=8 + 5j))] == ["PASS", "FAIL"]


@pytest.mark.parametrize(("different", "copies", "parts"), [(12, 0, 12), (6, 20, 6), (24, 0, 4)])
def test_too_few_good_parts_are_refused_however_many_pictures_show_them(different, copies, parts):
    for number in range(different + copies):
        write(f"good/{number}.png", weave(number % different)[:64, :64])
    if parts < different:
        write("good/parts.csv", "image,part\n" + "".join(f"{each}.png,{each % parts}\n" for each in range(different)))
    with pytest.raises(SetupError, match=f"too few good parts to set a threshold: {parts}, and 5 % .* needs 19"):
        quick()
    assert not Path("model").exists()


def test_one_part_photographed_over_and_over_sets_no_threshold():
    for number in range(19):
        pixels = weave(0)[:64, :64].copy()
        pixels[0, number] ^= 1
        write(f"good/{number}.png", pixels)
    with pytest.raises(SetupError, match="hardly differ"):
        quick()
    assert not Path("model").exists()


def test_a_rate_needs_its_unit_and_the_step_a_taught_model():
    assert "needs a unit" in inspect("model", "teach", "good", "--out", "new", "--false-rejects", "0.01").stderr
    assert "inspect model teach" in problems(recipe_text(f"capture, {{anomaly: {{model: {colour_model()}}}}}"))[0]
