"""An export's AXI4 ports under cocotbext-axi: its models at random, and its channels by hand.

The network has managers at 0 and 1, and subordinates at 0 and 1 with their usual windows.
"""

import logging
import random
from collections import defaultdict

import cocotb
from cocotb.triggers import ClockCycles, RisingEdge
from cocotbext.axi import AxiBurstType, AxiBus, AxiMaster, AxiRam, AxiResp

from axi_models import CHANNELS, FIELDS, ByHand, after_reset, channel_of, pauses
from wormcast_sim.cocotb.runner import settings

A, B, HOLE = 0x0000_0100, 0x0100_0100, 0xF000_0000
test = cocotb.test(timeout_time=2, timeout_unit="ms")


def buses(dut, side):
    names = (f"{side}{node}_axi" for node in range(256))
    found = enumerate(names)
    return {n: AxiBus.from_prefix(dut, name) for n, name in found if hasattr(dut, f"{name}_rvalid")}


async def started(dut, make):
    """Reset the network, with the models that `make` gives."""
    logging.getLogger(f"cocotb.{dut._name}").setLevel("ERROR")
    return await after_reset(dut, make)


class Ends(ByHand):
    """A manager's or a subordinate's side of a port."""

    def data(self, words, last=True):
        for place, word in enumerate(words, 1):
            self.put("w", data=word, strb=15, last=last and place == len(words))

    async def serve_read(self, word, resp=0):
        (id,) = await self.get("ar", "id")
        self.put("r", id=id, data=word, resp=resp, last=1)

    async def serve_write(self, resp=0):
        """Gives the address and the words."""
        id, address, length = await self.get("aw", "id", "addr", "len")
        beats = [await self.get("w", "data", "last") for _ in range(length + 1)]
        assert [last for _, last in beats] == [0] * length + [1]
        self.put("b", id=id, resp=resp)
        return address, [word for word, _ in beats]


async def by_hand(dut):
    """The first two managers, and the first two subordinates."""

    def make(*clocking):
        sides = (("s", ("aw", "w", "ar")), ("m", ("b", "r")))
        return [[Ends(bus, sent, *clocking) for bus in buses(dut, s).values()] for s, sent in sides]

    managers, subordinates = await started(dut, make)
    return *managers[:2], *subordinates[:2]


async def record(dut, ports, log):
    """Each request, as it passes a port."""
    watched = [
        (port, name, channel_of(bus, name)) for port, bus in ports.items() for name in ("aw", "ar")
    ]
    while True:
        await RisingEdge(dut.clk)
        for port, name, bus in watched:
            if getattr(bus, f"{name}valid").value and getattr(bus, f"{name}ready").value:
                log[name].append((port, *(int(getattr(bus, name + f).value) for f in FIELDS)))


@test
async def every_kind_of_burst_under_random_stalls(dut):
    above, below, windows = buses(dut, "s"), buses(dut, "m"), settings()["windows"]
    managers, rams = await started(
        dut,
        lambda *clocking: (
            {node: AxiMaster(bus, *clocking) for node, bus in above.items()},
            {node: AxiRam(bus, *clocking, size=2**32) for node, bus in below.items()},
        ),
    )
    for model in (*managers.values(), *rams.values()):
        for name in CHANNELS:
            side = model.read_if if name in ("ar", "r") else model.write_if
            getattr(side, f"{name}_channel").set_pause_generator(pauses(random.choice([0.1, 0.5])))
    sent, seen = defaultdict(list), defaultdict(list)
    cocotb.start_soon(record(dut, above, sent))
    cocotb.start_soon(record(dut, below, seen))
    widest = (len(next(iter(above.values())).read.r.rdata) // 8).bit_length()

    async def thread(manager, region):
        for _ in range(settings()["rounds"]):
            node, base = random.choice([*windows, (None, HOLE)])
            size, burst = random.randrange(widest), random.choice(list(AxiBurstType))
            address, length = base + region + random.randrange(64), random.randint(1, 12 << size)
            if burst != AxiBurstType.INCR:
                size, length = widest - 1, random.choice([2, 4, 8]) << widest - 1
                address = base + region + (random.randrange(8) << size)
            how = {"size": size, "burst": burst, "lock": random.randrange(2)}
            how |= {k: random.randrange(n) for k, n in (("cache", 16), ("prot", 8), ("qos", 16))}
            data = random.randbytes(length)
            written = await manager.write(address, data, **how)
            read = await manager.read(address, length, **how)
            assert written.resp == read.resp == (AxiResp.DECERR if node is None else AxiResp.OKAY)
            if node is None:
                assert read.data == bytes(length)
            elif burst == AxiBurstType.FIXED:
                assert read.data == data[-(1 << size) :] * (length >> size)
            else:
                assert read.data == data
                assert burst == AxiBurstType.WRAP or rams[node].read(address, length) == data

    turns = [manager for manager in managers.values() for _ in range(3)]
    for each in [cocotb.start_soon(thread(m, n << 12)) for n, m in enumerate(turns)]:
        await each
    for channel in ("aw", "ar"):
        due = [
            (node, manager << 4 | id, address, *rest)
            for manager, id, address, *rest in sent[channel]
            for node, base in windows
            if 0 <= address - base < 2**20
        ]
        assert due and sorted(seen[channel]) == sorted(due)


@test
async def no_lock_up_after_decerr(dut):
    cpu, _, ram, _ = await by_hand(dut)
    for length in (256, 1):
        cpu.put("ar", id=3, addr=HOLE, len=length - 1)
        cpu.put("aw", id=5, addr=HOLE, len=length - 1)
        cpu.data([7] * length)
    cpu.put("ar", id=3, addr=A)
    cpu.put("aw", id=5, addr=A)
    cpu.data([9])
    beats = [await cpu.get("r", "id", "resp", "last") for _ in range(257)]
    assert beats == [(3, 3, 0)] * 255 + [(3, 3, 1)] * 2
    await ram.serve_read(8)
    assert await ram.serve_write() == (A, [9])
    assert await cpu.get("r", "data", "resp") == (8, 0)
    assert [await cpu.get("b", "id", "resp") for _ in range(3)] == [(5, 3), (5, 3), (5, 0)]


@test
async def no_b_before_the_last_w(dut):
    cpu, *_ = await by_hand(dut)
    cpu.put("aw", addr=HOLE, len=2)
    cpu.data([1, 2], last=False)
    await ClockCycles(dut.clk, 40)
    assert cpu.b.empty()
    cpu.data([3])
    assert await cpu.get("b", "resp") == (3,)


@test
async def a_subordinate_may_wait_for_aw_and_w_together_or_take_w_first(dut):
    cpu, _, ram, _ = await by_hand(dut)
    ram.aw.pause = ram.w.pause = True
    for word in (1, 3):
        cpu.put("aw", addr=A + word, len=1)
        cpu.data([word, word + 1])
    await ClockCycles(dut.clk, 30)
    assert dut.m0_axi_awvalid.value and dut.m0_axi_wvalid.value
    ram.w.pause = False
    await ClockCycles(dut.clk, 30)
    assert ram.w.count() == 2
    ram.aw.pause = False
    assert [await ram.serve_write() for _ in range(2)] == [(A + 1, [1, 2]), (A + 3, [3, 4])]


@test
async def write_data_goes_to_the_right_subordinate(dut):
    cpu, dma, ram, rom = await by_hand(dut)
    # One manager's addresses run ahead of its data, and the other's data ahead of its addresses.
    cpu.w.pause = dma.aw.pause = True
    for manager, order, mark in ((cpu, (A, B, A, B), 0), (dma, (B, A, B, A), 16)):
        for turn, address in enumerate(order):
            manager.put("aw", id=turn % 2, addr=address + mark + turn, len=turn)
            manager.data([address + mark + turn] * (turn + 1))
    await ClockCycles(dut.clk, 20)
    cpu.w.pause = dma.aw.pause = False

    async def serve(subordinate, base):
        for _ in range(4):
            address, words = await subordinate.serve_write()
            assert address >> 24 == base >> 24 and set(words) == {address}

    for each in [cocotb.start_soon(serve(*each)) for each in ((ram, A), (rom, B))]:
        await each


@test
async def interleaved_reads_all_arrive(dut):
    cpu, dma, ram, _ = await by_hand(dut)
    for manager, id in ((cpu, 1), (cpu, 2), (dma, 1)):
        manager.put("ar", id=id, addr=A, len=2)
    ids = sorted([(await ram.get("ar", "id"))[0] for _ in range(3)])
    assert ids == [0x01, 0x02, 0x11]
    for beat in range(3):
        for id in ids:
            ram.put("r", id=id, data=id << 8 | beat, last=beat == 2)
    due = [(id, id << 8 | beat, beat == 2) for beat in range(3) for id in (1, 2)]
    assert [await cpu.get("r", "id", "data", "last") for _ in due] == due
    assert [await dma.get("r", "id", "data") for _ in range(3)] == [
        (1, 0x1100 + n) for n in range(3)
    ]


@test
async def responses_stay_right_after_reordering(dut):
    cpu, _, slow, quick = await by_hand(dut)
    for id, address in ((1, A), (2, A), (1, B)):
        cpu.put("ar", id=id, addr=address)
        cpu.put("aw", id=id, addr=address)
        cpu.data([0])
    cocotb.start_soon(quick.serve_read(0xB1))
    cocotb.start_soon(quick.serve_write(resp=1))
    await ClockCycles(dut.clk, 40)
    for id, resp in ((2, 2), (1, 0)):
        slow.put("r", id=id, data=0xA0 + id, resp=resp, last=1)
        slow.put("b", id=id, resp=resp)
        await ClockCycles(dut.clk, 20)
    reads = [await cpu.get("r", "id", "data", "resp") for _ in range(3)]
    assert reads == [(2, 0xA2, 2), (1, 0xA1, 0), (1, 0xB1, 0)]
    assert [await cpu.get("b", "id", "resp") for _ in range(3)] == [(2, 2), (1, 0), (1, 1)]


@test
async def r_does_not_change_while_it_waits(dut):
    cpu, dma, ram, rom = await by_hand(dut)
    cpu.r.pause = True
    for manager, address in ((cpu, HOLE), (cpu, B), (dma, A)):
        manager.put("ar", id=6, addr=address)
    cocotb.start_soon(ram.serve_read(0x55))
    cocotb.start_soon(rom.serve_read(0x66))
    await RisingEdge(dut.s0_axi_rvalid)
    for _ in range(40):
        await RisingEdge(dut.clk)
        names = ("valid", "id", "data", "resp", "last")
        assert [int(getattr(dut, f"s0_axi_r{name}").value) for name in names] == [1, 6, 0, 3, 1]
    cpu.r.pause = False
    assert [await cpu.get("r", "data") for _ in range(2)] == [(0,), (0x66,)]


@test
async def a_read_does_not_wait_behind_a_writes_data(dut):
    dma, cpu, ram, _ = await by_hand(dut)
    dma.put("aw", addr=A, len=1)
    dma.data([1], last=False)
    await ClockCycles(dut.clk, 20)
    for manager in (cpu, dma):
        manager.put("ar", addr=A)
        await ram.serve_read(2)
        assert await manager.get("r", "data") == (2,)
    dma.data([2])
    assert await ram.serve_write() == (A, [1, 2])


@test
async def a_write_with_no_data_yet_holds_up_no_other(dut):
    dma, cpu, ram, _ = await by_hand(dut)
    dma.put("aw", addr=A)
    await ClockCycles(dut.clk, 20)
    cpu.put("aw", addr=A + 4)
    cpu.data([5])
    assert await ram.serve_write() == (A + 4, [5])


@test
async def b_does_not_wait_behind_read_data(dut):
    dma, _, ram, _ = await by_hand(dut)
    dma.r.pause = True
    dma.put("ar", addr=A, len=31)
    await ram.get("ar")
    for beat in range(32):
        ram.put("r", last=beat == 31)
    await ClockCycles(dut.clk, 40)
    dma.put("aw", id=4, addr=A)
    dma.data([1])
    await ram.serve_write()
    assert await dma.get("b", "id") == (4,)


@test
async def exclusive_accesses_of_one_id_are_told_apart(dut):
    """Both managers reserve a word. The subordinate lets the first writer have it."""
    first, second, ram, _ = await by_hand(dut)
    reserved = set()
    for manager in (first, second):
        manager.put("ar", id=7, addr=A, lock=1)
        id, lock = await ram.get("ar", "id", "lock")
        reserved |= {id} if lock else set()
        ram.put("r", id=id, resp=AxiResp.EXOKAY, last=1)
        assert await manager.get("r", "resp") == (AxiResp.EXOKAY,)
    assert len(reserved) == 2
    for manager, due in ((second, AxiResp.EXOKAY), (first, AxiResp.OKAY)):
        manager.put("aw", id=7, addr=A, lock=1)
        manager.data([1])
        id, lock = await ram.get("aw", "id", "lock")
        await ram.get("w")
        ram.put("b", id=id, resp=int(lock and id in reserved))
        reserved.clear()
        assert await manager.get("b", "id", "resp") == (7, due)
