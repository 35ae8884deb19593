"""A station: the box, its cameras and its PLC."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from ._errors import SetupError, suggest
from ._plugins import find, load_plugin
from ._resources import Camera, Device, Plc
from ._runtime import Precision, Runtime
from ._settings import Problems, Settings
from ._units import Duration, Positive, ms
from ._yaml import Node, read_yaml


class LinkSettings(Settings):
    """How verdicts reach the PLC."""

    device: str = Field(alias="with", description="The name of the PLC under `devices`.")
    mode: Literal["publish"] = Field(description="`publish`: the PLC reads the latest result.")
    deadline: Annotated[Duration, Positive] = Field(default=ms(1000), description="A part not judged by then is ERROR.")
    hold: Annotated[Duration, Positive] = Field(default=ms(2000), description="A result is withdrawn after this long.")


class StationFile(Settings):
    """The box that a recipe runs on."""

    station: Literal[1] = Field(description="The format version.")
    runtime: str = Field(
        default="auto", description="What runs the models. `auto` takes the fastest that is installed."
    )
    precision: Precision = Field(
        default="auto", description="`auto` takes the fastest that reproduces a model's reference."
    )
    devices: dict[str, Any] = Field(default={}, description="Cameras and PLCs, by name.")
    link: LinkSettings | None = None
    plugins: list[str] = Field(default=[], description="Further plugins that listen for events.")


@dataclass(frozen=True)
class Station:
    """A checked station file. Nothing in it is open yet."""

    devices: Mapping[str, Device] = field(default_factory=dict)
    runtime: str = "auto"
    precision: str = "auto"
    link: LinkSettings | None = None
    plugins: Sequence[str] = ()

    def cameras_for(self, views: Sequence[str]) -> dict[str, Camera]:
        """The camera for each of a recipe's views."""
        cameras = {name: device for name, device in self.devices.items() if isinstance(device, Camera)}
        if len(cameras) == 1:
            cameras[""] = next(iter(cameras.values()))
        names = [name for name in cameras if name]
        problems = [_no_camera(view, names) for view in views if view not in cameras]
        if problems:
            raise SetupError(*problems)
        return {view: cameras[view] for view in views}


def _no_camera(view: str, names: Sequence[str]) -> str:
    if not names:
        return "the station has no camera. Add one under `devices:`, or use --images"
    if view:
        return f"the station has no camera called '{view}'. {suggest(view, names)}"
    return f"the station has the cameras {', '.join(names)}. Say which to use, as in `capture: {{camera: {names[0]}}}`"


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
    if isinstance(name := (plc := root.child("link").child("with")).value, str):
        if name not in written:
            problems.add(plc.place, f"there is no device called '{name}'. {suggest(name, written)}")
        elif name in devices and not isinstance(devices[name], Plc):
            problems.add(plc.place, f"'{name}' is not a PLC")
    elif "link" not in root.entries:
        for name in (name for name, device in devices.items() if isinstance(device, Plc)):
            problems.add(written[name].start, f"nothing uses this PLC. Add `link: {{with: {name}, mode: publish}}`")
    problems.raise_any()
    assert file
    return Station(devices, file.runtime, file.precision, file.link, [name.partition(".")[0] for name in plugins])


def _read_device(node: Node, problems: Problems) -> Device | None:
    with problems.at(next(iter(node.entries.values()), node).start):
        if not (written := node.named_settings):
            raise SetupError("write a device as `name: {kind: {setting: value}}`")
        kind, settings = written
        device: Device | None = problems.read(find(kind, Device), settings, kind)
        return device
    return None
