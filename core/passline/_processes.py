"""Starts the station's processes. Each runs a `job(channel, *arguments)`, and says `("failed", why)` if that raises."""

import fcntl
import gc
import logging
import os
import select
import signal
import socket
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn

from ._channel import Channel, brief
from ._errors import SetupError, describe
from ._frames import silence_opencv
from ._parcel import Parcel

Job = Callable[..., None]

# Ctrl-C and a service's stop reach the whole group. Only the first process heeds them, and stops the rest in order.
START = """\
import signal, sys
for stop in signal.SIGINT, signal.SIGTERM: signal.signal(stop, signal.SIG_IGN)
sys.path[:] = sys.argv[1:]
from passline._processes import _name; _name({role!r})
from {main.__module__} import {main.__name__} as main; main({descriptor})"""
NURSERY_PATIENCE = 5.0


def start_process(role: str, main: Callable[[int], None], descriptor: int) -> "subprocess.Popen[bytes]":
    """Run `main(descriptor)` in a new interpreter that `top` calls `passline-<role>`, and that ignores Ctrl-C."""
    command = [sys.executable, "-c", START.format(role=role, main=main, descriptor=descriptor), *sys.path]
    # What a plugin prints goes to standard error, since standard output may be JSON.
    return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=2, pass_fds=[descriptor])


class Fresh:
    """A new interpreter, which inherits no lock or thread from its parent. Its job also gets a `Nursery`."""

    def __init__(self, job: Job, *arguments: Any) -> None:
        orders = Parcel.of((job, arguments))
        self.channel, far = Channel.pair()
        self._process = start_process("link", _main, far.fileno())
        far.close()
        self.channel.send(parcels=[orders])

    def end(self) -> None:
        self._process.kill()
        self._process.wait()
        self.channel.close()


class Forked:
    """A worker. The kernel kills it when its lifeline closes, so even a hung one cannot outlive the link."""

    def __init__(self, channel: Channel, lifeline: int) -> None:
        self.channel, self._lifeline = channel, lifeline

    def end(self, patience: float = 0) -> None:
        """Ask it to finish, and kill it after `patience` seconds."""
        with suppress(OSError):
            self.channel.hang_up()
        self.channel.poll(patience)
        self.channel.close()
        os.close(self._lifeline)


class Nursery:
    """A copy of this process from before it had threads, plugins or devices. It forks a worker in milliseconds."""

    def __init__(self, parent: Channel) -> None:
        (self._channel, far), (watched, lifeline) = Channel.pair(), os.pipe()
        if os.fork() == 0:
            parent.close()
            self._channel.close()
            os.close(lifeline)
            _tie_to(watched)
            _nurse(far)
        far.close()
        os.close(watched)
        self._channel.set_waiting(False)
        self._asked: deque[float] = deque()

    def check(self, now: float) -> None:
        """Raises if it has not forked a worker that it was asked for. Only a new link can have a new nursery."""
        with suppress(OSError):
            while self._asked:
                self._channel.receive()
                self._asked.popleft()
        if self._asked and now > self._asked[0] + NURSERY_PATIENCE:
            raise SetupError("the process that starts the workers hung")

    def start(self, role: str, job: Job, *arguments: Any) -> Forked:
        orders = Parcel.of((job, arguments))
        (near, far), (watched, lifeline) = Channel.pair(), os.pipe()
        try:
            self._channel.send(role, parcels=[Parcel(far.detach()), Parcel(watched)])
        except OSError:
            raise SetupError("the process that starts the workers is lost") from None
        self._asked.append(time.monotonic())
        near.send(parcels=[orders])
        near.set_waiting(False)
        return Forked(near, lifeline)


def hurry(priority: int) -> None:
    """Go before every ordinary process from now on, with the threads that are yet to start, if the system allows it."""
    with suppress(PermissionError):
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(priority))


def _main(descriptor: int) -> None:
    logging.basicConfig(format="%(levelname)s: %(message)s")
    silence_opencv()
    import_module("._link", __package__)  # once, and not in each worker that is forked
    gc.freeze()  # a full collection over all that was imported would cost some part 20 ms
    channel = Channel(socket.socket(fileno=descriptor))
    _work(channel, Nursery(channel))


def _nurse(link: Channel) -> NoReturn:
    try:
        _name("nurse")
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that the kernel clears away the dead
        while True:
            role, end, lifeline = link.receive()
            if os.fork() == 0:
                link.close()
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                if _tie_to(lifeline.descriptor):
                    _name(role)
                    _work(Channel(socket.socket(fileno=end.descriptor)))
                break
            del end, lifeline
            link.send()
    finally:
        os._exit(0)


def _tie_to(lifeline: int) -> bool:
    """Whether it is still open."""
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    return not select.select([lifeline], [], [], 0)[0]


def _work(channel: Channel, *first: Any) -> None:
    try:
        job, arguments = channel.receive()[0].open(keep=True)
        job(channel, *first, *arguments)
    except (Exception, SystemExit) as error:
        with suppress(OSError):  # the usual end: the parent has hung up
            channel.send("failed", brief(describe(error)))


def _name(role: str) -> None:
    """For `top` and `pgrep`."""
    with suppress(OSError):
        Path("/proc/self/comm").write_text(f"passline-{role}")
