"""A source and sink of uniform traffic."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from wormcast_hdl.flit import address_of, flit_layout
from wormcast_hdl.params import Config


def traffic_layout(config: Config) -> data.StructLayout:
    """A source's settings. An idle source begins a packet with chance `rate` / 65536 a cycle."""
    return data.StructLayout({"seed": 32, "rate": 17, "more": 8})


def traffic_counts_layout(config: Config) -> data.StructLayout:
    """The flits that have left and arrived."""
    return data.StructLayout({"sent": config.counter_bits, "received": config.counter_bits})


class Traffic(wiring.Component):
    """Sends packets to random endpoints from the cycle after `load`, and accepts all that come."""

    def __init__(self, config: Config) -> None:
        self._config = config
        flits = stream.Signature(flit_layout(config))
        super().__init__(
            {
                "settings": In(traffic_layout(config)),
                "load": In(1),
                "counts": Out(traffic_counts_layout(config)),
                "inject": Out(flits),
                "eject": In(flits),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, flit = self._config, self.inject.payload
        now = Signal.like(self.settings)
        left, dest = Signal.like(now.more), Signal(range(config.endpoints))
        moves = self.inject.valid & self.inject.ready

        random = now.seed
        for shift in (13, -17, 5):
            random = (random ^ random.shift_left(shift))[:32]
        m.d.sync += now.seed.eq(random)
        with m.If(self.load):
            m.d.sync += now.eq(self.settings)

        with m.If(~self.inject.valid | moves & flit.last):
            m.d.sync += [
                self.inject.valid.eq(now.seed[:16] < now.rate),
                dest.eq(now.seed[16:] * config.endpoints >> 16),
                left.eq(now.more),
            ]
        with m.Elif(moves):
            m.d.sync += left.eq(left - 1)
        m.d.comb += [
            flit.data.eq(self.counts.sent),
            flit.last.eq(left == 0),
            flit.route.to.target.address.eq(address_of(config, dest)),
            flit.route.to.target.lane.eq(config.streams),
            self.eject.ready.eq(1),
        ]
        m.d.sync += [
            self.counts.sent.eq(self.counts.sent + moves),
            self.counts.received.eq(self.counts.received + self.eject.valid),
        ]
        return m
