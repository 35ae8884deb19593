"""Trains on the public data sets, and reports on their validation splits. It takes over an hour on one core.

Name runs to do only those, such as `default/neu-seg`, or `papers` for all that start so.
"""

import argparse
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import cv2
import torch

from passline_tools.training.plan import Plan, Reporter
from passline_tools.training.tables import headline
from passline_tools.training.train import train
from timing import data_set

RUNS = {
    "default/ball-screw": ("ball-screw", Plan(steps=3000)),
    "default/magnetic-tile": ("magnetic-tile", Plan(steps=6000)),
    "default/neu-seg": ("neu-seg", Plan(steps=1500)),
    "yolo/grinding-sparks": ("grinding-sparks", Plan("yolo", shrink=2, steps=1200)),
    # Time is taken on the processor's clock, so other work on the machine does not shorten it.
    **{
        f"papers/{net}": ("neu-seg", Plan(net, width=8, minutes=1, int8=False, clock=time.process_time))
        for net in ("unet", "cascaded-unet", "baru-net", "joint")
    },
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*", default=[""])
    parser.add_argument("--keep", type=Path, help="a folder for the models")
    parser.add_argument("--minutes", type=float, help="a longer time for each of the papers' networks")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as scratch:
        for name, (data, plan) in RUNS.items():
            if name.startswith(tuple(arguments.runs)):
                start, out = time.process_time(), Path(arguments.keep or scratch, name)
                plan = replace(plan, minutes=plan.minutes and (arguments.minutes or plan.minutes))
                info = train(data_set(data), out, plan, Reporter()).info
                print(
                    f"{name}: {info.trained_on['steps']} steps, {(time.process_time() - start) / 60:.1f} core-minutes"
                )
                for precision, summary in info.scores["val"].items():
                    print(f"{name} in {precision}: {headline(summary)}", flush=True)


if __name__ == "__main__":
    main()
