"""What the converters of AXI4 share: the addresses of a burst's beats, and holding requests."""

from typing import Any

from amaranth import C, Module, Mux, Signal, Value
from amaranth.lib import data, fifo

from wormcast_hdl.adapters.channels import BusChannel

#: No burst crosses a page of 4 KiB, so only so many bits of its address change.
PAGE_BITS = 12
#: Transactions in one direction that a converter can have outstanding.
OUTSTANDING = 4


def ones_below(place: Value, bits: int) -> Value:
    """A mask of so many bits, in which those below `place` are set."""
    return ~(C((1 << bits) - 1, bits) << place)[:bits]


def moving_bits(request: Any, bits: int) -> Value:
    """Which of the low bits of an address change from one beat of a burst to the next."""
    wrapping = (request.len[:4] << request.size)[:bits] | ones_below(request.size, bits)
    return Mux(request.burst[1], wrapping, request.burst[0].replicate(bits))


def stepped(address: Value, within: Value, moving: Value) -> Value:
    """The low bits of the next beat's address. `within` masks the bits inside one beat."""
    return (address & ~moving | (address | within) + 1 & moving)[: len(address)]


def next_beat(address: Value, request: Any) -> Value:
    """The low bits of the address of the beat after this one, in the burst of a `request`."""
    bits = len(address)
    return stepped(address, ones_below(request.size, bits), moving_bits(request, bits))


def worse(a: Value, b: Value) -> Value:
    """The worse of two responses. DECERR is worse than SLVERR, and either is worse than OKAY."""
    return Mux(a > b, a, b)


def held(m: Module, channel: BusChannel, name: str, done: Value) -> tuple[Any, Signal]:
    """Take each request of AW or AR into a register. Gives the register, and whether it is full.

    `done` empties it, and it can take the next request a cycle later.
    """
    request, full = Signal(channel.layout, name=name, reset_less=True), Signal(name=f"{name}_full")
    m.d.comb += channel.ready.eq(~full)
    m.d.sync += full.eq(Mux(full, ~done, channel.valid))
    with m.If(channel.moves):
        m.d.sync += request.eq(channel.payload)
    return request, full


def both_taken(m: Module, name: str, offered: Value, *takers: tuple[Value, Value]) -> Value:
    """Offer one thing to several takers, such as a write to both AW and W.

    A taker is a pair: a signal that this drives high while the taker is still to be served, and a
    value that says that it has been. They may finish in any order. The result is high in the cycle
    in which the last one does.
    """
    served = Signal(len(takers), name=f"{name}_served")
    finished = Signal(len(takers), name=f"{name}_finished")
    for k, (offer, taken) in enumerate(takers):
        m.d.comb += [offer.eq(offered & ~served[k]), finished[k].eq(served[k] | offer & taken)]
    m.d.sync += served.eq(Mux(finished.all(), 0, finished))
    return finished.all()


def ledger(m: Module, name: str, **bits: int) -> tuple[Any, Any, Any]:
    """A queue of what outstanding transactions need. Gives it, its input and its oldest entry."""
    layout = data.StructLayout(bits)
    m.submodules[name] = queue = fifo.SyncFIFO(width=layout.size, depth=OUTSTANDING)
    entry, oldest = Signal(layout, name=f"{name}_entry"), Signal(layout, name=f"{name}_oldest")
    m.d.comb += [queue.w_data.eq(entry), oldest.eq(queue.r_data)]
    return queue, entry, oldest
