"""Product variants: `extends` and `set` in a recipe, and `--set` for a trial."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from ._errors import SetupError, suggest
from ._settings import Problems
from ._yaml import Node, Place, parse_yaml, read_yaml

MOST_BASES = 20
MOST_CHANGES = 1000


def read_variant(path: Path, trial: Iterable[str], problems: Problems) -> Node:
    """The recipe at `path` laid over those it extends, with each `key=value` of `trial` applied."""
    root = _read(path, (), problems)
    for change in trial:
        key, equals, value = change.partition("=")
        place = Place(f"--set {change}", path.parent)
        if equals:
            _set(root, key.strip(), parse_yaml(value, place), problems)
        else:
            problems.add(place, "write it as step.setting=value")
    return root


def _read(path: Path, variants: tuple[Path, ...], problems: Problems) -> Node:
    root = read_yaml(path)
    base, changes = root.entries.pop("extends", None), root.entries.pop("set", None)
    if base:
        variants = (*variants, path.resolve())
        try:
            base_path = _base_path(base, variants)
        except SetupError as error:
            raise SetupError(f"{base.place}: extends: {error}") from None
        root.value = _read(base_path, variants, problems).entries | root.entries
    if changes:
        if not changes.entries:
            problems.add(changes.start, "set takes changes written as {step.setting: value}")
        if len(changes.entries) > MOST_CHANGES:
            raise SetupError(f"{changes.start}: set takes at most {MOST_CHANGES} changes")
        for key, value in changes.entries.items():
            _set(root, key, value, problems)
    return root


def _base_path(written: Node, variants: tuple[Path, ...]) -> Path:
    path: Path | None = written.plain().as_path() if isinstance(written.value, str) else None
    if path is None or not path.is_file():
        raise SetupError(f"there is no file {path or written.plain()}")
    if path.resolve() in variants:
        raise SetupError(f"{path} ends up extending itself")
    if len(variants) > MOST_BASES:
        raise SetupError(f"a recipe rests on at most {MOST_BASES} others")
    return path


def _set(root: Node, key: str, value: Node, problems: Problems) -> None:
    target, dot, setting = key.rpartition(".")
    if not dot:
        root.entries[key] = value
        return
    steps = list(_steps(root.child("steps")))
    names = [str(settings.child("as").value or name.rpartition(".")[2]) for _, name, settings in steps]
    matches = [step for step, name in zip(steps, names, strict=True) if name == target]
    matches = matches or [step for step in steps if step[1] == target]
    if not matches:
        problems.add(value.start, f"the recipe has no step called '{target}'. {suggest(target, names)}")
    elif len(matches) > 1:
        problems.add(value.start, f"the recipe has {len(matches)} steps called '{target}'. Name the one with `as:`")
    elif matches[0][2].entries or not matches[0][2].value:  # anything else is malformed, which the wiring reports
        node, name, settings = matches[0]
        node.value = {name: Node(settings.entries | {setting: value}, settings.place, settings.start)}


def _steps(steps: Node) -> Iterator[tuple[Node, str, Node]]:
    for node in steps.items:
        if "each" in node.entries:
            yield from _steps(node.child("do"))
        elif written := node.named_settings:
            yield node, *written
