"""Turns a template into a response."""

from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from fastapi import Request
from fastapi.responses import HTMLResponse

from ..reporting.contents import toned
from ..reporting.document import templates
from ..reporting.wording import when
from .access import form_token

TEMPLATES = templates(Path(__file__).with_name("templates"))


def _ago(time: datetime) -> str:
    seconds = (datetime.now(timezone.utc) - time).total_seconds()
    if seconds >= 3600:
        return when(time)
    return "just now" if seconds < 3 else f"{seconds:.0f} s ago" if seconds < 60 else f"{seconds // 60:.0f} min ago"


TEMPLATES.filters.update(when=when, toned=toned, ago=_ago, grouped="{:,}".format)


def page(request: Request, template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
    common = {
        "path": request.scope["path"],
        "user": getattr(request.state, "user", None),
        "station_name": request.app.state.site.settings.station,
        "csrftoken": form_token(request),
    }
    return HTMLResponse(TEMPLATES.get_template(template).render(common | values), status)
