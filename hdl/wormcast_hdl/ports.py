"""The stream ports: all that stands between them and a tile's router, and their names outside."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from wormcast_hdl.endpoint import Endpoint, axis_signature
from wormcast_hdl.flit import flit_layout
from wormcast_hdl.packet_buffer import PacketBuffer
from wormcast_hdl.params import Config, Kind, Params
from wormcast_hdl.table import load_signature
from wormcast_hdl.token import MEMBERSHIP, Token, token_layout
from wormcast_hdl.tree import node_signature
from wormcast_hdl.watch import Watch, stream_status_layout, stuck_layout


class StreamPort(NamedTuple):
    """A stream of the whole network."""

    #: Such as `s3_axis`, `m3_lane1_axis` or `s3_circuit0_axis`.
    name: str
    endpoint: int
    lane: int
    inward: bool
    #: As its transmitter sees it.
    signature: wiring.Signature


def stream_ports(params: Params) -> Iterator[StreamPort]:
    config = params.config

    def port(endpoint: int, lane: int, infix: str, inward: bool) -> StreamPort:
        name = f"{'s' if inward else 'm'}{endpoint}{infix}_axis"
        signature = axis_signature(config, inward=inward, lane=lane)
        return StreamPort(name, endpoint, lane, inward, signature)

    for endpoint in range(config.endpoints):
        for lane in range(config.packet_lanes):
            for inward in (True, False):
                yield port(endpoint, lane, f"_lane{lane}" if lane else "", inward)
    for number, circuit in enumerate(params.circuits):
        yield port(circuit.source, circuit.source_lane, f"_circuit{number}", True)
        yield port(circuit.target, circuit.target_lane, f"_circuit{number}", False)


def trees(config: Config) -> dict[str, data.Layout]:
    """The trees that run through the tiles: a token for each class, and the stuck ports."""
    tokens = {f"token{c}": token_layout(config) for c in range(config.classes) if config.groups}
    return tokens | ({"stuck": stuck_layout(config)} if config.counters and config.streams else {})


def port_members(config: Config, kind: Kind) -> dict[str, wiring.Member]:
    """A tile's streams `s<port>` and `m<port>` and its `trees`, with the constants `number<seat>`,
    `memberships<seat>` and `root`."""
    members = {name: Out(node_signature(layout)) for name, layout in trees(config).items()}
    if config.groups:
        members["root"] = In(1)
    for seat in range(kind.seats):
        members[f"number{seat}"] = In(range(config.endpoints))
        if config.groups and not config.loadable("groups"):
            members[f"memberships{seat}"] = In(MEMBERSHIP.size * config.groups)
        for lane in range(config.streams):
            port = config.port(seat, lane)
            members[f"s{port}"] = In(axis_signature(config, inward=True, lane=lane))
            members[f"m{port}"] = Out(axis_signature(config, inward=False, lane=lane))
    return members


class Ports(wiring.Component):
    """Joins `port_members` to the router's lanes, `inject<port>` and `eject<port>`.

    With counters, each port has a `status<port>`, and is told by `routed<port>` whether the flit
    of the cycle before has anywhere to go. Groups that are loaded have a `load<seat>`.
    """

    def __init__(self, config: Config, kind: Kind) -> None:
        self._config, self._seats = config, range(kind.seats)
        self.ports = [config.port(s, lane) for s in self._seats for lane in range(config.streams)]
        flits, members = stream.Signature(flit_layout(config)), port_members(config, kind)
        for port in self.ports:
            members |= {f"inject{port}": Out(flits), f"eject{port}": In(flits)}
            if config.counters:
                status = Out(stream_status_layout(config))
                members |= {f"routed{port}": In(1), f"status{port}": status}
        for seat in self._seats if config.groups and config.loadable("groups") else ():
            members[f"load{seat}"] = In(load_signature(config.groups, MEMBERSHIP.size))
        super().__init__(members)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config = self._config
        endpoints = {
            (seat, lane): self._endpoint(m, seat, lane)
            for seat in self._seats
            for lane in range(config.streams)
        }
        if config.groups:
            self._tokens(m, {at: e for at, e in endpoints.items() if at[1] < config.packet_lanes})
        if config.counters:
            self._name_stuck(m)
        return m

    def _endpoint(self, m: Module, seat: int, lane: int) -> Endpoint:
        config, port = self._config, self._config.port(seat, lane)
        m.submodules[f"lane{port}"] = endpoint = Endpoint(config, lane)
        sender, receiver = getattr(self, f"s{port}"), getattr(self, f"m{port}")
        m.d.comb += endpoint.number.eq(getattr(self, f"number{seat}"))
        source, overlong = wiring.flipped(sender), 0
        if config.packet_buffer and lane < config.packet_lanes:
            buffer = PacketBuffer(source.signature, config.packet_buffer)
            m.submodules[f"packets{port}"] = buffer
            wiring.connect(m, source, buffer.s)
            source, overlong = buffer.m, buffer.overlong
        wiring.connect(m, source, endpoint.s)
        wiring.connect(m, endpoint.m, wiring.flipped(receiver))
        wiring.connect(m, endpoint.inject, wiring.flipped(getattr(self, f"inject{port}")))
        wiring.connect(m, wiring.flipped(getattr(self, f"eject{port}")), endpoint.eject)
        if config.counters:
            m.submodules[f"watch{port}"] = watch = Watch(config, sender, receiver)
            ended = Signal(name=f"ended{port}")
            m.d.sync += ended.eq(source.tvalid & source.tready & source.tlast)
            m.d.comb += [
                watch.dropped.eq(ended & ~getattr(self, f"routed{port}")),
                watch.overlong.eq(overlong),
                getattr(self, f"status{port}").eq(watch.status),
            ]
        return endpoint

    def _tokens(self, m: Module, endpoints: dict[tuple[int, int], Endpoint]) -> None:
        config = self._config
        memberships = [self._memberships(m, seat) for seat in self._seats]
        for (seat, _), endpoint in endpoints.items():
            m.d.comb += endpoint.memberships.eq(memberships[seat])
        for number in range(config.classes):
            bidders = [e for (_, lane), e in endpoints.items() if lane % config.classes == number]
            m.submodules[f"token{number}"] = token = Token(config, len(bidders))
            m.d.comb += token.root.eq(self.root)
            wiring.connect(m, token.tree, wiring.flipped(getattr(self, f"token{number}")))
            for endpoint, port in zip(bidders, token.ports, strict=True):
                wiring.connect(m, endpoint.token, port)

    def _memberships(self, m: Module, seat: int) -> Any:
        """Loaded ones are registers, so that after reset no group names anything."""
        if not self._config.loadable("groups"):
            return getattr(self, f"memberships{seat}")
        load = getattr(self, f"load{seat}")
        rows = Signal(MEMBERSHIP.size * self._config.groups, name=f"memberships{seat}")
        with m.If(load.en):
            m.d.sync += rows.word_select(load.row, MEMBERSHIP.size).eq(load.data)
        return rows

    def _name_stuck(self, m: Module) -> None:
        """Pass the first stuck port of this tile, or else of those below, up the tree."""
        config, tree = self._config, self.stuck
        reports = []
        for seat in self._seats:
            for lane in range(config.streams):
                status = getattr(self, f"status{config.port(seat, lane)}")
                reports.append(report := Signal(stuck_layout(config)))
                m.d.comb += [
                    Cat(report.sender, report.receiver).eq(Cat(status.sender, status.receiver)),
                    report.lane.eq(lane),
                    report.endpoint.eq(getattr(self, f"number{seat}")),
                ]
        first = Mux(tree.below0.sender | tree.below0.receiver, tree.below0, tree.below1)
        m.d.sync += tree.up.eq(first)
        for report in reversed(reports):
            with m.If(report.sender | report.receiver):
                m.d.sync += tree.up.eq(report)
