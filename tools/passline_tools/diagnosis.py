"""What `inspect doctor` tries."""

import ctypes
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from passline import (
    MAGIC,
    Belt,
    Camera,
    Device,
    InspectionError,
    InUse,
    Light,
    Plc,
    PlcBlock,
    Recipe,
    SetupError,
    Station,
    choose_runtime,
    claim,
    describe,
    runs_on_gpu,
)
from passline_plugins.capture import capture
from passline_plugins.gpu import cuda

LEAST_DISK = 1_000_000_000
LEAST_SHARED_MEMORY = 256_000_000
PATIENCE = 1.0
JETSON = Path("/etc/nv_tegra_release")


class Finding(NamedTuple):
    grade: Literal["ok", "note", "FAULT"]
    subject: str
    text: str


class Note(Exception):
    """Nothing is known to be wrong, but this could not be tried."""


def examine(station: Station, recipes: Sequence[Recipe]) -> Iterator[Finding]:
    yield _try("runtime", partial(_runtime, station))
    if runs_on_gpu(station.runtime) or shutil.which("nvidia-smi") or JETSON.exists():
        yield _try("gpu", partial(_gpu, station))
    for recipe in recipes:
        yield _try("recipe", partial(_recipe, recipe, station))
    yield _try("disk", partial(_room, Path.cwd(), LEAST_DISK, "Free some, or overlays and logs will be lost"))
    yield _try("memory", partial(_room, Path("/dev/shm"), LEAST_SHARED_MEMORY, "Frames pass through it: enlarge it"))
    with ExitStack() as stack:
        buses = {device.bus.where: device.bus for device in station.devices.values() if not isinstance(device, Camera)}
        try:
            for bus in buses.values():
                stack.enter_context(claim(bus))
        except InUse as busy:
            yield Finding("note", "devices", f"{busy}, so none was touched. Read its log, or stop it and try again")
            return
        for name, device in station.devices.items():
            yield _try(name, partial(_device, device, station))


def _try(subject: str, check: Callable[[], str]) -> Finding:
    try:
        return Finding("ok", subject, check())
    except Note as note:
        return Finding("note", subject, str(note))
    except Exception as error:
        return Finding("FAULT", subject, describe(error))


def _runtime(station: Station) -> str:
    name, runtime = choose_runtime(station.runtime)
    return f"{name} can run {', '.join(runtime.precisions())}"


def _gpu(station: Station) -> str:
    """Each layer in turn, from the driver upwards, since the lowest that is broken explains the rest."""
    if not runs_on_gpu(station.runtime):
        raise Note("this box has one, but the station uses the CPU. Install TensorRT, or set `runtime: torch`")
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        raise SetupError("the NVIDIA driver is missing. Install it, or start the container with the GPU") from None
    if not cuda.has_pycuda():
        raise Note("pycuda is not installed, so `crf` runs on the CPU. Run: pip install '.[cuda]'")
    return f"{cuda.card()}, with a driver for CUDA {cuda.driver().get_driver_version() // 1000} and {cuda.compiler()}"


def _recipe(recipe: Recipe, station: Station) -> str:
    if station.devices:
        station.sources_for(recipe)
    with station.engine_for(recipe) as engine:
        return "; ".join([f"{recipe.path} opens", *engine.in_use])


def _room(folder: Path, least: int, remedy: str) -> str:
    free = shutil.disk_usage(folder).free
    if free < least:
        raise SetupError(f"{folder} has only {free / 1e6:.0f} MB free. {remedy}")
    return f"{folder} has {free / 1e9:.1f} GB free"


def _device(device: Device, station: Station) -> str:
    if isinstance(device, Camera):
        return _camera(device, strobed=bool(station.all_of(Light)))
    try:
        with device.bus.open():
            if isinstance(device, Light):
                return _light(device)
            if isinstance(device, Belt):
                return _belt(device)
            if isinstance(device, Plc) and station.link and device is station.devices[station.link.device]:
                device.probe()
                if station.link.mode == "tracked":
                    return _plc(device)
            return f"{device.where} opens"
    except ConnectionError as error:
        raise SetupError(f"{device.bus.where}: {error}") from None


def _camera(camera: Camera, *, strobed: bool) -> str:
    with camera.open():
        if camera.hardware_triggered:
            raise Note("it opens, but only a pulse on its trigger line can show that it takes pictures")
        start = time.perf_counter()
        camera.arm()
        if (frame := camera.grab()) is None:
            raise SetupError("it gave no frame")
        took = f"{1000 * (time.perf_counter() - start):.0f} ms"
    height, width = frame.pixels.shape[:2]
    facts = f"{width} x {height} {'grey' if frame.pixels.ndim == 2 else 'colour'}, {frame.depth()} bits, in {took}"
    try:
        capture(frame)
    except InspectionError as error:
        raise (
            Note(f"{facts}. Its lights are off, and {error}") if strobed else SetupError(f"{facts}, but {error}")
        ) from None
    return facts


def _light(light: Light) -> str:
    with ExitStack() as stack:
        if light.bus is not light:
            stack.enter_context(light.open())
        stack.callback(light.switch, False)
        light.switch(True)
        time.sleep(0.2)
    return "its output switched on and off. Did you see it flash?"


def _belt(belt: Belt) -> str:
    """It is not opened, since that would move it."""
    covered, accepting, _ = belt.read()
    if accepting:
        raise SetupError(
            "the diverter is at accept with no station running. Check its wiring and the module's watchdog"
        )
    return f"the sensor is {'covered' if covered else 'clear'}, and the diverter at reject. The belt was not moved"


def _plc(plc: Plc) -> str:
    end, first = time.monotonic() + PATIENCE, PlcBlock(*plc.read())
    while (block := PlcBlock(*plc.read())).beat == first.beat and time.monotonic() < end:
        time.sleep(0.02)
    if not any(block):
        raise ConnectionError(
            "no block has come from the PLC. Check its addresses, and that it calls the function block"
        )
    if block.magic != MAGIC:
        raise ConnectionError(block.misalignment())
    if block.beat == first.beat:
        raise ConnectionError("the PLC's Beat stands still. Is its program running, and calling the function block?")
    return f"{plc.where}: the PLC's Beat advances, and it wants recipe {block.recipe}"
