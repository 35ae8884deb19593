"""What the tests of a running station need: its files, its process, and a PLC played by hand."""

import asyncio
import json
import signal
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest
from pymodbus import ModbusException
from pymodbus.client import ModbusTcpClient

from passline import MAGIC, PlcBlock, State, VisionHead, next_id
from support import INSPECT, picture, recipe_text, write

GOOD, BAD = picture((9, 9, 10)), picture((9, 9, 10), (50, 50, 20))
SLOW = picture((9, 9, 10), ground=250)
STEPS = "capture, faulty.dawdle: {over: 240, by: 60 s}, threshold: {keep: dark}, blobs, count, area"
RULES = "require: [{rule: count == 1, code: 12}]\npublish: [count, area]"
FOLDER = "top: {folder: {path: parts, loop: true, every: 200 ms}}"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def eventually(find, seconds=40):
    """The first true value that `find` gives."""
    end = time.monotonic() + seconds
    while not (found := find()):
        if time.monotonic() > end:
            pytest.fail(f"still not so after {seconds} s")
        time.sleep(0.005)
    return found


def lay_out(plc, *parts, link="deadline: 1 s", camera=FOLDER, steps=STEPS, rest=""):
    for number, part in enumerate(parts):
        write(f"parts/{number}.png", part)
    write("recipe.yaml", recipe_text(steps, RULES))
    write(
        "station.yaml",
        f"station: 1\nworkers: 2\ndevices: {{{camera}, plc: {plc}}}\nlink: {{with: plc, {link}}}\n{rest}",
    )


class Running(subprocess.Popen):
    def __init__(self, *options, stdout=None):
        with Path("out.json").open("w") as out, Path("log.txt").open("w") as log:
            super().__init__([INSPECT, "run", "recipe.yaml", "--json", *options], stdout=stdout or out, stderr=log)

    def __exit__(self, *_):
        family = self.family() if self.poll() is None else []
        for process in [self, *family]:
            with suppress(psutil.Error):
                process.kill()
        self.wait()
        print(self.log)
        assert "Traceback" not in self.log

    @property
    def log(self):
        return Path("log.txt").read_text()

    @property
    def rows(self):
        return [json.loads(line) for line in Path("out.json").read_text().splitlines(keepends=True) if "\n" in line]

    def family(self, role=""):
        found = []
        for child in psutil.Process(self.pid).children(recursive=True):
            with suppress(psutil.Error):
                found += [child] * (not role or child.name() == f"passline-{role}")
        return found

    def says(self, words):
        return eventually(lambda: words in self.log)

    def stop(self):
        self.send_signal(signal.SIGTERM)
        return self.wait(30)


class HandPlc:
    """Exchanges the blocks in a thread, joins any offer and acknowledges any result."""

    def __init__(self, exchange):
        self.recipe = self.trigger_id = 0
        self.vision, self.history, self.results = VisionHead(*[0] * 14), [], {}
        self._exchange, self._on = exchange, True
        self._thread = threading.Thread(target=self._cycle)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._on = False
        self._thread.join()

    def _cycle(self):
        beat = link_id = 0
        while self._on:
            beat, vision = next_id(beat), self.vision
            link_id = vision.link_id if vision.state == State.OFFER else link_id
            if words := self._exchange(
                PlcBlock(beat, MAGIC, link_id, self.recipe, self.trigger_id, vision.result_id, 0, beat)
            ):
                self.vision = vision = VisionHead(*words[:14])
                self.history.append(vision)
                self.results[vision.result_id] = vision
            time.sleep(0.005)

    def wait(self, **words):
        """The first block from now on that has these words."""
        since = len(self.history)

        def match():
            return next((v for v in self.history[since:] if all(getattr(v, k) == w for k, w in words.items())), None)

        return eventually(match)

    def shoot(self, part_id):
        self.trigger_id = part_id
        eventually(lambda: self.vision.captured_id == part_id or part_id in self.results)
        self.trigger_id = 0

    def result(self, part_id):
        return eventually(lambda: self.results.get(part_id))

    def judge(self, part_id):
        self.shoot(part_id)
        return self.result(part_id)


@contextmanager
def polling(port):
    client = ModbusTcpClient("127.0.0.1", port=port, timeout=1, retries=0)

    def exchange(block):
        try:
            client.write_registers(0, list(block))
            return client.read_holding_registers(100, count=49).registers
        except (ModbusException, OSError):
            client.close()

    with client, HandPlc(exchange) as plc:
        yield plc


@contextmanager
def in_background(server):
    """Enters a simulator, which is an asynchronous context, in a thread."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    try:
        yield asyncio.run_coroutine_threadsafe(server.__aenter__(), loop).result()
    finally:
        asyncio.run_coroutine_threadsafe(server.__aexit__(None, None, None), loop).result()
        asyncio.run_coroutine_threadsafe(asyncio.sleep(0.05), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
