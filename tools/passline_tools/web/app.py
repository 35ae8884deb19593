"""Puts the pages and the API behind their guards."""

from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from fastapi import Depends, FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.middleware.base import RequestResponseEndpoint
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from passline import SetupError
from passline_plugins.records.database import StoreError

from ..reporting.contents import NothingFound
from . import api, floor, login, office
from .access import HEADERS, MOST_FORM_BYTES, MOST_UPLOAD_BYTES, UPLOADS, Throttle, admit, check_form_token
from .rendering import page
from .site import Site

NO_TELEMETRY: Any = {"tracing": False, "metrics": False, "logs": False, "auto_configure": False}


def create_app(site: Site, *, on_network: bool = False) -> FastAPI:
    """`site` must be open."""
    # FastAPI's own pages on the API would load their scripts from the internet.
    app = FastAPI(title="Passline", version=version("passline"), docs_url=None, redoc_url=None, telemetry=NO_TELEMETRY)
    app.state.site, app.state.throttle = site, Throttle()
    for router in api.floor, api.office, login.router, floor.router, office.router:
        app.include_router(router, dependencies=[Depends(check_form_token)], include_in_schema=router.prefix == "/api")
    styles = [("passline_tools.reporting", "static")]
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static"), packages=[*styles]))
    for kind in HTTPException, RequestValidationError, SetupError:
        app.add_exception_handler(kind, _refusal)

    # The last to be added is the first to see a request.
    app.add_middleware(_limit_body)

    @app.middleware("http")
    async def guard(request: Request, call_next: RequestResponseEndpoint) -> Response:
        try:
            app.state.throttle.request(request.client.host if request.client else "")
            request.state.user = await run_in_threadpool(admit, request, site.accounts, on_network=on_network)
            response = await call_next(request)
        except (HTTPException, StoreError) as error:
            response = _refusal(request, error)
        for name, value in HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    return app


def _limit_body(app: Any) -> Any:
    """For a request that does not state its length."""
    upload, form = (RequestBodyLimitMiddleware(app, most) for most in (MOST_UPLOAD_BYTES, MOST_FORM_BYTES))
    return lambda scope, *rest: (upload if scope.get("path") in UPLOADS else form)(scope, *rest)


def _refusal(request: Request, error: Exception) -> Response:
    headers = None
    if isinstance(error, HTTPException):
        status, message, headers = error.status_code, error.detail, error.headers
    elif isinstance(error, RequestValidationError):
        status, message = 422, "; ".join(f"{each['loc'][-1]}: {each['msg']}" for each in error.errors())
    elif isinstance(error, StoreError):
        known = getattr(request.state, "user", None)
        status, message = 503, f"The records cannot be reached: {error}" if known else "The records cannot be reached."
    else:
        status, message = 404 if isinstance(error, NothingFound) else 422, str(error)
    path, in_browser = request.scope["path"], "text/html" in request.headers.get("accept", "")
    if not in_browser:
        return JSONResponse({"detail": message}, status, headers)
    if status == 401:
        wanted = f"{path}?{request.url.query}".rstrip("?")
        return RedirectResponse(f"/login?{urlencode({'next': wanted})}" if request.method == "GET" else "/login", 303)
    response = page(request, "refusal.html", status, message=message)
    response.headers.update(headers or {})
    return response
