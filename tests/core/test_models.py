import os
import subprocess
import sys

import numpy as np
import pytest

from passline import Engine, Model, SetupError, load_recipe
from support import BALL_SCREW, DISC, INSPECT, colour_model, needs, picture, problems, recipe_text, rows, write

RECIPE = recipe_text("capture, segment: {model: model}, area", "require: [area < 1 px2]\npresence: sensor")


def engine(**target):
    colour_model()
    return Engine(load_recipe(write("recipe.yaml", RECIPE)), **target)


def test_a_precision_that_misses_the_reference_is_refused_and_said_to_be():
    with engine(runtime="faulty.sloppy") as running:
        assert running.models[0].in_use.startswith("faulty.sloppy, f32; bf16 refused: its output is 50.0% off")


@pytest.mark.parametrize(
    ("target", "complaint"),
    [
        ({"runtime": "faulty.sloppy", "precision": "bf16"}, "off the reference"),
        ({"runtime": "onnxruntime", "precision": "int8"}, "It can in: f32"),
        ({"runtime": "openvio"}, "Did you mean 'openvino'?"),
    ],
)
def test_what_was_insisted_on_never_falls_back(target, complaint):
    with pytest.raises(SetupError, match=complaint), engine(**target):
        pass


def test_nan_from_a_model_is_not_an_empty_mask():
    with engine(runtime="faulty.sloppy") as running:
        inspection = running.inspect(picture((50, 50, 20), ground=255))
    assert (inspection.verdict, inspection.reason) == (
        "ERROR",
        "segment: the model's output holds NaN or infinite values",
    )


@pytest.mark.parametrize("name", ["model.onnx", "reference.npz"])
def test_a_damaged_file_is_found_at_load(name):
    file = colour_model() / name
    file.write_bytes(file.read_bytes()[:-1])
    assert f"{name} is damaged" in problems(RECIPE)[0]


@pytest.mark.parametrize("runtime", ["openvino", "onnxruntime"])
def test_every_runtime_runs_the_shipped_model_in_int8_with_fresh_arrays(runtime):
    with Model(path=BALL_SCREW / "model", runtime=runtime).open() as model:
        assert model.in_use == f"{runtime}, int8"
        first = model.output(np.zeros((64, 64, 3), np.uint8))
        kept = first.copy()
        assert not np.array_equal(model.output(np.full((64, 64, 3), 200, np.uint8)), kept)
        assert np.array_equal(first, kept)


@pytest.mark.parametrize(
    ("runtime", "switch"), [("openvino", "OPENVINO_TELEMETRY_OPTOUT"), ("onnxruntime", "ORT_DISABLE_TELEMETRY")]
)
def test_telemetry_is_off_before_a_runtime_is_imported(runtime, switch):
    # The hook ends the process before the library loads, so a failure of this test reports nothing to anyone.
    script = f"""if True:
        import os, sys, passline
        def watch(event, arguments):
            if event == "import" and arguments[0] == {runtime!r}:
                os._exit(40 + (os.environ.get({switch!r}) == "1"))
        sys.addaudithook(watch)
        passline.Model(path="model", runtime={runtime!r}).open().__enter__()
    """
    colour_model()
    environment = {key: value for key, value in os.environ.items() if key not in ("CI", switch)}
    assert subprocess.run([sys.executable, "-c", script], env=environment).returncode == 41


def test_openvino_gives_f32_when_asked_although_it_prefers_bf16_on_some_processors():
    reference = np.load(BALL_SCREW / "model/reference.npz")
    with Model(path=BALL_SCREW / "model", runtime="openvino", precision="f32").open() as model:
        error = np.linalg.norm(model.output(reference["pixels"]) - reference["logits"])
    assert error < 1e-3 * np.linalg.norm(reference["logits"])


def test_a_cold_start_needs_no_network(tmp_path):
    offline = ["unshare", "--net", "--map-root-user"]
    needs(not subprocess.run([*offline, "true"]).returncode, "allow network namespaces")
    command = [INSPECT, "run", BALL_SCREW, "--images", DISC / "samples/1-good.jpg", "--json"]
    no_caches = os.environ | dict.fromkeys(["HOME", "XDG_CACHE_HOME", "HF_HOME"], str(tmp_path))
    done = subprocess.run([*offline, *command], env=no_caches, capture_output=True, text=True, timeout=120)
    assert (done.returncode, "pits" in rows(done)[0]["measurements"]) == (0, True)
