"""Times contenders in turn, so that a busy moment of the machine costs them all alike."""

import os
import sys
import time
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parent.parent


def race(contenders, inputs, rounds, clock=time.perf_counter):
    """The seconds that each contender took, as an array of (rounds, inputs), after one round of warming up."""
    seconds = {name: np.zeros((rounds + 1, len(inputs))) for name in contenders}
    order = np.random.default_rng(0)
    for round_ in range(rounds + 1):
        for name in order.permutation(list(contenders)):
            function = contenders[name]
            for index, item in enumerate(inputs):
                start = clock()
                function(item)
                seconds[name][round_, index] = clock() - start
    return {name: times[1:] for name, times in seconds.items()}


def ball_screw_photographs():
    return sorted(data_set("ball-screw/val/images").iterdir())


def data_set(name):
    folder = Path(os.environ.get("PASSLINE_DATA", ""), name)
    if not folder.is_dir():
        sys.exit(f"Set PASSLINE_DATA to a folder that holds {name}.")
    return folder
