"""A network as it is built: the gateware's parameters, and where each link and lane is in it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from enum import IntEnum
from functools import cache, cached_property
from typing import Any, NamedTuple

from wormcast.calls import settled
from wormcast.hardware import groups, sizes
from wormcast.hardware.axi_paths import AxiPaths
from wormcast.hardware.circuits import circuit_labels
from wormcast.hardware.description import Description, describe
from wormcast.hardware.places import Places
from wormcast.hardware.planes import arrange
from wormcast.hardware.route_tables import RouteTables
from wormcast.routing import Routing, require_safe, routing_for
from wormcast_hdl.axi.attachment import AxiPorts
from wormcast_hdl.call.hosted import HostedCalls
from wormcast_hdl.common.codec import Codec
from wormcast_hdl.link.plane import Kind, Plane
from wormcast_hdl.network.params import Params, Tables
from wormcast_hdl.probe.counters import Counters
from wormcast_hdl.sequencer.attachment import Sequencers
from wormcast_hdl.stream.attachment import Streams
from wormcast_hdl.traffic.attachment import Sources


class Span(NamedTuple):
    """Rows that follow each other in one region of one port."""

    tile: int
    port: int
    region: IntEnum
    row: int = 0
    rows: int = 1


#: A span, and what to write there.
SpanWrite = tuple[Span, Sequence[int]]


class Hardware:
    """What a description gives, once its routing and its groups are proven free of deadlock.

    A caller that already has the network's `routing` may give it, to save working it out again.
    """

    def __init__(self, description: Description, routing: Routing | None = None) -> None:
        self.description, self.network = description, description.network
        self.routing = routing or routing_for(self.network)
        require_safe(self.routing)
        self.places = Places(self.routing)
        self.calls = settled(self.network, description.calls)
        arranged = arrange(description, self.routing, self.places, self.calls)
        self.config, self.trees, self.circuits = arranged
        #: The plane of the packets if there is one, and else that of the collectives.
        self.plane = self.config.attachments[0].plane
        #: The attachments, each of which may be `None`.
        self.streams, self.sequencers = self.config.find(Streams), self.config.find(Sequencers)
        self.sources, self.counters = self.config.find(Sources), self.config.find(Counters)
        self.axi = self.config.find(AxiPorts)
        sizes.require_tables(self.network, self.config)

    @property
    def link_ports(self) -> dict[tuple[int, ...], tuple[int, int]]:
        return self.places.link_ports

    @property
    def seats(self) -> tuple[tuple[int, int], ...]:
        return self.places.seats

    def lane(self, endpoint: int, lane: int) -> tuple[int, int]:
        """The router and the port of one lane of an endpoint's sequencer, or of a switch's join."""
        assert self.sequencers
        switch = endpoint - len(self.seats)
        router, seat = self.seats[endpoint] if switch < 0 else (switch, 0)
        return router, self.sequencers.lane_port(seat, lane)

    def lanes(self) -> list[tuple[int, int]]:
        """Every (endpoint, lane) of the sequencers."""
        kinds = self.kinds
        return [(e, k) for e, (r, _) in enumerate(self.seats) for k in range(kinds[r].lanes)]

    def address(self, span: Span) -> int:
        """The address, on its tile's bus, of a span's first row."""
        return self._address(row=span.row, port=span.port, region=span.region)

    @cached_property
    def _address(self) -> Callable[..., int]:
        return cache(Codec(self.config.address_layout).pack)

    def ports_for_planning(self) -> int | None:
        """The `ports` option with which a plan fits the sequencers' lanes."""
        size = self.description.sequencer
        return None if size is None or size.lanes == "all" else size.lanes

    @cached_property
    def _axi_paths(self) -> AxiPaths | None:
        return AxiPaths(self.axi, self.routing, self.places) if self.axi else None

    @cached_property
    def kinds(self) -> tuple[Kind, ...]:
        size = self.description.sequencer
        credits = any(plane.wire_vcs > 1 for plane in self.config.planes)
        kinds = self.places.kinds(size.lanes if size else None, credits)
        first, *rest = self._axi_paths.fitted(kinds) if self._axi_paths else kinds
        return replace(first, central=bool(self.config.find(HostedCalls))), *rest

    @cached_property
    def params(self) -> Params:
        first, tables = self.plane, dict[tuple[int, str], Tables]()
        for plane in self.config.planes:
            if not plane.grid and "routes" not in plane.loaded:
                routes = self.routes(self.routing, plane)
                whole, paths = {at: rows.tolist() for at, rows in routes}, self._axi_paths
                tables[plane.number, "routes"] = paths.simplified(plane, whole) if paths else whole
        if self.circuits:
            tables[first.number, "labels"] = circuit_labels(first, self.places, self.circuits)
        if self.trees and "groups" not in first.loaded:
            rows = groups.tables(first, self.places, self.trees, self.network.options.groups)
            tables[first.number, "groups"] = dict(rows)
        return Params(self.config, self.kinds, self.places.connections(), self.seats, tables)

    def routes(self, routing: Routing, plane: Plane) -> Iterator[tuple[tuple[int, int], Any]]:
        """The rows of a plane's routing table at each (router, port)."""
        rows = RouteTables(routing, plane, [seat for _, seat in self.seats]).rows
        for link in self.network.links:
            yield (link.source, self.link_ports[link.key][0]), rows(link.target, link)
        for router, kind in enumerate(self.kinds):
            entering = rows(router, None) if kind.local_ports(plane) else None
            yield from (((router, port), entering) for port in kind.local_ports(plane))


def build(network: Any, **options: Any) -> Hardware:
    """The hardware for a network. The options are those of `describe`."""
    return Hardware(describe(network, **options))
