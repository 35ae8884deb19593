"""Finds the colour in which spots stand out from their ground, whatever the pigment and the material."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .base import conv_unit

OPPONENTS = (1 / 3, 1 / 3, 1 / 3), (1, -1, 0), (0, 1, -1), (-1, 0, 1)
"""Brightness, and three differences of colour."""
DARKEST, FAINTEST = 0.2, 0.04


class Pigment(nn.Module):
    """Gives a picture in which the spots are bright, and the four planes that it is mixed from.

    Whether the spots are the darker or the lighter colour holds for a whole surface, but shows only in their shapes.
    So a small critic judges each plane and its negative as a whole, and the difference is that plane's weight.
    """

    planes = len(OPPONENTS) + 1

    def __init__(self) -> None:
        super().__init__()
        self.opponents = nn.Buffer(torch.tensor(OPPONENTS)[..., None, None], persistent=False)
        halving = (nn.Sequential(nn.Conv2d(*pair, 4, 2, 1), nn.ReLU()) for pair in ((1, 16), (16, 32)))
        self.critic = nn.Sequential(*halving, conv_unit(32, 32), conv_unit(32, 32), nn.AdaptiveAvgPool2d(1))
        self.weigh = nn.Conv2d(32, 1, 1, bias=False)
        self.confer = nn.Sequential(nn.Conv2d(32 * len(OPPONENTS), 64, 1), nn.ReLU(), nn.Conv2d(64, len(OPPONENTS), 1))

    def forward(self, colours: Tensor) -> tuple[Tensor, Tensor]:
        """From colours between -1 and 1: all the planes, and the mixed one before it is brought to its own contrast."""
        with torch.autocast(colours.device.type, enabled=False):  # 16 bits would lose a faint tint
            planes = functional.conv2d((colours + (1 + DARKEST)).log(), self.opponents).contiguous()
            lamp = functional.avg_pool2d(functional.avg_pool2d(planes, 16), 7, 1, 3, count_include_pad=False)
            planes = _in_own_contrast(planes - functional.interpolate(lamp, scale_factor=16.0, mode="bilinear"))
        small, count = functional.avg_pool2d(planes, 4), len(OPPONENTS)
        seen = self.critic(torch.cat([small, -small], 1).reshape(-1, 1, *small.shape[2:]))
        liked = self.weigh(seen).reshape(-1, count, 1, 1) + self.confer(seen.reshape(-1, 32 * count, 1, 1))
        liked = liked.reshape(-1, 2 * count, 1, 1)
        mixed = (planes * (liked[:, :count] - liked[:, count:])).sum(1, keepdim=True)
        return torch.cat([_in_own_contrast(mixed.detach()), planes], 1), mixed


def unlikeness(mixed: Tensor, spots: Tensor) -> Tensor:
    """The squared difference of the mixed pictures from their true spots, which are brought to their own contrast."""
    return functional.mse_loss(mixed.float(), _in_own_contrast(spots - spots.mean((2, 3), keepdim=True)))


def _in_own_contrast(planes: Tensor) -> Tensor:
    return planes / (2 * planes.abs().mean((2, 3), keepdim=True) + FAINTEST)
