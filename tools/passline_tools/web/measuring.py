"""Judges an uploaded photo, by the engine that judges a camera's frames."""

import threading
import time
from collections.abc import Sequence
from concurrent import futures
from contextlib import ExitStack
from typing import NamedTuple

from fastapi import HTTPException
from typing_extensions import Self

from passline import Engine, InspectionError, Recipe, RecordSettings, SetupError, Station, Verdict
from passline_plugins.records.database import StoreError
from passline_plugins.records.pictures import Evidence, Original
from passline_plugins.records.record import PHOTOS, Record, Setup, new_id
from passline_plugins.records.store import Store

from ..overlay import overlay_jpeg

MOST_WAITING, PATIENCE = 8, 60
ADVICE = {
    "saturated": "Switch off the flash, and keep lamps from mirroring in the part.",
    "blank": "Give the part more light, and see that nothing covers the lens.",
    "marker": "Get the whole marker into the picture, flat on the part, with nothing else of its colour in view.",
    "border": "Step back until there is room all round the part.",
}
FIXED_SCALE = (
    "This recipe has a fixed scale or calibration, so from another camera or distance it could pass a bad part. "
    "For a hand-held photo, use a recipe that takes its scale from a marker. If the picture is from the station's "
    "own fixed camera, tick that box, or send fixed_camera=true."
)
GENERAL_ADVICE = "Hold the camera still and square to the part, with all of it in view and evenly lit."


class Measured(NamedTuple):
    record: Record
    overlay: bytes
    trouble: str
    """Why it is not stored."""


class Measuring:
    """One photo at a time, so that uploads take no more than a share of the box."""

    def __init__(self, station: Station, settings: RecordSettings, recipes: Sequence[Recipe], store: Store) -> None:
        self._settings, self._store = settings, store
        self._engines: dict[str, Engine] = {}
        for recipe in recipes:
            other = self._engines.setdefault(recipe.name, station.engine_for(recipe)).recipe
            if other.path.resolve() != recipe.path.resolve():
                raise SetupError(f"{other.path} and {recipe.path} would both be called '{recipe.name}'. Rename one")
        self._places = threading.Semaphore(MOST_WAITING)

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            for engine in self._engines.values():
                stack.enter_context(engine).warm_up()
            self._worker = futures.ThreadPoolExecutor(1)
            stack.callback(self._worker.shutdown, wait=False, cancel_futures=True)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @property
    def recipes(self) -> list[str]:
        return list(self._engines)

    @property
    def need_fixed_camera(self) -> list[str]:
        return [name for name, engine in self._engines.items() if engine.recipe.has_fixed_scale]

    def measure(self, photo: bytes, recipe: str, workpiece: str, *, fixed_camera: bool, **details: str) -> Measured:
        if recipe not in self._engines:
            raise HTTPException(422, f"Choose one of these recipes: {', '.join(self.recipes) or 'there are none'}.")
        if recipe in self.need_fixed_camera and not fixed_camera:
            raise HTTPException(422, FIXED_SCALE)
        if not self._places.acquire(blocking=False):
            raise HTTPException(503, "Too many photos are waiting. Try again in a moment.")
        job = self._worker.submit(self._measure, Original(photo), self._engines[recipe], workpiece, details)
        job.add_done_callback(lambda _: self._places.release())
        try:
            return job.result(PATIENCE)
        except futures.TimeoutError:
            job.cancel()
            raise HTTPException(503, f"The photo was not judged within {PATIENCE} s.") from None

    def _measure(self, photo: Original, engine: Engine, workpiece: str, details: dict[str, str]) -> Measured:
        start, recipe, station = time.perf_counter(), engine.recipe, self._settings.station
        try:
            frame = photo.frame()
        except InspectionError as error:
            raise HTTPException(422, f"This photo cannot be used: {error}. Send a JPEG or HEIC.") from None
        inspection = engine.inspect(frame, workpiece)
        inspection.ms = 1000 * (time.perf_counter() - start)
        # Under a name of their own, since another camera's values do not belong in the line's yield or charts.
        where = {"id": new_id(inspection.triggered), "station": station + PHOTOS, **details}
        record = Record.of(inspection, recipe, Setup.of(recipe, inspection.runtime), **where)
        evidence = Evidence(overlay_jpeg(recipe, inspection), {recipe.views[0]: photo})
        try:
            self._store.add_evidence({record.id: evidence}, station, self._settings.quota)
            self._store.add([record])
        except StoreError as error:
            return Measured(record, evidence.overlay, str(error))
        return Measured(self._store.get(record.id) or record, evidence.overlay, "")


def advice(record: Record) -> str:
    """What to do differently, for a photo that could not be judged."""
    if record.verdict is not Verdict.ERROR or not record.station.endswith(PHOTOS):
        return ""
    return next((text for word, text in ADVICE.items() if word in record.reason), GENERAL_ADVICE)
