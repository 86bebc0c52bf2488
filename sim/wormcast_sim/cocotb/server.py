"""The cocotb test that drives a network's bus for a host. `remote` is the other end.

Inputs change, and outputs are read, half way between rising edges of the clock.
"""

import os
from collections.abc import Iterable
from multiprocessing.connection import Connection
from time import monotonic
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import Timer

from wormcast_sim.cocotb.bench import PERIOD_NS
from wormcast_sim.cocotb.remote import BUSY, LINE


class Server:
    def __init__(self, dut: Any, line: Connection) -> None:
        self._dut, self._line = dut, line
        self._cycle, self._spoke = Timer(PERIOD_NS, "ns"), monotonic()

    async def power_up(self, inputs: Iterable[str]) -> None:
        for name in inputs:
            getattr(self._dut, name).value = 0
        Clock(self._dut.clk, PERIOD_NS, "ns", impl="gpi").start(start_high=False)
        await self.pulse("rst")

    async def idle(self, cycles: int) -> None:
        for _ in range(cycles):
            await self._cycle
            if monotonic() > self._spoke + 1:
                self._line.send(BUSY)
                self._spoke = monotonic()

    async def pulse(self, name: str) -> None:
        getattr(self._dut, name).value = 1
        await self.idle(1)
        getattr(self._dut, name).value = 0

    async def write(self, accesses: Iterable[tuple[int, int, int]]) -> None:
        """Write each (tile, address, row)."""
        for tile, address, row in accesses:
            self._drive(bus_write=1, bus_tile=tile, bus_address=address, bus_data=row)
            await self.idle(1)
        self._drive(bus_write=0)

    async def read(self, accesses: Iterable[tuple[int, int]], latency: int) -> list[str]:
        """The bits of the row at each (tile, address). Icarus may give an X among them."""
        replies = []
        for access in [*accesses, *[None] * (latency - 1)]:
            tile, address = access or (0, 0)
            self._drive(bus_read=access is not None, bus_tile=tile, bus_address=address)
            await self.idle(1)
            replies.append(str(self._dut.bus_reply.value))
        self._drive(bus_read=0)
        return replies[latency - 1 :]

    async def until(self, name: str, limit: int) -> bool:
        """Wait up to `limit` cycles for an output to be high."""
        signal = getattr(self._dut, name)
        while signal.value != 1 and limit:
            await self.idle(1)
            limit -= 1
        return bool(signal.value == 1)

    def _drive(self, **values: int) -> None:
        for name, value in values.items():
            # A network of one tile has no `bus_tile`.
            if hasattr(self._dut, name):
                getattr(self._dut, name).value = int(value)


@cocotb.test()
async def serve(dut: Any) -> None:
    """Answer each (method, arguments), until there comes `None`."""
    line = Connection(int(os.environ[LINE]))
    server = Server(dut, line)
    while request := line.recv():
        line.send(await getattr(server, request[0])(*request[1]))
