"""Reports are written aside, so that a failure leaves no half of one and spares the earlier one."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from passline import SetupError

from .extras import require


@contextmanager
def drafts(out: Path, endings: Sequence[str] = (".html", ".pdf")) -> Iterator[Path]:
    """A folder whose files land beside `out` if all goes well."""
    if (ending := out.suffix.lower()) not in endings or out.is_dir():
        raise SetupError(f"--out {out} must be a file that ends in {' or '.join(endings)}")
    if ending == ".pdf":
        require("web")
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=out.parent) as folder:
        yield Path(folder)
        for draft in Path(folder).iterdir():
            draft.replace(out.with_name(draft.name))
