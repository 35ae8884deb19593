"""How the commands show things to people."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console
    from rich.progress import Progress

STYLES = {
    "PASS": "bold green",
    "FAIL": "bold red",
    "ERROR": "bold yellow",
    "MEASURED": "bold blue",
    "marginal": "yellow",
}


def plain_console(*, stderr: bool = False) -> "Console":
    """One that takes nothing in a user's text for markup."""
    from rich.console import Console

    return Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=stderr)


def progress_bar(*, stderr: bool = False) -> "Progress":
    """A bar that keeps below what is printed, and is drawn only on a terminal."""
    from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

    console = plain_console(stderr=stderr)
    columns = BarColumn(), TimeRemainingColumn(), TextColumn("{task.description}", markup=False)
    return Progress(*columns, console=console, transient=True, disable=not console.is_terminal)


def printable(text: str) -> str:
    """A file's name must not be able to move the cursor or start a row."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)
