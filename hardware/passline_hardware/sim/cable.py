"""A cable that can be pulled, or go slow or deaf, between two sockets on loopback."""

import asyncio
import os
import socket
import tty
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, closing, contextmanager, suppress

LOOPBACK = "127.0.0.1"


@contextmanager
def reserved_port() -> Iterator[int]:
    """A port for another process to listen on. Until then, and between its runs, the system gives it to nobody else."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind((LOOPBACK, 0))
        yield holder.getsockname()[1]


class Cable:
    def __init__(self) -> None:
        self.delay = 0.0
        self.deaf = False
        """Bytes vanish, and nobody is told."""
        self._pulled = False
        self._ends: set[asyncio.StreamWriter] = set()

    @property
    def pulled(self) -> bool:
        """Connections are dropped, and so are new ones."""
        return self._pulled

    @pulled.setter
    def pulled(self, pulled: bool) -> None:
        self._pulled = pulled
        for end in self._ends if pulled else ():
            end.transport.abort()

    @asynccontextmanager
    async def to(self, port: int) -> AsyncIterator[int]:
        """Gives a port that leads to `port`."""

        async def join(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            with suppress(OSError, asyncio.CancelledError), closing(writer):
                if not self.pulled:
                    far_reader, far_writer = await asyncio.open_connection(LOOPBACK, port)
                    await asyncio.gather(self._relay(reader, far_writer), self._relay(far_reader, writer))

        with closing(await asyncio.start_server(join, LOOPBACK, 0)) as server:
            yield server.sockets[0].getsockname()[1]

    @asynccontextmanager
    async def serial_to(self, port: int) -> AsyncIterator[str]:
        """Gives a serial port whose bytes go to `port`."""
        near, terminal = os.openpty()
        tty.setraw(terminal)
        from_terminal = asyncio.StreamReader()
        loop = asyncio.get_running_loop()
        loop.add_reader(near, lambda: from_terminal.feed_data(os.read(near, 4096)))
        reader, writer = await asyncio.open_connection(LOOPBACK, port)
        both = asyncio.gather(
            self._carry(from_terminal, writer.write), self._carry(reader, lambda data: os.write(near, data))
        )
        try:
            yield os.ttyname(terminal)
        finally:
            both.cancel()
            await asyncio.gather(both, return_exceptions=True)
            loop.remove_reader(near)
            writer.close()
            os.close(near)
            os.close(terminal)

    async def _relay(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._ends.add(writer)
        with suppress(OSError), closing(writer):
            await self._carry(reader, writer.write)
        self._ends.remove(writer)

    async def _carry(self, reader: asyncio.StreamReader, write: Callable[[bytes], object]) -> None:
        while data := await reader.read(4096):
            if self.delay:
                await asyncio.sleep(self.delay)
            if not self.deaf and not self.pulled:
                write(data)
