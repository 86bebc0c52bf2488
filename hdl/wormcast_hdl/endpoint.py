"""The AXI4-Stream ports of an endpoint."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from wormcast_hdl.flit import address_of, flit_layout
from wormcast_hdl.params import Config


def axis_signature(config: Config, *, inward: bool) -> wiring.Signature:
    """A stream, as its transmitter sees it: into the network with TDEST, out of it with TID."""
    members = {"tdata": Out(config.width), "tvalid": Out(1), "tready": In(1), "tlast": Out(1)}
    if inward or config.tid:
        members["tdest" if inward else "tid"] = Out(max(1, ceil_log2(config.endpoints)))
    return wiring.Signature(members)


class Endpoint(wiring.Component):
    """Joins a pair of streams to a lane of the router, and adds no cycle.

    A packet goes where its first TDEST says, to the same lane there. One for a TDEST that names
    nothing is accepted and dropped.
    """

    def __init__(self, config: Config, lane: int) -> None:
        self._config, self._lane = config, lane
        flits = stream.Signature(flit_layout(config))
        super().__init__(
            {
                "number": In(range(config.endpoints)),
                "s": In(axis_signature(config, inward=True)),
                "m": Out(axis_signature(config, inward=False)),
                "inject": Out(flits),
                "eject": In(flits),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, sent, received = self._config, self.inject.payload, self.eject.payload
        inside = Signal()
        first, dest = Signal.like(self.s.tdest, reset_less=True), Signal.like(self.s.tdest)
        m.d.sync += first.eq(dest)
        with m.If(self.s.tvalid & self.s.tready):
            m.d.sync += inside.eq(~self.s.tlast)
        m.d.comb += [
            dest.eq(Mux(inside, first, self.s.tdest)),
            sent.data.eq(self.s.tdata),
            sent.last.eq(self.s.tlast),
            sent.tag.sender.eq(self.number),
            sent.route.to.target.address.eq(address_of(config, dest)),
            sent.route.to.target.lane.eq(self._lane),
            self.inject.valid.eq(self.s.tvalid & (dest < config.endpoints)),
            self.s.tready.eq(self.inject.ready),
            self.m.tdata.eq(received.data),
            self.m.tlast.eq(received.last),
            self.m.tvalid.eq(self.eject.valid),
            self.eject.ready.eq(self.m.tready),
        ]
        if config.tid:
            m.d.comb += self.m.tid.eq(received.tag.sender)
        return m
