"""`inspect serve`"""

import gc
import logging
import os
import socket
import ssl
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from passline import SetupError, load_recipe

from .extras import require
from .options import recipe_file, station_beside
from .stored import HERE, station_with_records

NICENESS = 10
"""A station on the same box goes first."""


def serve(
    recipe_paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[RECIPE]...", help="Recipes for photos, if not the station's own."),
    ] = None,
    station_path: Annotated[
        Path | None, typer.Option("--station", help="The station file, if not beside the recipe or in this folder.")
    ] = None,
    host: Annotated[str, typer.Option(help="The address to listen on. 0.0.0.0 is the whole network.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
    certificate: Annotated[Path | None, typer.Option("--cert", help="A certificate for HTTPS, in PEM.")] = None,
    key: Annotated[Path | None, typer.Option(help="Its private key, if that is a file of its own.")] = None,
    plain: Annotated[bool, typer.Option("--plain-http", help="Serve a network without HTTPS.")] = False,
) -> None:
    """Serve the operator's screen, measuring with a phone, the manager's pages and the API."""
    require("web")
    import uvicorn

    from ..web.access import is_loopback
    from ..web.app import create_app
    from ..web.site import Site

    station_path = station_path or station_beside(recipe_paths[0] if recipe_paths else None) or HERE
    station, settings = station_with_records(station_path)
    if recipe_paths:
        recipes = [load_recipe(recipe_file(path), (), station.calibrations) for path in recipe_paths]
        if several := [recipe for recipe in recipes if len(recipe.views) > 1]:
            raise SetupError(f"{several[0].path} needs {len(several[0].views)} pictures of a part, and a photo is one")
    else:
        beside = recipe_file(station_path if station_path.is_dir() else station_path.parent)
        own = [*([load_recipe(beside, (), station.calibrations)] if beside.exists() else []), *station.recipes.values()]
        recipes = [recipe for recipe in own if len(recipe.views) == 1]
    if certificate or key:
        _check_certificate(certificate, key)
    on_network = not is_loopback(host)

    os.nice(NICENESS)
    with Site(station, settings, recipes) as site:
        if on_network and not site.accounts.everyone():
            raise SetupError("serving a network needs accounts. Add one: inspect account add NAME --role manager")
        if on_network and not certificate and not plain:
            raise SetupError("passwords would cross the network in the clear. Give --cert and --key, or --plain-http")
        app = create_app(site, on_network=on_network)
        config = uvicorn.Config(
            app,
            ssl_certfile=certificate,
            ssl_keyfile=key,
            log_config=None,
            access_log=False,
            timeout_graceful_shutdown=5,
        )
        logging.getLogger("python_multipart").setLevel(logging.ERROR)
        with _listen(host, port) as listener, suppress(KeyboardInterrupt):
            where = f"{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
            print(f"Serving {settings.station} at http{'s' * bool(certificate)}://{where}", flush=True)
            gc.freeze()  # a full collection over all that was imported would cost some page 130 ms
            uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise SetupError(f"cannot listen on {host}, port {port}: {error.strerror}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer waits 40 ms for an acknowledgement
    return listener


def _check_certificate(certificate: Path | None, key: Path | None) -> None:
    if not certificate:
        raise SetupError("--key needs --cert")
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key)
    except OSError as error:
        raise SetupError(f"--cert and --key are not a certificate and its key, in PEM: {error.strerror}") from None
