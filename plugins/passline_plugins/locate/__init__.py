"""Finds a part wherever it lies, so that later steps work in the part's own coordinates."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, ClassVar

from pydantic import AfterValidator, model_validator
from typing_extensions import Self

from passline import Angle, Image, LostFrame, NamedByPath, Ratio, Resource, SetupError, deg, percent, read_frame, step


class Reference(NamedByPath, Resource):
    """A picture of one good part."""

    what: ClassVar = "a picture"

    @model_validator(mode="after")
    def _is_there(self) -> Self:
        if not self.path.is_file():
            raise ValueError(f"there is no file {self.path}. `inspect reference` makes one")
        return self

    @contextmanager
    def open(self) -> Iterator[None]:
        from .finder import Finder

        try:
            self._finder = Finder(Image.of(read_frame(self.path)).grey)
        except (LostFrame, ValueError) as error:
            raise SetupError(f"{self.path} is no use as a reference: {error}") from None
        yield

    def place(self, image: Image, least: float) -> Image:
        """The picture as the reference would show it."""
        pose = self._finder.find(image.grey, image.grid.inside, least)
        return image.on(image.grid.move(*self._finder.size, pose))


def _telling(score: Ratio) -> Ratio:
    if not 40 <= score.to("%") <= 100:
        raise ValueError(f"{score} does not lie between 40 % and 100 %. Chance alone matches many edges")
    return score


@step(presence=True)
def locate(
    image: Image, *, reference: Reference, min_match: Annotated[Ratio, AfterValidator(_telling)] = percent(70)
) -> Image:
    """Find the one part that looks like the `reference` picture, and turn and shift it to lie as it does there.

    At least `min_match` of the reference's edges must be found. No part, two parts or one that is cut off are ERROR.
    """
    return reference.place(image, min_match.to("%") / 100)


@step
def rotation(image: Image) -> Angle:
    """How far the part that `locate` found is turned from its reference: clockwise, from -180 to 180 deg."""
    left, right = image.grid.in_frame([(0, 0), (1, 0)])
    return deg(math.degrees(math.atan2(*(right - left)[::-1])))
