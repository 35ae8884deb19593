"""YAML read into nodes that remember where they were written."""

import itertools
import os
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, MappingNode, ScalarNode, SequenceNode
from ruamel.yaml.composer import Composer
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from ._errors import SetupError
from ._text import read_bytes

MAX_BYTES = 1_000_000
MAX_NODES = 20_000
MAX_DEPTH = 40
TOO_MANY = f"the file holds more than {MAX_NODES} keys and values"
DECIMAL_COMMA = "A decimal comma splits a value in two: write a point."
BACKSLASHES = "in double quotes, a backslash is a code. Write a path with / instead"


@dataclass(frozen=True, order=True)
class Place:
    """A position in a file, or a command-line option if it has no line."""

    source: str
    folder: Path
    line: int = 0
    column: int = 0
    hint: str = field(default="", compare=False)
    """The likely cause of any problem here."""

    def __str__(self) -> str:
        return f"{self.source}:{self.line}:{self.column}" if self.line else self.source


class Text(str):
    """A string that knows its file's folder, in case it turns out to be a relative path."""

    folder: Path

    def as_path(self) -> Path:
        """Refuses what Linux would take for the odd name of a folder, and perhaps create."""
        if re.match(r"[A-Za-z]:[\\/]|\\\\", self):
            raise SetupError(f"{self} is a place in Windows. Give a path on this box, or one from this file's folder")
        if re.search(r"[\0-\x1f\x85\u2028\u2029]", self):
            raise SetupError(f"{self!r} is no path: {BACKSLASHES}")
        return self.folder / os.path.expanduser(self.replace("\\", "/"))  # noqa: PTH111 - Path's raises for `~name`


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


def read_yaml(path: Path, *, as_text: bool = False) -> Node:
    """Read a file of settings. With `as_text`, every single value stays as it was written: `007` is not 7."""
    root = parse_yaml(read_bytes(path, MAX_BYTES), Place(str(path), path.parent, 1, 1), as_text=as_text)
    if not root.entries:
        raise SetupError(f"{root.place}: expected settings, one `key: value` to a line")
    return root


def parse_yaml(data: bytes | str, origin: Place, *, as_text: bool = False) -> Node:
    yaml = YAML(typ="base" if as_text else "safe", pure=True)
    yaml.Composer = _Composer
    try:
        root = yaml.compose(data)
        return Node(None, origin) if root is None else _Builder(yaml, origin).build(root, 0)
    except MarkedYAMLError as error:
        raise SetupError(f"{_place(origin, error.problem_mark)}: {_explain(error, data)}") from None
    except ReaderError as error:
        if error.encoding == "unicode" and error.character:
            raise SetupError(f"{origin.source}: take out the invisible character U+{error.character:04X}") from None
        raise SetupError(f"{origin.source}: this is not UTF-8 text. Save it as UTF-8") from None
    except RecursionError:
        raise SetupError(f"{origin.source}: nested more than {MAX_DEPTH} deep") from None
    except (AssertionError, LookupError, OverflowError, ValueError) as error:  # a value that does not fit its tag
        raise SetupError(f"{origin.source}: not valid YAML: {error}") from None


def _explain(error: MarkedYAMLError, data: bytes | str) -> str:
    problem = error.problem
    if problem == TOO_MANY:
        return TOO_MANY
    if "escape" in problem:
        problem = BACKSLASHES
    elif "'\\t'" in problem:
        problem = "indent with spaces, not tabs"
    if isinstance(data, bytes) and "\N{NO-BREAK SPACE}".encode() in data:
        problem += ". The file holds no-break spaces, as text copied from a web page can: make them ordinary ones"
    context = f" ({error.context} on line {error.context_mark.line + 1})" if error.context_mark else ""
    return f"not valid YAML: {problem}{context}"


def _place(origin: Place, mark: Any) -> Place:
    return Place(origin.source, origin.folder, mark.line + 1, mark.column + 1) if origin.line else origin


class _Composer(Composer):
    """Gives up at the limit, since parsing a megabyte of short values would take half a minute."""

    nodes = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self.nodes += 1
        if self.nodes > MAX_NODES:
            raise MarkedYAMLError(problem=TOO_MANY, problem_mark=self.parser.peek_event().start_mark)
        return super().compose_node(parent, index)


class _Builder:
    """Counts anew, since aliases can make a short file enormous."""

    def __init__(self, yaml: YAML, origin: Place) -> None:
        self.constructor, self.origin = yaml.constructor, origin
        self.nodes = self.characters = 0

    def build(self, node: Any, depth: int) -> Node:
        place = self._counted(node)
        if depth > MAX_DEPTH:
            raise SetupError(f"{place}: nested more than {MAX_DEPTH} deep")
        if isinstance(node, SequenceNode):
            return self._list(node.value, place, depth)
        if isinstance(node, MappingNode):
            return Node(self._entries(node, depth), place)
        if re.fullmatch(r"0\d+", node.value):  # a serial number needs its zeros, and a setting can still read a number
            return Node(node.value, place)
        if isinstance(value := self.constructor.construct_object(node), int) and abs(value) > sys.float_info.max:
            raise SetupError(f"{place}: this number is too large")
        return Node(value, place)

    def _counted(self, node: Any) -> Place:
        place = _place(self.origin, node.start_mark)
        self.nodes += 1
        self.characters += len(node.value) if isinstance(node, ScalarNode) else 0
        if self.nodes > MAX_NODES:
            raise SetupError(f"{place}: {TOO_MANY}")
        if self.characters > MAX_BYTES:
            raise SetupError(f"{place}: with its aliases, the file is larger than {MAX_BYTES // 10**6} MB")
        return place

    def _list(self, written: list[Any], place: Place, depth: int) -> Node:
        """`[14,5]` may well be two numbers, so a decimal comma is only suspected, for when something is wrong."""
        whole = Node([self.build(item, depth + 1) for item in written], place)
        for index, (left, right) in enumerate(itertools.pairwise(written)):
            if _split_by_comma(left, right):
                for node in whole, *whole.items[index : index + 2]:
                    node.place = replace(node.place, hint=DECIMAL_COMMA)
        return whole

    def _entries(self, mapping: Any, depth: int) -> dict[str, Node]:
        entries: dict[str, Node] = {}
        for key, value in mapping.value:
            place = self._counted(key)
            if not isinstance(key.value, str):
                raise SetupError(f"{place}: a key must be a plain name")
            if key.value in entries:
                raise SetupError(f"{place}: '{key.value}' is given twice")
            entries[key.value] = replace(self.build(value, depth + 1), key_place=place)
        merged = entries.pop("<<", Node([], self.origin))
        for defaults in merged.items or [merged]:
            entries = defaults.entries | entries
        return entries


def _split_by_comma(left: Any, right: Any) -> bool:
    touching = isinstance(left, ScalarNode) and right.start_mark.index == left.end_mark.index + 1
    return touching and isinstance(right, ScalarNode) and left.value[-1:].isdigit() and right.value[:1].isdigit()
