"""The station's child processes. Each is a fresh interpreter, so none inherits a lock, a thread or a driver's state."""

import fcntl
import gc
import logging
import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import cv2

from ._channel import Channel, Parcel, brief
from ._errors import describe

# Ctrl-C and a service's stop reach the whole group. Only the first process heeds them, and stops the rest in order.
START = """\
import signal, sys
for stop in signal.SIGINT, signal.SIGTERM: signal.signal(stop, signal.SIG_IGN)
sys.path[:] = sys.argv[3:]
from passline._child import main; main()"""


class Child:
    """Runs `job(channel, *arguments)`. If that raises, its last message is `("failed", why)`."""

    def __init__(self, role: str, job: Callable[..., None], *arguments: Any, outlives_parent: bool = False) -> None:
        orders = Parcel.of((job, arguments))
        near, far = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        lifeline, self._lifeline = os.pipe()
        with far:
            command = [sys.executable, "-c", START, f"passline-{role}", str(far.fileno()), *sys.path]
            # What a plugin prints goes to standard error, since standard output may be JSON.
            self._process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=2, pass_fds=[far.fileno(), lifeline]
            )
        if not outlives_parent:  # the kernel kills it when the pipe's other end closes, even if it hangs
            fcntl.fcntl(lifeline, fcntl.F_SETOWN, self._process.pid)
            fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
            fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
        os.close(lifeline)
        self.channel = Channel(near)
        self.channel.send(parcels=[orders])

    def end(self, patience: float = 0) -> None:
        """Ask the process to finish, and kill it after `patience` seconds."""
        self.channel.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(patience)
        self._process.kill()
        os.close(self._lifeline)
        threading.Thread(target=self._process.wait, daemon=True).start()  # one stuck in a driver can take long to die


def main() -> None:
    logging.basicConfig(format="%(levelname)s: %(message)s")
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # failures are reported in our words
    channel = Channel(socket.socket(fileno=int(sys.argv[2])))
    try:
        job, arguments = channel.receive()[0].open(keep=True)
        gc.freeze()  # a full collection over all that was imported would cost some part 20 ms
        job(channel, *arguments)
    except Exception as error:
        with suppress(OSError):  # the usual end: the parent has closed the channel
            channel.send("failed", brief(describe(error)))
