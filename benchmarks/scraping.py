"""The scraping recipe on generated photos that it has never seen: `scraping.py [accuracy [SURFACES] | time]`."""

import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np

from passline import Engine, load_recipe, mm, mm2, read_frame, testing
from passline_plugins.blobs import blobs
from passline_tools.synthetic.scraping import INCH, KINDS
from passline_tools.synthetic.scraping_photos import SIZE, photo, truth, workpiece
from plain import eager, report_speeds
from timing import ROOT, race

RECIPE = ROOT / "recipes/scraping/recipe.yaml"
SEED = 2027
TILTS = (15, 15, 45, 45)


def compared(inspection, shot, spots):
    """IoU before noise removal, and as in the paper the differing pixels and the count after it."""
    grid = inspection.results["rectify"].grid
    found = grid.locate(grid.box.corners, testing.image(shot.pixels).grid)
    misses = [np.linalg.norm(found - np.roll(shot.corners, -turns, 0), axis=1).mean() for turns in range(4)]
    spots, mask = np.rot90(spots, np.argmin(misses)), inspection.results["segment"].pixels > 0
    wanted = blobs(testing.mask(spots, f"{INCH / SIZE} mm/px"), min_area=mm2(0.8), merge_within=mm(0.5))
    pop, ppi = inspection.measurements["pop"].to("%"), inspection.measurements["ppi"]
    good = 100 * wanted.mask.pixels.mean() >= 33 and len(wanted) >= 22
    return {
        "IoU, %": 100 * (mask & spots).sum() / (mask | spots).sum(),
        "POP error, %": 100 * np.mean(wanted.mask.pixels != inspection.results["blobs"].mask.pixels),
        "Mostly wrong, %": 100 * (np.mean(mask != spots) > 0.5),
        "PPI error": abs(ppi - len(wanted)),
        "Corner error, px": min(misses),
        "POP": pop,
        "PPI": ppi,
        "Good, %": 100 * good,
        "Bad, but passed, %": 100 * (inspection.verdict == "PASS" and not good),
        "Good, but failed, %": 100 * (inspection.verdict != "PASS" and good),
    }


def accuracy(engine, surfaces=64):
    rows, spreads = [], []
    for number in range(int(surfaces)):
        random = np.random.default_rng([SEED, number])
        part, own = workpiece(random, list(KINDS)[number % len(KINDS)]), []
        for tilt in TILTS:
            shot = photo(part, random, tilt=tilt, size=(2000, 1500))
            if (inspection := engine.inspect(shot.pixels)).verdict == "ERROR":
                print(f"surface {number} at {tilt} degrees: {inspection.reason}")
            else:
                own.append(compared(inspection, shot, truth(part)))
        rows += own
        spreads += [np.std([(row["POP"], row["PPI"]) for row in own], 0, ddof=1)] if len(own) > 1 else []
    print(f"{len(rows)} of {int(surfaces) * len(TILTS)} photos were measured. Means, and medians:")
    for name in rows[0]:
        values = [row[name] for row in rows]
        print(f"  {name:20} {np.mean(values):6.2f} {np.median(values):6.2f}")
    print("  Standard deviation across tilts: POP {:.2f}, PPI {:.2f}".format(*np.mean(spreads, 0)))


def usual_script(network):
    """The paper's steps as OpenCV offers them, with corners to the nearest pixel and a dilation for the grouping."""

    def judge(path):
        bgr = cv2.imread(str(path))
        yellow = cv2.inRange(cv2.cvtColor(bgr, cv2.COLOR_BGR2HSV), (18, 110, 50), (37, 255, 255))
        inner = sorted(cv2.findContours(yellow, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0], key=cv2.contourArea)[-2]
        corners = cv2.approxPolyN(cv2.convexHull(inner), 4).reshape(4, 2).astype(np.float32)
        matrix = cv2.getPerspectiveTransform(corners, np.float32([(0, 0), (SIZE, 0), (SIZE, SIZE), (0, SIZE)]))
        spots = network(cv2.warpPerspective(bgr, matrix, (SIZE, SIZE))[..., ::-1])
        _, owners, stats, _ = cv2.connectedComponentsWithStats(spots)
        kept = spots * (stats[:, cv2.CC_STAT_AREA] >= 82)[owners]
        return kept.mean() >= 0.33 and cv2.connectedComponents(cv2.dilate(kept, np.ones((6, 6))))[0] > 22

    return judge


def speed(engine):
    info = engine.models[0].info
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number}.jpg") for number in range(3)]
        for number, path in enumerate(paths):
            random = np.random.default_rng([SEED, number])
            pixels = photo(workpiece(random, next(iter(KINDS))), random, tilt=30).pixels[..., ::-1]
            grain = random.integers(0, 9, pixels.shape, np.uint8)  # so that the file is as large as a phone's
            cv2.imwrite(str(path), cv2.add(pixels, grain))
        assert all(engine.inspect(read_frame(path)).verdict != "ERROR" for path in paths)
        contenders = {
            "Passline": lambda path: engine.inspect(read_frame(path)),
            "eager PyTorch, the same network": usual_script(eager(info.network, 2, info.width)),
            "eager PyTorch, the paper's network": usual_script(eager("cascaded-unet", 2, 64)),
        }
        print(f"From a 12 MP JPEG of {np.mean([path.stat().st_size for path in paths]) / 1e6:.1f} MB to the verdict")
        report_speeds(race(contenders, paths, rounds=3))


if __name__ == "__main__":
    wanted, *arguments = sys.argv[1:] or ["both"]
    with Engine(load_recipe(RECIPE)) as engine:
        print(engine.models[0].in_use)
        if wanted != "accuracy":
            speed(engine)
        if wanted != "time":
            accuracy(engine, *arguments)
