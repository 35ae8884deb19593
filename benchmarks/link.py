"""What the station adds from trigger to readable result, beside a bare round trip of the same protocol.

A PLC in this process polls about every 0.4 ms. Each probe is a tiny picture, sent while a large one is being analysed.
The time that the tiny one takes to read and analyse is taken off, measured under the same load with no station.
"""

import asyncio
import json
import multiprocessing
import os
import socket
import struct
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import psutil
import pyads

from passline import MAGIC, Engine, State, VisionHead, load_recipe, next_id, read_frame
from passline_hardware.sim import ads
from passline_hardware.sim.cable import reserved_port

RECIPE = "recipe: 1\nsteps: [capture, threshold: {keep: dark}, blobs, count]\nrequire: [count >= 1]\n"
PROBES, ROUNDS, MEMORY_PARTS = 8, 250, 100_000
PAUSE = 0.0002


async def out_of_step():
    """With the station's polling. `asyncio.sleep` rounds to milliseconds, and so would end just as a poll woke it."""
    await asyncio.to_thread(time.sleep, np.random.uniform(0.001, 0.003))


class Plc:
    """`exchange(block)` is a coroutine that sends the PLC block and gives the vision block."""

    def __init__(self, exchange):
        self.exchange, self.beat, self.link_id, self.part, self.results = exchange, 0, 0, 0, {}
        self.vision = VisionHead(*[0] * 14)

    async def until(self, done, trigger_id=0):
        while not done():
            self.beat = next_id(self.beat)
            block = [self.beat, MAGIC, self.link_id, 0, trigger_id, self.vision.result_id, 0, self.beat]
            self.vision = VisionHead(*(await self.exchange(block))[:14])
            self.link_id = self.vision.link_id
            self.results[self.vision.result_id] = self.vision.verdict

    async def trigger(self, to_the_result):
        part = self.part = next_id(self.part)
        self.results.pop(part, None)
        await self.until(lambda: part in self.results or (self.vision.captured_id == part and not to_the_result), part)
        assert self.results.get(part, 1) == 1, self.vision
        return part


class ModbusWire:
    """A plain socket, so that the PLC's own time is small."""

    def __init__(self, port):
        self.sent, self.due = None, 0
        while True:
            try:
                self.socket = socket.create_connection(("127.0.0.1", port))
                break
            except ConnectionError:
                time.sleep(0.05)

    async def exchange(self, block):
        """Writes when it has news or its Beat is due, and otherwise pauses, as the two cores are the station's too."""
        if block[1:7] != self.sent or time.monotonic() > self.due:
            self.sent, self.due = block[1:7], time.monotonic() + 0.02
            self.write(block)
        else:
            time.sleep(PAUSE)
        return self.read()

    def write(self, block):
        self.socket.sendall(bytes.fromhex("0001 0000 0017 01 10 0000 0008 10") + struct.pack(">8H", *block))
        self.socket.recv(12, socket.MSG_WAITALL)

    def read(self):
        self.socket.sendall(bytes.fromhex("0002 0000 0006 01 03 0064 0031"))
        return struct.unpack(">9x49H", self.socket.recv(107, socket.MSG_WAITALL))


class AdsMemory(list):
    """The PLC's variables. It scans whenever the station has written."""

    def __init__(self):
        super().__init__([0] * 57)
        self.written = asyncio.Event()
        blocks = {"Passline.PlcBlock": (0, 8), "Passline.VisionBlock": (8, 49)}
        self.runtime = ads.AdsRuntime({name: ads.Variable(self, *place, "H") for name, place in blocks.items()})

    def __setitem__(self, place, words):
        super().__setitem__(place, words)
        self.written.set()

    async def exchange(self, block):
        self[:8] = block
        self.written.clear()
        await self.written.wait()
        return self[8:]


def bare_modbus_server(port):
    from pymodbus.server import StartTcpServer
    from pymodbus.simulator import DataType, SimData, SimDevice

    StartTcpServer(
        SimDevice(1, [SimData(0, count=149, values=0, datatype=DataType.REGISTERS)]), address=("127.0.0.1", port)
    )


def bare_modbus():
    with reserved_port() as port:
        server = multiprocessing.get_context("spawn").Process(target=bare_modbus_server, args=[port])
        server.start()
        wire = ModbusWire(port)
    times = [timed(lambda: (wire.write([0] * 8), wire.read())) for _ in range(500)]
    server.kill()
    return times


def bare_ads_client(port, results):
    """Times a read and a write. Then it polls every millisecond, as the station does, and echoes each trigger."""
    with pyads.Connection(ads.NET_ID, ads.AMS_PORT, f"127.0.0.1:{port}") as plc:
        theirs, ours = map(plc.get_handle, ["Passline.PlcBlock", "Passline.VisionBlock"])
        read = partial(plc.read_by_name, "", pyads.PLCTYPE_INT * 8, handle=theirs)
        write = partial(plc.write_by_name, "", plc_datatype=pyads.PLCTYPE_INT * 49, handle=ours)
        results.put([timed(lambda: (read(), write([0] * 49))) for _ in range(500)])
        echoed = 0
        while True:
            start = time.perf_counter()
            if (trigger_id := read()[4]) != echoed:
                write([echoed := trigger_id] * 49)
            time.sleep(max(0, start + 0.001 - time.perf_counter()))


async def bare_ads(memory, port):
    context = multiprocessing.get_context("spawn")
    client = context.Process(target=bare_ads_client, args=[port, results := context.Queue()])
    client.start()
    round_trips, echoes = await asyncio.to_thread(results.get), []
    for trigger_id in range(30000, 30500):
        await out_of_step()
        start = time.perf_counter()
        while (await memory.exchange([trigger_id] * 8))[7] != trigger_id:
            pass
        echoes.append(time.perf_counter() - start)
    client.kill()
    return round_trips, echoes


@contextmanager
def station(plc, pictures):
    devices = {"top": {"folder": {"path": pictures, "loop": True}}, "plc": plc}
    Path("station.yaml").write_text(
        json.dumps({"station": 1, "devices": devices, "link": {"with": "plc", "deadline": "9 s"}})
    )
    command = [Path(sys.executable).with_name("inspect"), "run", "recipe.yaml", "--json"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            yield psutil.Process(process.pid)
        finally:
            process.terminate()


async def probe(plc):
    await plc.until(lambda: plc.vision.state == State.RUN)
    times = []
    for _ in range(ROUNDS):
        large = await plc.trigger(to_the_result=False)
        for _ in range(PROBES):
            await plc.until(lambda: not plc.vision.result_id)
            await out_of_step()
            start = time.perf_counter()
            await plc.trigger(to_the_result=True)
            times += [time.perf_counter() - start] * (large not in plc.results)
        await plc.until(lambda large=large: large in plc.results)
    return times


def report(name, bare, through, own):
    added = 1000 * (np.array(through) - own - np.median(bare))
    print(f"{name}: a bare round trip takes {1000 * np.median(bare):.2f} ms.", end=" ")
    print(f"Over {len(added)} parts, trigger to result takes {1000 * np.median(through):.2f} ms.")
    print(f"  The station adds {np.median(added):.2f} ms at the median, and {np.percentile(added, 99):.2f} ms at p99.")


def analyse_for_ever():
    with Engine(load_recipe("recipe.yaml")) as engine:
        large = read_frame("mixed/0.bmp")
        while True:
            engine.inspect(large)


@contextmanager
def busy():
    """The same load for the bare times as the station has."""
    load = multiprocessing.get_context("spawn").Process(target=analyse_for_ever)
    load.start()
    os.setpriority(os.PRIO_PROCESS, load.pid, 10)
    time.sleep(1.5)
    yield
    load.kill()


async def latency():
    with Engine(load_recipe("recipe.yaml")) as engine, busy():
        own = np.median([timed(lambda: engine.inspect(read_frame("tiny/1.bmp"))) for _ in range(500)])
    print(f"With no station, a probe takes {1000 * own:.2f} ms to read and analyse.")
    with suppress(PermissionError):  # a real PLC does not wait for this box's cores
        os.sched_setscheduler(0, os.SCHED_FIFO | os.SCHED_RESET_ON_FORK, os.sched_param(1))
    with reserved_port() as port, station({"modbus_server": {"port": port}}, "mixed"):
        through = await probe(Plc(ModbusWire(port).exchange))
    with busy():
        report("Modbus", bare_modbus(), through, own)

    async with (memory := AdsMemory()).runtime.serve() as port:
        with station({"ads": {"net_id": ads.NET_ID, "tcp_port": port}}, "mixed"):
            through = await probe(Plc(memory.exchange))
        with busy():
            round_trips, echoes = await bare_ads(memory, port)
    report("ADS", round_trips, through, own)
    report("ADS, with the wait for the next poll", echoes, through, own)
    with suppress(PermissionError):
        os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))


async def memory():
    with reserved_port() as port, station({"modbus_server": {"port": port}}, "tiny") as first:
        plc = Plc(ModbusWire(port).exchange)
        await plc.until(lambda: plc.vision.state == State.RUN)
        family = [first, *first.children(recursive=True)]
        for part in range(1, MEMORY_PARTS + 1):
            await plc.trigger(to_the_result=True)
            if part in (1000, MEMORY_PARTS // 2, MEMORY_PARTS):
                size, files = (
                    sum(each.memory_full_info().pss for each in family),
                    sum(each.num_fds() for each in family),
                )
                print(f"After {part:6} parts: {size / 1e6:.1f} MB and {files} open files in {len(family)} processes")


def timed(function):
    time.sleep(0.002)  # as between probes, so that the caches are as cold
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def main():
    Path("recipe.yaml").write_text(RECIPE)
    tiny = np.full((64, 64), 200, np.uint8)
    tiny[20:40, 20:40] = 30
    large = np.kron(np.random.default_rng(0).random((50, 50)) < 0.3, np.ones((40, 40)))
    for folder in ("tiny", "mixed"):
        Path(folder).mkdir()
        for number in range(1, PROBES + 1):
            cv2.imwrite(f"{folder}/{number}.bmp", tiny)
    cv2.imwrite("mixed/0.bmp", np.tile(200 - 170 * large, (2, 2)).astype(np.uint8))
    for part in sys.argv[1:] or ("latency", "memory"):
        asyncio.run({"latency": latency, "memory": memory}[part]())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["XDG_STATE_HOME"] = folder
        main()
