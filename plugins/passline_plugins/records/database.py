"""Connections to SQLite or PostgreSQL. All that differs between the two is here."""

import fcntl
import logging
import os
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import sqlalchemy as sql
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import SQLAlchemyError

from passline import SetupError

from .schema import REVISION

FILE = "records.db"
RESERVE = 500_000_000
PATIENCE = 5
"""Seconds to wait for a lock, or for a server that has fallen silent."""


class StoreError(SetupError):
    """The store cannot be reached or written. That may pass."""


class Database:
    """It connects when first used, and brings the tables up to date then."""

    def __init__(self, where: Path | str) -> None:
        """`where` is a folder, or a PostgreSQL URL."""
        self._folder = where if isinstance(where, Path) else None
        self._engine = _sqlite(where) if isinstance(where, Path) else _postgresql(where)
        self._current, self._migrating = False, threading.Lock()
        url = self._engine.url
        self.name = str(self._folder or f"the database {url.database or ''} on {url.host or 'this box'}")

    def close(self) -> None:
        self._engine.dispose()
        self._current = False

    @property
    def is_nearly_full(self) -> bool:
        """Whether the disk of a store in a folder is."""
        with suppress(OSError):
            if self._folder:
                disk = shutil.disk_usage(self._folder)
                return disk.free < min(RESERVE, disk.total / 20)
        return False

    def on_connect(self, listener: Callable[[], None]) -> None:
        sql.event.listen(self._engine, "connect", lambda *_: listener())

    @contextmanager
    def reading(self) -> Iterator[sql.Connection]:
        with self._prepared(), self._engine.begin() as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sql.Connection]:
        """One transaction."""
        with self._prepared(), self._alone(), self._engine.begin() as connection:
            if self._folder:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def insert(self, table: sql.Table) -> sqlite.Insert | postgresql.Insert:
        """An INSERT that can say what to do on a conflict."""
        return sqlite.insert(table) if self._folder else postgresql.insert(table)

    @contextmanager
    def _prepared(self) -> Iterator[None]:
        try:
            if not self._current:
                self._prepare()
            yield
        except (SQLAlchemyError, OSError) as error:
            cause = str(getattr(error, "orig", None) or getattr(error, "strerror", None) or error)
            raise StoreError(f"{self.name}: {cause.strip().splitlines()[0]}") from error

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """Before 3.51.3, SQLite can corrupt its file if one connection writes while another's commit checkpoints.

        Its own lock is given up before the checkpoint, so writers take turns by a lock on the folder.
        """
        with ExitStack() as stack:
            if self._folder:
                stack.callback(os.close, folder := os.open(self._folder, os.O_RDONLY))
                end = time.monotonic() + PATIENCE
                while not try_lock(folder):
                    if time.monotonic() > end:
                        raise TimeoutError("database is locked")
                    time.sleep(0.002)
            yield

    def _prepare(self) -> None:
        if self._folder:
            self._folder.mkdir(0o750, parents=True, exist_ok=True)
        with self._migrating, self._engine.begin() as connection:
            known = sql.inspect(connection).has_table("alembic_version")
            if not known or connection.scalar(sql.text("SELECT version_num FROM alembic_version")) != REVISION:
                # Stations that start together take turns, and a crash leaves no half of a schema.
                connection.exec_driver_sql("BEGIN IMMEDIATE" if self._folder else "SELECT pg_advisory_xact_lock(22017)")
                self._migrate(connection)
        self._current = True

    def _migrate(self, connection: sql.Connection) -> None:
        from alembic import command, config, util

        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", f"{__package__}:migrations")
        try:
            command.upgrade(settings, "head")
        except util.CommandError:
            raise StoreError(f"{self.name} was written by a later Passline. Upgrade this one") from None


def try_lock(descriptor: int) -> bool:
    """Whether this open file now has the lock. Closing it gives that up."""
    with suppress(BlockingIOError):
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False


def _sqlite(folder: Path) -> sql.Engine:
    url = sql.URL.create("sqlite", database=str(folder.absolute() / FILE))
    engine = sql.create_engine(url, connect_args={"timeout": PATIENCE}, max_overflow=-1)

    @sql.event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        for pragma in "journal_mode=WAL", "synchronous=FULL", "journal_size_limit=64000000", "secure_delete=FAST":
            connection.execute(f"PRAGMA {pragma}")

    return engine


def _postgresql(url: str) -> sql.Engine:
    if not find_spec("psycopg"):
        raise SetupError("PostgreSQL needs a driver. In Passline's source folder, run: pip install '.[postgres]'")
    logging.getLogger("sqlalchemy.pool").setLevel(logging.CRITICAL)  # a lost connection is reported in our words
    waits = {"connect_timeout": PATIENCE, "tcp_user_timeout": 4000 * PATIENCE, "keepalives_idle": PATIENCE}
    address = sql.make_url(url).set(drivername="postgresql+psycopg")
    # A plan that was prepared for one filter's values can be very slow for another's.
    options = {"prepare_threshold": None, "client_encoding": "utf8"}
    return sql.create_engine(address, connect_args=waits | options, pool_pre_ping=True)
