"""Aravis's fake camera. Discovery broadcasts, so the checks run in a network namespace that has only loopback."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from support import needs


def test_the_fake_camera_in_a_network_of_its_own():
    present = shutil.which("arv-fake-gv-camera-0.8") and shutil.which("ip") and find_spec("gi")
    needs(present, "install the gige extra, and Debian's aravis-tools, gir1.2-aravis-0.8 and iproute2")
    alone = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])]
    needs(subprocess.run([*alone, "true"]).returncode == 0, "allow network namespaces")
    checks = [sys.executable, "-m", "pytest", "-q", Path(__file__).with_name("gige_checks.py")]
    done = subprocess.run([*alone, "sh", "-c", 'ip link set lo up && exec "$@"', "-", *checks], timeout=300)
    assert done.returncode == 0
