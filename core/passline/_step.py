"""Steps: typed functions, whose signature says how a recipe can use them."""

import collections.abc
import inspect
import types
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, NamedTuple, TypeVar, Union, get_args, get_origin, get_type_hints, overload

from pydantic import create_model

from ._errors import SetupError
from ._frames import Frame
from ._settings import Settings
from ._units import Quantity

F = TypeVar("F", bound=Callable[..., Any])
MARK = "__passline_step__"


@overload
def step(function: F, /) -> F: ...
@overload
def step(
    *,
    labels: Sequence[str] | None = None,
    calibrates: bool = False,
    presence: bool | None = None,
    chains: bool = True,
    asks_for: Sequence[str] = (),
) -> Callable[[F], F]: ...
def step(
    function: Any = None,
    /,
    *,
    labels: Sequence[str] | None = None,
    calibrates: bool = False,
    presence: bool | None = None,
    chains: bool = True,
    asks_for: Sequence[str] = (),
) -> Any:
    """Make a function a step. Positional arguments are its ports, and keyword-only arguments its settings.

    `labels` are those of the mask or regions that it makes. `calibrates` says that its result is in millimetres
    even when its inputs have no scale. `presence` is True if it is ERROR without a part, and False if its result says
    nothing of whether there is one. These let a recipe be checked at load. Without `chains`, an omitted port passes
    over the step's own earlier results. `asks_for` names settings to switch on in the steps that give its inputs.
    """

    def mark(function: F) -> F:
        setattr(
            function, MARK, (None if labels is None else tuple(labels), calibrates, presence, chains, tuple(asks_for))
        )
        return function

    return mark if function is None else mark(function)


class Kind(NamedTuple):
    """The type of a value: one `item`, or a series of them."""

    item: type
    series: bool = False

    @staticmethod
    def of(annotation: Any) -> "Kind":
        origin, parts = get_origin(annotation), get_args(annotation)
        if origin is Annotated:
            return Kind.of(parts[0])
        if origin in (list, collections.abc.Sequence) or (origin is tuple and parts[1:] == (...,)):
            return Kind(Kind.of(parts[0]).item, series=True)
        if origin in (Union, types.UnionType) or not isinstance(origin or annotation, type):
            raise TypeError(f"{annotation} must be one class, or a list of one")
        return Kind(origin or annotation)

    @property
    def is_measurement(self) -> bool:
        return issubclass(self.item, int | float | Quantity)

    @property
    def is_text(self) -> bool:
        return issubclass(self.item, str)

    @property
    def is_reported(self) -> bool:
        """Whether it goes into a part's record under its name, and rules can test it."""
        return self.is_measurement or self.is_text

    def accepts(self, other: "Kind") -> bool:
        if self.series != other.series:
            return False
        if other.item is bool:
            return self.item is bool
        return issubclass(other.item, self.item) or (self.item, other.item) == (float, int)

    def __str__(self) -> str:
        name = "text" if self.is_text else self.item.__name__
        return f"series of {name}" if self.series else name


@dataclass(frozen=True)
class Port:
    """An input that an earlier step supplies."""

    name: str
    kinds: tuple[Kind, ...]
    optional: bool

    def accepts(self, kind: Kind) -> bool:
        return any(own.accepts(kind) for own in self.kinds)

    @property
    def wanted(self) -> str:
        return " or ".join(map(str, self.kinds))


@dataclass(frozen=True)
class Step:
    """What the signature of a step function says."""

    function: Callable[..., Any]
    ports: tuple[Port, ...]
    settings: type[Settings]
    result: Kind
    labels: tuple[str, ...] | None
    calibrates: bool
    presence: bool | None
    chains: bool
    asks_for: tuple[str, ...]

    def __reduce__(self) -> tuple[Any, ...]:
        """For a worker process. The class of the settings is made on the spot, so it cannot be pickled."""
        return Step.of, (self.function,)

    @property
    def strobes(self) -> bool:
        """Whether it takes a frame for each of several lights. A recipe may then also name the `camera`."""
        return any(port.accepts(Kind(Frame, series=True)) for port in self.ports)

    @property
    def help(self) -> str:
        return inspect.getdoc(self.function) or ""

    @staticmethod
    @cache
    def of(function: Callable[..., Any]) -> "Step":
        try:
            return _read_signature(function)
        except (TypeError, NameError, RuntimeError) as error:
            raise SetupError(f"{function.__name__} is not a usable step: {str(error).splitlines()[0]}") from None


def _read_signature(function: Callable[..., Any]) -> Step:
    hints = get_type_hints(function, include_extras=True)
    parameters = inspect.signature(function).parameters
    if missing := [name for name in (*parameters, "return") if name not in hints]:
        raise TypeError(f"it needs a type annotation for {', '.join(missing)}")
    ports, fields = [], dict[str, Any]()
    for name, parameter in parameters.items():
        if parameter.kind is parameter.KEYWORD_ONLY:
            fields[name] = hints[name], ... if parameter.default is parameter.empty else parameter.default
        elif parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            raise TypeError(f"each port and setting needs a name of its own, so *{name} will not do")
        else:
            ports.append(_read_port(parameter, hints[name]))
    settings = create_model(function.__name__, __base__=Settings, **fields)
    settings.model_rebuild()
    return Step(function, tuple(ports), settings, Kind.of(hints["return"]), *getattr(function, MARK))


def _read_port(parameter: inspect.Parameter, annotation: Any) -> Port:
    if parameter.default not in (None, parameter.empty):
        raise TypeError(f"put a * before '{parameter.name}' to make it a setting")
    choices = get_args(annotation) if get_origin(annotation) in (Union, types.UnionType) else (annotation,)
    kinds = tuple(Kind.of(choice) for choice in choices if choice is not types.NoneType)
    return Port(parameter.name, kinds, optional=types.NoneType in choices)
