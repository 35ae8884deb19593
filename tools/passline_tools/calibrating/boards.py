"""Printed boards, and their corners in a photograph."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import cv2
import numpy as np

from passline import Array, SetupError

FEWEST_CORNERS = 12


class Sighting(NamedTuple):
    """The same corners: as (x, y, 0) millimetres on the board, and as (x, y) pixels."""

    board: Array
    pixels: Array


class Board(Protocol):
    @property
    def square(self) -> float:
        """In millimetres."""

    def find(self, grey: Array) -> Sighting | None: ...


@dataclass(frozen=True)
class Chessboard:
    """It must be wholly in view."""

    corners: tuple[int, int]
    square: float

    def find(self, grey: Array) -> Sighting | None:
        flags = cv2.CALIB_CB_EXHAUSTIVE | cv2.CALIB_CB_ACCURACY * (grey.size < 2_000_000)
        found, pixels = cv2.findChessboardCornersSB(grey, self.corners, flags=flags)
        if not found:
            return None
        board = np.mgrid[: self.corners[0], : self.corners[1], :1].T.reshape(-1, 3) * self.square
        return Sighting(board.astype(np.float32), pixels.reshape(-1, 2))


@dataclass(frozen=True)
class Charuco:
    """Its markers name its corners, so it may overhang the picture."""

    squares: tuple[int, int]
    square: float
    marker: float
    dictionary: str

    def find(self, grey: Array) -> Sighting | None:
        known = {name.removeprefix("DICT_").upper(): name for name in dir(cv2.aruco) if name.startswith("DICT_")}
        if not (name := known.get(self.dictionary.upper().removeprefix("DICT_"))):
            raise SetupError(f"there is no dictionary {self.dictionary}. Choose from: {', '.join(known)}")
        if self.marker >= self.square:
            raise SetupError("--marker must be smaller than --square")
        markers = cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, name))
        for legacy in (False, True):  # OpenCV 4.6 changed which square is black on boards with an even number of rows
            board = cv2.aruco.CharucoBoard(self.squares, self.square, self.marker, markers)
            board.setLegacyPattern(legacy)
            pixels, ids, _, _ = cv2.aruco.CharucoDetector(board).detectBoard(grey)
            if ids is not None and len(ids) >= FEWEST_CORNERS and not board.checkCharucoCornersCollinear(ids):
                return Sighting(np.array(board.getChessboardCorners())[ids.ravel()], pixels.reshape(-1, 2))
        return None
