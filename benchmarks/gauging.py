"""How true `inspect calibrate`, `locate` and `circle` are, and how fast `locate` is on one thread."""

import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from passline import Image, InspectionError, px, read_frame, testing
from passline_plugins.gauging.features import circle
from passline_plugins.locate import Reference, locate, rotation
from passline_tools.calibrating.boards import Chessboard
from passline_tools.calibrating.fitting import fit_lens, fit_plane
from passline_tools.synthetic import plates
from timing import data_set, race

REFERENCE_FOCAL = 535.916


@contextmanager
def opened(pixels):
    with tempfile.NamedTemporaryFile(suffix=".png") as file:
        cv2.imwrite(file.name, pixels)
        with (reference := Reference(path=Path(file.name))).open():
            yield reference


def errors(found, point, place, degrees):
    """Of a point of the reference, in pixels, and of the turn, in degrees."""
    return np.linalg.norm(found.grid.in_frame([point])[0] - place), abs(
        (rotation(found).value - degrees + 180) % 360 - 180
    )


def summary(name, values, unit):
    return f"  {name}: {np.sqrt(np.mean(np.square(values))):.3f} {unit} rms, {np.max(np.abs(values)):.3f} at worst"


def calibration():
    board = Chessboard((9, 6), 25)
    views = {
        path.name: board.find(Image.of(read_frame(path)).grey)
        for path in sorted(data_set("calibration/chessboard").glob("*.jpg"))
    }
    focal = fit_lens(views, (640, 480), print).lens.focal[0]
    print(f"calibrate: focal length {focal:.1f} px, {focal / REFERENCE_FOCAL - 1:+.2%} from the reference")
    checks = [
        fit_plane(
            fit_lens({other: views[other] for other in views if other != name}, (640, 480), print).lens, view, 25
        )[1]
        for name, view in views.items()
    ]
    squares = [check["squares_percent"] for check in checks]
    worst = max(check["worst_square_percent"] for check in checks)
    print(f"  squares of the view left out: {min(squares):.2f} to {max(squares):.2f} % rms, {worst:.2f} % at worst")


def rendered(count=40):
    random, images, found = np.random.default_rng(0), [], []
    with opened(plates.reference()) as reference:
        for _ in range(count):
            centre, degrees, bore = (
                complex(*random.uniform(300, 700, 2)),
                random.uniform(-180, 180),
                random.uniform(11.8, 12.2),
            )
            blur, noise = random.uniform(0.6, 2), random.uniform(1, 5)
            images.append(
                testing.image(plates.plate(centre, degrees, size=(1000, 1000), bore=bore, blur=blur, noise=noise))
            )
            part, place = locate(images[-1], reference=reference), (centre.real - 0.5, centre.imag - 0.5)
            holes = ((140, 160), 120, 10 * bore), ((350, 90), 40, 40)
            sizes = [
                circle(part, centre=tuple(map(px, at)), diameter=px(near)).diameter.value - true
                for at, near, true in holes
            ]
            found.append([*errors(part, (219.5, 159.5), place, degrees), *sizes])
        times = race({"locate": lambda image: locate(image, reference=reference)}, images, 3, time.process_time)
    print(f"{count} rendered plates of 1 MP, with a blur of 0.6 to 2 px and noise of 1 to 5 levels")
    names = "position", "turn", "diameter of 120 px", "diameter of 40 px"
    print(*map(summary, names, np.transpose(found), ("px", "deg", "px", "px")), sep="\n")
    each = 1000 * np.median(times["locate"], 0)
    print(f"  locate takes {np.median(each):.1f} ms, and {each.max():.1f} on the slowest picture")


def stacked(count=12):
    """The two are equally bright and cast no shadow, so that no edge shows between them."""
    random = np.random.default_rng(0)
    print(f"Of {count} plates on another, each 400 px long, locate refuses")
    with opened(plates.reference()) as reference:
        for shift, turn in (4, 0), (6, 0), (8, 0), (12, 0), (60, 0), (200, 0), (0, 2), (0, 3), (0, 10), (30, 180):
            refused = 0
            for degrees, heading in random.uniform(-180, 180, (count, 2)):
                half = shift / 2 * np.exp(1j * np.radians(heading))
                upper = plates.plate(360 + 360j + half, degrees, size=(720, 720), serial="")
                lower = plates.plate(360 + 360j - half, degrees + turn, size=(720, 720), serial="")
                try:
                    locate(testing.image(np.maximum(upper, lower)), reference=reference)
                except InspectionError:
                    refused += 1
            print(f"  {refused} when shifted by {shift} px and turned by {turn} deg")


def gears(turns=4):
    """Each photograph is its own reference, uncropped. Its middle is the point that is compared."""
    random, found, seconds, refusals = np.random.default_rng(0), [], [], []
    for path in sorted(data_set("gears/val/images").iterdir()):
        grey = Image.of(read_frame(path)).grey
        middle = np.array(grey.shape[::-1]) / 2
        with opened(grey) as reference:
            for degrees in random.uniform(-180, 180, turns):
                turn = cv2.getRotationMatrix2D(middle, -degrees, 1)
                turn[:, 2] += (shift := random.uniform(-20, 20, 2))
                turned = cv2.warpAffine(
                    grey, turn, grey.shape[::-1], flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
                )
                image = testing.image((turned + random.normal(0, 2, grey.shape)).round().clip(0, 255))
                start = time.process_time()
                try:
                    part = locate(image, reference=reference)
                except InspectionError as error:
                    refusals.append(f"{path.name}: {error}")
                    continue
                seconds.append(time.process_time() - start)
                found.append(errors(part, middle, middle + shift, degrees))
    print(f"{len(found) + len(refusals)} turned photographs of gears, of 1.26 MP: {1000 * np.median(seconds):.1f} ms")
    print(*map(summary, ("position", "turn"), np.transpose(found), ("px", "deg")), sep="\n")
    print(f"  {len(refusals)} were ERROR", *refusals, sep="\n    ")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    calibration()
    rendered()
    stacked()
    gears()
