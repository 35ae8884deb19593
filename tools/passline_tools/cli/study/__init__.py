"""`inspect study`"""

import typer

from . import detectability, gauge

app = typer.Typer(
    help="Find how small a defect a recipe sees, or how far its numbers can be trusted.", no_args_is_help=True
)
app.command()(detectability.detectability)
app.command()(gauge.gauge)
