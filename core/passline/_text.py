"""Files that people write, and the names that they type in them."""

import stat
import unicodedata
from pathlib import Path

from ._errors import SetupError

MOST_TEXT_BYTES = 50_000_000


def read_bytes(path: Path, most: int = MOST_TEXT_BYTES) -> bytes:
    """A file's contents, for a parser that knows its format's encodings. Raises `SetupError`."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):  # a pipe or a device may never end
            raise SetupError(f"{path}: this is {'a folder' if path.is_dir() else 'not an ordinary file'}")
        if status.st_size > most:
            raise SetupError(f"{path}: the file is larger than {most // 10**6} MB, which is the limit")
        return path.read_bytes()
    except OSError as error:
        raise SetupError(f"{path}: {error.strerror}") from None


def read_text(path: Path) -> str:
    """A file of plain text in UTF-8, with or without a byte order mark. Raises `SetupError`."""
    try:
        return read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise SetupError(
            f"{path}:{line}: this is not UTF-8 text. Save it as UTF-8, or from Excel as CSV UTF-8"
        ) from None


def folded(name: str) -> str:
    """The same for names that differ only in letter case, in spacing, or in how an accent is stored."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
