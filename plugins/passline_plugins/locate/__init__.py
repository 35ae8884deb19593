"""Finds a part wherever it lies, so that later steps work in the part's own coordinates."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, model_validator

from passline import Angle, Image, LostFrame, Ratio, Resource, SetupError, deg, percent, read_frame, step


class Reference(Resource):
    """A picture of one good part."""

    path: Path

    @model_validator(mode="wrap")
    @classmethod
    def _from_path(cls, written: Any, validate: Any) -> Any:
        reference = validate(written if isinstance(written, dict | Reference) else {"path": written})
        if not reference.path.is_file():
            raise ValueError(f"there is no file {reference.path}. `inspect reference` makes one")
        return reference

    @classmethod
    def __get_pydantic_json_schema__(cls, *_: Any) -> dict[str, Any]:
        return {"type": "string", "description": "The path of a picture."}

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
        grid = image.grid.move(*self._finder.size, pose)
        return Image(image.grid.project(image.pixels, grid, smooth=True), grid)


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
