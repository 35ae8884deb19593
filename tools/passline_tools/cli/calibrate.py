"""`inspect calibrate`"""

import math
import re
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
import typer
from pydantic import ValidationError
from ruamel.yaml import YAML

from passline import Calibration, Image, InspectionError, Length, SetupError, read_frame
from passline_hardware.cameras.files import list_pictures

from ..calibrating.boards import Board, Charuco, Chessboard, Sighting
from ..calibrating.fitting import fit_lens, fit_plane
from ..terminal import printable


def calibrate(
    views: Annotated[Path, typer.Argument(help="A folder of photographs of the board, tilted in different ways.")],
    plane: Annotated[Path, typer.Option(help="A photograph of the board where the parts' measured face will be.")],
    camera: Annotated[str, typer.Option(help="The camera's name in the station file.")],
    square: Annotated[str, typer.Option(help="The side of a square as printed, such as 25mm.")],
    out: Annotated[Path, typer.Option(help="The new file to write.")] = Path("calibration.yaml"),
    chessboard: Annotated[str | None, typer.Option(help="A chessboard's inner corners, such as 9x6.")] = None,
    charuco: Annotated[str | None, typer.Option(help="A ChArUco board's squares, such as 5x7.")] = None,
    marker: Annotated[str | None, typer.Option(help="The side of a ChArUco board's markers.")] = None,
    dictionary: Annotated[str, typer.Option(help="The dictionary of those markers.")] = "6X6_250",
) -> None:
    """Measure a camera's lens and the plane of its parts, so that recipes work in true millimetres."""
    board: Board
    if chessboard and not (charuco or marker):
        board = Chessboard(_counts(chessboard), _millimetres("--square", square))
    elif charuco and marker and not chessboard:
        board = Charuco(
            _counts(charuco), _millimetres("--square", square), _millimetres("--marker", marker), dictionary
        )
    else:
        raise SetupError("describe the board: either --chessboard, or --charuco with --marker")
    if not camera:
        raise SetupError("--camera needs the camera's name in the station file")
    if out.exists():
        raise SetupError(f"{out} already exists. Choose a new file, or remove that one")

    size, flat = _sight(board, plane)
    if not flat:
        hint = "Count its inner corners, and have all in view" if chessboard else "Check its squares and dictionary"
        raise SetupError(f"{plane} shows no such board. {hint}")
    sightings = {}
    for picture in list_pictures(views):
        own_size, sighting = _sight(board, picture)
        if own_size != size:
            raise SetupError("{} is {} x {} px, but {} is {} x {} px".format(picture, *own_size, plane, *size))
        if sighting:
            sightings[printable(picture.name)] = sighting
        else:
            print(f"{printable(picture.name)} is left out: it shows no such board")

    lens, misses, doubt, _ = fit_lens(sightings, size, print)
    reached = cv2.convexHull(np.concatenate([sightings[name].pixels for name in misses]))
    covered, miss = cv2.contourArea(reached) / math.prod(size), math.sqrt(np.mean(np.square([*misses.values()])))
    try:
        to_mm, checks = fit_plane(lens, flat, board.square)
        residuals = {"lens_px": round(miss, 3), **checks, "views_px": {k: round(v, 3) for k, v in misses.items()}}
        found = Calibration(calibration=1, camera=camera, lens=lens, plane=to_mm.tolist(), residuals=residuals)
    except ValueError as error:
        raise SetupError(error.errors()[0]["msg"] if isinstance(error, ValidationError) else str(error)) from None
    out.parent.mkdir(parents=True, exist_ok=True)
    yaml = YAML()
    yaml.default_flow_style, yaml.width = None, 120
    yaml.dump(found.model_dump(mode="json"), out)

    print(*(f"{each:6.2f} px  {name}" for name, each in misses.items()), sep="\n")
    print(f"Lens: focal length {lens.focal[0]:.1f} px ± {doubt:.1%}, residual {miss:.2f} px over {len(misses)} views")
    print(f"The views cover {covered:.0%} of the picture. Beyond them, the lens is a guess")
    print(
        f"Plane: {found.scale.value:.5g} mm/px, residual {checks['plane_mm']:.3g} mm. Its squares measure within "
        f"{checks['squares_percent']:.2f} % (root mean square), and {checks['worst_square_percent']:.2f} % at worst"
    )
    print(f"Wrote {out}. Name it in the station file: `calibration: {out.name}`")


def _sight(board: Board, path: Path) -> tuple[tuple[int, int], Sighting | None]:
    try:
        image = Image.of(read_frame(path))
    except InspectionError as error:
        raise SetupError(str(error)) from None
    return (image.grid.width, image.grid.height), board.find(image.grey)


def _counts(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*(\d{1,2})\s*[xX\u00d7]\s*(\d{1,2})\s*", text)
    if not match or min(map(int, match.groups())) < 3:
        raise SetupError(f"'{text}' is not the size of a board. Write it like 9x6, with 3 to 99 each way")
    return int(match[1]), int(match[2])


def _millimetres(option: str, text: str) -> float:
    try:
        length = Length.parse(text)
    except ValueError as error:
        raise SetupError(f"{option}: {error}") from None
    if length.unit != "mm" or length.value <= 0:
        raise SetupError(f"{option} is a real length, such as 25mm")
    return length.value
