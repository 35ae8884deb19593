"""A recipe: the steps and the rules for one product."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from ._calibration import Calibration
from ._errors import SetupError
from ._frames import Frame
from ._idle import note_idle_steps
from ._model import Model
from ._plan import UNKNOWN, Action, Call, Shot, calls, frame_name
from ._presence import passes_nothing
from ._rasters import Image
from ._registers import PUBLISHED_AT
from ._rules import Rule, parse_rule
from ._scope import Scope
from ._settings import Problems, Settings
from ._step import Kind
from ._variants import read_variant
from ._wiring import Wiring
from ._yaml import Node


class CodedRule(Settings):
    """A rule with a fixed reason code for the PLC."""

    rule: str
    code: int = Field(ge=1, le=29999)


class RecipeFile(Settings):
    """How one product is inspected."""

    recipe: Literal[1] = Field(description="The format version.")
    steps: list[Any] = Field(min_length=1, description="What to do with each part, in order.")
    require: list[Any] | None = Field(default=None, description="The rules that a part must meet to pass.")
    warn: list[Any] | None = Field(
        default=None, description="Tighter rules. A part that misses one is marked as marginal."
    )
    publish: list[str] | None = Field(
        default=None, max_length=len(PUBLISHED_AT), description="Measurements for the PLC."
    )
    serial: str | None = Field(default=None, description="The result whose text is the part's serial number.")
    presence: Literal["sensor"] | None = Field(default=None, description="Something else vouches that a part is there.")
    measure_only: bool = Field(default=False, description="Give the verdict MEASURED, and never PASS.")


@dataclass(frozen=True)
class Recipe:
    """A recipe that has passed every check. `shots` is what to acquire, and `actions` the analysis."""

    path: Path
    shots: tuple[Shot, ...]
    strobes: Mapping[str, tuple[Shot, ...]]
    """The shots that a step takes together."""
    actions: Sequence[Action]
    measurements: tuple[str, ...]
    findings: tuple[str, ...]
    """The masks and regions that nothing refines further: what an overlay shows."""
    require: tuple[Rule, ...]
    warn: tuple[Rule, ...]
    publish: tuple[str, ...]
    measure_only: bool
    plugins: tuple[str, ...]
    texts: tuple[str, ...]
    serial: str
    """Which of `texts` is the part's serial number. Empty for none."""
    calibrations: Mapping[str, Calibration]
    """By camera: those of the station that it was loaded for."""
    sha256: str
    """Of what the recipe says once `extends` and `set` are applied, so that comments and layout do not count."""
    name: str
    """The file's name, or its folder's for a `recipe.yaml`."""

    @property
    def has_fixed_scale(self) -> bool:
        """Whether its millimetres hold only for one camera at one distance."""
        return bool(self.calibrations) or any(call.settings.get("scale") for call in calls(self.actions))

    @property
    def models(self) -> list[Model]:
        """The model folders that its steps name."""
        return [each for call in calls(self.actions) for each in call.settings.values() if isinstance(each, Model)]

    @property
    def views(self) -> tuple[str, ...]:
        """The names of the frames that each part needs: cameras, lights, or `<camera>_<light>`."""
        return tuple(shot.view for shot in self.shots)

    def place(self, frames: Mapping[str, Frame]) -> dict[str, Any]:
        """A part's frames, by view, as the results that the steps start from."""
        results: dict[str, Any] = {}
        for shot in self.shots:
            frame, calibration = frames[shot.view], self.calibrations.get(shot.camera)
            results[frame_name(shot.view)] = Frame(frame.pixels, None, frame.bits, *shot, calibration)
        for name, shots in self.strobes.items():
            results[name] = tuple(results[frame_name(shot.view)] for shot in shots)
        return results


def load_recipe(
    path: Path | str, changes: Iterable[str] = (), calibrations: Mapping[str, Calibration] | None = None
) -> Recipe:
    """Read and check a recipe without touching any hardware.

    Each of `changes` is `step.setting=value`. `calibrations` are those of the station that it is to run on.
    """
    problems = Problems()
    return _load(Path(path), read_variant(Path(path), changes, problems), problems, calibrations or {})


def load_start(path: Path, step: str, calibrations: Mapping[str, Calibration]) -> tuple[Recipe, str]:
    """A recipe's steps before `step`, whose model or reference may not exist yet, and which picture that takes."""
    problems = Problems()
    root = read_variant(path, (), problems)
    steps = root.child("steps")
    written = [node.named_settings or ("", node) for node in steps.items]
    places = [index for index, (name, _) in enumerate(written) if name == step]
    if len(places) != 1:
        raise SetupError(f"{path} needs just one `{step}` step, outside any `each`")
    start = {"recipe": root.child("recipe"), "steps": Node(steps.items[: places[0]], steps.place)}
    recipe = _load(path, Node(start | {"measure_only": Node(True, root.place)}, root.place), problems, calibrations)
    pictures = [
        each.result.name for each in recipe.actions if isinstance(each, Call) and each.result.kind == Kind(Image)
    ]
    chosen = written[places[0]][1].child("image").value
    if not (pictures := [name for name in pictures if chosen in (None, name.partition("#")[0])]):
        raise SetupError(f"{path}: no step gives the picture that `{step}` takes")
    return recipe, pictures[-1]


def _load(path: Path, root: Node, problems: Problems, calibrations: Mapping[str, Calibration]) -> Recipe:
    file = problems.read(RecipeFile, root, also=("extends", "set"))
    wiring, scope = Wiring(problems, calibrations), Scope()
    actions = wiring.wire(root.child("steps"), scope)
    if not actions:
        problems.raise_any()  # with no steps, every rule would only repeat that
    require, warn = (_read_rules(root.child(key), scope, problems) for key in ("require", "warn"))
    publish = _read_published(root.child("publish"), scope, problems)
    serial = _read_serial(root.child("serial"), scope, problems)
    if file and not file.require and not file.measure_only:
        problems.add(
            root.child("require").start, "`require:` needs a rule, unless the recipe says `measure_only: true`"
        )
    problems.raise_any()
    assert file

    judged = [*publish, *(rule.name for rule in (*require, *warn))]
    note_idle_steps(actions, None if file.measure_only else judged, problems)
    if not wiring.frames:
        problems.add(root.child("steps").start, "no step takes a picture. Start with `capture`")
    elif len({shot.view for shot in wiring.frames}) < len(wiring.frames):
        problems.add(root.child("steps").start, "a camera and a light have the same name. Rename one")
    elif not (file.presence or file.measure_only) and passes_nothing(actions, require):
        problems.add(
            root.child("require").start,
            "these rules all hold when nothing is found, so they would pass an empty belt. "
            "Add a rule that needs the part, or `presence: sensor` if something else vouches that one is there",
        )
    problems.raise_any()
    return Recipe(
        path=path,
        shots=tuple(wiring.frames),
        strobes=wiring.strobes,
        actions=actions,
        measurements=tuple(wire.name for _, wire in scope.wires if wire.kind.is_measurement),
        findings=scope.findings(),
        require=require,
        warn=warn,
        publish=publish,
        measure_only=file.measure_only,
        plugins=tuple(wiring.plugins),
        texts=tuple(wire.name for _, wire in scope.wires if wire.kind.is_text),
        serial=serial,
        calibrations=calibrations,
        name=path.parent.resolve().name if path.stem == "recipe" else path.stem,
        sha256=hashlib.sha256(ascii(root.plain()).encode()).hexdigest(),
    )


def _read_rules(rules: Node, scope: Scope, problems: Problems) -> tuple[Rule, ...]:
    coded_rules = [problems.read(CodedRule, node, "rule") if node.entries else None for node in rules.items]
    fixed_codes, found = {coded.code for coded in coded_rules if coded}, []
    for position, (node, coded) in enumerate(zip(rules.items, coded_rules, strict=True), 1):
        text, code = (coded.rule, coded.code) if coded else (str(node.value), position)
        if node.entries and not coded:
            continue
        if not coded and position in fixed_codes:
            problems.add(node.place, f"this rule's reason code would be {position}, which is taken. Give it a `code`")
        with problems.at(node.place):
            found.append(parse_rule(text, code, scope))
    return tuple(filter(None, found))


def _read_serial(name: Node, scope: Scope, problems: Problems) -> str:
    if isinstance(name.value, str):
        with problems.at(name.place):
            wire = scope.named(name.value)
            if wire.kind is not UNKNOWN and (wire.kind.series or not wire.kind.is_text):
                raise SetupError(f"a serial number is one text, as `read_code` gives, and '{wire.name}' is {wire.kind}")
            return wire.name
    return ""


def _read_published(names: Node, scope: Scope, problems: Problems) -> tuple[str, ...]:
    found = []
    for node in names.items:
        with problems.at(node.place):
            wire = scope.named(str(node.value))
            if wire.kind is not UNKNOWN and (wire.kind.series or not wire.kind.is_measurement):
                raise SetupError(f"only a single number can be published, and '{wire.name}' is {wire.kind}")
            found.append(wire.name)
    return tuple(found)
