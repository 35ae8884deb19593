"""What the papers' recipes are timed against."""

import numpy as np


def eager(name, classes, width):
    """From RGB to class indices in eager PyTorch. The weights are random, which does not change the time of a pass."""
    import torch

    from passline_tools.training.networks import NETWORKS

    network = NETWORKS[name](classes, width).eval()

    def label(rgb):
        planes = torch.from_numpy(np.ascontiguousarray(rgb.transpose(2, 0, 1)))[None]  # PyTorch's usual layout
        with torch.inference_mode():
            logits = torch.nn.functional.interpolate(
                network(planes.permute(0, 2, 3, 1)), rgb.shape[:2], mode="bilinear"
            )
        return logits[0].numpy().argmax(0).astype(np.uint8)

    return label


def report_speeds(seconds):
    """The first contender is the one that the others are compared with."""
    ours = next(iter(seconds.values()))
    for name, times in seconds.items():
        print(f"  {name:40} {1000 * np.median(times):6.0f} ms, {np.median(times.sum(1) / ours.sum(1)):5.2f}x the time")
