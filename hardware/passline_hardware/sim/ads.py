"""A TwinCAT runtime's side of ADS, as far as the station uses it: the state, the symbol version, and handles."""

import asyncio
import itertools
import struct
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, closing, suppress
from typing import Any, NamedTuple

from .cable import LOOPBACK

NET_ID, AMS_PORT = "127.0.0.1.1.1", 851
READ, WRITE, READ_STATE, READ_WRITE = 2, 3, 4, 9
HANDLE_BY_NAME, VALUE_BY_HANDLE, RELEASE_HANDLE, SYMBOL_VERSION = 0xF003, 0xF005, 0xF006, 0xF008
NO_PORT, NO_MACHINE, UNSUPPORTED, WRONG_SIZE, NO_SYMBOL, STALE_HANDLE = 6, 7, 1793, 1797, 1808, 1809
RUN, STOP = 5, 6
RESPONSE = 0x0005
LENGTH = struct.Struct("<2xI")
HEADER = struct.Struct("<6sH6sHHHIII")
LONGEST = 65536


class Variable(NamedTuple):
    """A stretch of a controller's memory, and the `struct` code of its items."""

    memory: list[Any]
    start: int
    length: int
    code: str

    @property
    def layout(self) -> struct.Struct:
        return struct.Struct(f"<{self.length}{self.code}")


class AdsError(Exception):
    pass


class AdsRuntime:
    def __init__(self, variables: Mapping[str, Variable]) -> None:
        self.variables = {name.lower(): variable for name, variable in variables.items()}
        self.state = RUN
        self.has_route = True
        """TwinCAT hangs up on a client that it has no route to."""
        self.handles: dict[int, Variable] = {}
        self._version = 1
        self._numbers = itertools.count(1)
        self._client: asyncio.StreamWriter | None = None

    def online_change(self, decoy: Variable | None = None) -> None:
        """Old handles become invalid or, which is worse, lead to the `decoy`."""
        self._version = (self._version + 1) % 256
        self.handles = dict.fromkeys(self.handles, decoy) if decoy else {}

    @asynccontextmanager
    async def serve(self) -> AsyncIterator[int]:
        """Gives the TCP port."""
        with closing(await asyncio.start_server(self._attend, LOOPBACK, 0)) as server:
            yield server.sockets[0].getsockname()[1]

    def answer(self, request: bytes) -> bytes:
        """The reply to one AMS packet. Raises `struct.error` for one that is too short."""
        target, port, source, source_port, command, _, _, _, invocation = HEADER.unpack_from(request)
        routing = NO_MACHINE if ".".join(map(str, target)) != NET_ID else NO_PORT if port != AMS_PORT else 0
        try:
            data = b"" if routing else bytes(4) + self._execute(command, request[HEADER.size :])
        except AdsError as error:
            data = struct.pack("<I", error.args[0]) + (b"" if command == WRITE else bytes(4))
        return HEADER.pack(source, source_port, target, port, command, RESPONSE, len(data), routing, invocation) + data

    async def _attend(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(EOFError, OSError, struct.error, asyncio.CancelledError):
            while (size := LENGTH.unpack(await reader.readexactly(LENGTH.size))[0]) <= LONGEST and self.has_route:
                reply = self.answer(await reader.readexactly(size))
                if self._client and self._client is not writer:  # one connection for each address, as TwinCAT has it
                    self._client.close()
                self._client = writer
                writer.write(LENGTH.pack(len(reply)) + reply)

    def _execute(self, command: int, data: bytes) -> bytes:
        if command == READ_STATE:
            return struct.pack("<HH", self.state, 0)
        group, offset, size = struct.unpack_from("<III", data)
        if (command, group) == (READ, SYMBOL_VERSION):
            return _sized(bytes([self._version]))
        if (command, group) == (READ_WRITE, HANDLE_BY_NAME):
            name = data[16:].rstrip(b"\0").decode("latin-1").lower()
            if name not in self.variables:
                raise AdsError(NO_SYMBOL)
            self.handles[handle := next(self._numbers)] = self.variables[name]
            return _sized(struct.pack("<I", handle))
        if (command, group) == (WRITE, RELEASE_HANDLE):
            self.handles.pop(struct.unpack_from("<I", data, 12)[0], None)
            return b""
        if group != VALUE_BY_HANDLE or command not in (READ, WRITE):
            raise AdsError(UNSUPPORTED)
        if not (variable := self.handles.get(offset)):
            raise AdsError(STALE_HANDLE)
        if size != variable.layout.size:
            raise AdsError(WRONG_SIZE)
        place = slice(variable.start, variable.start + variable.length)
        if command == READ:
            return _sized(variable.layout.pack(*variable.memory[place]))
        variable.memory[place] = variable.layout.unpack(data[12:])
        return b""


def _sized(data: bytes) -> bytes:
    return struct.pack("<I", len(data)) + data
