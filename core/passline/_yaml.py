"""YAML read into nodes that remember where they were written."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, MappingNode, SequenceNode
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from ._errors import SetupError

MAX_BYTES = 1_000_000
MAX_NODES = 100_000
MAX_DEPTH = 40


@dataclass(frozen=True, order=True)
class Place:
    """A position in a file, or a command-line option if it has no line."""

    source: str
    folder: Path
    line: int = 0
    column: int = 0

    def __str__(self) -> str:
        return f"{self.source}:{self.line}:{self.column}" if self.line else self.source


class Text(str):
    """A string that knows its file's folder, in case it turns out to be a relative path."""

    folder: Path

    def as_path(self) -> Path:
        return self.folder / self.replace("\\", "/")


@dataclass
class Node:
    """A scalar, a list of nodes or a dict of nodes."""

    value: Any
    place: Place
    key_place: Place | None = None

    @property
    def entries(self) -> dict[str, "Node"]:
        return self.value if isinstance(self.value, dict) else {}

    @property
    def items(self) -> list["Node"]:
        return self.value if isinstance(self.value, list) else []

    @property
    def start(self) -> Place:
        """Where the entry begins: at its key, if it has one."""
        return self.key_place or self.place

    @property
    def named_settings(self) -> tuple[str, "Node"] | None:
        """The two halves of `name` or `name: {...}`, which is how steps and devices are written."""
        if isinstance(self.value, str):
            return self.value, Node(None, self.place)
        return next(iter(self.entries.items())) if len(self.entries) == 1 else None

    def child(self, key: str) -> "Node":
        """The entry `key`, or an empty node here."""
        return self.entries.get(key) or Node(None, self.place)

    def at(self, path: Sequence[str | int]) -> "Node":
        """The deepest node that exists along `path`."""
        children: dict[Any, Node] = {**self.entries, **dict(enumerate(self.items))}
        return children[path[0]].at(path[1:]) if path and path[0] in children else self

    def plain(self) -> Any:
        if isinstance(self.value, dict):
            return {key: node.plain() for key, node in self.value.items()}
        if isinstance(self.value, list):
            return [node.plain() for node in self.value]
        if isinstance(self.value, str):
            text = Text(self.value)
            text.folder = self.place.folder
            return text
        return self.value


def read_yaml(path: Path) -> Node:
    """Read a file of settings."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise SetupError(f"{path}: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise SetupError(f"{path}: the file is larger than {MAX_BYTES // 10**6} MB")
    root = parse_yaml(data, Place(str(path), path.parent, 1, 1))
    if not root.entries:
        raise SetupError(f"{root.place}: expected settings, one `key: value` to a line")
    return root


def parse_yaml(data: bytes | str, origin: Place) -> Node:
    yaml = YAML(typ="safe", pure=True)
    try:
        root = yaml.compose(data)
        return Node(None, origin) if root is None else _Builder(yaml, origin).build(root, 0)
    except MarkedYAMLError as error:
        problem = "indent with spaces, not tabs" if "'\\t'" in error.problem else error.problem
        if isinstance(data, bytes) and "\N{NO-BREAK SPACE}".encode() in data:
            problem += ". The file holds no-break spaces, as text copied from a web page can: make them ordinary ones"
        context = f" ({error.context} on line {error.context_mark.line + 1})" if error.context_mark else ""
        raise SetupError(f"{_place(origin, error.problem_mark)}: not valid YAML: {problem}{context}") from None
    except YAMLError:
        raise SetupError(f"{origin.source}: this is not UTF-8 text. Save it as UTF-8") from None
    except RecursionError:
        raise SetupError(f"{origin.source}: nested more than {MAX_DEPTH} deep") from None
    except (ValueError, KeyError) as error:  # a value that does not fit its tag
        raise SetupError(f"{origin.source}: not valid YAML: {error}") from None


def _place(origin: Place, mark: Any) -> Place:
    return Place(origin.source, origin.folder, mark.line + 1, mark.column + 1) if origin.line else origin


class _Builder:
    def __init__(self, yaml: YAML, origin: Place) -> None:
        self.constructor, self.origin = yaml.constructor, origin
        self.built: Iterator[int] = itertools.count()

    def build(self, node: Any, depth: int) -> Node:
        place = _place(self.origin, node.start_mark)
        if depth > MAX_DEPTH:
            raise SetupError(f"{place}: nested more than {MAX_DEPTH} deep")
        if next(self.built) > MAX_NODES:  # aliases can make a short file enormous
            raise SetupError(f"{place}: the file holds more than {MAX_NODES} values")
        if isinstance(node, SequenceNode):
            return Node([self.build(item, depth + 1) for item in node.value], place)
        if isinstance(node, MappingNode):
            return Node(self._entries(node, depth), place)
        return Node(self.constructor.construct_object(node), place)

    def _entries(self, mapping: Any, depth: int) -> dict[str, Node]:
        entries: dict[str, Node] = {}
        for key, value in mapping.value:
            place = _place(self.origin, key.start_mark)
            if not isinstance(key.value, str):
                raise SetupError(f"{place}: a key must be a plain name")
            if key.value in entries:
                raise SetupError(f"{place}: '{key.value}' is given twice")
            entries[key.value] = Node(self.build(value, depth + 1).value, _place(self.origin, value.start_mark), place)
        merged = entries.pop("<<", Node([], self.origin))
        for defaults in merged.items or [merged]:
            entries = defaults.entries | entries
        return entries
