"""A simulated controller on Modbus: as a server of its memory, or as a PLC that polls the station."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from typing import Any

from pymodbus import FramerType, ModbusException
from pymodbus.client import AsyncModbusTcpClient
from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from passline import PLC_BLOCK, VISION_BLOCK

from ..modbus import wire  # noqa: F401 - quietens pymodbus
from .cable import LOOPBACK
from .controllers import COILS, Controller, TrackingPlc

POLL = 0.002


@asynccontextmanager
async def serve_memory(controller: Controller[Any], *, rtu: bool = False) -> AsyncIterator[int]:
    """Gives the port. With `rtu`, it takes the bytes of a serial line."""

    async def answer(function: int, _start: int, address: int, _count: int, words: list[int], written: Any) -> None:
        bits = {1: controller.coils, 5: controller.coils, 15: controller.coils, 2: controller.inputs}.get(function)
        memory: list[Any] = controller.registers if bits is None else bits
        if written is not None:
            memory[address : address + len(written)] = written
            controller.written = time.monotonic()
        if bits is None:
            words[: len(memory)] = memory
        else:
            words[0] = sum(bit << place for place, bit in enumerate(bits))

    coils, inputs = ([SimData(0, values=[False] * COILS, datatype=DataType.BITS)] for _ in range(2))
    holding, unused = ([SimData(0, count=VISION_BLOCK.stop, values=0, datatype=DataType.REGISTERS)] for _ in range(2))
    device = SimDevice(1, (coils, inputs, holding, unused), action=answer)
    server: Any = ModbusTcpServer(device, address=(LOOPBACK, 0), framer=FramerType.RTU if rtu else FramerType.SOCKET)
    await server.serve_forever(background=True)
    try:
        yield server.transport.sockets[0].getsockname()[1]
    finally:
        await server.shutdown()


async def poll_station(plc: TrackingPlc[Any], port: int) -> None:
    """Write the PLC block and read the vision block for ever, on a new connection after each failure."""
    while True:
        client = AsyncModbusTcpClient(LOOPBACK, port=port, timeout=0.3, retries=0, reconnect_delay=0)
        with closing(client), suppress(ModbusException, OSError):
            await client.connect()
            while client.connected and not plc.halted:
                await client.write_registers(PLC_BLOCK.start, plc.plc_block)
                reply = await client.read_holding_registers(VISION_BLOCK.start, count=len(VISION_BLOCK))
                if not reply.isError():
                    plc.take_vision_block(reply.registers)
                await asyncio.sleep(POLL)
        await asyncio.sleep(0.1)
