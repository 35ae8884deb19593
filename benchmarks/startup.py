"""From launching `inspect run` to its first verdict, and the most memory that the whole run takes."""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

from timing import ROOT, ball_screw_photographs


def launch(*arguments):
    command = [Path(sys.executable).with_name("inspect"), "run", *arguments, "--json"]
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    assert b"verdict" in process.stdout.readline()
    seconds = time.perf_counter() - start
    process.stdout.read()
    return seconds, os.wait4(process.pid, 0)[2].ru_maxrss * 1024 / 1e6


def main():
    ball_screw = [ROOT / "recipes/ball-screw", "--images", ball_screw_photographs()[0].parent]
    for name, arguments in {
        "disc": [ROOT / "recipes/disc"],
        "ball-screw": ball_screw,
        "ball-screw on onnxruntime": [*ball_screw, "--runtime", "onnxruntime"],
    }.items():
        seconds = statistics.median(launch(*arguments, "--count", "1")[0] for _ in range(9))
        print(f"{name:26} first verdict after {seconds:.2f} s, at most {launch(*arguments)[1]:.0f} MB")


if __name__ == "__main__":
    main()
