"""The manager's pages."""

import math
from typing import Annotated, Any
from urllib.parse import urlencode

import fastapi
from fastapi import APIRouter, Depends, Form, Request, Response
from fastapi.responses import RedirectResponse

from passline import Verdict
from passline_plugins.records.record import Query
from passline_plugins.records.schema import MICROSECOND

from ..reporting import contents
from ..reporting.capability import Process, by_title, processes
from ..reporting.charts import control_chart
from ..reporting.document import Facts
from ..reporting.summaries import Trend
from . import api
from .access import Manager, manager
from .forms import Charting, NewReview, Paged
from .rendering import page
from .site import Here, Site

LATEST = 500
"""How many parts the page works out capability from. A report takes them all."""
MENUS = {
    "verdict": {verdict.value: verdict.value for verdict in Verdict},
    "review": {"confirmed": "Confirmed", "disputed": "Disputed"},
    "marginal": {"true": "Only", "false": "None"},
    "photos": {"true": "Only", "false": "None"},
}
"""The filters that offer a choice: for each value, what people see."""
router = APIRouter(dependencies=[Depends(manager)])


@router.get("/parts")
def parts(request: Request, site: Here, given: Paged) -> Response:
    values = {"found": api.search(site, given), "count": site.shared.count(given.query)}
    return page(request, "parts.html", **values, **_filter_bar(request, site))


@router.get("/parts/{id}")
def part(request: Request, site: Here, id: str) -> Response:
    record, store = site.find(id, anywhere=True)
    reviews = store.reviews(id)
    return page(
        request,
        "part.html",
        record=record,
        views=store.views(id) or site.own.views(id),
        facts=Facts(contents.part_facts(record)),
        results=contents.results(record),
        trace=Facts(contents.trace_facts(record)),
        reviews=reviews and contents.review_table(reviews),
    )


@router.post("/parts/{id}/reviews")
def review(site: Here, user: Manager, id: str, given: Annotated[NewReview, Form()]) -> Response:
    api.review(site, user, id, given)
    return RedirectResponse(f"/parts/{id}", 303)


@router.get("/quality")
def quality(request: Request, site: Here, given: Annotated[Charting, fastapi.Query()]) -> Response:
    query = given.query.for_yield()
    trend, latest = Trend(site.shared, query), []
    if trend.span:  # what lies outside it has been searched once already
        latest = site.shared.search(query.but(since=trend.span[0], until=trend.span[1] + MICROSECOND), LATEST)
    measured = processes(reversed(latest))
    choices = by_title(measured)
    # Unless one is asked for, the measurement that is nearest to its limits.
    chosen = given.chart if given.chart in choices else min(choices, key=lambda name: _cpk(choices[name]), default=None)
    return page(
        request,
        "quality.html",
        trend=trend,
        photos=contents.photos_left_out(site.shared, given.query),
        charts=contents.trend_charts(trend),
        capability=measured and contents.capability_table(measured),
        note=f"From the latest {len(latest):,} parts. {contents.CAPABILITY_NOTE}",
        choices=choices,
        chosen=chosen,
        control=chosen and control_chart(choices[chosen]),
        **_filter_bar(request, site),
    )


def _cpk(process: Process) -> float:
    cpk = process.indices(process.sigma_overall if process.is_series else process.sigma_within)[1]
    return math.inf if cpk is None else cpk


def _filter_bar(request: Request, site: Site) -> dict[str, Any]:
    typed = {name: text for name, text in request.query_params.items() if text and name in Query.model_fields}
    return {"typed": typed, "filters": urlencode(typed), "names": site.shared.names(), "menus": MENUS}
