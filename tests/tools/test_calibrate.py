"""`inspect calibrate`, and a station that uses its file."""

import functools
import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from passline import Calibration, Frame, Image, Line, SetupError, load_recipe, load_station, read_frame
from passline_tools.calibrating.boards import Chessboard
from passline_tools.synthetic import plates
from support import inspect, recipe_text, rows, write

SIZE, MATRIX, BEND = (800, 600), np.array([(900, 0, 410), (0, 900, 290), (0, 0, 1.0)]), np.array([-0.2, 0.05, 0, 0, 0])
TABLE = (0.25, -0.15, 0.1), (0, 0, 110)
POSES = [
    ((0.5, 0, 0), (0, -14, 100)),
    ((-0.5, 0.1, 1), (14, 10, 115)),
    ((0, 0.5, 0), (-17, 9, 100)),
    ((0.1, -0.5, 2), (-15, -8, 115)),
    ((0.3, 0.3, 0), (17, -10, 100)),
    ((-0.3, -0.3, 0), (15, 12, 100)),
]
CHESSBOARD = "--chessboard", "9x6", "--square", "5mm"
CHARUCO = "--charuco", "10x7", "--square", "5 mm", "--marker", "3.6mm", "--dictionary", "4x4_50"


@functools.cache
def rays():
    pixels = np.mgrid[: SIZE[0], : SIZE[1]].T.reshape(-1, 1, 2).astype(np.float32)
    return cv2.undistortPoints(pixels, MATRIX, BEND).reshape(*SIZE[::-1], 2)


def photograph(flat, turn, place):
    """Through the lens: a picture of 0.1 mm/px, with its middle at `place`."""
    to_rays = np.column_stack([cv2.Rodrigues(np.array(turn, float))[0][:, :2] / 10, place])
    where = cv2.perspectiveTransform(rays(), np.linalg.inv(to_rays)) + np.subtract(flat.shape[::-1], 1) / 2
    soft = cv2.GaussianBlur(flat, (0, 0), 0.8)
    return cv2.remap(soft, where.astype(np.float32), None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def lay_out(poses=POSES, charuco=False):
    flat = np.kron(np.indices((7, 10)).sum(0) % 2 * 255, np.ones((50, 50))).astype(np.uint8)
    if charuco:
        markers = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
        flat = cv2.aruco.CharucoBoard((10, 7), 5, 3.6, markers).generateImage((500, 350))
    flat = np.pad(flat, 5, constant_values=255)
    for number, pose in enumerate(poses):
        write(f"views/{number}.png", photograph(flat, *pose))
    write("plane.png", photograph(flat, *TABLE))


def calibrate(*board, views="views", plane="plane.png"):
    return inspect("calibrate", views, "--plane", plane, "--camera", "top", *board)


@pytest.fixture
def station():
    """With the true calibration of the rendered camera."""
    plane = np.linalg.inv(MATRIX @ np.column_stack([cv2.Rodrigues(np.array(TABLE[0]))[0][:, :2], TABLE[1]]))
    lens = {"size": SIZE, "focal": (900, 900), "centre": (410, 290), "distortion": BEND.tolist()}
    write("top.yaml", Calibration(calibration=1, camera="top", lens=lens, plane=plane.tolist()).model_dump_json())
    write("recipe.yaml", recipe_text("capture, {threshold: {keep: bright}}, area", "require: [area in 950..1030 mm2]"))
    write("parts/a.png", photograph(plates.plate(360 + 300j, 30, serial=""), *TABLE))
    return write("station.yaml", "station: 1\ndevices: {top: {folder: {path: parts}}}\ncalibration: top.yaml")


@pytest.mark.parametrize("board", [CHESSBOARD, CHARUCO], ids=["chessboard", "charuco"])
def test_a_tilted_camera_with_a_bent_lens_gauges_a_part_wherever_it_lies(board):
    lay_out(charuco=board is CHARUCO)
    assert calibrate(*board).returncode == 0
    assert Calibration.read(Path("calibration.yaml")).lens.focal == pytest.approx((900, 900), rel=0.005)

    write("station.yaml", "station: 1\ndevices: {top: {folder: {path: parts}}}\ncalibration: calibration.yaml")
    for name, centre, degrees in ("a", 500 + 400j, 0), ("b", 330 + 290j, 160), ("c", 690 + 470j, -60):
        write(f"parts/{name}.png", photograph(plates.plate(centre, degrees, size=(1000, 800)), *TABLE))
    write("recipe.yaml", recipe_text("capture, {locate: {reference: reference.png}}"))
    assert inspect("reference", "recipe.yaml", "parts/a.png").returncode == 0
    dark = read_frame("reference.png").pixels < 90
    scale = Calibration.read(Path("calibration.yaml")).scale.value
    _, _, stats, centres = cv2.connectedComponentsWithStats(dark.view(np.uint8))
    bore, pin = (centres[abs(stats[:, 4] * scale**2 - area).argmin()] + 0.5 for area in (113, 12.57))
    steps = f"""capture, {{locate: {{reference: reference.png}}}},
        {{circle: {{centre: [{bore[0]} px, {bore[1]} px], diameter: 12 mm, as: bore}}}},
        {{circle: {{centre: [{pin[0]} px, {pin[1]} px], diameter: 4 mm, as: pin}}}},
        {{diameter: {{of: bore}}}}, {{distance: {{a: bore, b: pin}}}}, read_code"""
    write("recipe.yaml", recipe_text(steps, "require: [diameter in 11.98..12.02 mm, distance in 22.11..22.16 mm]"))
    found = rows(inspect("run", "recipe.yaml", "--json", "--out", "overlays"))
    assert [(row["verdict"], row["reason"]) for row in found] == [("PASS", "")] * 3


def test_real_photographs_give_the_known_lens_and_measure_a_board_that_was_left_out(data):
    shutil.copytree(data / "calibration/chessboard", "views")
    shutil.move("views/left04.jpg", "plane.jpg")
    assert calibrate("--chessboard", "9x6", "--square", "25mm", plane="plane.jpg").returncode == 0
    calibration = Calibration.read(Path("calibration.yaml"))
    assert calibration.lens.focal == pytest.approx((535.9, 535.9), rel=0.01)
    image = Image.of(replace(read_frame("plane.jpg"), calibration=calibration))
    corners = image.grid.measure(Chessboard((9, 6), 25).find(image.grey).pixels, "mm").reshape(6, 9, 2)
    sides = np.concatenate([np.linalg.norm(np.diff(corners, axis=axis), axis=2).ravel() for axis in (0, 1)])
    assert np.sqrt(np.mean((sides / 25 - 1) ** 2)) < 0.005


@pytest.mark.parametrize(
    ("poses", "cause"),
    [
        (POSES[:3], "too few views"),
        (POSES[:2] * 3, "too few different views"),
        ([((0, 0, turn), (x, y, 110)) for turn, (_, (x, y, _)) in enumerate(POSES)], "too similar"),
        ([(turn, (x / 4, y / 4, z)) for turn, (x, y, z) in POSES], "stay in the middle"),
    ],
    ids=["few", "repeated", "flat", "central"],
)
def test_views_that_cannot_fix_a_lens_are_refused(poses, cause):
    lay_out(poses)
    done = calibrate(*CHESSBOARD)
    assert (done.returncode, cause in done.stderr, Path("calibration.yaml").exists()) == (2, True, False), done.stderr


def test_a_bad_call_is_named():
    lay_out(POSES[:1])
    write("views/small.png", np.zeros((300, 400), np.uint8))
    assert "400 x 300 px" in calibrate(*CHESSBOARD).stderr
    assert "needs a unit" in calibrate("--chessboard", "9x6", "--square", "5").stderr
    assert "Count its inner corners" in calibrate("--chessboard", "10x7", "--square", "5mm").stderr


def test_a_frame_of_another_resolution_is_error_and_frames_stay_as_taken(station):
    pixels, station = read_frame("parts/a.png").pixels, load_station(station)
    with station.engine_for(load_recipe("recipe.yaml", (), station.calibrations)) as engine:
        good, small = engine.inspect(pixels), engine.inspect(pixels[::2, ::2])
    assert (good.verdict, small.verdict) == ("PASS", "ERROR")
    assert "is for 800 x 600 px, but the frame is 400 x 300 px" in small.reason
    assert next(each for each in good.results.values() if isinstance(each, Frame)).pixels is pixels


def test_a_calibration_serves_only_its_own_camera_and_no_recipe_with_a_scale(station):
    calibrations, text = load_station(station).calibrations, station.read_text()
    with pytest.raises(SetupError, match="has a scale, and the station a calibration"):
        load_recipe("recipe.yaml", ["capture.scale=0.1 mm/px"], calibrations)
    with pytest.raises(SetupError, match="millimetres need a scale"):
        load_recipe("recipe.yaml", ["capture.camera=side"], calibrations)
    with pytest.raises(SetupError, match="not loaded with the station's"):
        Line(load_recipe("recipe.yaml", ["capture.scale=0.1 mm/px"]), load_station(station))
    with pytest.raises(SetupError, match="is for the camera 'top', and the station has side"):
        load_station(write("other.yaml", text.replace("top:", "side:")))


def test_the_simulated_line_keeps_the_calibration(station):
    done = inspect("plc", "sim", "recipe.yaml", "--images", "parts", "--count", "2")
    assert done.returncode == 0 and "PASS" in done.stdout and "ERROR" not in done.stdout, done.stdout + done.stderr
