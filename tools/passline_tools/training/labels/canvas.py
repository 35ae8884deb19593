"""What every label format is turned into: a class for each pixel, and a box for each thing."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from passline import Array, folded

IGNORE = 255
"""Marks pixels that are neither learnt nor scored."""
BACKGROUND_NAMES = ("background", "_background_", "__background__")
SUBPIXEL_BITS = 4
LONGEST_OUTLINE = 500
"""Times the picture's width plus its height. The time to fill a tangle grows with the square of its length."""
THICKEST = 32_767


class Classes:
    """Class names, whatever their letter case. If the list is closed, any other name is a mistake."""

    def __init__(self, names: Iterable[str] = ("background",), closed_by: str = "") -> None:
        self.names, self.closed_by = list(map(_tidy, names)), closed_by

    def index(self, name: str) -> int:
        name, known = _tidy("" if name is None else str(name)), list(map(folded, self.names))
        if folded(name) in known:
            return known.index(folded(name))
        if folded(name) in BACKGROUND_NAMES:
            return 0
        if name == "__ignore__":
            return IGNORE
        if not name:
            raise ValueError("a class has no name")
        if self.closed_by:
            hint = "".join(f". Did you mean '{match}'?" for match in get_close_matches(name, self.names, 1))
            raise ValueError(f"the class '{name}' is not in {self.closed_by}{hint}")
        if len(self.names) == IGNORE:
            raise ValueError(f"there are more than {IGNORE - 1} classes")
        self.names.append(name)
        return len(self.names) - 1


def _tidy(name: str) -> str:
    """As a recipe would spell it. macOS stores an accent apart from its letter, and a keyboard does not."""
    return " ".join(unicodedata.normalize("NFC", name).split())


class Canvas:
    """The labels of one picture. Coordinates are (x, y) from its outer corner, and later shapes cover earlier ones."""

    def __init__(self, width: int, height: int, classes: Classes) -> None:
        self.width, self.height, self.classes = width, height, classes
        self.truth = np.zeros((height, width), np.uint8)
        self.outlined = False
        """Whether any shape says more than its box does."""
        self._boxes: dict[tuple[int, object], Array] = {}

    @property
    def boxes(self) -> Array:
        """A row for each thing: its class, left, top, right and bottom."""
        return np.array([(index, *box) for (index, _), box in self._boxes.items()], np.float32).reshape(-1, 5)

    def expect(self, width: float | str | None, height: float | str | None, what: str = "it was labelled at") -> None:
        """Refuse labels that were made for a picture of another size."""
        width, height = float(width or 0), float(height or 0)
        if width and height and (width, height) != (self.width, self.height):
            turned = " The picture was turned, perhaps by its EXIF tag." * (
                (height, width) == (self.width, self.height)
            )
            raise ValueError(
                f"the picture is {self.width} x {self.height} px, but {what} {width:g} x {height:g}.{turned}"
            )

    def rectangle(self, label: str, corners: ArrayLike, group: object = None) -> None:
        points = _points(corners, least=2)
        index = self._add(label, points, group)
        left, top = points.min(0).round().clip(0, (self.width - 1, self.height - 1)).astype(int)
        right, bottom = np.maximum(points.max(0).round(), (left + 1, top + 1)).astype(int)
        self.truth[top:bottom, left:right] = index

    def polygon(self, label: str, outline: ArrayLike, group: object = None) -> None:
        points, self.outlined = _points(outline, least=3), True
        if np.abs(np.diff(points, axis=0)).sum() > LONGEST_OUTLINE * (self.width + self.height):
            raise ValueError(f"an outline of '{label}' is over {LONGEST_OUTLINE} times as long as the picture's sides")
        cv2.fillPoly(self.truth, [_fixed_point(points)], self._add(label, points, group), shift=SUBPIXEL_BITS)

    def stroke(self, label: str, path: ArrayLike, thickness: float, group: object = None) -> None:
        """A line with round ends. One point makes a disc."""
        points, self.outlined = _points(path, least=1), True
        if not thickness <= THICKEST:
            raise ValueError(f"a circle of '{label}' is more than {THICKEST} px wide")
        index = self._add(label, np.vstack([points - thickness / 2, points + thickness / 2]), group)
        line = _fixed_point(np.vstack([points, points[-1:]]))
        cv2.polylines(self.truth, [line], False, index, max(1, round(thickness)), shift=SUBPIXEL_BITS)

    def stamp(self, label: str, pixels: Array, corner: ArrayLike = (0, 0), group: object = None) -> None:
        """The pixels that are not zero, in a patch whose top left is at `corner`."""
        points, self.outlined = np.argwhere(pixels)[:, ::-1] + np.asarray(corner, int), True
        if not len(points):
            raise ValueError(f"a mask of '{label}' is empty")
        index = self._add(label, np.array([points.min(0), points.max(0) + 1]), group)
        x, y = points[((points >= 0) & (points < (self.width, self.height))).all(1)].T
        self.truth[y, x] = index

    def indices(self, mask: Array, names: Sequence[str]) -> None:
        """A whole mask, whose values count through `names` from the background on. Each patch is one thing."""
        self.outlined = True
        for value in np.flatnonzero(np.bincount(mask[mask > 0])).tolist():
            where = mask == value
            self.truth[where] = IGNORE if value == IGNORE else self.classes.index(names[value])
            outlines = cv2.findContours(where.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
            for outline in outlines if value != IGNORE else ():
                self._add(names[value], np.vstack([outline.min(0), outline.max(0) + 1]), None)

    def _add(self, label: str, points: Array, group: object) -> int:
        """Note a shape's box, which shapes of one `group` share, and give the value to draw it with."""
        index, size = self.classes.index(label), np.array((self.width, self.height))
        if (points.max(0) < 0).any() or (points.min(0) > size).any():
            raise ValueError(f"a shape of '{label}' lies outside the picture of {self.width} x {self.height} px")
        if index not in (0, IGNORE):
            key = index, object() if group is None else group
            points = np.vstack([points, self._boxes.get(key, points).reshape(-1, 2)])
            low = points.min(0).clip(0, size - 1)
            self._boxes[key] = np.hstack([low, points.max(0).clip(low + 1, size)])
        return index


def _points(written: ArrayLike, least: int) -> Array:
    points = np.asarray(written, float).reshape(-1, 2)
    if len(points) < least:
        raise ValueError(f"a shape has {len(points)} points, but needs {least}")
    if not (np.abs(points) < 1e6).all():
        raise ValueError("a shape has a coordinate that is not a number, or far too large")
    return points


def _fixed_point(points: Array) -> Array:
    """OpenCV has whole numbers at the centres of pixels."""
    return np.array(np.round((points - 0.5) * 2**SUBPIXEL_BITS), np.int32)


class Annotation(NamedTuple):
    """What a label file says of one picture."""

    file: Path
    picture: Path
    draw: Callable[[Canvas], None]
    embedded: Callable[[], bytes] | None = None
    """Gives the picture's bytes, where the label file holds them."""
    split: str = ""
    part: str = ""
