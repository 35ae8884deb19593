"""The faults of a proof. Each returns when the fault has ended, and recovery is timed from there."""

import asyncio
import random
import resource
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from datetime import datetime, timedelta, timezone
from functools import partial

import psutil

from passline import MAX_ID
from passline_hardware.sim import ads
from passline_hardware.sim.controllers import BeltModule, TrackingPlc
from passline_hardware.sim.line import Over
from passline_hardware.sim.rungs import SLOTS
from passline_plugins.records.record import Query
from passline_plugins.records.store import Store

from .rig import Rig

Fault = Callable[[Rig, random.Random], Awaitable[None]]
PATIENCE = 120
"""Seconds for the records to recover. Their process yields to all other work on the box."""


class Objection(Exception):
    """The station did not meet a fault as it should."""


async def kill(role: str, rig: Rig, chance: random.Random) -> None:
    chance.choice(rig.processes(role)).kill()


async def hang(role: str, rig: Rig, chance: random.Random) -> None:
    """Freezes them all, since a spare worker may never be given a part. It lasts until the station kills one."""
    with _frozen(processes := rig.processes(role)):
        for _ in range(round(10 * (rig.deadline + 2 * rig.line.belt.layout.pitch + 10))):
            await asyncio.sleep(0.1)
            if not all(process.is_running() for process in processes):
                break


@contextmanager
def _frozen(processes: list[psutil.Process]) -> Iterator[None]:
    with ExitStack() as stack:
        for process in processes:
            with suppress(psutil.Error):
                process.suspend()
            stack.enter_context(suppress(psutil.Error))
            stack.callback(process.resume)
        yield


async def kill_station(rig: Rig, chance: random.Random) -> None:
    await rig.stop_station(kill=True)
    await asyncio.sleep(chance.uniform(0, 0.5))
    await rig.start_station()


async def restart_controller(rig: Rig, chance: random.Random) -> None:
    """Some restarts are quicker than the station's timeout, so that only the LinkId gives them away."""
    line, plc = rig.line, rig.line.controller
    outage = chance.choice([0, chance.uniform(0.1, 1)]) if isinstance(plc, TrackingPlc) else 0.5
    line.cable.pulled, line.runtime.state = outage > 0, ads.STOP
    plc.restart()
    line.runtime.online_change()
    if isinstance(plc, TrackingPlc):
        plc.halted = True
    await asyncio.sleep(outage)
    line.cable.pulled, line.runtime.state = False, ads.RUN
    if isinstance(plc, TrackingPlc):
        plc.halted = False


async def online_change(rig: Rig, chance: random.Random) -> None:
    rig.line.runtime.online_change(chance.choice([None, ads.Variable([1] * 49, 0, 49, "H")]))


async def drop_connection(rig: Rig, chance: random.Random) -> None:
    rig.line.cable.pulled = True
    await asyncio.sleep(chance.uniform(0.05, 1))
    rig.line.cable.pulled = False


async def silence_cable(rig: Rig, chance: random.Random) -> None:
    rig.line.cable.deaf = True
    await asyncio.sleep(chance.uniform(0.1, 1.5))
    rig.line.cable.deaf = False


async def delay_triggers(rig: Rig, chance: random.Random) -> None:
    """About as late as the window is long, which is when a camera photographs the wrong part."""
    layout = rig.line.belt.layout
    for _ in range(10):
        rig.line.cable.delay = min(chance.uniform(0.3, 1.2) * layout.window, 0.11)
        await asyncio.sleep(max(0.2, layout.pitch / 2))
    rig.line.cable.delay = 0


async def lose_frames(rig: Rig, chance: random.Random) -> None:
    for _ in range(6):
        rig.line.losing_frames = not rig.line.losing_frames
        await asyncio.sleep(chance.uniform(0.5, 2) * rig.line.belt.layout.pitch)


async def overload(rig: Rig, chance: random.Random) -> None:
    """The parts come faster while the analysis gets little time. On a conveyor, they come closer together."""
    belt, workers = rig.line.belt, rig.processes("worker")
    if rig.line.over.has_plc:
        belt.speed = chance.uniform(3, 6)
    else:
        belt.spacing = min(1, 1.7 * belt.layout.window / belt.layout.pitch)
    for _ in range(8):
        with _frozen(workers):
            await asyncio.sleep(chance.uniform(0.3, 1.3) * rig.deadline)
        await asyncio.sleep(0.005)
    belt.speed = belt.spacing = 1


async def stick_diverter(rig: Rig, chance: random.Random) -> None:
    """The station is restarted meanwhile, as an operator would try."""
    module = rig.line.controller
    assert isinstance(module, BeltModule)
    module.sticky = True
    for _ in range(100):
        if module.running:
            await asyncio.sleep(rig.line.belt.layout.pitch / 10)
    await kill_station(rig, chance)
    await asyncio.sleep(3)
    module.sticky = False


async def wrap_ids(rig: Rig, chance: random.Random) -> None:
    """Skips ahead by whole rounds of the PLC's slots, so that the parts on the belt keep theirs."""
    plc = rig.line.controller
    assert isinstance(plc, TrackingPlc)
    plc.rungs.counter += (MAX_ID - plc.rungs.counter) // SLOTS * SLOTS
    await asyncio.sleep(SLOTS * rig.line.belt.layout.pitch)


async def spoil_records(spoil: Callable[[Rig], AbstractContextManager[None]], rig: Rig, chance: random.Random) -> None:
    """There must be an alarm, verdicts must go on coming, and afterwards the store must have every part."""

    async def expect(what: str, holds: Callable[[], object]) -> None:
        give_up = time.monotonic() + PATIENCE + 4 * rig.line.belt.layout.pitch
        while not holds():
            if time.monotonic() > give_up:
                raise Objection(what)
            await rig.tick()

    await expect("the records were in trouble before", lambda: rig.processes("store") and not rig.alarm)
    recent, before = Query(since=datetime.now(timezone.utc) - timedelta(seconds=rig.deadline + 10)), len(rig.reported)
    with spoil(rig):
        await expect("there was no alarm", lambda: rig.alarm)
        enough = len(rig.reported) + 3
        await expect("no more parts were judged", lambda: len(rig.reported) >= enough)
    await expect("the alarm did not end", lambda: not rig.alarm)
    missing, give_up = set(rig.reported[before:enough]), time.monotonic() + PATIENCE
    with Store(rig.records) as store:
        while missing := missing - await asyncio.to_thread(lambda: {each.link_id for each in store.each(recent)}):
            if time.monotonic() > give_up:
                raise Objection(f"{len(missing)} parts were never recorded")
            await asyncio.sleep(1)


@contextmanager
def _full_disk(rig: Rig) -> Iterator[None]:
    """The kernel refuses every write of the store's process. Filling a real disk would harm the box."""
    (store,) = rig.processes("store")
    limits = store.rlimit(resource.RLIMIT_FSIZE)
    store.rlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        yield
    finally:
        store.rlimit(resource.RLIMIT_FSIZE, limits)


@contextmanager
def _dead_database(rig: Rig) -> Iterator[None]:
    """The store's process falls silent, and in the end it dies."""
    (store,) = rig.processes("store")
    store.suspend()
    try:
        yield
    finally:
        store.kill()


OF_THE_RECORDS: dict[str, Fault] = {
    "full-disk": partial(spoil_records, _full_disk),
    "dead-database": partial(spoil_records, _dead_database),
}
"""The line runs on through these, so it has no lost time to make up."""


def faults_for(over: Over) -> dict[str, Fault]:
    faults: dict[str, Fault] = {
        "killed-worker": partial(kill, "worker"),
        "hung-worker": partial(hang, "worker"),
        "killed-camera": partial(kill, "camera"),
        "hung-camera": partial(hang, "camera"),
        "killed-link": partial(kill, "link"),
        "hung-link": partial(hang, "link"),
        "killed-station": kill_station,
        "plc-restart" if over.has_plc else "module-restart": restart_controller,
        "dropped-connection": drop_connection,
        "silent-cable": silence_cable,
        "late-triggers": delay_triggers,
        "lost-frames": lose_frames,
        "overload": overload,
        **OF_THE_RECORDS,
    }
    if over.has_plc:
        faults["id-wrap"] = wrap_ids
    else:
        faults["stuck-diverter"] = stick_diverter
    if over is Over.ADS:
        faults["online-change"] = online_change
    return faults
