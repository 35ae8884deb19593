"""What the user says of a foreign network."""

import re
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from passline import Array, SetupError

Kind: TypeAlias = Literal["segmenter", "yolov5", "yolov8", "anomalib"]
Channels: TypeAlias = Literal["rgb", "bgr"]
Scaling: TypeAlias = Literal["0..1", "0..255", "-1..1", "imagenet"]
Gives: TypeAlias = Literal["logits", "probabilities"]
Fit: TypeAlias = Literal["tile", "stretch", "letterbox"]

# What is subtracted from 8-bit red, green and blue, and what then divides them.
SCALINGS: dict[str, tuple[ArrayLike, ArrayLike]] = {
    "0..1": (0, 255),
    "0..255": (0, 1),
    "-1..1": (127.5, 127.5),
    "imagenet": ((123.675, 116.28, 103.53), (58.395, 57.12, 57.375)),
}


@dataclass(frozen=True)
class Answers:
    """The options of the command, as they were typed."""

    kind: Kind | None = None
    classes: str | None = None
    channels: Channels | None = None
    pixels: Scaling | None = None
    mean: str | None = None
    std: str | None = None
    gives: Gives | None = None
    size: str | None = None
    fit: Fit | None = None
    threshold: float | None = None

    def normalisation(self) -> tuple[Array, Array]:
        """The gain and then the offset for 8-bit red, green and blue."""
        assert self.pixels
        if self.pixels == "imagenet" and (self.mean or self.std):
            raise SetupError("--pixels imagenet has its own --mean and --std. For others, give --pixels 0..1 or 0..255")
        middle, spread = (np.broadcast_to(values, 3) for values in SCALINGS[self.pixels])
        mean, std = _colours("--mean", self.mean or "0"), _colours("--std", self.std or "1")
        if (std <= 0).any():
            raise SetupError("--std must be above zero")
        if self.pixels != "0..255" and max(mean.max(), std.max()) > 2:
            raise SetupError(f"--mean and --std are too large for --pixels {self.pixels}. They suit --pixels 0..255")
        return 1 / (spread * std), -(middle / spread + mean) / std

    def width_and_height(self) -> tuple[int, int] | None:
        if not self.size:
            return None
        if not (match := re.fullmatch(r"([1-9]\d{0,3})(?:x([1-9]\d{0,3}))?", self.size.lower().replace(" ", ""))):
            raise SetupError(f"--size {self.size} must be a width and a height below 10000, such as 640x480")
        return int(match[1]), int(match[2] or match[1])


def _colours(option: str, written: str) -> Array:
    try:
        return np.asarray_chkfinite(np.broadcast_to([float(number) for number in written.split(",")], 3))
    except ValueError:
        raise SetupError(f"{option} {written} must be one number, or three with commas between them") from None
