"""Connects a recipe's steps to each other, and checks all that can be known before the first part."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from pydantic import BaseModel

from ._errors import SetupError, suggest
from ._frames import Frame
from ._model import Model
from ._plan import UNKNOWN, Action, Call, ForEach, Shot, Wire, frame_name
from ._plugins import find
from ._rasters import Mask
from ._regions import Region, Regions
from ._scope import Scope
from ._settings import LabelText, Problems, leaves
from ._step import Kind, Port, Step
from ._units import NEEDS_SCALE, Quantity, Scale
from ._views import Views
from ._yaml import Node

MAX_STEPS = 1000
NAME = r"[^\W\d]\w*"
FRAME = Kind(Frame)
LIT_FRAMES = Kind(Frame, series=True)


class Wiring:
    """Reads lists of steps into actions, and notes every problem on the way."""

    def __init__(self, problems: Problems, calibrated: Collection[str] = ()) -> None:
        """`calibrated` names the cameras whose frames come with a scale."""
        self.problems, self._calibrated = problems, calibrated
        self.frames: dict[Shot, Wire] = {}
        self.strobes: dict[str, tuple[Shot, ...]] = {}
        self.plugins: list[str] = []
        self._names: Counter[str] = Counter()
        self._unchained: defaultdict[str, list[Wire]] = defaultdict(list)
        self._makers: dict[Wire, tuple[Call, set[str]]] = {}
        """For each result, its call and the settings that the recipe leaves out."""

    def wire(self, steps: Node, scope: Scope) -> list[Action]:
        actions: list[Action] = []
        for node in steps.items:
            if self._names.total() >= MAX_STEPS:
                raise SetupError(f"{node.place}: a recipe has at most {MAX_STEPS} steps")
            if "each" in node.entries:
                actions += self._each(node, scope)
            elif written := node.named_settings:
                actions += self._call(*written, scope)
            else:
                self.problems.add(node.place, "write a step as `- name` or `- name: {setting: value}`")
                self._add(scope, "", Wire("", UNKNOWN))
        return actions

    def _add(self, scope: Scope, name: str, wire: Wire) -> Wire:
        full = f"{scope.view}.{name}" if scope.view else name
        self._names[full] += 1
        wire = replace(wire, name=full if self._names[full] == 1 else f"{full}#{self._names[full]}")
        scope.wires.append((name, wire))
        return wire

    def _call(self, name: str, node: Node, scope: Scope) -> list[Action]:
        result_name = self._result_name(name, node)
        try:
            step = Step.of(find(name, Step))
        except SetupError as error:
            self.problems.add(node.start, str(error))
            self._add(scope, result_name, Wire("", UNKNOWN))
            return []
        self.plugins.append(name.partition(".")[0])

        inputs = tuple(self._connect(name, port, node, scope) for port in step.ports)
        reserved = ["as", *(port.name for port in step.ports), *(["camera"] if step.strobes else [])]
        rest = {key: entry for key, entry in node.entries.items() if key not in reserved}
        settings = self.problems.read(
            step.settings, replace(node, value=rest) if node.entries else node, name, reserved
        )
        given = [wire for wire in inputs if wire]
        result = self._add(scope, result_name, _result(step, given, settings))
        if not step.chains:
            self._unchained[name].append(result)
        if "as" not in node.entries and name != result_name:
            scope.aliases[name] = result
        if "#" in result.name and any(
            kind.is_reported for kind in {wire.kind for other, wire in scope.wires if other == result_name}
        ):
            self.problems.add(node.start, f"there is already a result called '{result_name}'. Rename one with `as:`")
        if settings is None:
            return []
        takes_frames = any(wire.kind.item is Frame and wire.scaled for wire in given)
        if takes_frames and any(isinstance(value, Scale) for _, value in settings):
            self.problems.add(node.start, f"{name} has a scale, and the station a calibration. Leave out one of them")
        self._check_settings(name, settings, node, result.scaled, _labels(given) or _lights(given) or result.labels)
        for maker, unset in (self._makers[wire] for wire in given if wire in self._makers):
            maker.settings.update(dict.fromkeys(unset.intersection(step.asks_for), True))
        call = Call(name, step, inputs, dict(settings), result, node.start)
        self._makers[result] = call, call.settings.keys() - settings.model_fields_set
        return [call]

    def _result_name(self, step_name: str, node: Node) -> str:
        if "as" not in node.entries:
            return step_name.rpartition(".")[2]
        name = node.entries["as"]
        if not isinstance(name.value, str) or not re.fullmatch(NAME, name.value):
            self.problems.add(name.place, "a name starts with a letter, and holds only letters, digits and _")
        return str(name.value)

    def _connect(self, name: str, port: Port, node: Node, scope: Scope) -> Wire | None:
        choice = node.entries.get(port.name)
        if port.accepts(FRAME):
            return self._frame(Shot(str(choice.value) if choice else scope.view))
        if port.accepts(LIT_FRAMES):
            return self._lit_frames(name, port, node, scope)
        try:
            wire = scope.named(str(choice.value)) if choice else scope.newest(port, self._unchained[name])
            if wire is None and not port.optional:
                where = " Put it under an `each:`." if port.kinds[0] == Kind(Region) else ""
                raise SetupError(f"no earlier step gives the {port.wanted} that it needs.{where}")
            if wire and wire.kind is not UNKNOWN and not port.accepts(wire.kind):
                raise SetupError(f"`{port.name}:` takes {port.wanted}, but '{wire.name}' is {wire.kind}")
        except SetupError as error:
            self.problems.add(choice.place if choice else node.start, f"{name}: {error}")
            return Wire("", UNKNOWN)
        return wire

    def _frame(self, shot: Shot) -> Wire:
        return self.frames.setdefault(shot, Wire(frame_name(shot.view), FRAME, scaled=shot.camera in self._calibrated))

    def _lit_frames(self, name: str, port: Port, node: Node, scope: Scope) -> Wire:
        lights = tuple(str(light.value) for light in node.child(port.name).items)
        if not lights or len(set(lights)) < len(lights) or not all(re.fullmatch(NAME, light) for light in lights):
            self.problems.add(
                node.child(port.name).start, f"{name} needs `{port.name}:` with a list of different lights"
            )
            return Wire("", UNKNOWN)
        camera = str(node.entries["camera"].value) if "camera" in node.entries else scope.view
        shots = tuple(Shot(camera, light) for light in lights)
        sources = frozenset(map(self._frame, shots))
        name = f"frames of {' and '.join(shot.view for shot in shots)}"
        wire = Wire(name, LIT_FRAMES, sources, camera in self._calibrated, lights)
        self.strobes[wire.name] = shots
        return wire

    def _check_settings(
        self, name: str, settings: BaseModel, node: Node, scaled: bool, labels: Sequence[str] | None
    ) -> None:
        for key, setting in settings:
            place = node.entries[key].place if key in node.entries else node.start
            for value in leaves(setting):
                if isinstance(value, Quantity) and value.needs_scale and not scaled:
                    self.problems.add(place, f"{name}.{key} is {value}, but {NEEDS_SCALE}")
                if isinstance(value, LabelText) and labels is not None and value not in labels:
                    self.problems.add(place, f"{name}.{key}: there is no label '{value}'. {suggest(value, labels)}")

    def _each(self, node: Node, scope: Scope) -> list[Action]:
        for key, entry in node.entries.items():
            if key not in ("each", "do"):
                self.problems.add(entry.start, f"each has no setting '{key}'. Its steps go under `do:`")
        over, body = node.child("each"), node.child("do")
        if not body.items:
            self.problems.add(body.start, "each needs a list of steps under `do:`")
        return self._each_view(over, body, scope) if over.items else self._each_region(over, body, scope)

    def _each_view(self, views: Node, body: Node, scope: Scope) -> list[Action]:
        names = [str(view.value) for view in views.items]
        if scope.outer or len(set(names)) < len(names) or not all(re.fullmatch(NAME, name) for name in names):
            self.problems.add(views.place, "each takes a list of different camera names, outside any other each")
            self._add(scope, "", Wire("", UNKNOWN))
            return []
        inners = [Scope(scope, name) for name in names]
        actions = [action for inner in inners for action in self.wire(body, inner)]
        for inner in inners:
            scope.wires += [(f"{inner.view}.{name}", wire) for name, wire in inner.wires]
            scope.aliases |= {f"{inner.view}.{name}": wire for name, wire in inner.aliases.items()}
        return actions

    def _each_region(self, over: Node, body: Node, scope: Scope) -> list[Action]:
        port = Port("each", (Kind(Regions),), optional=False)
        regions = self._connect("each", port, Node({"each": over}, over.place), scope) or Wire("", UNKNOWN)
        inner = Scope(scope, scope.view)
        kind = UNKNOWN if regions.kind is UNKNOWN else Kind(Region)
        region = self._add(inner, "region", replace(regions, kind=kind, sources=regions.sources | {regions}))
        actions = self.wire(body, inner)

        gathered: dict[Wire, Wire] = {}
        for name, wire in inner.wires[1:]:
            if wire.kind.is_reported or wire.kind in (Kind(Mask), UNKNOWN):
                kind = Kind(wire.kind.item, series=True) if wire.kind.is_reported else wire.kind
                sources = wire.sources | region.sources
                sources |= {gathered[source] for source in sources if source in gathered}
                gathered[wire] = replace(wire, kind=kind, sources=sources)
                scope.wires.append((name, gathered[wire]))
        scope.aliases |= {name: gathered[wire] for name, wire in inner.aliases.items() if wire in gathered}
        return [ForEach(regions, region, actions, list(gathered.items()))]


def _labels(inputs: Sequence[Wire]) -> tuple[str, ...] | None:
    return next((wire.labels for wire in inputs if wire.kind.item in (Mask, Regions, Region)), None)


def _lights(inputs: Sequence[Wire]) -> tuple[str, ...] | None:
    return next((wire.labels for wire in inputs if wire.kind in (LIT_FRAMES, Kind(Views))), None)


def _result(step: Step, inputs: Sequence[Wire], settings: BaseModel | None) -> Wire:
    values = list(dict(settings or {}).values())
    models = [value for value in values if isinstance(value, Model)]
    scaled = step.calibrates or any(isinstance(value, Scale) for value in values)
    scaled |= any(wire.scaled or wire.kind is UNKNOWN for wire in inputs)
    if settings is None:  # perhaps it was the scale that could not be read
        scaled |= any("Scale" in str(field.annotation) for field in step.settings.model_fields.values())
    inherited = _lights(inputs) if step.result.item is Views else _labels(inputs)
    labels = step.labels or (models[0].info.classes[1:] if models else inherited)
    sources = frozenset(inputs).union(*(wire.sources for wire in inputs))
    if any(wire.kind is UNKNOWN for wire in inputs) and not step.result.is_measurement:
        return Wire("", UNKNOWN)
    return Wire("", step.result, sources, scaled, labels)
