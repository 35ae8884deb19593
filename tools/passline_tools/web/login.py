"""Signing in and out."""

import re
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from .access import COOKIE
from .accounts import LOGIN_LASTS
from .rendering import page
from .site import Here

router = APIRouter()
Field = Annotated[str, Form(max_length=2000)]


@router.get("/login")
def form(request: Request, next: str = "/") -> Response:
    return page(request, "login.html", next=next)


@router.post("/login")
def sign_in(request: Request, site: Here, name: Field = "", password: Field = "", next: Field = "/") -> Response:
    request.app.state.throttle.attempt(name, request.client.host if request.client else "")
    if not (user := site.accounts.check(name, password)):
        return page(request, "login.html", 401, next=next, name=name, message="The name or the password is wrong.")
    request.app.state.throttle.succeeded(name)
    response = RedirectResponse(next if re.fullmatch(r"/\w[!-~]*", next) else "/", 303)  # never to another site
    token, lasts = site.accounts.new_token(user, LOGIN_LASTS[user.role]), int(LOGIN_LASTS[user.role].total_seconds())
    response.set_cookie(COOKIE, token, lasts, secure=request.url.scheme == "https", httponly=True, samesite="lax")
    return response


@router.post("/logout")
def sign_out(request: Request, site: Here) -> Response:
    site.accounts.end(request.cookies.get(COOKIE, ""))
    response = RedirectResponse("/login", 303)
    response.delete_cookie(COOKIE)
    return response
