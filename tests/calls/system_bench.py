"""An exported network's calls, with cocotbext-axi's cores and memories under random stalls."""

import random

import cocotb
import numpy as np
from cocotb.triggers import ClockCycles
from cocotbext.axi import AxiBus, AxiLiteBus, AxiLiteMaster, AxiRam, AxiResp
from dma_bench import BAD_ARGUMENT, BUS_ERROR, CALL, OK, PENDING, RECV, SEND, stall

from axi_models import after_reset
from mpi_meaning import blocks_in_send, expected
from wormcast_sim.cocotb.runner import settings

SIZE = 0x4000


class Node:
    def __init__(self, dut, number):
        self.clk, clocking = dut.clk, (dut.clk, dut.rst)
        self.core = AxiLiteMaster(AxiLiteBus.from_prefix(dut, f"s{number}_axil"), *clocking)
        self.ram = AxiRam(AxiBus.from_prefix(dut, f"dma{number}_axi"), *clocking, size=SIZE)
        self.ram.write(0, random.randbytes(SIZE))
        stall(self.core, 0)
        stall(self.ram, random.choice([0, 0.3]))

    async def call(self, number, send, recv, count, due, outcome=OK):
        """`due` is all that may change in the node's memory. With `None`, anything may."""
        after, base = bytearray(self.ram.read(0, SIZE)), settings()["base"]
        await ClockCycles(self.clk, random.randrange(1, 30))
        for address, value in ((SEND, send), (RECV, recv), (CALL + 8 * number, count)):
            await self.core.write_dword(base + address, value)
        while (result := await self.core.read_dword(base + CALL)) == PENDING:
            pass
        assert result == outcome, f"call {number} of {count} from {send:#x} to {recv:#x}"
        if due is not None:
            after[recv : recv + len(due)] = due
            assert self.ram.read(0, SIZE) == after


def pointers(collective, rank, element, size, in_place):
    """Both lie just below a multiple of 4 KB."""
    send, recv = (page - element * random.randrange(40) for page in (0x1000, 0x3000))
    if not in_place:
        return send, recv
    if collective in ("gather", "poll", "allgather"):
        return recv + rank * size, recv
    return send, send + rank * size * (collective == "scatter")


async def started(dut):
    for port in settings()["idle"]:
        getattr(dut, port).value = 0
    return await after_reset(dut, lambda *_: [Node(dut, n) for n in range(settings()["nodes"])])


async def together(calls):
    for each in [cocotb.start_soon(call) for call in calls]:
        await each


@cocotb.test(timeout_time=10, timeout_unit="ms")
async def every_call_gives_what_mpi_does(dut):
    nodes = await started(dut)
    turns = [(*each, same) for each in enumerate(settings()["calls"]) for same in (False, True)]
    turns *= settings()["rounds"]
    for number, call, in_place in random.sample(turns, len(turns)):
        collective, dtype = call["collective"], np.dtype(call["dtype"])
        count, blocks = (
            random.randint(1, random.choice([5, 90])),
            blocks_in_send(collective, len(nodes)),
        )
        size = count * dtype.itemsize
        places = [
            pointers(collective, n, dtype.itemsize, size, in_place) for n in range(len(nodes))
        ]
        held = b"".join(
            n.ram.read(send, blocks * size) for n, (send, _) in zip(nodes, places, strict=True)
        )
        sends = np.frombuffer(held, dtype).reshape(len(nodes), blocks, count)
        dues = expected(collective, sends, call.get("root", 0))
        await together(
            node.call(number, *place, count, due.tobytes())
            for node, place, due in zip(nodes, places, dues, strict=True)
        )


@cocotb.test(timeout_time=10, timeout_unit="ms")
async def arrays_may_touch_but_not_overlap(dut):
    """Node 1 is every root. Its `recv` lies at each edge of its `send`, and next to in place."""
    nodes, count = await started(dut), 2
    for number, call in enumerate(settings()["calls"]):
        collective, element = call["collective"], np.dtype(call["dtype"]).itemsize
        size, sent = count * element, blocks_in_send(collective, len(nodes))
        received = len(expected(collective, np.zeros((len(nodes), sent, count), int), 1)[1])
        send, recv = pointers(collective, 1, element, size, in_place=True)
        edges = -received * size, element - received * size, sent * size - element, sent * size
        for distance in {*edges, recv - send - element, recv - send + element, 0}:
            bad = -received * size < distance < sent * size and distance != recv - send
            own = (b"", BAD_ARGUMENT) if bad else (None, OK)
            others = (0, 0x2000, count, None, BUS_ERROR if bad else OK)
            await together(
                node.call(number, *((send, send + distance, count, *own) if n == 1 else others))
                for n, node in enumerate(nodes)
            )


@cocotb.test(timeout_time=1, timeout_unit="ms")
async def the_sequencers_registers_are_on_the_same_port(dut):
    """Its status has the node's number, and can be read while the node waits in a call."""
    nodes, base = await started(dut), settings()["base"]
    for number, node in enumerate(nodes):
        stall(node.core, 0.4)
        await node.core.write_dword(base + CALL, 0)
        assert await node.core.read_dword(0) >> 4 == number
        answers = [(await node.core.write(at, bytes(4))).resp for at in (0, 4)]
        assert answers == [AxiResp.OKAY, AxiResp.SLVERR]
    for node in nodes:
        assert await node.core.read_dword(base + CALL) == OK
