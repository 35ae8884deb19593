"""All of the GPU runtimes that needs no GPU: their graph, PyTorch's reading of it, and TensorRT's builder."""

import os
import platform
import subprocess
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from shutil import copytree

import numpy as np
import onnx
import pytest
import torch

from passline import Model, SetupError
from passline_plugins.gpu import cuda
from passline_plugins.gpu.graph import gpu_graph
from passline_plugins.runtimes.tensorrt import edition, engines
from passline_plugins.segment import predict
from passline_tools.torch_runtime.program import Program
from passline_tools.training.folders import describe
from passline_tools.training.networks import NETWORKS
from support import DISC, ROOT, colour_model, inspect, needs
from untrained import colour_model_ending_in, untrained

SHIPPED = {"/".join(file.parts[-3:-1]): file.parent for file in ROOT.glob("recipes/*/*/model.yaml")}
without_gpu = pytest.mark.skipif(torch.cuda.is_available(), reason="this box has a GPU")


@pytest.fixture(scope="module", params=[*NETWORKS, *SHIPPED])
def folder(request, tmp_path_factory):
    if request.param in SHIPPED:
        return SHIPPED[request.param]
    untrained(folder := tmp_path_factory.mktemp("model"), request.param)
    return folder


@pytest.fixture
def builder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))
    needs(edition() or platform.machine() != "x86_64", "pip install tensorrt-rtx")
    torch.set_num_threads(1)


def in_torch(folder, precision, pixels, log_odds=0.0):
    program = Program(gpu_graph(folder / "model.onnx", precision, Model(path=folder).info), "cpu")
    inputs = {"pixels": torch.tensor(pixels), "log_odds": torch.tensor([log_odds])}
    program(inputs | {"pixels": torch.zeros_like(inputs["pixels"])})  # nothing of an earlier picture may stay
    return {name: tensor.numpy() for name, tensor in program(inputs).items()}


def with_operator(name):
    return colour_model_ending_in([f"logits = {name} (before)"])


@pytest.mark.parametrize(("precision", "allowed"), [("f32", 0.01), ("f16", 0.02)])
def test_pytorch_reproduces_the_reference_from_the_graph(folder, precision, allowed):
    torch.set_num_threads(1)
    reference = np.load(folder / "reference.npz")
    found = in_torch(folder, precision, np.stack([reference["pixels"]] * 2))["output"]
    assert np.linalg.norm(found[1] - reference["logits"]) < allowed * np.linalg.norm(reference["logits"])


def test_a_batch_norm_whose_variance_is_beyond_half_precision_still_counts():
    folder = colour_model_ending_in(
        [
            "normalised = BatchNormalization (before, gain, zero, zero, variance)",
            "logits = Conv <group = 3> (normalised, ones)",
        ],
        gain=[1000] * 3,
        zero=[0] * 3,
        variance=[1e6] * 3,
        ones=np.ones((3, 1, 1, 1)),
    )
    reference = np.load(folder / "reference.npz")
    found = in_torch(folder, "f16", reference["pixels"][None])["output"][0]
    assert found == pytest.approx(reference["logits"], abs=0.05)


def test_half_precision_is_used_for_convolutions_but_not_for_what_follows_the_last(folder):
    model = gpu_graph(folder / "model.onnx", "f16", Model(path=folder).info)
    onnx.checker.check_model(model)
    graph = onnx.shape_inference.infer_shapes(model, strict_mode=True).graph
    types = {value.name: value.type.tensor_type.elem_type for value in (*graph.value_info, *graph.output)}
    assert {types[node.output[0]] for node in graph.node if node.op_type == "Conv"} == {onnx.TensorProto.FLOAT16}
    assert types["output"] == onnx.TensorProto.FLOAT


@pytest.mark.parametrize(("name", "classes", "shrink"), [("default", 2, 1), ("default", 4, 2), ("unet", 3, 1)])
def test_the_graph_labels_pixels_as_the_cpu_does(name, classes, shrink):
    untrained(Path("model"), name, classes=classes, shrink=shrink)
    small = np.load("model/reference.npz")["pixels"][:96]
    with Model(path="model", runtime="onnxruntime").open() as model:
        background, *defects = model.output(small)
        least = float(np.median(np.logaddexp.reduce(defects) - background))
        model.__dict__["info"] = model.info.model_copy(update={"threshold": 1 / (1 + np.exp(-least))})
        expected = predict(model, small.repeat(shrink, 0).repeat(shrink, 1)).classes
    assert len(np.unique(expected)) == classes
    assert np.mean(in_torch(Path("model"), "f32", small[None], least)["labels"][0, 0] == expected) > 0.999


def test_an_operator_that_the_torch_runtime_lacks_is_named():
    with pytest.raises(SetupError, match="lacks the operator Sinh"):
        in_torch(with_operator("Sinh"), "f32", np.zeros((1, 8, 8, 3), np.uint8))


def test_tensorrt_builds_every_network_and_every_shipped_model(builder, folder):
    engine = engines.Blueprint(folder, "f16").built()
    assert len(engine) > (folder / "model.onnx").stat().st_size / 4


def test_an_engine_is_kept_until_anything_that_it_was_made_from_changes(builder, monkeypatch):
    done = inspect("model", "build", colour_model())
    (kept,) = engines.cache_folder().glob("*.engine")
    assert (done.returncode, str(kept) in done.stdout, "building" in done.stderr) == (0, True, True)
    copytree("model", "moved")
    assert "building" not in inspect("model", "build", "moved").stderr

    files = {kept, engines.Blueprint(Path("model"), "f32").file}
    describe(Path("moved"), Model(path="moved").info.model_copy(update={"tile": 128}))
    files.add(engines.Blueprint(Path("moved"), "f16").file)
    monkeypatch.setattr(engines.library(), "__version__", "99.0")
    assert len(files | {engines.Blueprint(Path("model"), "f16").file}) == 4


@pytest.mark.parametrize(
    "damage", [lambda kept: b"", lambda kept: kept[:-9], lambda kept: kept[:99] + b"?" + kept[100:]]
)
def test_a_damaged_engine_is_built_again(builder, caplog, damage):
    blueprint = engines.Blueprint(colour_model(), "f32")
    engine = blueprint.built()
    blueprint.file.write_bytes(damage(blueprint.file.read_bytes()))
    assert len(blueprint.built()) == len(engine)
    assert blueprint.built() == blueprint.file.read_bytes()[32:]
    assert caplog.text.count("building") == 2


def test_of_several_workers_only_one_builds(builder, caplog):
    colour_model()
    with ThreadPoolExecutor(3) as pool:
        assert len(set(pool.map(lambda _: engines.Blueprint(Path("model"), "f32").built(), range(3)))) == 1
    assert caplog.text.count("building") == 1


@without_gpu
def test_an_engine_that_does_not_load_is_built_again_once_and_then_refused(builder, caplog):
    with pytest.raises(SetupError, match=r"TensorRT cannot load an engine on this GPU: .+"):
        engines.Blueprint(colour_model(), "f32").started()
    assert caplog.text.count("building") == 2


def test_an_operator_that_tensorrt_refuses_is_named(builder):
    done = inspect("model", "build", with_operator("Det"), "--precision", "f32")
    assert (done.returncode, "TensorRT refuses the operator Det" in done.stderr) == (2, True)
    assert not list(engines.cache_folder().glob("*.engine"))


def test_a_cache_that_cannot_be_written_is_named(builder):
    Path("file").touch()
    done = inspect("model", "build", colour_model(), env=os.environ | {"XDG_CACHE_HOME": "file"})
    assert (done.returncode, "cannot keep an engine in file/passline" in done.stderr) == (2, True)


@without_gpu
@pytest.mark.parametrize(
    ("runtime", "complaint"),
    [
        ("torch", "CUDA"),
        ("tensorrt", "CUDA" if find_spec("pycuda") else "pip install '.[tensorrt]'"),
        ("onnxruntime_cuda", "pip install onnxruntime-gpu"),
    ],
)
def test_a_gpu_runtime_never_falls_back_to_the_cpu(runtime, complaint):
    done = inspect(
        "run", SHIPPED["ball-screw/model"].parent, "--images", DISC / "samples", "--runtime", runtime, "--json"
    )
    assert (done.returncode, done.stdout, complaint in done.stderr) == (2, "", True)
    assert len(done.stderr.splitlines()) == 1


@without_gpu
def test_the_doctor_finds_the_missing_driver():
    copytree(DISC, "disc")
    Path("disc/station.yaml").write_text(Path("disc/station.yaml").read_text() + "runtime: torch\n")
    done = inspect("doctor", "disc")
    assert (done.returncode, "NVIDIA driver is missing" in done.stdout) == (1, True)


def test_the_crf_kernels_compile():
    from passline_plugins.crf import on_cuda

    try:
        nvcc = cuda.compiler()
    except SetupError as error:
        pytest.skip(str(error))
    Path("kernels.cu").write_text(on_cuda.source())
    subprocess.run([nvcc, "--ptx", *on_cuda.OPTIONS, "kernels.cu"], check=True)
    assert all(f".entry {name}(" in Path("kernels.ptx").read_text() for name in on_cuda.ARGUMENTS)
