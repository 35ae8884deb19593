"""Printed boards, and their corners in a photograph."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import cv2
import numpy as np

from passline import Array, SetupError

FEWEST_CORNERS = 12
SEARCH_SIDES = 1000, 2500
SEARCH = cv2.CALIB_CB_ADAPTIVE_THRESH | cv2.CALIB_CB_NORMALIZE_IMAGE | cv2.CALIB_CB_FAST_CHECK
UNTIL_STILL = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-3)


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
        # The search is slow and unsure in a large picture, but a small board may need all its pixels.
        for shrink in dict.fromkeys(max(1, round(max(grey.shape) / side)) for side in SEARCH_SIDES):
            small = cv2.resize(grey, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
            found, rough = cv2.findChessboardCorners(small, self.corners, flags=SEARCH)
            if found:
                break
        else:
            return None
        rough = (rough.reshape(-1, 1, 2) + 0.5) * shrink - 0.5
        apart = np.sort(np.linalg.norm(rough - rough[:, 0], axis=2))[:, 1].min()
        reach, smooth = max(2, int(apart / 3)), cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 1)
        pixels = cv2.cornerSubPix(smooth, rough, (reach, reach), (-1, -1), UNTIL_STILL)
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
                return Sighting(
                    np.array(board.getChessboardCorners())[np.asarray(ids, np.int32).ravel()], pixels.reshape(-1, 2)
                )
        return None
