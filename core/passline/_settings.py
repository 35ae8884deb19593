"""Settings, and the problems found while reading them from a file."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeVar, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, field_validator, model_validator
from pydantic_core import ErrorDetails

from ._errors import SetupError, closest, suggest
from ._yaml import DECIMAL_COMMA, Node, Place, Text, read_yaml

MOST_PROBLEMS = 100


class Settings(BaseModel):
    """Refuses unknown keys, and takes a `Path` as relative to the file in which it is written."""

    model_config = ConfigDict(
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        protected_namespaces=(),
        defer_build=True,
    )

    @field_validator("*", mode="wrap")
    @classmethod
    def _anchor_path(cls, written: Any, validate: Any) -> Any:
        try:
            return _anchored(validate(written), written)
        except SetupError as error:  # also from a file that a setting names, which joins the recipe's other problems
            raise ValueError("; ".join(error.problems)) from None


class NamedByPath(Settings):
    """Settings of which a recipe gives just the path."""

    what: ClassVar[str]
    """What lies there, such as `a picture`."""

    path: Path

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, written: Any) -> Any:
        return written if isinstance(written, dict | cls) else {"path": written}

    @classmethod
    def __get_pydantic_json_schema__(cls, *_: Any) -> dict[str, Any]:
        return {"type": "string", "description": f"The path of {cls.what}."}


def _anchored(value: Any, written: Any) -> Any:
    if type(value) in (list, tuple) and isinstance(written, list):
        return type(value)(map(_anchored, value, written)) if len(value) == len(written) else value
    if type(value) is dict and isinstance(written, dict) and len(value) == len(written):
        return dict(zip(value, map(_anchored, value.values(), written.values()), strict=True))
    return written.as_path() if isinstance(value, Path) and isinstance(written, Text) else value


class LabelText(str):
    """How a `Label` is told from other text once it is read."""


Label = Annotated[str, AfterValidator(LabelText)]
"""A setting that names a label of a mask or of regions, and is checked when the recipe loads."""

S = TypeVar("S", bound=BaseModel)


def leaves(setting: Any) -> Iterator[Any]:
    """The single values in a setting, however it nests them."""
    if isinstance(setting, BaseModel | dict):
        setting = list(dict(setting).items())
    if isinstance(setting, list | tuple | set | frozenset):
        for part in setting:
            yield from leaves(part)
    else:
        yield setting


class Problems:
    """Collects everything that is wrong with a file, to report it all at once."""

    def __init__(self) -> None:
        self._found: set[tuple[Place, str]] = set()

    def add(self, place: Place, message: str) -> None:
        if len(self._found) >= MOST_PROBLEMS:  # each suggestion takes time, and nobody reads on
            self.raise_any()
        self._found.add((place, f"{message.removesuffix('.')}. {place.hint}" if place.hint else message))

    @contextmanager
    def at(self, place: Place) -> Iterator[None]:
        """Notes a `SetupError` as a problem at `place`, and carries on after the block."""
        try:
            yield
        except SetupError as error:
            self.add(place, str(error))

    def raise_any(self) -> None:
        if self._found:
            raise SetupError(*(f"{place}: {message}" for place, message in sorted(self._found)))

    def read(self, kind: type[S], node: Node, owner: str = "", also: Iterable[str] = ()) -> S | None:
        """The settings at `node`, of `owner` or a whole file, or None after noting why not. `also` are valid keys."""
        try:
            return kind.model_validate({} if node.value is None else node.plain())
        except ValidationError as failure:
            errors = failure.errors()
        keys = {error["loc"]: [*_keys_at(kind, error["loc"][:-1]), *also] for error in errors}
        misspelt = {closest(str(e["loc"][-1]), keys[e["loc"]]) for e in errors if e["type"] == "extra_forbidden"}
        for error in errors:
            if error["type"] != "missing" or error["loc"][-1] not in misspelt:
                self.add(*_explain(error, node, owner, keys[error["loc"]]))
        return None


def read_settings(kind: type[S], path: Path) -> S:
    """A file that holds nothing but these settings."""
    problems = Problems()
    settings = problems.read(kind, read_yaml(path))
    problems.raise_any()
    assert settings
    return settings


def _explain(error: ErrorDetails, root: Node, owner: str, keys: list[str]) -> tuple[Place, str]:
    node = root.at(error["loc"])
    names = [name for name in (owner, *error["loc"]) if name and isinstance(name, str)]
    *owners, key = names or ["the file"]
    parent, whole = ".".join(owners) or "the file", ".".join([*owners, key])
    if error["type"] in ("extra_forbidden", "float_type") and key[:1].isdigit() and node.value is None:
        return node.start, f"{parent} has no setting '{key}'. {DECIMAL_COMMA}"
    if error["type"] == "extra_forbidden":
        hint = "Put a space after the colon." if ":" in key else suggest(key, keys)
        return node.start, f"{parent} has no setting '{key}'. {hint}"
    if error["type"] == "missing" and isinstance(error["loc"][-1], str):
        return node.start, f"{parent} needs the setting '{key}'"
    if error["type"] in ("model_type", "dict_type"):
        return node.place, f"{whole} takes settings written as {{name: value}}"
    if error["type"] == "value_error":
        return node.place, f"{whole}: {error['ctx']['error']}"
    found = "" if node.entries or node.items else f", not {'empty' if node.value is None else repr(node.value)}"
    return node.place, f"{whole}: {error['msg'].removeprefix('Input ')}{found}"


def _keys_at(kind: type[BaseModel], path: Iterable[str | int]) -> list[str]:
    for key in path:
        if isinstance(key, str) and key in kind.model_fields:
            kind = next(_models_in(kind.model_fields[key].annotation), kind)
    return [field.alias or name for name, field in kind.model_fields.items()]


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if not get_args(annotation) and isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for part in get_args(annotation):
        yield from _models_in(part)
