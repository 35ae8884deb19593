"""The `inspect` command."""

import logging
import signal
import sys
from functools import partial
from importlib import import_module
from typing import Any

import typer
from typer.core import TyperGroup

from passline import SetupError, silence_opencv

BAD_CALL = 2
COMMANDS = (
    *("run", "check", "new", "steps", "schema", "doctor", "calibrate", "reference", "serve", "report", "replay"),
    *("model", "plc", "account", "study"),
)
"""Each is a module, with a function of its own name, or with an `app` of several commands."""


class OnDemand(TyperGroup):
    """Imports only the command that is called, since the others would slow its start."""

    def list_commands(self, ctx: Any) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        loaded = _typer()
        for name in [cmd_name] if cmd_name in COMMANDS else COMMANDS:  # a misspelt one needs them all for its hint
            module = import_module(f".{name}", __name__)
            if hasattr(module, "app"):
                loaded.add_typer(module.app, name=name)
            else:
                loaded.command()(getattr(module, name))
        self.commands.update(typer.main.get_group(loaded).commands)
        return self.commands.get(cmd_name)


_typer = partial(typer.Typer, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode="markdown")
app = _typer(
    cls=OnDemand,
    callback=lambda: None,
    help="Passline: inspect parts by a recipe, and tell a PLC the verdict.",
    no_args_is_help=True,
)


def main() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s: %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    logging.getLogger("passline").setLevel(logging.INFO)
    silence_opencv()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a service is stopped as a person stops it
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]  # for file names in another encoding
    try:
        app()
    except SetupError as error:
        print(error, file=sys.stderr)
        sys.exit(BAD_CALL)
    except OSError as error:
        print(f"{error.filename}: {error.strerror}" if error.filename else error, file=sys.stderr)
        sys.exit(BAD_CALL)
