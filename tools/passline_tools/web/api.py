"""The JSON API and the files. The pages call the same functions."""

import math
import re
import tempfile
from collections.abc import Iterator
from datetime import datetime
from io import TextIOWrapper
from typing import Any
from urllib.parse import quote

from fastapi import APIRouter, Depends, HTTPException, Response
from fastapi.responses import StreamingResponse
from fastapi.security import HTTPBearer
from pydantic import BaseModel, Field

from passline import InspectionError
from passline_plugins.records.pictures import Original, as_jpeg, thumbnail
from passline_plugins.records.record import Record, Review

from ..recording.live import Live, ask
from ..recording.lot import LotFile
from ..reporting.contents import report_on, workpiece_report
from ..reporting.document import Report
from ..reporting.spreadsheet import ENCODING, write_csv
from ..reporting.summaries import Summary
from .access import Manager, Worker, manager
from .accounts import User
from .forms import Filtered, NewLot, NewReview, Paged, Upload, Uploaded
from .measuring import Measured
from .site import Here, Site

_DESCRIBED = Depends(HTTPBearer(auto_error=False))  # for /openapi.json: `admit` has checked the token already
floor = APIRouter(prefix="/api", tags=["workers and managers"], dependencies=[_DESCRIBED])
office = APIRouter(prefix="/api", tags=["managers"], dependencies=[_DESCRIBED, Depends(manager)])


class Page(BaseModel):
    parts: list[Record]
    next: str | None = Field(description="Pass it as `after` for the next page.")


class Totals(BaseModel):
    parts: int
    verdicts: dict[str, int]
    marginal: int
    yield_percent: float | None
    causes: dict[str, int]


@floor.get("/station", response_model_exclude={"overlay", "overlay_of"})
def station(site: Here) -> Live:
    """The state of this box's station, its alarms, and its latest part."""
    live = ask(site.settings.path)
    live.alarms = list(dict.fromkeys([*live.alarms, *site.forwarding.alarms]))
    return live


@floor.put("/lot", status_code=204)
def set_lot(site: Here, given: NewLot) -> None:
    """Name the lot of the parts that follow on this box's station."""
    try:
        LotFile(site.settings.path).enter(given.lot)
    except OSError as error:
        raise HTTPException(503, f"The lot cannot be stored: {error.strerror}.") from None


@floor.get("/recipes")
def recipes(site: Here) -> list[str]:
    """The recipes that can judge a photo."""
    return site.measuring.recipes


@floor.post("/measurements", status_code=201)
def measure(site: Here, user: Worker, upload: Uploaded) -> Record:
    """Judge a photo, and record the result."""
    measured = judge(site, user, upload)
    if measured.trouble:
        raise HTTPException(503, f"The result cannot be recorded: {measured.trouble}")
    return measured.record


def judge(site: Site, user: User, upload: Upload) -> Measured:
    names = site.measuring.recipes
    recipe, workpiece = (
        upload.recipe or (names[0] if len(names) == 1 else ""),
        upload.workpiece or upload.photo.filename,
    )
    details = upload.model_dump(include={"fixed_camera", "machine", "lot", "note"})
    return site.measuring.measure(upload.photo.file.read(), recipe, workpiece or "", worker=user.name, **details)


@floor.get("/parts/{id}/overlay.jpg", response_class=Response)
def overlay(site: Here, user: Worker, id: str, small: bool = False) -> Response:
    """What was found, drawn on the frames. A worker gets only those of this box's parts."""
    _, store = site.find(id, anywhere=user.role == "manager" and not small)
    if not (jpeg := store.overlay(id) or site.own.overlay(id)):
        raise HTTPException(404, "The pictures of this part were not kept.")
    return Response(thumbnail(jpeg) if small else jpeg, media_type="image/jpeg")


@office.get("/parts")
def search(site: Here, given: Paged) -> Page:
    """Search the records, newest first."""
    after = site.find(given.after, anywhere=True)[0] if given.after else None
    found = site.shared.search(given.query, given.limit + 1, after=after, oldest_first=given.oldest_first)
    return Page(parts=found[: given.limit], next=found[-2].id if len(found) > given.limit else None)


@office.get("/parts/{id}")
def part(site: Here, id: str) -> Record:
    return site.find(id, anywhere=True)[0]


@office.get("/parts/{id}/original", response_class=Response)
def original(site: Here, id: str, view: str = "") -> Response:
    """A camera's frame as PNG, or a photo as it was uploaded. `view` names one of several."""
    found = _original(site, id, view)
    return Response(found.data, media_type="application/octet-stream", headers=_saved_as(f"{id}{found.suffix}"))


@office.get("/parts/{id}/original.jpg", response_class=Response)
def preview(site: Here, id: str, view: str = "") -> Response:
    """The same for a screen."""
    try:
        return Response(as_jpeg(_original(site, id, view).frame().eight_bit()), media_type="image/jpeg")
    except InspectionError as error:
        raise HTTPException(422, str(error)) from None


@office.get("/parts/{id}/reviews")
def reviews(site: Here, id: str) -> list[Review]:
    return site.find(id, anywhere=True)[1].reviews(id)


@office.post("/parts/{id}/reviews", status_code=201)
def review(site: Here, user: Manager, id: str, given: NewReview) -> Review:
    """Confirm or dispute a result. The record itself stays as it is."""
    record, _ = site.find(id, anywhere=True)
    return site.shared.add_review(record.id, given.finding, user.name or "someone at the box", given.note)


@office.get("/parts/{id}/report.pdf", response_class=Response)
def part_report(site: Here, id: str) -> Response:
    record, store = site.find(id, anywhere=True)
    return _pdf(workpiece_report(store, [record]))


@office.get("/summary")
def summary(site: Here, given: Filtered) -> Totals:
    """Counts, yield and the reasons for rejects. Photos count only if `station` or `photos` asks for them."""
    found = Summary(site.shared.counts(given.query.for_yield()))
    share, causes = None if math.isnan(found.share) else found.share, dict(found.causes.most_common())
    return Totals(
        parts=found.parts, verdicts=found.verdicts, marginal=found.marginal, yield_percent=share, causes=causes
    )


@office.get("/report.pdf", response_class=Response)
def report(site: Here, given: Filtered) -> Response:
    """On a workpiece if the filters name one, and otherwise on the lot or whatever else they match."""
    return _pdf(report_on(site.shared, given.query))


@office.get("/parts.csv", response_class=Response)
def export(site: Here, given: Filtered) -> Response:
    """All that match, oldest first. It is complete before the first byte is sent, so a failure cannot cut it short."""
    file = tempfile.TemporaryFile("w+", encoding=ENCODING, newline="")  # noqa: SIM115 - `_drain` closes it
    write_csv(site.shared.each(given.query), file)
    file.seek(0)
    name = f"{given.lot or 'parts'} {datetime.now():%Y-%m-%d}.csv"
    return StreamingResponse(_drain(file), media_type="text/csv", headers=_saved_as(name))


def _drain(file: "TextIOWrapper[Any]") -> Iterator[bytes]:
    with file:
        yield from iter(lambda: file.buffer.read(2**20), b"")


def _original(site: Site, id: str, view: str) -> Original:
    originals = site.find(id, anywhere=True)[1].originals(id) or site.own.originals(id)
    if view not in originals and (view or len(originals) != 1):
        raise HTTPException(404, f"The views that are kept of this part: {', '.join(originals) or 'none'}.")
    return originals.get(view) or next(iter(originals.values()))


def _pdf(made: Report) -> Response:
    return Response(made.pdf(), media_type="application/pdf", headers=_saved_as(f"{made.title}.pdf"))


def _saved_as(name: str) -> dict[str, str]:
    safe = re.sub(r"[^\w .-]", "_", name).lstrip(" .")
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(safe)}"}
