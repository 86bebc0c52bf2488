"""AXI4 onto a narrower bus."""

from typing import Any

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from wormcast_hdl.adapters import bursts
from wormcast_hdl.adapters.channels import BusChannel, copy_fields, fields_of
from wormcast_hdl.adapters.cutter import BurstCutter
from wormcast_hdl.bus.axi import axi_signature, size_of


class Downsizer(wiring.Component):
    """Carries AXI4 on a narrower bus, on which a beat moves in every cycle of a burst.

    A response is the worst of those of its parts. In each direction, all that is outstanding has
    one ID, so that it comes back in order: a request with another ID waits for the rest to end.
    """

    def __init__(self, wide: int, narrow: int, id_bits: int) -> None:
        self._narrow, self._wide = size_of(narrow), size_of(wide)
        taken, given = (axi_signature(width, id_bits=id_bits) for width in (wide, narrow))
        super().__init__({"s": In(taken), "m": Out(given)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        self._write(m)
        self._read(m)
        return m

    def _issue(self, m: Module, name: str, queue: Any, offer: Value) -> BurstCutter:
        """Offer the pieces of AW or AR, each noted in `queue`."""
        pieces = BurstCutter(m, BusChannel(self.s, name), name, self._narrow, self._wide)
        out, last_id = BusChannel(self.m, name), Signal.like(pieces.piece.id, name=f"{name}_id")
        copy_fields(m, None, out, **fields_of(pieces.piece))
        m.d.comb += out.valid.eq(offer & queue.w_rdy & (~queue.r_rdy | (out.id == last_id)))
        m.d.comb += queue.w_en.eq(out.moves)
        with m.If(out.moves):
            m.d.sync += last_id.eq(out.id)
        return pieces

    def _write(self, m: Module) -> None:
        queue, entry, oldest = bursts.ledger(m, "writes", final=1)
        offer, writing = Signal(name="aw_waiting"), Signal()
        pieces = self._issue(m, "aw", queue, offer)
        beats, w, piece = BusChannel(self.s, "w"), BusChannel(self.m, "w"), pieces.piece
        takers = (offer, queue.w_en), (writing, w.moves & w.last)
        m.d.comb += pieces.taken.eq(bursts.both_taken(m, "aw", pieces.valid, *takers))
        m.d.comb += entry.final.eq(pieces.final)

        offset, sent = Signal(self._wide, name="write_offset", reset_less=True), Signal(8)
        begun = Signal(name="write_begun")
        now = Mux(begun, offset, piece.addr[: self._wide])
        with m.If(w.moves):
            m.d.sync += [offset.eq(bursts.next_beat(now, piece)), begun.eq(~w.last)]
            m.d.sync += sent.eq(Mux(w.last, 0, sent + 1))
        lane = now[self._narrow :]
        m.d.comb += [
            w.data.eq(beats.data.word_select(lane, len(w.data))),
            w.strb.eq(beats.strb.word_select(lane, len(w.strb))),
            w.last.eq(sent == piece.len),
            w.valid.eq(beats.valid & writing),
            beats.ready.eq(w.ready & writing & (lane | ~pieces.gathered).all()),
        ]

        b, so_far = BusChannel(self.m, "b"), Signal(2, name="write_response")
        answer, final = BusChannel(self.s, "b"), queue.r_rdy & oldest.final
        copy_fields(m, b, answer, resp=bursts.worse(so_far, b.resp))
        m.d.comb += [answer.valid.eq(b.valid & final), b.ready.eq(answer.ready | ~final)]
        m.d.comb += queue.r_en.eq(b.moves)
        with m.If(b.moves):
            m.d.sync += so_far.eq(Mux(final, 0, answer.resp))

    def _read(self, m: Module) -> None:
        bits, lanes = self._wide, self._wide - self._narrow
        fields = {"offset": bits, "within": self._narrow, "moving": bits, "gathered": lanes}
        queue, entry, oldest = bursts.ledger(m, "reads", final=1, **fields)
        offer = Signal(name="ar_waiting")
        pieces = self._issue(m, "ar", queue, offer)
        m.d.comb += [
            offer.eq(pieces.valid),
            pieces.taken.eq(queue.w_en),
            entry.offset.eq(pieces.piece.addr),
            entry.within.eq(bursts.ones_below(pieces.piece.size, bits)),
            entry.moving.eq(bursts.moving_bits(pieces.piece, bits)),
            entry.gathered.eq(pieces.gathered),
            entry.final.eq(pieces.final),
        ]

        r, answer = BusChannel(self.m, "r"), BusChannel(self.s, "r")
        offset, begun, gathering = Signal(bits, reset_less=True), Signal(), Signal()
        now = Mux(begun, offset, oldest.offset)
        lane = now[self._narrow :]
        filled = (lane | ~oldest.gathered).all()
        m.d.comb += [r.ready.eq(answer.ready | ~answer.valid), queue.r_en.eq(r.moves & r.last)]
        with m.If(r.ready):
            m.d.sync += answer.valid.eq(r.valid & filled)
        with m.If(r.moves):
            m.d.sync += [
                offset.eq(bursts.stepped(now, oldest.within, oldest.moving)),
                begun.eq(~r.last),
                gathering.eq(~filled),
                answer.id.eq(r.id),
                answer.resp.eq(Mux(gathering, bursts.worse(answer.resp, r.resp), r.resp)),
                answer.last.eq(r.last & oldest.final),
            ]
            # The first part goes to every lane, so that none shows another manager's data.
            for k in range(1 << lanes):
                with m.If(~gathering | (lane == k)):
                    m.d.sync += answer.data.word_select(k, len(r.data)).eq(r.data)
