"""Parts to judge again, from folders or from the records."""

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from passline import ErrorCode, Frame, Inspection, LostFrame, SetupError, Verdict, read_frame
from passline_hardware.cameras.files import PICTURE_SUFFIXES, Replay
from passline_hardware.cameras.recordings import cameras_replaying
from passline_plugins.records.pictures import Original
from passline_plugins.records.record import Query, Record

if TYPE_CHECKING:  # the workers have no use for a database library
    from passline_plugins.records.store import Store

Quality = Literal["good", "bad", ""]
MOST_AT_ONCE, BYTES_AT_ONCE = 32, 4_000_000
_REVIEWED: dict[tuple[Verdict, str | None], Quality] = {
    (Verdict.PASS, "confirmed"): "good",
    (Verdict.PASS, "disputed"): "bad",
    (Verdict.FAIL, "confirmed"): "bad",
    (Verdict.FAIL, "disputed"): "good",
}


class Judgement(NamedTuple):
    verdict: Verdict
    reason: str
    measurements: dict[str, dict[str, Any]]
    """As `inspect run --json` prints them."""
    runtime: str
    by_recipe: bool = True
    """False for an ERROR of the station's, such as a missed deadline, which says nothing about the part."""

    @staticmethod
    def of(inspection: Inspection) -> "Judgement":
        measurements = inspection.as_json()["measurements"]
        return Judgement(inspection.verdict, inspection.remark, measurements, inspection.runtime)

    @staticmethod
    def recorded(record: Record) -> "Judgement":
        measurements = {name: dict(vars(reading)) for name, reading in record.measurements.items()}
        by_recipe = record.verdict is not Verdict.ERROR or record.code == ErrorCode.STEP_FAILED
        return Judgement(record.verdict, record.reason, measurements, record.setup.runtime, by_recipe)


class Part(NamedTuple):
    name: str
    pictures: Mapping[str, Path | Original | str]
    """By view. A text says why there is no picture. Empty for a record whose pictures were not kept."""
    quality: Quality = ""
    """What people say that it is."""
    before: Judgement | None = None
    record: str = ""
    time: datetime | None = None

    def frames(self) -> dict[str, Any]:
        """Raises `InspectionError` if one cannot be had."""
        if not self.pictures:
            raise LostFrame("its pictures were not kept")
        return {view: _frame(picture) for view, picture in self.pictures.items()}


def _frame(picture: Path | Original | str) -> Frame:
    if isinstance(picture, str):
        raise LostFrame(picture)
    return read_frame(picture) if isinstance(picture, Path) else picture.frame()


def in_folder(folder: Path, views: Sequence[str], quality: Quality) -> list[Part]:
    """The parts that `inspect run --images` would find there, and in each folder inside it."""
    if not folder.is_dir():
        raise SetupError(f"there is no folder {folder}")
    parts = [part for each in _with_pictures(folder, set()) for part in _directly_in(each, views, quality)]
    if not parts:
        raise SetupError(f"there are no pictures in {folder}, or in a folder inside it")
    return parts


def _with_pictures(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Links are followed, but no folder comes twice."""
    if folder.resolve() in seen:
        return
    seen.add(folder.resolve())
    try:
        entries = sorted(each for each in folder.iterdir() if not each.name.startswith("."))
        inner = [each for each in entries if each.is_dir()]
    except OSError as error:
        raise SetupError(f"cannot open the folder {folder}: {error.strerror}") from None
    if any(each.suffix.lower() in PICTURE_SUFFIXES and not each.is_dir() for each in entries):
        yield folder
    for each in inner:
        yield from _with_pictures(each, seen)


def _directly_in(folder: Path, views: Sequence[str], quality: Quality) -> list[Part]:
    cameras = cameras_replaying(folder.absolute(), views).values()
    parts = []
    for files in zip(*(camera.pictures() for camera in cameras if isinstance(camera, Replay)), strict=True):
        name = files[0].name if isinstance(files[0], Path) else str(files[0].part)
        if len(views) > 1:
            name = re.sub(rf"(?i)_{re.escape(views[0])}\.[^.]*$", "", name)
        pictures = {
            view: each if isinstance(each, Path) else str(each) for view, each in zip(views, files, strict=True)
        }
        parts.append(Part(str(folder / name), pictures, quality))
    return parts


def in_store(store: "Store", query: Query, views: Sequence[str]) -> Iterator[Part]:
    for record in store.each(query):
        kept = store.originals(record.id) if record.has_pictures else {}
        if len(kept) == len(views) == 1 and "" in (*kept, *views):  # the only camera, with and without its name
            kept = dict(zip(views, kept.values(), strict=True))
        pictures = {view: kept.get(view, f"no picture is stored for '{view}'") for view in views if kept}
        yield Part(record.name, pictures, quality_of(record), Judgement.recorded(record), record.id, record.time)


def quality_of(record: Record) -> Quality:
    """Only a review tells. The old recipe's verdict is no evidence for itself."""
    return _REVIEWED.get((record.verdict, record.review), "")


def batches(parts: Iterable[Part], count: int, workers: int) -> Iterator[list[Part]]:
    """Large enough to be worth a message, and ever smaller towards the end, so that the workers finish together."""
    batch, size = list[Part](), 0
    for left, part in zip(itertools.count(count, -1), parts):
        batch.append(part)
        size += sum(len(each.data) for each in part.pictures.values() if isinstance(each, Original))
        if len(batch) >= min(MOST_AT_ONCE, left / (8 * workers)) or size >= BYTES_AT_ONCE:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
