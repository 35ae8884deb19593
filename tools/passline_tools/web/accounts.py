"""Who may use the web station. Neither a password nor a token is stored, only its hash."""

import hashlib
import secrets
import threading
import unicodedata
from datetime import datetime, timedelta, timezone
from typing import Literal, NamedTuple

import argon2
import sqlalchemy as sql

from passline import SetupError
from passline_plugins.records.database import Database
from passline_plugins.records.schema import accounts, tokens

Role = Literal["worker", "manager"]
SHORTEST_PASSWORD, LONGEST_NAME = 10, 64
LOGIN_LASTS = {"worker": timedelta(days=30), "manager": timedelta(hours=12)}
"""An operator's screen hangs on a wall, where nobody can type."""


class User(NamedTuple):
    name: str
    role: Role


def canonical(name: str) -> str:
    """A phone starts a name with a capital, and ends it with a space."""
    return unicodedata.normalize("NFKC", name).strip().casefold()


class Accounts:
    def __init__(self, database: Database) -> None:
        self._database, self._hasher = database, argon2.PasswordHasher()
        self._hashing = threading.Lock()  # each hash takes 64 MB and the cores that the line needs

    def everyone(self) -> list[User]:
        with self._database.reading() as connection:
            return [User(row.name, row.role) for row in connection.execute(accounts.select().order_by(accounts.c.name))]

    def add(self, name: str, role: Role, password: str) -> None:
        """An account of that name is replaced, and its logins and tokens end."""
        if not (0 < len(name := canonical(name)) <= LONGEST_NAME and name.isprintable()):
            raise SetupError(f"a name is one line of 1 to {LONGEST_NAME} characters")
        if len(password) < SHORTEST_PASSWORD:
            raise SetupError(f"a password needs at least {SHORTEST_PASSWORD} characters")
        row = {"name": name, "role": role, "password": self._hasher.hash(_typed(password))}
        with self._database.writing() as connection:
            _forget(connection, name)
            connection.execute(accounts.insert(), row)

    def remove(self, name: str, *, even_last: bool = False) -> None:
        with self._database.writing() as connection:
            _forget(connection, self.named(name).name)
            if not even_last and not connection.execute(accounts.select()).first():
                raise SetupError(
                    f"'{name}' is the last account. Without one, whoever reaches the station on loopback is a "
                    "manager, and through a proxy that can be anyone. Add another first, or say --even-last"
                )

    def named(self, name: str) -> User:
        for user in self.everyone():
            if user.name == canonical(name):
                return user
        raise SetupError(f"there is no account called '{name}'")

    def check(self, name: str, password: str) -> User | None:
        """It takes as long for a name that does not exist."""
        with self._database.reading() as connection:
            row = connection.execute(accounts.select().where(accounts.c.name == canonical(name))).first()
        with self._hashing:
            if not row:
                self._hasher.hash(_typed(password))
                return None
            try:
                self._hasher.verify(row.password, _typed(password))
            except argon2.exceptions.VerificationError:
                return None
        return User(row.name, row.role)

    def new_token(self, user: User, lasts: timedelta | None = None) -> str:
        """For a browser's cookie. One that never ends is for the API, and replaces the account's last of that kind."""
        token, now = secrets.token_urlsafe(32), datetime.now(timezone.utc)
        ended = tokens.c.expires < now if lasts else tokens.c.expires.is_(None) & (tokens.c.account == user.name)
        with self._database.writing() as connection:
            connection.execute(tokens.delete().where(ended))
            row = {"sha256": _hash(token), "account": user.name, "expires": now + lasts if lasts else None}
            connection.execute(tokens.insert(), row)
        return token

    def holder(self, token: str) -> User | None:
        valid = tokens.c.expires.is_(None) | (tokens.c.expires > datetime.now(timezone.utc))
        holders = accounts.select().join(tokens, tokens.c.account == accounts.c.name)
        with self._database.reading() as connection:
            row = connection.execute(holders.where(tokens.c.sha256 == _hash(token), valid)).first()
        return User(row.name, row.role) if row else None

    def end(self, token: str) -> None:
        with self._database.writing() as connection:
            connection.execute(tokens.delete().where(tokens.c.sha256 == _hash(token)))


def _forget(connection: sql.Connection, name: str) -> None:
    connection.execute(tokens.delete().where(tokens.c.account == name))
    connection.execute(accounts.delete().where(accounts.c.name == name))


def _typed(password: str) -> bytes:
    """Keyboards differ in how they spell an accent."""
    return unicodedata.normalize("NFKC", password).encode(errors="replace")


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
