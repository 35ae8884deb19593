"""Reads and checks a station file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from ._calibration import Calibration
from ._errors import SetupError, suggest
from ._plugins import find, load_plugin
from ._recipe import Recipe, load_recipe
from ._records import RecordSettings
from ._registers import MAX_ID
from ._resources import Belt, Camera, Device, InputText, Io, OutputText, Peer, Plc, Wired
from ._runtime import Precision, Runtime, runs_on_gpu
from ._settings import Problems, Settings, leaves
from ._station import LinkSettings, Station, default_workers
from ._yaml import Node, read_yaml


class StationFile(Settings):
    """The box that a recipe runs on."""

    station: Literal[1] = Field(description="The format version.")
    runtime: str = Field(
        default="auto", description="What runs the models. `auto` takes the fastest that is installed."
    )
    precision: Precision = Field(
        default="auto", description="`auto` takes the fastest that reproduces a model's reference."
    )
    devices: dict[str, Any] = Field(default={}, description="Cameras, lights, PLCs and conveyors, by name.")
    calibration: Path | list[Path] = Field(default=[], description="From `inspect calibrate`: a file for each camera.")
    link: LinkSettings | None = None
    records: RecordSettings | None = None
    recipes: dict[Annotated[int, Field(ge=1, le=MAX_ID)], Path] = Field(
        default={}, description="The recipes that a tracking PLC can pick by number. 0 is the command line's."
    )
    threads: int | None = Field(default=None, ge=1, le=256, description="The most threads for each of the `workers`.")
    workers: int | None = Field(
        default=None,
        ge=1,
        le=64,
        description="How many processes analyse behind a link. By default, one for each core, or 2 on a GPU.",
    )
    plugins: list[str] = Field(default=[], description="Further plugins that listen for events.")


def load_station(path: Path | str) -> Station:
    """Read and check a station file without touching any hardware."""
    problems, root = Problems(), read_yaml(Path(path))
    file = problems.read(StationFile, root)
    written = root.child("devices").entries
    devices = {name: device for name, node in written.items() if (device := _read_device(node, problems))}
    plugins = [named[0] for node in written.values() if (named := node.named_settings)]

    if isinstance((runtime := root.child("runtime")).value, str) and runtime.value != "auto":
        with problems.at(runtime.place):
            find(runtime.value, Runtime)
    for node in root.child("plugins").items:
        with problems.at(node.place):
            load_plugin(str(node.value))
            plugins.append(node.value)
    _check_connections(devices, written, problems)
    _wire(devices, written, problems)
    _check_link(root, devices, problems)
    calibrations = _read_calibrations(root.child("calibration"), devices, problems) if file else {}
    recipes = _read_recipes(root.child("recipes"), calibrations, problems) if file else {}
    problems.raise_any()
    assert file
    plugins = [name.partition(".")[0] for name in plugins]
    workers = file.workers or default_workers(on_gpu=bool(file.link) and runs_on_gpu(file.runtime))
    return Station(
        devices,
        file.runtime,
        file.precision,
        file.link,
        plugins,
        recipes,
        workers,
        records=file.records,
        threads=file.threads,
        calibrations=calibrations,
    )


def _read_device(node: Node, problems: Problems) -> Device | None:
    with problems.at(next(iter(node.entries.values()), node).start):
        if not (written := node.named_settings):
            raise SetupError("write a device as `name: {kind: {setting: value}}`")
        kind, settings = written
        device: Device | None = problems.read(find(kind, Device), settings, kind)
        return device
    return None


def _named(name: str, devices: Mapping[str, Device], written: Mapping[str, Node]) -> Device | None:
    """None for a device whose own problems are noted already."""
    if name not in written:
        raise SetupError(f"there is no device called '{name}'. {suggest(name, written)}")
    return devices.get(name)


def _check_connections(devices: Mapping[str, Device], written: Mapping[str, Node], problems: Problems) -> None:
    holders: dict[str, str] = {}
    for name, device in devices.items():
        if not isinstance(device, Camera | Wired) and (first := holders.setdefault(device.where, name)) != name:
            problems.add(written[name].start, f"{first} and {name} are both {device.where}. Use one device for both")


def _wire(devices: Mapping[str, Device], written: Mapping[str, Node], problems: Problems) -> None:
    users: dict[tuple[str, str], str] = {}
    for name, device in devices.items():
        with problems.at(written[name].start):
            if not isinstance(device, Wired) or not (bus := _named(device.io, devices, written)):
                continue
            if not isinstance(bus, Io):
                raise SetupError(f"'{device.io}' has no inputs and outputs. Wire {name} to a modbus_client or an ads")
            device.wire_to(bus)
            for key, setting in device:
                for text in (leaf for leaf in leaves(setting) if isinstance(leaf, InputText | OutputText)):
                    user, point = f"{name}.{key}", (bus.where, bus.point(text, output=isinstance(text, OutputText)))
                    if users.setdefault(point, user) != user:
                        raise SetupError(f"{users[point]} and {user} both name {text}. Each needs a point of its own")


def _check_link(root: Node, devices: Mapping[str, Device], problems: Problems) -> None:
    link, written = root.child("link"), root.child("devices").entries
    name, mode = link.child("with").value, link.child("mode").value or "tracked"
    if isinstance(name, str):
        with problems.at(link.child("with").place):
            peer = _named(name, devices, written)
            if isinstance(peer, Belt) and mode != "conveyor":
                raise SetupError(f"'{name}' is a conveyor, so the link needs `mode: conveyor`")
            if peer and not isinstance(peer, Belt if mode == "conveyor" else Plc):
                raise SetupError(f"'{name}' is not a {'conveyor' if mode == 'conveyor' else 'PLC'}")
    buses = [device.io for device in devices.values() if isinstance(device, Wired)]
    for other, device in devices.items():
        if isinstance(device, Peer) and link.value is None and other not in buses:
            what, how = ("conveyor", ", mode: conveyor") if isinstance(device, Belt) else ("PLC", "")
            problems.add(written[other].start, f"nothing uses this {what}. Add `link: {{with: {other}{how}}}`")
        if isinstance(device, Camera) and device.hardware_triggered and name and mode != "tracked":
            problems.add(written[other].start, "a hardware trigger needs a PLC to time it, in `mode: tracked`")
        if isinstance(device, Camera) and device.may_lag and name and mode != "publish":
            cause = "this stream does not say when its frames were taken, so one could show an earlier part"
            problems.add(written[other].start, f"{cause}. To sort parts, use its rtsp:// address")
    if root.child("recipes").entries and (not name or mode != "tracked"):
        problems.add(root.child("recipes").start, "only a PLC in `mode: tracked` can pick among `recipes`")


def _read_calibrations(listed: Node, devices: Mapping[str, Device], problems: Problems) -> dict[str, Calibration]:
    """A station with no cameras serves `--images`, and takes any."""
    cameras = [name for name, device in devices.items() if isinstance(device, Camera)]
    found: dict[str, Calibration] = {}
    for node in [listed] if isinstance(listed.value, str) else listed.items:
        with problems.at(node.place):
            name = (calibration := Calibration.read(node.plain().as_path())).camera
            if cameras and name not in cameras:
                raise SetupError(
                    f"this calibration is for the camera '{name}', and the station has {', '.join(cameras)}"
                )
            if found.setdefault(name, calibration) is not calibration:
                raise SetupError(f"the camera '{name}' has two calibrations")
    return found | {"": calibration} if len(found) == 1 and len(cameras) <= 1 else found


def _read_recipes(listed: Node, calibrations: Mapping[str, Calibration], problems: Problems) -> dict[int, Recipe]:
    recipes = {}
    for number, node in listed.entries.items():
        with problems.at(node.place):
            if not number.isdecimal() or int(number) in recipes:
                raise SetupError("give each recipe a whole number of its own")
            path = node.plain().as_path()
            recipes[int(number)] = load_recipe(path / "recipe.yaml" if path.is_dir() else path, (), calibrations)
    return recipes
