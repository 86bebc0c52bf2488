"""Store and forward, in front of a stream port."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import fifo, wiring
from amaranth.lib.wiring import In, Out

from wormcast_hdl.adapters.channels import BusChannel


class PacketBuffer(wiring.Component):
    """Passes a packet on, without a gap, from the cycle after its last beat came (a packet of one
    beat: a cycle later).

    A packet of more than `size` beats goes on as it comes, once it has filled the buffer, and is
    `overlong` meanwhile.
    """

    def __init__(self, axis: wiring.Signature, size: int) -> None:
        self._size = size
        super().__init__({"s": In(axis), "m": Out(axis), "overlong": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        before, after = BusChannel(self.s, "t"), BusChannel(self.m, "t")
        beat = before.payload
        m.submodules.queue = queue = fifo.SyncFIFOBuffered(width=len(beat), depth=self._size)
        whole = Signal(range(self._size + 1))
        came, went = (side.moves & side.last for side in (before, after))
        m.d.comb += [
            queue.w_data.eq(beat),
            queue.w_en.eq(before.valid),
            before.ready.eq(queue.w_rdy),
            after.payload.eq(queue.r_data),
            after.valid.eq(queue.r_rdy & (whole.any() | self.overlong)),
            queue.r_en.eq(after.moves),
        ]
        m.d.sync += whole.eq(whole + came - went)
        with m.If(went):
            m.d.sync += self.overlong.eq(0)
        with m.Elif(queue.r_rdy & ~queue.w_rdy & ~whole.any()):
            m.d.sync += self.overlong.eq(1)
        return m
