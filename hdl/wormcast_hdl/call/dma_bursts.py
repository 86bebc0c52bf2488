"""What reading and writing have in common: cutting blocks into bursts, and shifting their bytes."""

from dataclasses import dataclass
from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from wormcast_hdl.bus.axi import ADDRESS_BITS, size_of

#: The most beats of a burst. No burst crosses a multiple of so many, so none crosses 4 KB.
BURST = 16


@dataclass(frozen=True)
class Grains:
    """Addresses and sizes count grains: the smallest element that a node's calls have."""

    width: int
    grain_bytes: int

    @property
    def per_beat(self) -> int:
        return self.width // 8 // self.grain_bytes

    @property
    def address_bits(self) -> int:
        return ADDRESS_BITS - int(exact_log2(self.grain_bytes))

    @property
    def block(self) -> data.StructLayout:
        """Whether a burst begins or ends its block, and the block's first and final grain."""
        grain = range(self.per_beat)
        return data.StructLayout({"begins": 1, "ends": 1, "first": grain, "final": grain})


def transfer_signature(grains: Grains, most_blocks: int) -> wiring.Signature:
    """So many `blocks` of `span` + 1 grains each, which lie one after another from `pointer`.

    `pointer` is taken in a cycle of `load`, and is used up by one transfer. Until then, `address`
    shows it. The transfer goes on while `run` is high, and `finished` says that it is complete.
    """
    return wiring.Signature(
        {
            "pointer": Out(grains.address_bits),
            "load": Out(1),
            "address": In(grains.address_bits),
            "span": Out(grains.address_bits - 1),
            "blocks": Out(range(most_blocks + 1)),
            "run": Out(1),
            "finished": In(1),
        }
    )


class Bursts(wiring.Component):
    """Offers the bursts of a `transfer`, the first after three cycles and then one every two.

    A burst has AXI's `addr` and `len`. One that is offered stays, even if `run` falls.
    """

    def __init__(self, grains: Grains, most_blocks: int) -> None:
        self._grains, self._most_blocks = grains, most_blocks
        burst = {"addr": ADDRESS_BITS, "len": range(BURST), "block": grains.block}
        super().__init__(
            {
                "transfer": In(transfer_signature(grains, most_blocks)),
                "burst": Out(stream.Signature(data.StructLayout(burst))),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        grains, transfer, burst = self._grains, self.transfer, self.burst
        # A burst lies within one window of memory.
        place = data.StructLayout({"grain": range(grains.per_beat), "beat": range(BURST)})
        window_bits = grains.address_bits - place.size
        address = data.StructLayout({"place": place, "window": window_bits})
        here, final = (Signal(address, name=name, reset_less=True) for name in ("here", "final"))
        block, blocks_done = Signal(grains.block), Signal(range(self._most_blocks))
        measured, compared, exhausted = Signal(), Signal(), Signal()
        stop = place(Mux(block.ends, final.place, (1 << place.size) - 1))
        m.d.comb += transfer.finished.eq((exhausted | (transfer.blocks == 0)) & ~burst.valid)
        m.d.comb += transfer.address.eq(here)

        with m.If(burst.ready):
            m.d.sync += burst.valid.eq(0)
        with m.If(~transfer.run):
            m.d.sync += Cat(measured, compared, exhausted, blocks_done).eq(0)
        with m.Elif(~measured):
            m.d.sync += [
                measured.eq(~exhausted & (transfer.blocks != 0)),
                final.eq(here.as_value() + transfer.span),
                block.begins.eq(1),
                block.first.eq(here.place.grain),
            ]
        with m.Elif(~compared):
            m.d.sync += [
                compared.eq(1),
                block.ends.eq(here.window == final.window),
                block.final.eq(final.place.grain),
            ]
        with m.Elif(~burst.valid):
            m.d.sync += [
                burst.valid.eq(1),
                burst.p.addr.eq(Cat(here.place.beat, here.window) << size_of(grains.width)),
                burst.p.len.eq(stop.beat - here.place.beat),
                burst.p.block.eq(block),
                here.eq(Cat(stop, here.window) + 1),
                compared.eq(0),
                block.begins.eq(0),
            ]
            with m.If(block.ends):
                m.d.sync += [
                    measured.eq(0),
                    blocks_done.eq(blocks_done + 1),
                    exhausted.eq(blocks_done + 1 == transfer.blocks),
                ]
        with m.If(transfer.load):
            m.d.sync += here.eq(transfer.pointer)
        return m


class Funnel(wiring.Component):
    """A register stage that makes each word of the end of one word and the start of the next.

    In a cycle of `ready`, `load` takes `data`, and `emit` gives a word, with `tag` beside it. The
    word is the top `older` grains of the data before, and then the new data. Without `load`, only
    those grains mean something. With one grain a beat, this is only a register.
    """

    def __init__(self, grains: Grains, tag: data.StructLayout) -> None:
        self._grains = grains
        super().__init__(
            {
                "data": In(grains.width),
                "older": In(range(grains.per_beat)),
                "tag": In(tag),
                "load": In(1),
                "emit": In(1),
                "ready": Out(1),
                "out": Out(stream.Signature(data.StructLayout({"data": grains.width, "tag": tag}))),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        width, out = self._grains.width, self.out
        old, new, older = Signal(width), Signal(width), Signal.like(self.older)
        m.d.comb += self.ready.eq(~out.valid | out.ready)
        with m.If(self.ready):
            m.d.sync += [out.valid.eq(self.emit), out.p.tag.eq(self.tag)]
            with m.If(self.load | self.emit):
                m.d.sync += old.eq(new)
            with m.If(self.load):
                m.d.sync += [new.eq(self.data), older.eq(self.older)]
        both = Cat(old, new)
        for bit in reversed(range(len(older))):
            step = 8 * self._grains.grain_bytes << bit
            both = Mux(older[bit], both[:-step], both[step:])
        m.d.comb += out.p.data.eq(both[-width:])
        return m
