"""The real command, read by Debian's mbpoll."""

import json
import re
import shutil
import signal
import socket
import struct
import subprocess
import time
from contextlib import contextmanager

import pytest

from support import INSPECT, inspect, needs, picture, recipe_text, write

STEPS = "capture, faulty.dawdle: {over: 240, by: 4 s}, threshold: {keep: dark}, blobs, count, area"


@pytest.fixture
def port():
    needs(shutil.which("mbpoll"), "install Debian's mbpoll")
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def lay_out(port, *parts):
    for number, part in enumerate(parts):
        write(f"parts/{number}.png", part)
    write("recipe.yaml", recipe_text(STEPS, "require: [{rule: count == 1, code: 12}]\npublish: [count, area]"))
    camera = "top: {folder: {path: parts, loop: true, every: 200 ms}}"
    link = "link: {with: plc, mode: publish, deadline: 1 s}"
    write("station.yaml", f"station: 1\ndevices: {{{camera}, plc: {{modbus_server: {{port: {port}}}}}}}\n{link}")


@contextmanager
def running(port, *parts):
    lay_out(port, *parts)
    command = [INSPECT, "run", "recipe.yaml", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as station:
        try:
            yield station
        finally:
            station.kill()


def mbpoll(port, *options, values=()):
    command = ["mbpoll", "-m", "tcp", "-p", port, "-a", 1, "-0", "-1", *options, "127.0.0.1", *values]
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=10)


def wait_for(port, wanted):
    """The first vision block for which `wanted` is true. Every block on the way must be whole."""
    end, words = time.monotonic() + 30, {}
    while time.monotonic() < end:
        found = re.findall(r"\[(\d+)\]:\s+(\d+)", mbpoll(port, "-r", 100, "-c", 49).stdout)
        if words := {int(address): int(value) for address, value in found}:
            assert words[100] == words[148]
            if wanted(words):
                return words
    pytest.fail(f"the last block was {words}")


def floats(words):
    return list(struct.unpack(">2f", struct.pack(">4H", *(words[address] for address in range(116, 120)))))


GOOD, BAD = picture((9, 9, 10)), picture((9, 9, 10), (50, 50, 20))


def test_verdicts_and_measurements_change_together(port):
    with running(port, GOOD, BAD, picture()):
        passed, failed, error = (wait_for(port, lambda words, v=verdict: words[109] == v) for verdict in (1, 2, 3))
        assert (passed[101], passed[103], passed[108], passed[110]) == (22017, 2, passed[107], 0)
        assert (floats(passed), passed[107] % 3) == ([1, 100], 1)
        assert (failed[108], failed[110], floats(failed), failed[107] % 3) == (0, 12, [2, 500], 2)
        assert (error[108], error[110], str(floats(error))) == (0, 30002, "[nan, nan]")
        assert error[113] == error[107] // 3 * 2


def test_mbpoll_decodes_a_published_float_and_cannot_write_one(port):
    with running(port, BAD):
        wait_for(port, lambda words: words[109] == 2)
        assert re.search(r"\[118\]:\s+500\b", mbpoll(port, "-r", 118, "-t", "4:float", "-B").stdout)
        assert "Illegal data address" in mbpoll(port, "-r", 108, values=[1, 1]).stderr
        assert "Illegal function" in mbpoll(port, "-r", 108, "-t", 0, values=[1]).stderr
        assert mbpoll(port, "-r", 0, values=[1, 22017]).returncode == 0
        assert wait_for(port, lambda words: True)[108] == 0


def test_a_stalled_step_is_an_error_then_a_fault_then_recovers(port):
    with running(port, picture((9, 9, 10), ground=250), *[GOOD] * 50) as station:
        late = wait_for(port, lambda words: words[107] == 1)
        assert (late[108], late[109], late[110]) == (0, 3, 30003)
        assert wait_for(port, lambda words: words[103] == 3)[100] != late[100]
        assert wait_for(port, lambda words: words[103] == 2 and words[108])[113] == 1
        first = json.loads(station.stdout.readline())
        assert (first["verdict"], "deadline" in first["reason"]) == ("ERROR", True)


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGTERM, 0), (signal.SIGINT, 0), (signal.SIGKILL, -9)])
def test_however_the_station_ends_no_pass_is_left_standing(port, stop, status):
    with running(port, GOOD) as station:
        wait_for(port, lambda words: words[108])
        station.send_signal(stop)
        last = wait_for(port, lambda words: words[103] == 0)
        assert (last[101], last[107], last[108], last[109]) == (22017, 0, 0, 0)
        station.communicate(timeout=20)  # ends only when the link's process, which shares the pipe, has gone too
        assert station.returncode == status
        assert mbpoll(port, "-r", 100).returncode != 0


def test_a_port_in_use_is_named(port):
    lay_out(port, GOOD)
    with socket.create_server(("127.0.0.1", port)):
        done = inspect("run", "recipe.yaml")
        assert (done.returncode, done.stdout) == (2, "")
        assert f"port {port}: Address already in use" in done.stderr
        assert inspect("run", "recipe.yaml", "--images", "parts").returncode == 0  # which opens no link
