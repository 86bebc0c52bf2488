"""The AXI4-Stream ports of an endpoint."""

from typing import Any

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from wormcast_hdl.link.flit import address_of, cargo_fields, lane_signature
from wormcast_hdl.link.plane import Plane
from wormcast_hdl.stream.token import MEMBERSHIP, bidder_signature


def axis_signature(plane: Plane, *, tdest: bool = False, tid: bool = False) -> wiring.Signature:
    """A stream, as its transmitter sees it."""
    members = {f"t{name}": Out(width) for name, width in cargo_fields(plane).items()}
    members |= {"tvalid": Out(1), "tready": In(1), "tlast": Out(1)}
    if tdest:
        members["tdest"] = Out(max(1, ceil_log2(plane.endpoints + plane.groups)))
    if tid:
        members["tid"] = Out(max(1, ceil_log2(plane.endpoints)))
    return wiring.Signature(members)


class Endpoint(wiring.Component):
    """Joins a pair of streams to a lane of the router, and adds no cycle.

    A packet goes where its first TDEST says, to the same lane there. One for a TDEST that names
    nothing is accepted and dropped. One for a group waits at the port until it has the token.
    The end of a circuit has neither TDEST nor TID.
    """

    def __init__(self, plane: Plane, lane: int, tid: bool) -> None:
        self._plane, self._lane = plane, lane
        self._is_circuit = plane.roles[lane].message_class is None
        members = {
            "number": In(range(plane.endpoints)),
            "s": In(axis_signature(plane, tdest=not self._is_circuit)),
            "m": Out(axis_signature(plane, tid=tid and not self._is_circuit)),
            **lane_signature(plane).members,
        }
        if plane.groups and not self._is_circuit:
            members["memberships"] = In(MEMBERSHIP.size * plane.groups)
            members["token"] = Out(bidder_signature(plane))
        super().__init__(members)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        plane, sent, received = self._plane, self.inject.payload, self.eject.payload
        for name in (*cargo_fields(plane), "last"):
            m.d.comb += [
                sent[name].eq(getattr(self.s, f"t{name}")),
                getattr(self.m, f"t{name}").eq(received[name]),
            ]
        m.d.comb += [
            self.s.tready.eq(self.inject.ready),
            self.m.tvalid.eq(self.eject.valid),
            self.eject.ready.eq(self.m.tready),
        ]
        if self._is_circuit:
            # No two circuits share a link, so one label serves them all.
            m.d.comb += [sent.route.labelled.eq(1), self.inject.valid.eq(self.s.tvalid)]
            return m

        inside, settled, route = Signal(), Signal(), Signal.like(sent.route)
        first, dest = Signal.like(self.s.tdest, reset_less=True), Signal.like(self.s.tdest)
        m.d.sync += first.eq(dest)
        with m.If(self.s.tvalid & self.s.tready):
            m.d.sync += inside.eq(~self.s.tlast)
        m.d.comb += [
            settled.eq(inside),
            dest.eq(Mux(settled, first, self.s.tdest)),
            sent.tag.sender.eq(self.number),
            route.to.target.address.eq(address_of(plane, dest)),
            route.to.target.lane.eq(self._lane),
            sent.route.eq(route),
            self.inject.valid.eq(self.s.tvalid & (dest < plane.endpoints)),
        ]
        if "tid" in self.m.signature.members:
            m.d.comb += self.m.tid.eq(received.tag.sender)
        if plane.groups:
            self._send_to_groups(m, route, first, inside, settled)
            self._receive_from_groups(m)
        return m

    def _membership(self, group: Value) -> Any:
        return MEMBERSHIP(self.memberships.word_select(group, MEMBERSHIP.size))

    def _send_to_groups(
        self, m: Module, route: Any, first: Value, inside: Value, settled: Value
    ) -> None:
        """Bid for the token, and with it replace the `route` to an endpoint."""
        plane, token = self._plane, self.token
        bid, news, granted, begins = token.bid, token.news, Signal(), Signal()
        offered = (self.s.tdest - plane.endpoints)[: len(bid.group)]
        named = (self.s.tdest >= plane.endpoints) & (self.s.tdest < plane.endpoints + plane.groups)
        m.d.comb += [
            settled.eq(inside | bid.valid | granted),
            begins.eq(self.s.tvalid & ~settled & named & self._membership(offered).sends),
            bid.sender.eq(self.number),
            bid.lane.eq(self._lane),
            bid.group.eq(first - plane.endpoints),
        ]
        to_group, served = Signal.like(route), Signal()
        m.d.comb += [
            to_group.grouped.eq(1),
            to_group.to.tree.group.eq(bid.group),
            to_group.to.tree.onto.eq(self._lane),
            self.inject.payload.route.eq(Mux(granted, to_group, route)),
            self.s.tready.eq(self.inject.ready & ~begins & ~bid.valid),
            bid.fresh.eq(~served),
        ]
        with m.If(granted):
            m.d.comb += self.inject.valid.eq(self.s.tvalid)
        with m.If(begins):
            m.d.sync += bid.valid.eq(1)
        with m.If(self.s.tvalid & self.s.tready & self.s.tlast):
            m.d.sync += granted.eq(0)
        with m.If(news.valid & ~news.fresh):
            m.d.sync += served.eq(0)
        with m.If(news.valid & bid.valid & (news.sender == bid.sender) & (news.lane == bid.lane)):
            m.d.sync += [bid.valid.eq(0), granted.eq(1), served.eq(1)]

    def _receive_from_groups(self, m: Module) -> None:
        """A packet's head and the news of it come in either order. Between them it is `owed`."""
        token, flit, midway = self.token, self.eject.payload, Signal()
        moves, news = self.eject.valid & self.eject.ready, token.news
        with m.If(moves):
            m.d.sync += midway.eq(~flit.last)
        head = moves & ~midway & flit.route.grouped
        told = news.valid & (news.lane == self._lane) & self._membership(news.group).receives
        m.d.sync += token.owed.eq(token.owed ^ head ^ told)
