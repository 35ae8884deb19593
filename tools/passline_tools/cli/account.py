"""`inspect account`"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from .extras import require
from .stored import HERE, StationPath, station_with_records

if TYPE_CHECKING:
    from ..web.accounts import Accounts

app = typer.Typer(help="Manage who may use the web station.", no_args_is_help=True)
Name = Annotated[str, typer.Argument(metavar="NAME")]


@app.command()
def add(
    name: Name,
    role: Annotated[Literal["worker", "manager"], typer.Option(help="A manager also sees the records.")] = "worker",
    station_path: StationPath = HERE,
) -> None:
    """Add an account, or replace one. It asks for the password, or reads it from standard input."""
    accounts = _accounts(station_path)
    if sys.stdin.isatty():
        password = typer.prompt("Password", hide_input=True, confirmation_prompt=True)
    else:
        password = sys.stdin.readline().rstrip("\r\n")
    accounts.add(name, role, password)
    print(f"{accounts.named(name).name} is a {role}.")


@app.command()
def remove(
    name: Name,
    even_last: Annotated[
        bool, typer.Option("--even-last", help="Remove the last one too, so that localhost needs no login.")
    ] = False,
    station_path: StationPath = HERE,
) -> None:
    """Remove an account, with its logins and its token."""
    _accounts(station_path).remove(name, even_last=even_last)


@app.command("list")
def list_(station_path: StationPath = HERE) -> None:
    """List the accounts."""
    for user in _accounts(station_path).everyone():
        print(f"{user.role:8} {user.name}")


@app.command()
def token(name: Name, station_path: StationPath = HERE) -> None:
    """Print a token for the API, with the account's role. Its earlier token ends."""
    accounts = _accounts(station_path)
    print(accounts.new_token(accounts.named(name)))


def _accounts(station_path: Path) -> "Accounts":
    require("web")
    from passline_plugins.records.database import Database

    from ..web.accounts import Accounts

    return Accounts(Database(station_with_records(station_path)[1].path))
