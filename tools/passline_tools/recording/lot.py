"""The lot that the records name, as the web station passes it to a run."""

import os
import threading
from contextlib import suppress
from pathlib import Path

from passline import SetupError
from passline_plugins.records.record import NAME_LENGTH


def checked_lot(lot: str) -> str:
    if len(lot := lot.strip()) > NAME_LENGTH or not lot.isprintable():
        raise SetupError(f"a lot is one line of at most {NAME_LENGTH} characters")
    return lot


class LotFile:
    """The lot that the operator last entered. It outlasts a restart."""

    def __init__(self, folder: Path) -> None:
        self._file = folder / "lot"
        self._seen: tuple[int, int] | None = None

    def enter(self, lot: str) -> None:
        draft = self._file.with_name(f"lot.{os.getpid()}.{threading.get_ident()}")
        try:
            draft.write_text(checked_lot(lot), "utf-8")
            draft.replace(self._file)
        finally:
            draft.unlink(missing_ok=True)

    def news(self) -> str | None:
        """The lot, if one was entered since the last call."""
        with suppress(OSError):
            stat = self._file.stat()
            if (stamp := (stat.st_ino, stat.st_mtime_ns)) != self._seen:
                lot, self._seen = self._file.read_text("utf-8", "replace").strip(), stamp
                return lot
        return None
