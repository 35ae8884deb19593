"""Who is asking, and whether they may. Every request passes `admit` before its body is read."""

import hashlib
import ipaddress
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import Depends, HTTPException, Request
from itsdangerous import Signer
from limits import parse, storage, strategies

from .accounts import Accounts, User, canonical

COOKIE = "passline_login"
PUBLIC = ("/login", "/static/")
UPLOADS = ("/measure", "/api/measurements")
MOST_UPLOAD_BYTES, MOST_FORM_BYTES = 50_000_000, 64_000
LOCAL_USER = User("", "manager")
"""Whoever sits at the box, as long as it has no accounts."""
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data: blob:; frame-ancestors 'none'; form-action 'self'; base-uri 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def admit(request: Request, accounts: Accounts, *, on_network: bool) -> User | None:
    """Returns None only on a path that anyone may see."""
    headers, path = request.headers, request.scope["path"]
    if _from_another_site(request):
        raise HTTPException(403, "This request came from another site's page.")
    if not on_network and not accounts.everyone():
        # Another site can point a name of its own at 127.0.0.1, and a proxy brings the whole network here.
        relayed = any(name in headers for name in ("forwarded", "x-forwarded-for", "x-real-ip"))
        if relayed or not is_loopback(_split(f"//{headers.get('host', '')}")[0]):
            raise HTTPException(403, "Without accounts, this station can be opened only as localhost.")
        user: User | None = LOCAL_USER
    else:
        user = accounts.holder(_bearer(request) or request.cookies.get(COOKIE, ""))
    if not user and not path.startswith(PUBLIC):
        raise HTTPException(401, "Sign in, or send a token.", {"WWW-Authenticate": "Bearer"})
    most = MOST_UPLOAD_BYTES if path in UPLOADS else MOST_FORM_BYTES
    if int(headers.get("content-length", 0)) > most:
        limit = f"{most // 10**6} MB" if path in UPLOADS else f"{most // 1000} kB"
        raise HTTPException(413, f"This is too large: the limit is {limit}.")
    return user


def _from_another_site(request: Request) -> bool:
    """By what browsers say of a request, which no page can alter. A link from elsewhere may still be followed."""
    headers, reading = request.headers, request.method in ("GET", "HEAD")
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none") and not (reading and headers.get("sec-fetch-dest") == "document")
    return "origin" in headers and _split(headers["origin"])[1] != headers.get("host")


def form_token(request: Request) -> str:
    """A second defence against forged requests: only a page of this login can know it."""
    return _signer(request).get_signature(b"form").decode()


async def check_form_token(request: Request) -> None:
    by_cookie = request.state.user not in (None, LOCAL_USER) and not _bearer(request)
    if not by_cookie or request.method in ("GET", "HEAD") or request.scope["path"] == "/login":
        return
    if not _signer(request).verify_signature(b"form", str((await request.form()).get("csrftoken"))):
        raise HTTPException(403, "This form is out of date. Load the page again, and send it anew.")


def _signer(request: Request) -> Signer:
    return Signer(request.cookies.get(COOKIE, "no login"), digest_method=hashlib.sha256)


def _bearer(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token if scheme.lower() == "bearer" else ""


def _split(url: str) -> tuple[str | None, str]:
    try:
        parts = urlsplit(url)
    except ValueError:
        return None, ""
    return parts.hostname, parts.netloc


def _worker(request: Request) -> User:
    user: User = request.state.user
    return user


def manager(user: Annotated[User, Depends(_worker)]) -> User:
    if user.role != "manager":
        raise HTTPException(403, "Only a manager can see this.")
    return user


Worker = Annotated[User, Depends(_worker)]
"""Anyone who was admitted."""
Manager = Annotated[User, Depends(manager)]


class Throttle:
    """Limits the requests from one address, its guesses at passwords, and the guesses at one name."""

    REQUESTS = parse("1000 per 10 seconds")
    FOR_A_NAME, FROM_AN_ADDRESS = parse("5 per minute"), parse("30 per 10 minutes")

    def __init__(self) -> None:
        self._limiter = strategies.MovingWindowRateLimiter(storage.MemoryStorage())

    def request(self, address: str) -> None:
        if not self._limiter.hit(self.REQUESTS, address):
            raise HTTPException(429, f"Too many requests: the limit is {self.REQUESTS}s.", {"Retry-After": "10"})

    def attempt(self, name: str, address: str) -> None:
        """It counts before the password is checked, so that guesses side by side gain nothing."""
        if not (
            self._limiter.hit(self.FROM_AN_ADDRESS, address) and self._limiter.hit(self.FOR_A_NAME, canonical(name))
        ):
            raise HTTPException(429, "Too many attempts. Wait a few minutes.", {"Retry-After": "60"})

    def succeeded(self, name: str) -> None:
        self._limiter.clear(self.FOR_A_NAME, canonical(name))
