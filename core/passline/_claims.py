"""Opens devices so that no two processes of this box hold one connection: a second ADS client would drop the first."""

import hashlib
import socket
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from ._errors import SetupError
from ._resources import Device, Light


class InUse(SetupError):
    """Another Passline process holds a device's connection."""


@contextmanager
def claim(bus: Device, patience: float = 0) -> Iterator[None]:
    """Hold a connection's name. An abstract socket goes with its process, so there is never a stale lock."""
    name, end = f"\0passline/{hashlib.sha256(bus.where.encode()).hexdigest()}", time.monotonic() + patience
    with socket.socket(socket.AF_UNIX) as token:
        while True:
            try:
                token.bind(name)
                break
            except OSError:
                if time.monotonic() >= end:
                    raise InUse(f"{bus.where} is in use by a station that is running on this box") from None
                time.sleep(0.02)
        yield


@contextmanager
def connect(bus: Device, devices: Sequence[Device]) -> Iterator[None]:
    """Open a bus and the `devices` on it. Lights are off at the start, and at the end if they can still be reached."""
    with ExitStack() as stack:
        stack.enter_context(bus.open())
        for device in devices:
            if device is not bus:
                stack.enter_context(device.open())
            if isinstance(device, Light):
                device.switch(False)
                stack.callback(_darken, device)
        yield


def by_bus(devices: Sequence[Device]) -> list[tuple[Device, list[Device]]]:
    groups: dict[int, tuple[Device, list[Device]]] = {}
    for device in devices:
        groups.setdefault(id(device.bus), (device.bus, []))[1].append(device)
    return list(groups.values())


def _darken(light: Light) -> None:
    with suppress(Exception):  # the connection has failed, which is reported already
        light.switch(False)
