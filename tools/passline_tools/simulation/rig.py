"""A simulated line, with the real `inspect run` as a process beside it."""

import asyncio
import json
import os
import signal
import sys
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil
from ruamel.yaml import YAML

from passline import Recipe, SetupError, Station
from passline_hardware.sim.line import SimLine

TICK = 0.01


@dataclass
class Rig:
    """Of `station`, only the runtime, precision, workers, plugins and calibrations are used, and no device."""

    line: SimLine
    recipe: Recipe
    station: Station
    deadline: float
    options: Sequence[str] = ()
    on_report: Callable[[dict[str, Any]], None] = lambda report: None
    on_log: Callable[[str], None] = lambda line: None
    keeps_records: bool = False
    """In a folder of the rig's own."""
    reported: list[int] = field(default_factory=list)
    """With records, the ID of each part that the station has reported."""
    alarm: bool = False
    _log: list[str] = field(default_factory=list)
    _process: asyncio.subprocess.Process | None = None

    @asynccontextmanager
    async def running(self, station_file: Path | None = None) -> AsyncIterator[None]:
        """With a `station_file`, that is written, and starting the station is left to someone else."""
        with suppress(PermissionError):  # a real line does not wait for this box's cores
            os.sched_setscheduler(0, os.SCHED_FIFO | os.SCHED_RESET_ON_FORK, os.sched_param(1))
        async with self.line.running() as fitted:
            with tempfile.TemporaryDirectory() as self._folder:
                self._file = station_file or Path(self._folder, "station.yaml")
                self._write_station(fitted)
                try:
                    if not station_file:
                        await self.start_station()
                    yield
                finally:
                    await self.stop_station()

    async def start_station(self) -> None:
        self.alarm = False
        command = [sys.executable, "-m", "passline_tools.cli", "run", self.recipe.path.resolve(), "--json"]
        self._process = await asyncio.create_subprocess_exec(
            *map(str, [*command, "--station", self._file, *self.options]),
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
            limit=2**26,
            cwd=self._folder,
            env=os.environ | {"XDG_STATE_HOME": self._folder},
            start_new_session=True,
        )
        assert self._process.stdout and self._process.stderr
        self._readers = asyncio.gather(
            _follow(self._process.stdout, self._report),
            _follow(self._process.stderr, self._note),
        )

    async def stop_station(self, *, kill: bool = False) -> None:
        """To `kill` it is like a loss of power: every process is gone at once."""
        if process := self._process:
            self._process = None
            with suppress(ProcessLookupError, asyncio.TimeoutError):
                if not kill:
                    process.terminate()
                    await asyncio.wait_for(process.wait(), 10)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            await self._readers
            await process.wait()

    def processes(self, role: str) -> list[psutil.Process]:
        """The station's `link`, `camera`, `worker` or `store` processes."""
        assert self._process
        found = []
        for child in psutil.Process(self._process.pid).children(recursive=True):
            with suppress(psutil.Error):
                found += [child] * (child.name() == f"passline-{role}")
        return found

    async def tick(self) -> None:
        """Let a moment pass. It is an error if the station has ended by itself."""
        await asyncio.sleep(TICK)
        if self._process and self._process.returncode is not None:
            await self._readers
            raise SetupError("the station has ended:", *self._log)

    @property
    def records(self) -> Path:
        return Path(self._folder, "records")

    def _report(self, line: str) -> None:
        self.on_report(report := json.loads(line))
        self.reported += [report["id"]] * self.keeps_records

    def _note(self, line: str) -> None:
        self.alarm = "ALARM: records wait" in line or (self.alarm and "being kept again" not in line)
        self._log = [*self._log[-9:], line]
        self.on_log(line)

    def _write_station(self, fitted: dict[str, Any]) -> None:
        fitted["link"]["deadline"] = f"{1000 * self.deadline:.0f} ms"
        fitted |= {"records": {"path": str(self.records)}} if self.keeps_records else {}
        kept = {"runtime": str(self.station.runtime), "precision": str(self.station.precision)}
        plugins = sorted(set(map(str, self.station.plugins)))
        fitted["calibration"] = []
        for camera in {shot.camera for shot in self.recipe.shots} & set(self.station.calibrations):
            twin = self.station.calibrations[camera].model_dump(mode="json") | {"camera": camera or "camera"}
            fitted["calibration"].append(str(copy := self._file.with_suffix(f".{twin['camera']}.yaml").resolve()))
            YAML().dump(twin, copy)
        YAML().dump({"station": 1, **kept, "workers": self.station.workers, "plugins": plugins, **fitted}, self._file)


def run_to_the_end(work: Awaitable[None]) -> None:
    """Ctrl-C or SIGTERM cancels `work`, and is raised once that has tidied up, which no later signal cuts short."""

    async def guarded() -> None:
        stopped, task = asyncio.Event(), asyncio.ensure_future(work)

        def stop() -> None:
            if not stopped.is_set():
                stopped.set()
                task.cancel()

        for each in signal.SIGINT, signal.SIGTERM:
            asyncio.get_running_loop().add_signal_handler(each, stop)
        await task

    try:
        asyncio.run(guarded())
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None


async def _follow(stream: asyncio.StreamReader, take: Callable[[str], None]) -> None:
    async for line in stream:
        if line.endswith(b"\n"):  # a killed station may leave half a line
            take(line.decode(errors="replace").rstrip())
