import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pytest

from passline import Engine, Frame, Image, Model, SetupError, load_recipe, percent, read_frame
from passline_plugins.passes import passes
from passline_plugins.segment import evidence, probability, segment
from support import BALL_SCREW, ROOT, colour_model, inspect, picture, recipe_text, rows, write

RECIPE = recipe_text("capture, segment: {model: model}, area", "require: [area < 1 px2]\npresence: sensor")
NETWORKS = ["default", "unet", "cascaded-unet", "baru-net", "joint", "yolo"]
WITH_SAMPLES = [file.parent.parent for file in ROOT.glob("recipes/*/model/model.yaml")]


def clouds(width, height, seed=0):
    return cv2.resize(np.random.default_rng(seed).integers(0, 255, (9, 9, 3), np.uint8), (width, height))


def areas(engine, sides, size=(120, 160)):
    found = (engine.inspect(picture((10, 10, side), size=size)) for side in sides)
    return [each.measurements["area"].value if each.measurements else each.reason for each in found]


def colour_engine(runtime):
    colour_model()
    return Engine(load_recipe(write("recipe.yaml", RECIPE)), runtime=runtime)


@pytest.mark.parametrize("size", [(333, 210), (1000, 900)], ids=["small", "large"])
@pytest.mark.parametrize("name", NETWORKS)
def test_every_network_gives_what_the_cpu_does(runtime, name, size):
    from untrained import untrained

    untrained(Path("model"), name)
    with Model(path="model", runtime=runtime).open() as gpu, Model(path="model", runtime="onnxruntime").open() as cpu:
        assert gpu.in_use == f"{runtime}, f16"
        for seed in range(3):  # run, recorded and replayed
            pixels = clouds(*size, seed)
            found, expected = (np.stack([output for _, output in passes(model, pixels)]) for model in (gpu, cpu))
            assert np.linalg.norm(found - expected) < 0.02 * np.linalg.norm(expected)


@pytest.mark.parametrize(
    ("name", "size"), [("unet", (2700, 1300)), ("baru-net", (1900, 1700)), ("default", (77, 3001))]
)
def test_a_frame_of_many_tiles_is_labelled_as_on_the_cpu(runtime, name, size):
    from untrained import untrained

    untrained(Path("model"), name)
    image = Image.of(Frame(clouds(*size)))
    with Model(path="model", runtime="onnxruntime").open() as cpu:
        odds = np.concatenate([piece.ravel() for _, piece, _ in evidence(cpu, image.pixels, 0.5)])
        confidence = percent(100 * probability(np.median(odds)))
        expected = segment(image, model=cpu, confidence=confidence).pixels
    with Model(path="model", runtime=runtime, precision="f32").open() as gpu:
        assert np.mean(segment(image, model=gpu, confidence=confidence).pixels == expected) > 0.99
    assert 0.1 < np.mean(expected > 0) < 0.9


def test_each_part_gets_its_own_result_whatever_its_size_or_thread(runtime):
    with colour_engine(runtime) as engine, ThreadPoolExecutor(4) as pool:
        jobs = [(side, (120, 160 + 40 * (side % 7 == 0))) for side in range(5, 60)]
        found = pool.map(lambda job: areas(engine, job[:1], job[1])[0], jobs)
        assert list(found) == [side**2 for side, _ in jobs]


def test_sizes_that_come_and_go_do_not_leak_memory():
    import torch

    taken = []
    with colour_engine("torch") as engine:
        for width in (160, 200) * 20:
            assert areas(engine, [5, 6], (120, width)) == [25, 36]
            taken.append(torch.cuda.memory_reserved())
    assert taken[-1] <= max(taken[:4])


def test_a_repeated_size_is_replayed_without_tensorrt(stand_in):
    with colour_engine("tensorrt") as engine:
        assert areas(engine, [5, 6]) == [25, 36]
        before = stand_in[0].executions
        assert (areas(engine, [7, 8]), stand_in[0].executions) == ([49, 64], before)


@pytest.mark.parametrize(("behaviour", "reason"), [("fails", "cannot run the engine"), ("does nothing", "no output")])
@pytest.mark.parametrize("size", [(120, 160), (100, 100)], ids=["while recording", "while running"])
def test_a_failed_execution_is_an_error_and_not_the_last_result(stand_in, behaviour, reason, size):
    with colour_engine("tensorrt") as engine:
        assert engine.inspect(picture(ground=np.linspace(150, 200, 160))).verdict == "PASS"
        stand_in[0].behaviour = behaviour
        assert reason in areas(engine, [9], size)[0]
        stand_in[0].behaviour = "works"
        areas(engine, [1], (64, 64))
        assert areas(engine, [9, 10], size) == [81, 100]


def test_a_full_gpu_is_refused_before_ready(runtime):
    """Between two more convolutions, the largest batch would fill 500 GB or more."""
    from untrained import colour_model_ending_in

    folder = colour_model_ending_in(
        ["vast = Conv (before, widening)", "logits = Conv (vast, narrowing)"],
        widening=np.ones((2**16, 3, 1, 1)),
        narrowing=np.ones((3, 2**16, 1, 1)),
    )
    with pytest.raises(SetupError, match="out of memory"), Model(path=folder, runtime=runtime).open():
        pass
    Path("model").rename("large")
    with colour_engine(runtime) as engine:
        assert areas(engine, [5]) == [25]


def test_a_program_that_closes_nothing_ends_quietly():
    script = f"""if True:
        import passline, passline_plugins.crf, numpy, threading
        opened = passline.Model(path={str(colour_model())!r}, runtime="torch").open()
        opened.__enter__()
        work = lambda: passline_plugins.crf.dense_crf(numpy.zeros((8, 8), "u1"), numpy.ones((2, 8, 8)) / 2, cuda=True)
        threading.Thread(target=work).start()
    """
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_verdicts_on_the_ball_screw_photographs_equal_the_cpus(runtime, data):
    recipe, files = load_recipe(BALL_SCREW / "recipe.yaml"), sorted((data / "ball-screw/val/images").iterdir())
    with Engine(recipe, runtime=runtime) as gpu, Engine(recipe, runtime="onnxruntime", precision="f32") as cpu:
        found, expected = zip(
            *((gpu.inspect(frame).verdict, cpu.inspect(frame).verdict) for frame in map(read_frame, files)), strict=True
        )
    assert (found, set(expected)) == (expected, {"PASS", "FAIL"})


@pytest.mark.parametrize(
    "recipe", [each for each in WITH_SAMPLES if (each / "samples").is_dir()], ids=lambda each: each.name
)
def test_an_example_judges_its_samples_as_on_the_cpu(recipe):
    gpu, cpu = (
        [row["verdict"] for row in rows(inspect("run", recipe, "--images", recipe / "samples", "--json", *target))]
        for target in (["--runtime", "torch"], ["--runtime", "onnxruntime", "--precision", "f32"])
    )
    assert gpu == cpu
    assert set(gpu) - {"ERROR"}


def test_workers_behind_a_link_use_the_gpu():
    colour_model()
    write("recipe.yaml", RECIPE.replace("area]", "crf, area]"))
    write("samples/bad.png", picture((10, 10, 20)))
    write("samples/good.png", picture(ground=np.linspace(150, 200, 160)))
    write("station.yaml", "station: 1\nruntime: torch\ndevices: {top: {folder: {path: samples}}}")
    assert "4 accepted, 4 rejected" in inspect("plc", "sim", ".", "--count", 8).stdout
    doctor = inspect("doctor", ".")
    assert (doctor.returncode, "crf runs on CUDA" in " ".join(doctor.stdout.split())) == (0, True)
