"""The two halves of a node's DMA, which share one AXI4 manager port and never wait for each other.

Neither keeps the bus while it waits for the network. A read is asked for only when there is room
for all its data, and a write only when all its data is at hand. So a memory that serves one
transaction at a time cannot deadlock, and is free for the core between bursts.
"""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.fifo import SyncFIFO
from amaranth.lib.wiring import In, Out

from wormcast_hdl.bus.axi import BurstType, axi_signature, size_of
from wormcast_hdl.call.dma_bursts import BURST, Bursts, Funnel, Grains, transfer_signature
from wormcast_hdl.call.dma_queue import Queue
from wormcast_hdl.call.port import block_flit

#: The most bursts that are read ahead. All but one may be on their way from a slow memory.
_BUFFERED = 4
#: The most bursts that wait to be written, or for their response. A power of two.
_UNANSWERED = 8
#: Normal memory, not bufferable: a write is answered only when it has reached its destination.
_CACHE = 0b0010


def _half(width: int, *channels: str) -> wiring.Signature:
    members = axi_signature(width).members
    return wiring.Signature({n: each for n, each in members.items() if n.startswith(channels)})


class Reader(wiring.Component):
    """Gives the blocks of a `transfer` as `flits`, at a flit a cycle, each from bit 0 of a flit.

    `error` pulses for a beat that the memory refused, which is passed on like any other. If `run`
    falls early, the open bursts are read and dropped, and then the reader is `idle`.
    """

    def __init__(self, grains: Grains, most_blocks: int) -> None:
        self._grains, self._most_blocks = grains, most_blocks
        super().__init__(
            {
                "transfer": In(transfer_signature(grains, most_blocks)),
                "axi": Out(_half(grains.width, "ar", "r")),
                "flits": Out(stream.Signature(block_flit(grains.width))),
                "error": Out(1),
                "idle": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        grains, axi, flits, run = self._grains, self.axi, self.flits, self.transfer.run
        m.submodules.bursts = bursts = Bursts(grains, self._most_blocks)
        m.submodules.funnel = funnel = Funnel(grains, data.StructLayout({"last": 1}))
        # A row for each burst that has room in the queue, until its last beat has left.
        m.submodules.booked = booked = SyncFIFO(width=grains.block.size, depth=_BUFFERED)
        m.submodules.queue = queue = Queue(block_flit(grains.width), _BUFFERED * BURST)
        tail, head = queue.tail, queue.head
        wiring.connect(m, wiring.flipped(self.transfer), bursts.transfer)
        burst, block = bursts.burst, grains.block(booked.r_data)
        m.d.comb += [
            axi.arvalid.eq(burst.valid & booked.w_rdy),
            axi.araddr.eq(burst.p.addr),
            axi.arlen.eq(burst.p.len),
            axi.arsize.eq(size_of(grains.width)),
            axi.arburst.eq(BurstType.INCR),
            axi.arcache.eq(_CACHE),
            burst.ready.eq(axi.arready & booked.w_rdy),
            booked.w_en.eq(burst.valid & axi.arready),
            booked.w_data.eq(burst.p.block),
            axi.rready.eq(1),
            tail.valid.eq(axi.rvalid),
            tail.p.data.eq(axi.rdata),
            tail.p.last.eq(axi.rlast),
            self.error.eq(axi.rvalid & axi.rresp[1]),
        ]

        # If a block begins inside a beat, its first beat makes no flit yet. Its last beat may
        # then leave a rest, which makes one more flit.
        begun, rest = Signal(), Signal()
        ends, aligned = head.p.last & block.ends, block.first == 0
        leaves_rest = ends & ~aligned & (block.final >= block.first)
        m.d.comb += [
            head.ready.eq(funnel.ready & ~rest),
            booked.r_en.eq(head.ready & head.valid & head.p.last),
            funnel.data.eq(head.p.data),
            funnel.older.eq(-block.first),
            funnel.load.eq(head.valid & ~rest),
            funnel.emit.eq(rest | head.valid & (begun | aligned)),
            funnel.tag.last.eq(rest | ends & ~leaves_rest),
            funnel.out.ready.eq(flits.ready | ~run),
            flits.valid.eq(funnel.out.valid & run),
            flits.p.eq(funnel.out.p),
            self.idle.eq(~burst.valid & ~booked.r_rdy & ~rest & ~funnel.out.valid),
        ]
        with m.If(funnel.ready):
            m.d.sync += rest.eq(funnel.load & leaves_rest)
            with m.If(funnel.load):
                m.d.sync += begun.eq(~ends)
        with m.If(self.idle & ~run):
            m.d.sync += begun.eq(0)
        return m


class Writer(wiring.Component):
    """Writes `flits` to the blocks of a `transfer`, at a flit a cycle, and to no other byte.

    It counts the flits itself. During `mute` no strobe is set. `error` pulses for a burst that
    the memory refused, and the writer is `idle` when all are answered. `run` may fall early only
    if no flit has come.
    """

    def __init__(self, grains: Grains, most_blocks: int) -> None:
        self._grains, self._most_blocks = grains, most_blocks
        super().__init__(
            {
                "transfer": In(transfer_signature(grains, most_blocks)),
                "axi": Out(_half(grains.width, "aw", "w", "b")),
                "flits": In(stream.Signature(block_flit(grains.width))),
                "mute": In(1),
                "error": Out(1),
                "idle": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        grains, axi, flits = self._grains, self.axi, self.flits
        tag = data.StructLayout({"last": 1, "grains": grains.per_beat})
        m.submodules.bursts = bursts = Bursts(grains, self._most_blocks)
        m.submodules.funnel = funnel = Funnel(grains, tag)
        m.submodules.queue = queue = Queue(funnel.out.p.shape(), _UNANSWERED * BURST)
        head = queue.head
        wiring.connect(m, funnel.out, queue.tail)
        wiring.connect(m, wiring.flipped(self.transfer), bursts.transfer)

        # The burst that is being filled, with the beats that it lacks after this one.
        filling, last, lacking = Signal(), Signal(), Signal(range(BURST))
        burst = Signal.like(bursts.burst.p)
        # The bursts that are filled, of which the last beat is not sent, or the answer not here.
        unsent, unanswered = (
            Signal(range(_UNANSWERED + 1), name=n) for n in ("unsent", "unanswered")
        )
        block = burst.block
        ends = last & block.ends
        # A block that begins inside a beat may take one beat more than it has flits.
        rest = ends & (block.final < block.first)
        room = filling & ~(last & (axi.awvalid | unanswered[-1]))
        step = funnel.emit & funnel.ready
        filled = step & last
        m.d.comb += [
            flits.ready.eq(room & ~rest & funnel.ready),
            funnel.data.eq(flits.p.data),
            funnel.older.eq(block.first),
            funnel.load.eq(room & ~rest & flits.valid),
            funnel.emit.eq(room & (rest | flits.valid)),
            funnel.tag.last.eq(last),
            funnel.tag.grains.eq(
                Cat(
                    ~(self.mute | block.begins & (n < block.first) | ends & (n > block.final))
                    for n in range(grains.per_beat)
                )
            ),
            bursts.burst.ready.eq(~filling | filled),
        ]
        with m.If(bursts.burst.ready):
            m.d.sync += [
                filling.eq(bursts.burst.valid),
                burst.eq(bursts.burst.p),
                lacking.eq(bursts.burst.p.len),
                last.eq(bursts.burst.p.len == 0),
            ]
        with m.Elif(step):
            m.d.sync += [lacking.eq(lacking - 1), last.eq(lacking == 1), block.begins.eq(0)]
        with m.If(~self.transfer.run):
            m.d.sync += filling.eq(0)

        with m.If(axi.awready):
            m.d.sync += axi.awvalid.eq(0)
        with m.If(filled):
            m.d.sync += axi.awvalid.eq(1)
        with m.If(~axi.awvalid):
            m.d.sync += [axi.awaddr.eq(burst.addr), axi.awlen.eq(burst.len)]
        m.d.sync += [
            unsent.eq(unsent + filled - (axi.wvalid & axi.wready & axi.wlast)),
            unanswered.eq(unanswered + filled - axi.bvalid),
        ]
        m.d.comb += [
            axi.awsize.eq(size_of(grains.width)),
            axi.awburst.eq(BurstType.INCR),
            axi.awcache.eq(_CACHE),
            axi.wvalid.eq(head.valid & unsent.any()),
            head.ready.eq(axi.wready & unsent.any()),
            axi.wdata.eq(head.p.data),
            axi.wstrb.eq(Cat(each.replicate(grains.grain_bytes) for each in head.p.tag.grains)),
            axi.wlast.eq(head.p.tag.last),
            axi.bready.eq(1),
            self.error.eq(axi.bvalid & axi.bresp[1]),
            self.idle.eq(~filling & ~unanswered.any()),
        ]
        return m
