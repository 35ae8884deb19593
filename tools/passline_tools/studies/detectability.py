"""Puts defects of graded size and contrast into good pictures, one at a time, and counts which the recipe rejects."""

import itertools
import statistics
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from passline import Engine, Grid, Image, Inspection, InspectionError, Length, SetupError, Verdict, mm, px

from .defects import CutOut, Drawn, Kind, insert
from .parts import Part, batches
from .places import Place, Zone, read_zone
from .pool import Pool
from .rates import Rate

FEWEST_GROUNDS, MOST_GROUNDS = 3, 200
TRIALS_IN_CELL, TRIALS_AT_ONCE = 4, 6
WANTED = 0.9
USUAL_SIZES = 4, 6, 8, 12, 16, 24, 32, 48, 64, 96
SMALLEST = 1


class Ground(NamedTuple):
    """A good part. Unless it has an `objection`, defects can be put into it."""

    part: Part
    objection: str
    width: int = 0
    height: int = 0
    pixels_in_mm: float | None = None
    runtime: str = ""

    def pixels(self, size: Length) -> float:
        return size.value * (1 if size.unit == "px" else self.pixels_in_mm or 0)


class Trial(NamedTuple):
    kind: str
    size: Length
    contrast: float
    ground: int
    defect: Drawn | CutOut
    cell: int
    x: float
    y: float

    def centre(self, ground: Ground) -> tuple[float, float]:
        """In pixels, and far enough from the edge for all of the defect to show."""
        half = ground.pixels(self.size) / 2
        x, y = (
            min(max(at * side, half), side - half) - 0.5
            for at, side in ((self.x, ground.width), (self.y, ground.height))
        )
        return x, y


class Batch(NamedTuple):
    ground: Ground
    views: Sequence[str]
    trials: Sequence[Trial]

    def frames(self) -> Iterable[dict[str, Any]]:
        """Those of each trial."""
        try:
            clean = self.ground.part.frames()
        except InspectionError as error:
            raise SetupError(f"{self.ground.part.name} changed during the study: {error}") from None
        for trial in self.trials:
            where = *trial.centre(self.ground), self.ground.pixels(trial.size), trial.contrast
            yield clean | {view: insert(clean[view], trial.defect, *where) for view in self.views}


Results = list[tuple[Trial, Verdict]]


class Study:
    """`views` are those that get the defect: each light of one camera. Making it judges the good parts as they are."""

    def __init__(self, pool: Pool, good: Sequence[Part], views: Sequence[str], zone: Path | None, seed: int) -> None:
        self.pool, self.views, self._random = pool, views, np.random.default_rng(seed)
        self.offered = len(good)
        chosen = [good[index] for index in np.linspace(0, len(good) - 1, min(len(good), MOST_GROUNDS)).astype(int)]
        surveyed = list(pool.map(_survey, ((batch, views[0]) for batch in batches(chosen, len(chosen), pool.workers))))
        # A part that fails as it is would "find" any defect.
        self.grounds = [ground for ground in surveyed if not ground.objection]
        self.left_out = [ground for ground in surveyed if ground.objection]
        if len(self.grounds) < FEWEST_GROUNDS:
            raise SetupError(
                f"the study needs {FEWEST_GROUNDS} good parts that the recipe passes, and has {len(self.grounds)}",
                *(f"{ground.part.name}: {ground.objection}" for ground in self.left_out[:5]),
            )
        usual = Counter((ground.width, ground.height) for ground in self.grounds).most_common(1)[0][0]
        self.typical = next(ground for ground in self.grounds if (ground.width, ground.height) == usual)
        self.zone = Zone(*usual, read_zone(zone, *usual) if zone else None)
        self.graded: Results = []
        self.mapped: Results = []
        self.stand_ins: Results = []

    def sizes(self, given: Sequence[Length] = ()) -> list[Length]:
        """Those given, once they are checked, or else the usual ones: in millimetres if there is a scale."""
        scales = [ground.pixels_in_mm or 0 for ground in self.grounds]
        if not all(scales) and any(size.unit != "px" for size in given):
            raise SetupError("the recipe has no scale, so give --sizes in px")
        if len({size.unit for size in given}) > 1:
            raise SetupError("give all --sizes in px, or none")
        scale = statistics.median(scales) if all(scales) else None
        sizes = given or [mm(float(f"{size / scale:.2g}")) if scale else px(size) for size in USUAL_SIZES]
        fitting = [size for size in sizes if all(_fits(size, ground) for ground in self.grounds)]
        if not fitting or len(fitting) < len(given):
            raise SetupError(f"a defect must be from {SMALLEST} px to half of a picture's shorter side")
        return sorted(set(fitting))

    def run(
        self,
        kinds: Sequence[Kind],
        sizes: Sequence[Length],
        contrasts: Sequence[float],
        trials: int,
        progress: Callable[[int, int], None] = lambda *_: None,
        *,
        in_cell: int = TRIALS_IN_CELL,
    ) -> None:
        """The map has trials of its own, so that leaving out its blind cells does not pick the lucky ones."""
        zone, random, pixels = self.zone, self._random, self.typical.pixels
        grades = itertools.product(kinds, sizes, contrasts)
        graded = [self._plan(*grade, zone.anywhere(random)) for grade in grades for _ in range(trials)]
        plain = max([size for size in sizes if pixels(size) <= zone.cell_side], default=sizes[0])
        mapped = [
            self._plan(kind, plain, max(contrasts), zone.within(random, cell, pixels(plain)))
            for kind, cell, _ in itertools.product(kinds, zone.shares, range(in_cell))
        ]
        results = self._judged(graded + mapped, progress)
        self.graded, self.mapped = results[: len(graded)], results[len(graded) :]

        # Each trial that fell into a blind cell gets a stand-in outside them, so that both curves have as many.
        stand_ins = [
            self._plan(kind, trial.size, trial.contrast, zone.anywhere(random, without=blind))
            for kind, blind in ((kind, self.blind(kind.kind)) for kind in kinds)
            for trial in graded
            if trial.kind == kind.kind and trial.cell in blind and len(blind) < len(zone.shares)
        ]
        self.stand_ins = self._judged(stand_ins, progress)

    def cells(self, kind: str) -> dict[int, Rate]:
        own = sorted((each for each in self.mapped if each[0].kind == kind), key=lambda each: each[0].cell)
        return {cell: _found(results) for cell, results in itertools.groupby(own, lambda each: each[0].cell)}

    def blind(self, kind: str) -> set[int]:
        return {cell for cell, rate in self.cells(kind).items() if rate.share <= 0.5}

    def curve(self, kind: str, contrast: float, *, blind_areas: bool = True) -> dict[Length, Rate]:
        """How many were found at each size. Without the blind areas, it is empty if there is nothing else."""
        left_out = set() if blind_areas else self.blind(kind)
        results = self.graded if blind_areas else self.graded + self.stand_ins
        own = [each for each in results if (each[0].kind, each[0].contrast) == (kind, contrast)]
        own = sorted((each for each in own if each[0].cell not in left_out), key=lambda each: each[0].size)
        return {size: _found(results) for size, results in itertools.groupby(own, lambda each: each[0].size)}

    def _judged(self, trials: Sequence[Trial], progress: Callable[[int, int], None]) -> Results:
        order = sorted(range(len(trials)), key=lambda index: trials[index].ground)  # a picture is read once a batch
        verdicts = {}
        for index, verdict in zip(order, self.pool.map(_judge, self._batches(trials[i] for i in order)), strict=True):
            verdicts[index] = verdict
            progress(len(verdicts), len(trials))
        return [(trial, verdicts[index]) for index, trial in enumerate(trials)]

    def _plan(self, kind: Kind, size: Length, contrast: float, place: Place) -> Trial:
        ground = int(self._random.integers(len(self.grounds)))
        defect = kind.at(self.grounds[ground].pixels(size), self._random)
        return Trial(kind.kind, size, contrast, ground, defect, *place)

    def _batches(self, trials: Iterable[Trial]) -> Iterable[Batch]:
        for ground, own in itertools.groupby(trials, lambda trial: trial.ground):
            rest = list(own)
            for start in range(0, len(rest), TRIALS_AT_ONCE):
                yield Batch(self.grounds[ground], self.views, rest[start : start + TRIALS_AT_ONCE])


def reliable_from(curve: dict[Length, Rate]) -> Length | None:
    """The smallest size that is found 90 % of the time, as every larger one is. No curve is fitted: few reach 100 %."""
    return min(itertools.takewhile(lambda size: curve[size].share >= WANTED, reversed(curve)), default=None)


def _found(results: Iterable[tuple[Trial, Verdict]]) -> Rate:
    """An ERROR rejects the part too, but by accident."""
    verdicts = [verdict for _, verdict in results]
    return Rate(verdicts.count(Verdict.FAIL), len(verdicts))


def _fits(size: Length, ground: Ground) -> bool:
    return SMALLEST <= ground.pixels(size) <= min(ground.width, ground.height) / 2


def _judge(engines: Sequence[Engine], batch: Batch) -> list[Verdict]:
    return [engines[0].inspect(frames).verdict for frames in batch.frames()]


def _survey(engines: Sequence[Engine], task: tuple[list[Part], str]) -> list[Ground]:
    (parts, view), grounds = task, []
    camera = next(shot.camera for shot in engines[0].recipe.shots if shot.view == view)
    for part in parts:
        try:
            frames = part.frames()
        except InspectionError as error:
            grounds.append(Ground(part, str(error)))
            continue
        inspection, (height, width) = engines[0].inspect(frames), frames[view].pixels.shape[:2]
        objection = "" if inspection.verdict is Verdict.PASS else f"{inspection.verdict}: {inspection.reason}"
        grounds.append(Ground(part, objection, width, height, _pixels_in_mm(inspection, camera), inspection.runtime))
    return grounds


def _pixels_in_mm(inspection: Inspection, camera: str) -> float | None:
    """In the frame, at the middle of the first picture that has a scale."""
    for image in inspection.results.values():
        if isinstance(image, Image) and (grid := image.grid).to_mm is not None and grid.view == camera:
            steps = np.add([(0, 0), (1, 0), (0, 1)], (grid.width / 2, grid.height / 2))
            in_frame = grid.locate(steps, Grid.of_frame(1, 1, view=camera))
            areas = [abs(np.linalg.det(each[1:] - each[0])) for each in (in_frame, grid.measure(steps, "mm"))]
            return float(np.sqrt(areas[0] / areas[1]))
    return None
