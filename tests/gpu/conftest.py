"""These tests need an NVIDIA GPU with PyTorch and pycuda, and are skipped without one."""

import pytest

from passline_plugins.runtimes.tensorrt import TensorRt
from support import needs_gpu


@pytest.fixture(autouse=True)
def gpu(tmp_path, monkeypatch):
    needs_gpu()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))


@pytest.fixture
def stand_in(gpu, monkeypatch):
    """TensorRT's execution context is replaced, and all else is real. Gives the contexts as they are made."""
    from passline_plugins.runtimes.tensorrt import engines
    from tensorrt_stand_in import Context

    contexts = []

    def started(blueprint):
        contexts.append(context := Context(blueprint.graph))
        return context.names, context

    monkeypatch.setattr(TensorRt, "installed", lambda _: True)
    monkeypatch.setattr(engines, "library", lambda: None)
    monkeypatch.setattr(engines.Blueprint, "started", started)
    return contexts


@pytest.fixture(params=["torch", "tensorrt", "tensorrt with a stand-in"])
def runtime(request):
    if request.param.endswith("stand-in"):
        request.getfixturevalue("stand_in")
    elif request.param == "tensorrt" and not TensorRt().installed():
        pytest.skip("TensorRT is not installed")
    return request.param.split()[0]
