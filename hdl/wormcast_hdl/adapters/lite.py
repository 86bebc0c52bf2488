"""Between AXI4 and AXI4-Lite."""

from typing import Any

from amaranth import C, Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from wormcast_hdl.adapters import bursts
from wormcast_hdl.adapters.bursts import PAGE_BITS
from wormcast_hdl.adapters.channels import BusChannel, copy_fields, pass_on
from wormcast_hdl.bus.axi import ADDRESS_BITS, BurstType, axi_signature, size_of
from wormcast_hdl.bus.axil import axil_signature


def _aligned(address: Value, size: int) -> Value:
    """The address of the whole word, on a bus of AxSIZE `size`."""
    return Cat(C(0, size), address[size:])


class FromLite(wiring.Component):
    """Makes each AXI4-Lite access an AXI4 burst of one whole beat, with ID 0. It is only wires."""

    def __init__(self, width: int, id_bits: int) -> None:
        self._size, full = size_of(width), axi_signature(width, id_bits=id_bits)
        super().__init__({"s": In(axil_signature(ADDRESS_BITS, width)), "m": Out(full)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        for name in ("aw", "ar"):
            request = BusChannel(self.s, name)
            fixed = {"addr": _aligned(request.addr, self._size), "size": self._size}
            pass_on(m, request, BusChannel(self.m, name), burst=BurstType.INCR, **fixed)
        pass_on(m, BusChannel(self.s, "w"), BusChannel(self.m, "w"), last=1)
        for name in ("b", "r"):
            pass_on(m, BusChannel(self.m, name), BusChannel(self.s, name))
        return m


class ToLite(wiring.Component):
    """Makes each beat of an AXI4 burst an AXI4-Lite access to its whole word, one in every cycle.

    A write's response is the worst of its beats'. A beat with no strobes is left out, as AXI4-Lite
    lets a subordinate ignore them. An exclusive access is a normal one, and its OKAY says so.
    """

    def __init__(self, width: int, id_bits: int) -> None:
        self._size, full = size_of(width), axi_signature(width, id_bits=id_bits)
        super().__init__({"s": In(full), "m": Out(axil_signature(ADDRESS_BITS, width))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        self._write(m)
        self._read(m)
        return m

    def _walk(self, m: Module, name: str, step: Value, last: Value) -> tuple[Any, Value]:
        """The request of AW or AR, whose address moves on a beat at each `step`."""
        request, full = bursts.held(m, BusChannel(self.s, name), name, step & last)
        address = _aligned(request.addr, self._size)
        copy_fields(m, None, BusChannel(self.m, name), addr=address, prot=request.prot)
        with m.If(step):
            page = request.addr[:PAGE_BITS]
            m.d.sync += page.eq(bursts.next_beat(page, request))
        return request, full

    def _write(self, m: Module) -> None:
        beats, aw, w = BusChannel(self.s, "w"), BusChannel(self.m, "aw"), BusChannel(self.m, "w")
        queue, entry, oldest = bursts.ledger(m, "writes", id=len(self.s.awid), last=1, empty=1)
        request, full = self._walk(m, "aw", beats.moves, beats.last)
        offered, empty = full & beats.valid & queue.w_rdy, beats.strb == 0
        takers = (aw.valid, aw.ready), (w.valid, w.ready)
        sent = bursts.both_taken(m, "beat", offered & ~empty, *takers)
        copy_fields(m, beats, w)
        m.d.comb += [
            beats.ready.eq(sent | offered & empty),
            entry.eq(Cat(request.id, beats.last, empty)),
            queue.w_en.eq(beats.moves),
        ]

        b, answer = BusChannel(self.m, "b"), BusChannel(self.s, "b")
        so_far, room = Signal(2, name="write_response"), answer.ready | ~oldest.last
        known = queue.r_rdy & (oldest.empty | b.valid)
        m.d.comb += [
            answer.id.eq(oldest.id),
            answer.resp.eq(bursts.worse(so_far, Mux(oldest.empty, 0, b.resp))),
            answer.valid.eq(known & oldest.last),
            b.ready.eq(queue.r_rdy & ~oldest.empty & room),
            queue.r_en.eq(known & room),
        ]
        with m.If(queue.r_en):
            m.d.sync += so_far.eq(Mux(oldest.last, 0, answer.resp))

    def _read(self, m: Module) -> None:
        ar, r = BusChannel(self.m, "ar"), BusChannel(self.m, "r")
        queue, entry, oldest = bursts.ledger(m, "reads", id=len(self.s.arid), last=1)
        request, full = self._walk(m, "ar", ar.moves, entry.last)
        asked = Signal(8, name="beats_asked")
        with m.If(ar.moves):
            m.d.sync += asked.eq(Mux(entry.last, 0, asked + 1))
        m.d.comb += [
            ar.valid.eq(full & queue.w_rdy),
            entry.id.eq(request.id),
            entry.last.eq(asked == request.len),
            queue.w_en.eq(ar.moves),
            queue.r_en.eq(r.moves),
        ]
        pass_on(m, r, BusChannel(self.s, "r"), id=oldest.id, last=oldest.last)
