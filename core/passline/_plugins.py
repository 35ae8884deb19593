"""Finds steps, devices and runtimes by name, and imports only the plugins that are named.

`acme.long_marks` is the member `long_marks` of the entry point `acme`. A bare `blobs` is short for `blobs.blobs`.
"""

import inspect
import logging
import re
from abc import ABCMeta
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from types import ModuleType
from typing import Any

import pluggy

from ._errors import SetupError, closest, describe, suggest
from ._inspection import Inspection
from ._step import MARK, Step

GROUP = "passline"
log = logging.getLogger(__name__)

hook = pluggy.HookimplMarker(GROUP)
"""Marks a plugin's function as a listener for the event of the same name."""


class Events:
    @pluggy.HookspecMarker(GROUP)
    def inspection_finished(self, inspection: Inspection) -> None:
        """A part has been judged, and the PLC has been told."""


@cache
def _entry_points() -> dict[str, list[EntryPoint]]:
    found: dict[str, list[EntryPoint]] = {}
    for entry in entry_points(group=GROUP):
        found.setdefault(entry.name, []).append(entry)
    return found


def plugin_names() -> list[str]:
    """The installed plugins, none of them imported."""
    return sorted(_entry_points())


def load_plugin(name: str) -> ModuleType:
    entries = _entry_points().get(name)
    if not entries:
        match = closest(name, plugin_names())
        hint = f"Did you mean '{match}'?" if match else "Install it with pip, into Passline's environment."
        raise SetupError(f"no plugin called '{name}' is installed. {hint}")
    if len(modules := {entry.value for entry in entries}) > 1:
        raise SetupError(f"two plugins are called '{name}': {' and '.join(sorted(modules))}. Uninstall one")
    try:
        module: ModuleType = entries[0].load()
    except (Exception, SystemExit) as error:
        raise SetupError(f"the plugin '{name}' failed to load: {describe(error)}") from error
    return module


def offers(plugin: str, kind: type) -> dict[str, Any]:
    """A plugin's step functions (for `Step`) or its subclasses of `kind`, by the names that files use."""
    found = {}
    for name, member in vars(load_plugin(plugin)).items():
        if not name.startswith("_") and _is_a(kind, member):
            found[re.sub(r"(?<=[a-z\d])(?=[A-Z])", "_", name).lower()] = member
    if own := [member for name, member in found.items() if name.replace("_", "") == plugin.replace("_", "")]:
        return {plugin: own[0]} | {f"{plugin}.{name}": member for name, member in found.items()}
    return {f"{plugin}.{name}": member for name, member in found.items()}


def _is_a(kind: type, member: object) -> bool:
    if kind is Step:
        return inspect.isfunction(member) and hasattr(member, MARK)
    return (
        isinstance(member, ABCMeta)
        and issubclass(member, kind)
        and member is not kind
        and not inspect.isabstract(member)
    )


def catalogue(kind: type) -> tuple[dict[str, Any], list[str]]:
    """All that is installed of one kind, each under its shortest name, and why the rest is unusable."""
    found: dict[str, Any] = {}
    failures = []
    for plugin in plugin_names():
        try:
            found |= offers(plugin, kind)
        except SetupError as error:
            failures.append(str(error))
    for name, member in list(found.items()) if kind is Step else ():
        try:
            Step.of(member)
        except SetupError as error:
            failures.append(str(error))
            del found[name]
    shortest = {member: name for name, member in sorted(found.items(), key=lambda item: -len(item[0]))}
    return {name: member for member, name in sorted(shortest.items(), key=lambda item: item[1])}, failures


def find(name: str, kind: type) -> Any:
    """The step function, device class or runtime class called `name`."""
    plugin, dot, _ = name.partition(".")
    offered = offers(plugin, kind) if dot or plugin in _entry_points() else {}
    if name in offered:
        return offered[name]
    known = offered or catalogue(kind)[0]  # the run has failed anyway, so it is worth importing them all for a hint
    qualified = [other for other in known if other.endswith(f".{name}")]
    hint = f"Did you mean '{qualified[0]}'?" if qualified else suggest(name, known)
    raise SetupError(f"there is no {kind.__name__.lower()} called '{name}'. {hint}")


class Listeners:
    """The plugins that a recipe or station names, which hear of every part."""

    def __init__(self, plugins: Iterable[str]) -> None:
        self._manager = pluggy.PluginManager(GROUP)
        self._manager.add_hookspecs(Events)
        try:
            for module in dict.fromkeys(map(load_plugin, plugins)):
                self._manager.register(module)
            self._manager.check_pending()
        except pluggy.PluginValidationError as error:
            raise SetupError(str(error)) from None

    def __bool__(self) -> bool:
        return bool(self._manager.hook.inspection_finished.get_hookimpls())

    def inspection_finished(self, inspection: Inspection) -> None:
        # One at a time, where pluggy would stop at the first that raises.
        for listener in self._manager.hook.inspection_finished.get_hookimpls():
            copy = replace(inspection, measurements=dict(inspection.measurements))  # no listener changes a verdict
            try:
                listener.function(*(copy for _ in listener.argnames))
            except (Exception, SystemExit) as error:
                log.warning("%s failed on part %s: %s", listener.plugin_name, inspection.part, describe(error))
