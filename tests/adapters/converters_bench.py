"""Every kind of legal burst through a converter, against the AXI4 specification's equations."""

import random
from collections import defaultdict, deque

import cocotb
from cocotb.clock import Clock
from cocotb.simtime import get_sim_time
from cocotb.triggers import ClockCycles, RisingEdge, with_timeout
from cocotbext.axi import AxiBus

from axi_models import CHANNELS, FIELDS, ByHand, pauses
from wormcast_sim.cocotb import settings
from wormcast_sim.cocotb.mapped import channels_of, port_model

FIXED, INCR, WRAP = range(3)
OKAY, EXOKAY, SLVERR, DECERR = range(4)
#: The 16 bytes from these places in each page give errors.
FAULTS = {0x410: SLVERR, 0x420: DECERR, 0x430: SLVERR}


def spans(addr, len, size, burst, **_):
    """The bytes of each beat."""
    step = 1 << size
    total, start = step * (len + 1), addr - addr % step
    for beat in range(len + 1):
        if beat == 0 or burst == FIXED:
            yield range(addr, start + step)
            continue
        at = start + beat * step
        at = addr - addr % total + at % total if burst == WRAP else at
        yield range(at, at + step)


def require_legal(lanes, addr, len, size, burst, lock, **_):
    total = len + 1 << size
    assert 1 << size <= lanes and burst < 3 and (burst == INCR or len < 16)
    assert burst != WRAP or (len in (1, 3, 7, 15) and addr % (1 << size) == 0)
    assert burst != INCR or addr % 4096 // (1 << size) * (1 << size) + total <= 4096
    assert not lock or (len < 16 and total <= 128 and total.bit_count() == 1 and addr % total == 0)


def fault(span):
    return max((FAULTS.get(byte % 4096 & ~15, OKAY) for byte in span), default=OKAY)


def content(byte):
    return byte * 0x9E3779B1 >> 13 & 0xFF


def random_request(lanes, page, ids, longest):
    size = random.choice([lanes.bit_length() - 1, random.randrange(lanes.bit_length())])
    burst = random.choice([FIXED, INCR, INCR, WRAP])
    beats = random.choice([2, 4, 8, 16]) if burst == WRAP else random.choice([1, 2, 3, 5, 16])
    if burst == INCR and longest:
        beats = min(4096 >> size, random.choice([256, 129, random.randint(17, 256)]))
    room = 4096 - (beats << size if burst == INCR else 1)
    addr = min(room, random.choice([random.randrange(4096), random.randrange(0x3F0, 0x440)]))
    if burst == WRAP or random.random() < 0.5:
        addr -= addr % (1 << size)
    sidebands = {"lock": 0, "cache": page % 16, "prot": page % 8, "qos": page % 15}
    shape = {"addr": page << 12 | addr, "len": beats - 1, "size": size, "burst": burst}
    return shape | sidebands | {"id": random.choice(ids)}


class End(ByHand):
    """The port `name`. Each of its channels either never stalls, or does with that chance."""

    def __init__(self, dut, name, sent, stalls):
        bus = AxiBus.from_prefix(dut, name)
        super().__init__(bus, sent, dut.clk)
        for channel in CHANNELS:
            getattr(self, channel).set_pause_generator(pauses(random.choice([0, stalls])))
        self.dut, self.lanes = dut, len(bus.write.w.wstrb)

    async def receive(self, channel, *names):
        return dict(zip(names, await self.get(channel, *names), strict=True))


class Manager(End):
    def __init__(self, dut, stalls):
        super().__init__(dut, "s", ("aw", "w", "ar"), stalls)
        self.written = {}

    def write(self, request, strobes=None):
        """Gives the bytes of each beat, and those that it strobes."""
        self.put("aw", **request)
        beats = []
        for beat, span in enumerate(spans(**request)):
            data = random.randbytes(self.lanes)
            chance = strobes or random.choice([0, 0.5, 1, 1])
            chosen = [byte for byte in span if random.random() < chance]
            self.written |= {byte: data[byte % self.lanes] for byte in chosen}
            strb = sum(1 << byte % self.lanes for byte in chosen)
            self.put(
                "w", data=int.from_bytes(data, "little"), strb=strb, last=beat == request["len"]
            )
            beats.append((span, chosen))
        return beats

    async def exclusive(self, channel, id, addr, len=0):
        """The response to an exclusive access of whole beats."""
        size = self.lanes.bit_length() - 1
        request = {"id": id, "addr": addr, "len": len, "size": size, "burst": INCR, "lock": 1}
        request |= {"cache": 0, "prot": 0, "qos": 0}
        if channel == "aw":
            self.write(request, strobes=1)
            return (await self.receive("b", "resp"))["resp"]
        self.put("ar", **request)
        (resp,) = {(await self.receive("r", "resp"))["resp"] for _ in range(len + 1)}
        return resp


class Subordinate(End):
    """Reorders and interleaves what it may, waits for AW and W together, and has a monitor."""

    def __init__(self, dut, stalls):
        super().__init__(dut, "m", ("b", "r"), stalls)
        self.memory, self.monitors = {}, {}
        self.owed = {"b": defaultdict(deque), "r": defaultdict(deque)}
        self.aw.set_pause_generator(self._until_data(stalls))
        for job in (self._reads(), self._writes(), self._answer("b"), self._answer("r")):
            cocotb.start_soon(job)

    def _until_data(self, stalls):
        while True:
            has_data = self.dut.m_wvalid.value == 1 or not self.w.empty()
            yield not has_data or random.random() < stalls

    async def _request(self, channel):
        request = await self.receive(channel, *FIELDS)
        require_legal(self.lanes, **request)
        page = request["addr"] >> 12
        assert (request["cache"], request["prot"], request["qos"]) == (
            page % 16,
            page % 8,
            page % 15,
        )
        return request

    async def _reads(self):
        while True:
            request = await self._request("ar")
            if request["lock"]:
                self.monitors[request["id"]] = request["addr"]
            for beat, span in enumerate(spans(**request)):
                data = bytearray(random.randbytes(self.lanes))
                for byte in span:
                    data[byte % self.lanes] = content(byte)
                answer = {"data": int.from_bytes(data, "little"), "last": beat == request["len"]}
                self.owed["r"][request["id"]].append(
                    answer | {"resp": fault(span) or request["lock"]}
                )

    async def _writes(self):
        while True:
            request = await self._request("aw")
            watched = self.monitors.get(request["id"]) == request["addr"]
            resp = int(request["lock"] and watched)
            for beat, span in enumerate(spans(**request)):
                w = await self.receive("w", "data", "strb", "last")
                chosen = [byte for byte in span if w["strb"] >> byte % self.lanes & 1]
                assert (
                    w["last"] == (beat == request["len"]) and len(chosen) == w["strb"].bit_count()
                )
                for byte in chosen if watched or not request["lock"] else ():
                    self.memory[byte] = w["data"] >> 8 * (byte % self.lanes) & 0xFF
                    self.monitors = {id: at for id, at in self.monitors.items() if at != byte}
                resp = max(resp, fault(span))
            self.owed["b"][request["id"]].append({"resp": resp})

    async def _answer(self, channel):
        while True:
            await RisingEdge(self.dut.clk)
            ids = [id for id, answers in self.owed[channel].items() if answers]
            if ids and getattr(self, channel).empty() and random.random() < 0.7:
                id = random.choice(ids)
                self.put(channel, id=id, **self.owed[channel][id].popleft())


class Words:
    """cocotbext-axi's AXI4-Lite RAM, or the Wishbone one. Either can only say that it failed."""

    def __init__(self, dut, stalls):
        self.memory, model = {}, port_model(dut, "m", dut.clk, manager=False)
        for channel, _ in channels_of(model):
            channel.set_pause_generator(pauses(random.choice([0, stalls])))
        getattr(model, "read_if", model).read = self.read
        getattr(model, "write_if", model).write = self.write

    def read(self, address, length):
        if fault([address]):
            raise ValueError
        return bytes(map(content, range(address, address + length)))

    def write(self, address, data):
        if fault([address]):
            raise ValueError
        self.memory |= dict(enumerate(data, address))


async def steady(dut, names):
    """What is offered must stay as it is until it is taken."""
    signals = {
        n: [getattr(dut, k) for k in dut._keys() if k.startswith(n) and k != n + "ready"]
        for n in names
    }
    before = {}
    while True:
        await RisingEdge(dut.clk)
        for name in names:
            waits = getattr(dut, name + "valid").value and not getattr(dut, name + "ready").value
            if waits or name in before:
                now = [str(signal.value) for signal in signals[name]]
                assert before.pop(name, now) == now, f"{name} changed while it waited"
                before |= {name: now} if waits else {}


async def start(dut):
    Clock(dut.clk, 10, "ns", impl="gpi").start()
    for name in dut._keys():
        if name in settings()["inputs"]:
            getattr(dut, name).value = int(name == "rst")
    await ClockCycles(dut.clk, 2)
    dut.rst.value = 0


async def begin(dut, stalls=0.4):
    await start(dut)
    cocotb.start_soon(
        steady(dut, ["s_b", "s_r"] + ["m_aw", "m_w", "m_ar"] * hasattr(dut, "m_awaddr"))
    )
    return Manager(dut, stalls), (Subordinate if hasattr(dut, "m_awlen") else Words)(dut, stalls)


@cocotb.test(timeout_time=5, timeout_unit="ms")
async def every_burst(dut):
    manager, subordinate = await begin(dut)
    full, lanes = isinstance(subordinate, Subordinate), manager.lanes
    ids = [random.getrandbits(len(dut.s_arid)) for _ in range(4)]
    reads, writes, bursts = defaultdict(deque), defaultdict(deque), settings()["bursts"]

    def outcome(span):
        return fault(span) if full else min(fault(span), SLVERR)

    for page in range(bursts):
        request = random_request(lanes, page, ids, page % 10 == 3)
        manager.put("ar", **request)
        reads[request["id"]] += ((s, k == request["len"]) for k, s in enumerate(spans(**request)))
        request = random_request(lanes, page + bursts, ids, page % 10 == 6)
        beats = manager.write(request)
        writes[request["id"]].append(
            max(outcome(span if full else chosen) for span, chosen in beats)
        )
    while any(reads.values()):
        r = await manager.receive("r", "id", "data", "resp", "last")
        span, last = reads[r["id"]].popleft()
        assert (r["resp"], r["last"]) == (outcome(span), last)
        for byte in span if full or not r["resp"] else ():
            assert r["data"] >> 8 * (byte % lanes) & 0xFF == content(byte), f"byte {byte:#x}"
    while any(writes.values()):
        b = await manager.receive("b", "id", "resp")
        assert b["resp"] == writes[b["id"]].popleft()
    await ClockCycles(dut.clk, 20)
    assert manager.r.empty() and manager.b.empty()
    assert subordinate.memory == {
        k: v for k, v in manager.written.items() if full or not fault([k])
    }


@cocotb.test(timeout_time=1, timeout_unit="ms")
async def a_read_passes_a_write_that_waits_for_data(dut):
    manager, _ = await begin(dut)
    request = dict.fromkeys(FIELDS, 0) | {"len": 1, "burst": INCR}
    manager.put("aw", **request)
    manager.put("w", data=1, strb=1, last=0)
    await ClockCycles(dut.clk, 20)
    manager.put("ar", **request)
    await with_timeout(manager.receive("r"), 2, "us")


@cocotb.test(timeout_time=1, timeout_unit="ms")
async def exclusive_access(dut):
    manager, subordinate = await begin(dut)
    if not isinstance(subordinate, Subordinate) or manager.lanes > 16 * subordinate.lanes:
        assert await manager.exclusive("ar", 1, 0x80) == OKAY
        return
    # Whichever of them share an ID at the subordinate, a write must fail after another's.
    for rival in range(2, 8):
        assert await manager.exclusive("ar", 1, 0x80) == EXOKAY
        assert await manager.exclusive("ar", rival, 0x80) == EXOKAY
        assert await manager.exclusive("aw", rival, 0x80) == EXOKAY
        assert await manager.exclusive("ar", rival, 0x80) == EXOKAY
        before = dict(subordinate.memory)
        assert await manager.exclusive("aw", 1, 0x80) == OKAY and subordinate.memory == before
    beats = min(16, 128 // manager.lanes)
    fits = beats * manager.lanes // subordinate.lanes <= 16
    assert await manager.exclusive("ar", 1, 0x100, beats - 1) == (EXOKAY if fits else OKAY)


@cocotb.test(timeout_time=1, timeout_unit="ms")
async def the_narrower_bus_is_kept_busy(dut):
    await start(dut)
    manager, _ = (port_model(dut, side, dut.clk, side == "s") for side in "sm")
    if hasattr(dut, "m_cyc"):
        return
    data = random.randbytes(200 * min(len(dut.s_wstrb), len(dut.m_wstrb)))
    for access in (manager.write(0, data), manager.read(0, len(data))):
        began, done = get_sim_time("ns"), await access
        assert (get_sim_time("ns") - began) / 10 < 220 + len(dut.s_wstrb) // len(dut.m_wstrb)
    assert done.data == data
