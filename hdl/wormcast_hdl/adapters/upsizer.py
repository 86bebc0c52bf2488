"""AXI4 onto a wider bus."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from wormcast_hdl.adapters import bursts
from wormcast_hdl.adapters.channels import BusChannel, copy_fields, fields_of, pass_on
from wormcast_hdl.bus.axi import axi_signature, size_of
from wormcast_hdl.common.pins import any_of


class Upsizer(wiring.Component):
    """Carries each AXI4 burst unchanged on a wider bus, on which it is a narrow burst.

    Only the byte lanes change, so exclusive access and every burst type stay as they were. A write
    takes a cycle more, and a read none. The subordinate may reorder and interleave reads.
    """

    def __init__(self, narrow: int, wide: int, id_bits: int) -> None:
        self._narrow, self._wide = size_of(narrow), size_of(wide)
        taken, given = (axi_signature(width, id_bits=id_bits) for width in (narrow, wide))
        super().__init__({"s": In(taken), "m": Out(given)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        self._write(m)
        self._read(m)
        return m

    def _write(self, m: Module) -> None:
        aw, w, beats = BusChannel(self.m, "aw"), BusChannel(self.m, "w"), BusChannel(self.s, "w")
        done, writing = Signal(name="write_done"), Signal()
        request, full = bursts.held(m, BusChannel(self.s, "aw"), "write", done)
        copy_fields(m, None, aw, **fields_of(request))
        takers = (aw.valid, aw.ready), (writing, w.moves & w.last)
        m.d.comb += done.eq(bursts.both_taken(m, "write", full, *takers))

        offset, begun = Signal(self._wide, name="write_offset", reset_less=True), Signal()
        now = Mux(begun, offset, request.addr[: self._wide])
        with m.If(w.moves):
            m.d.sync += [offset.eq(bursts.next_beat(now, request)), begun.eq(~w.last)]
        lanes = range(1 << self._wide - self._narrow)
        strobes = Cat(Mux(now[self._narrow :] == lane, beats.strb, 0) for lane in lanes)
        pass_on(m, beats, w, writing, data=beats.data.replicate(len(lanes)), strb=strobes)
        pass_on(m, BusChannel(self.m, "b"), BusChannel(self.s, "b"))

    def _read(self, m: Module) -> None:
        """Each outstanding read has a slot, which counts the reads of its ID that are `ahead`."""
        ar, r, bits = BusChannel(self.s, "ar"), BusChannel(self.m, "r"), self._wide
        layout = data.StructLayout({"offset": bits, "within": bits, "moving": bits})
        numbers = range(bursts.OUTSTANDING)
        places = [Signal(layout, name=f"place{k}", reset_less=True) for k in numbers]
        ids = [Signal(len(ar.id), name=f"id{k}", reset_less=True) for k in numbers]
        ahead = [Signal(numbers, name=f"ahead{k}", reset_less=True) for k in numbers]
        used, answered, ending = Signal(len(ids)), Signal(len(ids)), Signal(len(ids))
        for k in numbers:
            alike = used[k] & (ids[k] == r.id)
            m.d.comb += answered[k].eq(alike & (ahead[k] == 0))
            m.d.comb += ending[k].eq(answered[k] & r.moves & r.last)
            with m.If(alike & r.moves & r.last):
                m.d.sync += ahead[k].eq(ahead[k] - 1)

        place = Signal(layout)
        m.d.comb += place.eq(any_of([Mux(answered[k], places[k], 0) for k in numbers]))
        word = r.data.word_select(place.offset[self._narrow :], 8 << self._narrow)
        pass_on(m, r, BusChannel(self.s, "r"), data=word)
        pass_on(m, ar, BusChannel(self.m, "ar"), ~used.all())

        free = Signal(len(numbers), name="first_free")
        m.d.comb += free.eq(~used & used + 1)
        m.d.sync += used.eq(used & ~ending | Mux(ar.moves, free, 0))
        earlier = sum(used[k] & ~ending[k] & (ids[k] == ar.id) for k in numbers)
        following = bursts.stepped(place.offset, place.within, place.moving)
        first = Cat(ar.addr[:bits], bursts.ones_below(ar.size, bits), bursts.moving_bits(ar, bits))
        for k in numbers:
            with m.If(free[k]):
                m.d.sync += [places[k].eq(first), ids[k].eq(ar.id), ahead[k].eq(earlier)]
            with m.Elif(answered[k] & r.moves):
                m.d.sync += places[k].offset.eq(following)
