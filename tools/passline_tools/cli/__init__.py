"""The `inspect` command."""

import logging
import signal
import sys

import cv2
import typer

from passline import SetupError

from . import (
    account,
    calibrate,
    check,
    doctor,
    model,
    new,
    plc,
    reference,
    replay,
    report,
    run,
    schema,
    serve,
    steps,
    study,
)

BAD_CALL = 2

app = typer.Typer(
    help="Passline: inspect parts by a recipe, and tell a PLC the verdict.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
)
for command in (
    *(run.run, check.check, new.new, steps.steps, schema.schema, doctor.doctor),
    *(calibrate.calibrate, reference.reference, serve.serve, report.report, replay.replay),
):
    app.command()(command)
for name, group in {"model": model, "plc": plc, "account": account, "study": study}.items():
    app.add_typer(group.app, name=name)


def main() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s: %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    logging.getLogger("passline").setLevel(logging.INFO)
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # a damaged picture is reported in our words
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
