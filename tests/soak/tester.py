"""A source and a checking sink for each stream port, in gateware, so that a soak needs no host.

The host gives each port a few numbered flows. A flow's flits count up from 0, and each sink keeps
the count that it expects next on each of its flows.
"""

from amaranth import Array, Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from wormcast_hdl.common.dice import xorshift
from wormcast_hdl.link.flit import cargo_fields

FLOWS, COUNT_BITS = 8, 16
#: Repeated all through TDATA, TKEEP and TUSER.
WORD = data.StructLayout({"count": COUNT_BITS, "flow": range(FLOWS), "last": 1})
#: One of the choices from which a source draws each packet.
CHOICE = data.StructLayout({"used": 1, "flow": range(FLOWS), "dest": 12})
#: Chances in 256: of a flit, that it is a last one, and of TREADY when it is drawn anew, which is
#: with a chance of `restless` in 32.
HABITS = data.StructLayout({"offers": 9, "ends": 9, "accepts": 9, "restless": 6})
ERRORS = data.StructLayout(dict.fromkeys(("order", "mixed", "corrupt", "sender", "withdrawn"), 1))

TESTER = wiring.Signature(
    {
        "seed": In(32),
        "sending": In(1),
        "habits": In(HABITS),
        "choices": In(CHOICE).array(FLOWS),
        "senders": In(12).array(FLOWS),
        "busy": Out(1),
        "sent": Out(COUNT_BITS).array(FLOWS),
        "received": Out(COUNT_BITS).array(FLOWS),
        # Of the counts that the flits brought. Where order is not promised, this finds a flit
        # that stands in for another.
        "sum": Out(COUNT_BITS),
        "errors": Out(ERRORS),
    }
)


class Tested(wiring.Component):
    """A tile with a `test<port>` in place of each pair of streams. Its other ports are its own."""

    def __init__(self, tile, streams, ordered):
        self._tile, self._plane, self._ordered = tile, streams.plane, ordered
        self._ports = list(tile.senders)
        streams = {f"{side}{port}" for port in self._ports for side in "sm"}
        kept = {name: m for name, m in tile.signature.members.items() if name not in streams}
        super().__init__(kept | {f"test{port}": Out(TESTER) for port in self._ports})
        for name in kept:
            setattr(self, name, getattr(tile, name))

    def elaborate(self, platform):
        m = Module()
        m.submodules.tile = self._tile
        for port in self._ports:
            test = getattr(self, f"test{port}")
            dice = _dice(m, test.seed)
            self._send(m, test, self._tile.senders[port], dice)
            self._receive(m, test, self._tile.receivers[port], dice)
        return m

    def _cargo(self, axis, word):
        """The signals that carry a word, and what they should be."""
        cargo = Cat(getattr(axis, f"t{name}") for name in cargo_fields(self._plane))
        return cargo, Cat(word).replicate(len(cargo) // WORD.size + 1)[: len(cargo)]

    def _send(self, m, test, axis, dice):
        word, choice, inside = Signal(WORD), Signal(CHOICE), Signal()
        drawn = CHOICE(Array(map(Cat, test.choices))[dice[16:19]])
        cargo, filled = self._cargo(axis, word)
        m.d.comb += [
            word.count.eq(_tally(m, test.sent, word.flow, axis.tvalid & axis.tready)),
            word.flow.eq(choice.flow),
            word.last.eq(axis.tlast),
            cargo.eq(filled),
            test.busy.eq(axis.tvalid | inside),
        ]
        if hasattr(axis, "tdest"):
            m.d.comb += axis.tdest.eq(choice.dest)
        offers = (dice[:8] < test.habits.offers) & (inside | (test.sending & drawn.used))
        ends = dice[8:16] < test.habits.ends
        with m.If(axis.tready | ~axis.tvalid):
            m.d.sync += [axis.tvalid.eq(offers), axis.tlast.eq(ends)]
            with m.If(~inside):
                m.d.sync += choice.eq(drawn)
            with m.If(offers):
                m.d.sync += inside.eq(~ends)

    def _receive(self, m, test, axis, dice):
        word, before, inside = WORD(axis.tdata[: WORD.size]), Signal(WORD), Signal()
        moves, refused, errors = axis.tvalid & axis.tready, Signal(), Signal(ERRORS)
        expected = _tally(m, test.received, word.flow, moves)
        cargo, filled = self._cargo(axis, word)
        m.d.sync += [
            refused.eq(axis.tvalid & ~axis.tready),
            test.errors.eq(Cat(test.errors) | Cat(errors)),
        ]
        m.d.comb += errors.withdrawn.eq(refused & ~axis.tvalid)
        with m.If(dice[19:24] < test.habits.restless):
            m.d.sync += axis.tready.eq(dice[24:] < test.habits.accepts)
        with m.If(moves):
            m.d.sync += [before.eq(word), inside.eq(~word.last), test.sum.eq(test.sum + word.count)]
            if not self._ordered:
                expected = Mux(inside, before.count + 1, word.count)
            m.d.comb += [
                errors.order.eq(word.count != expected),
                errors.mixed.eq(inside & (word.flow != before.flow)),
                errors.corrupt.eq((cargo != filled) | (word.last != axis.tlast)),
            ]
            if hasattr(axis, "tid"):
                m.d.comb += errors.sender.eq(axis.tid != Array(test.senders)[word.flow])


def _dice(m, seed):
    """32 random bits in each cycle, which start from `seed` after reset."""
    state, started = Signal(32), Signal()
    m.d.sync += [state.eq(Mux(started, xorshift(state), seed)), started.eq(1)]
    return state


def _tally(m, counts, flow, moves):
    """Counts the flits of each flow. Gives the count of this `flow` so far."""
    count = Signal(COUNT_BITS)
    m.d.comb += count.eq(Array(counts)[flow])
    with m.If(moves):
        m.d.sync += Array(counts)[flow].eq(count + 1)
    return count
