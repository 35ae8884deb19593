"""The whole simulated line: belt, controller, cable and cameras, with the station file that fits them."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress
from dataclasses import dataclass
from enum import Enum
from functools import partial
from pathlib import Path
from typing import Any

from passline import PLC_BLOCK, VISION_BLOCK, SetupError, Shot

from ..ads import Ads
from . import ads, controllers, modbus
from .belt import Layout, Piece, SimBelt
from .cable import LOOPBACK, Cable, reserved_port
from .controllers import BeltModule, Controller, TrackingPlc
from .rungs import Rungs

SCAN = 0.002


class Over(str, Enum):
    """How the station reaches the line."""

    MODBUS = "modbus"
    MODBUS_CLIENT = "modbus_client"
    ADS = "ads"
    CONVEYOR = "conveyor"
    CONVEYOR_RTU = "conveyor_rtu"

    @property
    def has_plc(self) -> bool:
        return self not in (Over.CONVEYOR, Over.CONVEYOR_RTU)


@dataclass(frozen=True, eq=False)
class Sample:
    """A kind of part, with its picture for each view."""

    name: str
    pictures: Mapping[str, Path]


class SimLine:
    def __init__(
        self,
        over: Over,
        layout: Layout,
        shots: Sequence[Shot],
        samples: Iterator[Sample],
        sorted_out: Callable[[Piece[Sample], bool], None],
        *,
        confirm_capture: bool = True,
    ) -> None:
        self.over, self._shots = over, shots
        # The station clears a conveyor before it takes a part, and tries its watchdog before that.
        self.belt = SimBelt(layout, samples, lead=0 if over.has_plc else layout.pitch + 2 * controllers.WATCHDOG)
        program = partial(Rungs, confirm_capture=confirm_capture)
        self.controller: Controller[Sample] = (
            TrackingPlc(self.belt, sorted_out, program) if over.has_plc else BeltModule(self.belt, sorted_out)
        )
        lights = dict.fromkeys(shot.light for shot in shots if shot.light)
        self._light_coils = {light: coil for coil, light in enumerate(lights, controllers.FIRST_LIGHT_COIL)}
        if len(lights) > (most := controllers.COILS - controllers.FIRST_LIGHT_COIL):
            raise SetupError(f"the simulated line has at most {most} lights")
        self.cable = Cable()
        self.runtime = ads.AdsRuntime(self._variables())
        self.losing_frames = False

    @property
    def lit(self) -> list[str]:
        """The lights that are on."""
        return [light for light, coil in self._light_coils.items() if self.controller.coils[coil]]

    @asynccontextmanager
    async def running(self) -> AsyncIterator[dict[str, Any]]:
        """Gives the `devices` and the `link` of a station file for this line."""
        async with AsyncExitStack() as stack:
            devices = await self._connect(stack)
            bus = "io" if "io" in devices else "plc"
            for light, coil in self._light_coils.items():
                output = f"Main.Lamp{coil}" if self.over is Over.ADS else f"coil {coil}"
                devices[light] = {"light": {"with": bus, "output": output}}
            cameras = stack.enter_context(closing(await asyncio.start_server(self._show, LOOPBACK, 0)))
            for view in dict.fromkeys(shot.camera for shot in self._shots):
                devices[view or "camera"] = {"sim_camera": {"port": cameras.sockets[0].getsockname()[1], "view": view}}
            _keep_running(stack, self._scan())
            link = {"with": "plc"} if self.over.has_plc else {"with": "belt", "mode": "conveyor"}
            yield {"devices": devices, "link": link}

    async def _connect(self, stack: AsyncExitStack) -> dict[str, Any]:
        enter, cable = stack.enter_async_context, self.cable
        if self.over is Over.ADS:
            port = await enter(cable.to(await enter(self.runtime.serve())))
            return {"plc": {"ads": {"net_id": ads.NET_ID, "tcp_port": port}}}
        memory = await enter(modbus.serve_memory(self.controller, rtu=self.over is Over.CONVEYOR_RTU))
        wire: dict[str, Any] = {}
        if self.over is Over.CONVEYOR_RTU:
            wire["serial"] = await enter(cable.serial_to(memory))
        else:
            wire["port"] = await enter(cable.to(memory))
        client = {"modbus_client": wire}
        if not isinstance(self.controller, TrackingPlc):
            return {"io": client, "belt": {"conveyor": self._conveyor()}}
        if self.over is Over.MODBUS_CLIENT:
            return {"plc": client}
        port = stack.enter_context(reserved_port())
        _keep_running(stack, modbus.poll_station(self.controller, await enter(cable.to(port))))
        return {"plc": {"modbus_server": {"port": port}}} | ({"io": client} if self._light_coils else {})

    def _conveyor(self) -> dict[str, str]:
        _, window, travel = self.belt.layout
        times = {"gate_after": travel - 0.75 * window, "gate_open": 1.5 * window, "blind": window / 2}
        return {
            "with": "io",
            "run": f"coil {controllers.RUN_COIL}",
            "accept": f"coil {controllers.ACCEPT_COIL}",
            "sensor": f"input {controllers.SENSOR_INPUT}",
            "rejecting": f"input {controllers.REJECTING_INPUT}",
            "speed_output": f"register {controllers.SPEED_REGISTER}",
        } | {key: f"{1000 * seconds:.0f} ms" for key, seconds in times.items()}

    def _variables(self) -> dict[str, ads.Variable]:
        registers, coils = self.controller.registers, self.controller.coils
        return {
            Ads.model_fields["plc_block"].default: ads.Variable(registers, PLC_BLOCK.start, len(PLC_BLOCK), "H"),
            Ads.model_fields["vision_block"].default: ads.Variable(
                registers, VISION_BLOCK.start, len(VISION_BLOCK), "H"
            ),
        } | {f"Main.Lamp{coil}": ads.Variable(coils, coil, 1, "?") for coil in self._light_coils.values()}

    async def _scan(self) -> None:
        while True:
            self.controller.scan(time.monotonic())
            await asyncio.sleep(SCAN)

    async def _show(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(OSError, ValueError, asyncio.CancelledError):
            while question := await reader.readline():
                writer.write(json.dumps(self._in_view(json.loads(question))).encode() + b"\n")

    def _in_view(self, camera: str) -> tuple[str, str, str]:
        """The part's name, and its picture or why there is none."""
        if not (piece := self.belt.in_view):
            return "", "", "the belt is empty"
        name, shot = f"{piece.kind.name} #{piece.serial}", Shot(camera, "+".join(self.lit))
        if shot not in self._shots:
            return name, "", f"there is no picture of the part with these lights on: {shot.light or 'none'}"
        return name, str(piece.kind.pictures[shot.view]), "the frame was lost" if self.losing_frames else ""


def _keep_running(stack: AsyncExitStack, work: Coroutine[Any, Any, None]) -> None:
    task = asyncio.ensure_future(work)

    async def end() -> None:
        while not task.done():  # pymodbus can take a cancellation for a failed request
            task.cancel()
            await asyncio.wait([task], timeout=0.05)
        if not task.cancelled():
            task.result()

    stack.push_async_callback(end)
