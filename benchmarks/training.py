"""Trains on the public data sets, and reports on their validation splits. It takes hours without a GPU.

Name runs to do only those, such as `default/neu-seg`, or `papers` for all that start so.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

from passline_tools.training.plan import Plan, Reporter
from passline_tools.training.tables import headline
from passline_tools.training.train import train
from timing import data_set

RUNS = {
    # As many crops as the U-Net that the docs compare with.
    **{f"default/{name}": (name, Plan(steps=3000, batch=16)) for name in ("ball-screw", "magnetic-tile", "neu-seg")},
    "yolo/grinding-sparks": ("grinding-sparks", Plan("yolo", shrink=2, steps=1200)),
    **{
        f"papers/{net}": ("neu-seg", Plan(net, width=16, minutes=3, int8=False))
        for net in ("unet", "cascaded-unet", "baru-net", "joint")
    },
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*", default=[""])
    parser.add_argument("--keep", type=Path, help="a folder for the models")
    parser.add_argument("--minutes", type=float, help="another time for each of the papers' networks")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name, (data, plan) in RUNS.items():
            if name.startswith(tuple(arguments.runs)):
                out = Path(arguments.keep or scratch, name)
                plan = replace(plan, minutes=plan.minutes and (arguments.minutes or plan.minutes))
                info = train(data_set(data), out, plan, Reporter()).info
                print(f"{name}: {info.trained_on['steps']} steps in {info.trained_on['minutes']} minutes")
                for precision, summary in info.scores["val"].items():
                    print(f"{name} in {precision}: {headline(summary)}", flush=True)


if __name__ == "__main__":
    main()
