"""Fits the lens to several views of a board, and the parts' plane to one."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import cv2
import numpy as np

from passline import Array, Box, Lens, SetupError

from .boards import Sighting

FEWEST_VIEWS = 4
LEAST_MOVE = 0.02
"""Of the picture's diagonal. Views that differ by less are the same view."""
LEAST_TILT = 15
"""Degrees between the two views that differ most."""
LARGEST_DOUBT = 0.02
"""The focal length's standard deviation, as a share of it."""
LEAST_REACH = 0.65
"""Of the way from the picture's middle to a corner. Beyond the board's corners, the distortion is a guess."""
SIMPLER_AND_SIMPLER = (0, cv2.CALIB_FIX_K3, cv2.CALIB_FIX_K3 | cv2.CALIB_FIX_K2)
TILT_IT = "Tilt the board by about 30° in several directions, and move it into each corner"


class LensFit(NamedTuple):
    lens: Lens
    misses: dict[str, float]
    """For each view, the root mean square of how far its corners lie from the model's, in pixels."""
    doubt: float
    tilt: float


def largest_miss(size: tuple[int, int]) -> float:
    """In pixels. A flat board, sharply seen, gives a fifth of it."""
    return max(1.0, math.hypot(*size) / 2000)


def fit_lens(sightings: Mapping[str, Sighting], size: tuple[int, int], say: Callable[[str], None]) -> LensFit:
    views = _different(sightings, size, say)
    while True:
        if len(views) < FEWEST_VIEWS:
            cause = "too few" if len(sightings) < FEWEST_VIEWS else "too few different"
            raise SetupError(
                f"there are {cause} views of the board: {len(views)}, of at least {FEWEST_VIEWS}. {TILT_IT}"
            )
        fit = _fit(views, size, 0)
        if fit.misses[worst := max(fit.misses, key=fit.misses.__getitem__)] <= largest_miss(size):
            break
        if 4 * len(views) <= 3 * len(sightings) or len(views) == FEWEST_VIEWS:
            raise SetupError(
                f"no lens fits these views: {worst} is {fit.misses[worst]:.1f} px off. "
                "The board must be flat, still and sharp, and the zoom and focus must not change"
            )
        say(f"{worst} is left out: it is {fit.misses[worst]:.1f} px off, so the board was bent or moving")
        del views[worst]
    if fit.tilt < LEAST_TILT or not fit.doubt <= LARGEST_DOUBT:
        cause = f"their tilts differ by {fit.tilt:.0f}°, which leaves the focal length {fit.doubt:.1%} in doubt"
        raise SetupError(f"the views are too similar: {cause}. {TILT_IT}")
    pixels = np.concatenate([view.pixels for view in views.values()])
    reach = float(np.linalg.norm(2 * pixels - size, axis=1).max()) / math.hypot(*size)
    if reach < LEAST_REACH:
        raise SetupError(
            f"the views stay in the middle: the board reaches {math.floor(100 * reach)}% of the way to the picture's "
            f"corners, and must reach {LEAST_REACH:.0%}. {TILT_IT}"
        )
    # The last terms fit the board a little better, but can go wild in corners that it never reached.
    for flags in SIMPLER_AND_SIMPLER:
        fit = _fit(views, size, flags) if flags else fit
        try:
            fit.lens.undistort(Box(0, 0, *size).corners)
        except ValueError as error:
            complaint = str(error)
            continue
        if max(fit.misses.values()) <= largest_miss(size):
            return fit
    raise SetupError(complaint)


def _different(
    sightings: Mapping[str, Sighting], size: tuple[int, int], say: Callable[[str], None]
) -> dict[str, Sighting]:
    """A view that is repeated would make the fit look surer than it is."""
    kept: dict[str, Sighting] = {}
    for name, view in sightings.items():
        for other, earlier in kept.items():
            apart = np.linalg.norm(view.pixels[:, None] - earlier.pixels, axis=2)
            if max(apart.min(0).max(), apart.min(1).max()) < LEAST_MOVE * math.hypot(*size):
                say(f"{name} is left out: it is too similar to {other}")
                break
        else:
            kept[name] = view
    return kept


def _fit(views: Mapping[str, Sighting], size: tuple[int, int], flags: int) -> LensFit:
    boards, pixels = zip(*views.values(), strict=True)
    try:
        _, matrix, distortion, turns, _, doubts, _, misses = cv2.calibrateCameraExtended(
            boards, pixels, size, np.eye(3), np.zeros(5), flags=flags
        )
        lens = Lens(size=size, focal=matrix.diagonal()[:2], centre=matrix[:2, 2], distortion=distortion.ravel())  # type: ignore[arg-type]
    except (cv2.error, ValueError):
        raise SetupError(f"the views are too similar to fit a lens. {TILT_IT}") from None
    normals = np.array([cv2.Rodrigues(turn)[0][:, 2] for turn in turns])
    tilt = math.degrees(math.acos(min(1, np.abs(normals @ normals.T).min())))
    return LensFit(lens, dict(zip(views, misses.ravel().tolist(), strict=True)), doubts.item(0) / lens.focal[0], tilt)


def fit_plane(lens: Lens, view: Sighting, square: float) -> tuple[Array, dict[str, Any]]:
    """The matrix from undistorted pixels to millimetres, and how well the board measures through it.

    Only the board's pose is fitted. A free homography would hide a wrong lens, and stray beyond the board.
    """
    ideal, board = lens.undistort(view.pixels), view.board.astype(float)
    _, turn, shift = cv2.solvePnP(board, ideal, lens.matrix, np.zeros(5), flags=cv2.SOLVEPNP_IPPE)
    turn, shift = cv2.solvePnPRefineLM(board, ideal, lens.matrix, np.zeros(5), turn, shift)
    to_pixels = lens.matrix @ np.column_stack([cv2.Rodrigues(turn)[0][:, :2], shift])
    miss = _rms(cv2.perspectiveTransform(board[None, :, :2], to_pixels)[0] - ideal)
    if miss > largest_miss(lens.size):
        raise SetupError(f"the board in the --plane picture is {miss:.1f} px off the lens's model. It must lie flat")
    to_mm = np.linalg.inv(to_pixels)
    measured = cv2.perspectiveTransform(ideal[None], to_mm)[0]
    true, found = (np.linalg.norm(each[:, None] - each, axis=2) for each in (board, measured))
    errors = 100 * (found[np.isclose(true, square)] / square - 1)
    return to_mm / to_mm[2, 2], {
        "plane_px": round(miss, 3),
        "plane_mm": round(_rms(measured - board[:, :2]), 4),
        "squares_percent": round(_rms(errors[:, None]), 3),
        "worst_square_percent": round(float(np.abs(errors).max()), 3),
    }


def _rms(vectors: Array) -> float:
    return math.sqrt(np.square(vectors).sum(1).mean())
