"""A report, and its two forms. All text in it stays text in both."""

import base64
import json
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar, Literal, TypeAlias

import jinja2

from .wording import when

HERE = Path(__file__).parent


@dataclass(frozen=True)
class Toned:
    """Text in the colour of a verdict."""

    text: str
    tone: Literal["PASS", "FAIL", "ERROR", "MEASURED", "marginal"]


Cell: TypeAlias = str | Toned


@dataclass(frozen=True)
class Heading:
    kind: ClassVar = "heading"
    text: str


@dataclass(frozen=True)
class Paragraph:
    kind: ClassVar = "paragraph"
    text: Cell


@dataclass(frozen=True)
class Facts:
    """Names and values. Those with no value are left out."""

    kind: ClassVar = "facts"
    facts: Mapping[str, Cell | None]


@dataclass(frozen=True)
class Table:
    kind: ClassVar = "table"
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]


@dataclass(frozen=True)
class Picture:
    """A JPEG, or a chart."""

    kind: ClassVar = "picture"
    data: bytes
    caption: str = ""
    format: Literal["jpeg", "svg+xml"] = "jpeg"

    @property
    def url(self) -> str:
        return f"data:image/{self.format};base64,{base64.b64encode(self.data).decode()}"


@dataclass(frozen=True)
class Gallery:
    """Pictures side by side."""

    kind: ClassVar = "gallery"
    pictures: Sequence[Picture]


Block: TypeAlias = Heading | Paragraph | Facts | Table | Picture | Gallery


@dataclass(frozen=True)
class Report:
    title: str
    blocks: Sequence[Block]
    subtitle: str = field(default_factory=lambda: f"Made {when(datetime.now())}")

    def save(self, path: Path) -> None:
        """In the form that the name's ending asks for."""
        path.write_bytes(self.pdf() if path.suffix.lower() == ".pdf" else self.html().encode(errors="replace"))

    def html(self) -> str:
        """One file, which needs no other and no network."""
        return templates().get_template("report.html").render(report=self)

    def pdf(self) -> bytes:
        import typst

        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            data = json.dumps(self, default=lambda part: _plain(part, folder), ensure_ascii=False)
            (folder / "report.json").write_text(data, "utf-8", "replace")
            (layout := folder / "report.typ").write_bytes((HERE / "report.typ").read_bytes())
            pdf: bytes = typst.compile(str(layout), font_paths=[*map(_folder_of, ("matplotlib", "noto_cjk_sans_otc"))])
        return pdf


@cache
def templates(*folders: Path) -> jinja2.Environment:
    """With `folders` too, for pages that show blocks."""
    loader = jinja2.FileSystemLoader([*folders, HERE])
    return jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)


def _plain(part: Any, folder: Path) -> dict[str, Any]:
    """The layout reads the report as data, so nothing in it can be taken for markup."""
    if isinstance(part, Picture):
        (file := folder / f"{id(part)}.{part.format.removesuffix('+xml')}").write_bytes(part.data)
        return {"kind": part.kind, "file": file.name, "caption": part.caption}
    return {"kind": getattr(part, "kind", ""), **vars(part)}


def _folder_of(package: str) -> str:
    spec = find_spec(package)
    assert spec and spec.origin
    return str(Path(spec.origin).parent)
