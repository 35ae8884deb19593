"""The pages for the shop floor: the operator's screen, and measuring with a phone."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Form, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from passline_plugins.records.database import StoreError
from passline_plugins.records.record import Query, Record

from ..reporting.contents import results
from ..reporting.document import Picture
from ..reporting.summaries import Summary
from . import api
from .access import Worker
from .forms import NewLot, Uploaded
from .measuring import advice
from .rendering import page
from .site import Here, Site

RECENT_REJECTS = 4
router = APIRouter()


@router.get("/")
def operator(request: Request, site: Here) -> Response:
    return page(request, "operator.html", **_screen(site))


@router.get("/live")
def live(request: Request, site: Here) -> Response:
    return page(request, "live.html", **_screen(site))


def _screen(site: Site) -> dict[str, Any]:
    live, start = api.station(site), site.shift_start(datetime.now())
    if not site.station.records:
        live.alarms.append("the station file has no `records:`, so a run shows nothing here")
    here = Query(station=site.settings.station, since=start)
    try:
        shift, rejects = Summary(site.own.counts(here)), site.own.rejects(here, RECENT_REJECTS)
    except StoreError as error:  # the verdict and the alarms matter most just then
        shift, rejects, live.alarms = Summary([]), [], [*live.alarms, str(error)]
    return {"live": live, "start": start, "shift": shift, "rejects": rejects}


@router.post("/lot")
def set_lot(site: Here, given: Annotated[NewLot, Form()]) -> Response:
    api.set_lot(site, given)
    return RedirectResponse("/", 303)


@router.get("/measure")
def form(request: Request, site: Here) -> Response:
    return page(request, "measure.html", measuring=site.measuring, given=request.query_params)


@router.post("/measure")
def measure(request: Request, site: Here, user: Worker, upload: Uploaded) -> Response:
    try:
        record, overlay, trouble = api.judge(site, user, upload)
    except HTTPException as refusal:
        values = {"measuring": site.measuring, "given": dict(upload), "message": refusal.detail}
        return page(request, "measure.html", refusal.status_code, **values)
    if trouble:
        return _result(request, record, Picture(overlay).url, f"This result is not recorded: {trouble}")
    return RedirectResponse(f"/measure/{record.id}", 303)


@router.get("/measure/{id}")
def result(request: Request, site: Here, id: str) -> Response:
    record, store = site.find(id, anywhere=False)
    overlay = store.overlay(id)
    return _result(request, record, Picture(overlay).url if overlay else "")


def _result(request: Request, record: Record, overlay: str, message: str = "") -> Response:
    values = {"overlay": overlay, "results": results(record), "advice": advice(record), "message": message}
    return page(request, "result.html", record=record, **values)
