import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import hypothesis
import pytest

from servers import Postgres
from support import needs

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
hypothesis.settings.load_profile("seeded")


def pytest_configure(config):
    """Install the third-party plugins with pip, where this run and its subprocesses find them."""
    site = tempfile.mkdtemp(prefix="passline-plugins-")
    config.add_cleanup(lambda: shutil.rmtree(site))
    plugins = [project.parent for project in Path(__file__).parent.glob("third_party/*/pyproject.toml")]
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-index", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, "--target", site, *plugins], check=True)
    sys.path.append(site)
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), site]))


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / ".state"))


@pytest.fixture
def data(request):
    folder = request.config.invocation_params.dir / os.environ.get("PASSLINE_DATA", "")
    needs((folder / "ball-screw").is_dir(), "set PASSLINE_DATA to the folder of the public data sets")
    return folder.resolve()


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server
