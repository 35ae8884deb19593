"""Guesses which pictures show the same part, so that none is scored by a model that has seen that part."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

ALIKE = 0.35
"""The correlation of their details above which two pictures are taken to show one part."""
DETAIL_SIDE = 16


def look_alikes(maps: Sequence[Tensor], most: float) -> list[int]:
    """A group for each picture, from its finest map of features.

    What all the parts share is taken away, and so is shading. The marks of the one part are left. A group has at
    `most` so many pictures. More are a variant of the product, or a way to lie, and the model must know those.
    """
    details = torch.stack([_detail(each.float()) for each in maps])
    details = functional.normalize(details - details.mean(0))
    likeness = (details @ details.T).triu(1).numpy()
    pairs, groups = np.argwhere(likeness > ALIKE), np.arange(len(maps))
    for first, second in pairs[np.argsort(-likeness[tuple(pairs.T)], kind="stable")]:
        if groups[first] != groups[second]:
            both = (groups == groups[first]) | (groups == groups[second])
            if both.sum() <= most:
                groups[both] = groups[first]
    return list(groups)


def _detail(features: Tensor) -> Tensor:
    shading = functional.avg_pool2d(features, 9, stride=1, padding=4, count_include_pad=False)
    return functional.adaptive_avg_pool2d(features - shading, DETAIL_SIDE).flatten()
