"""From a network and its routing to the record from which the gateware is built."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from amaranth.utils import ceil_log2

from wormcast import limits, sizes
from wormcast.errors import InputError
from wormcast.routing import EJECT, Routing, require_safe, routing_for
from wormcast.topology.network import Link, Network
from wormcast_hdl.flit import route_rows
from wormcast_hdl.params import Config, Connection, Kind, Params, SequencerSize
from wormcast_hdl.turns import local_ports


@dataclass(frozen=True, eq=False)
class Hardware:
    """A network as it is built: its gateware's `params`, and where each link and lane is in it."""

    network: Network
    config: Config
    #: The lanes of each sequencer, as for `Network.lanes`.
    ports: int | Literal["all"] = 1

    @property
    def routing(self) -> Routing:
        return routing_for(self.network)

    @cached_property
    def slots(self) -> dict[tuple[int, ...], tuple[int, int]]:
        """The slots by which each link, as (source, target, parallel), leaves and enters."""
        network, routing = self.network, self.routing
        if routing.grid:
            return {link[:3]: (routing.grid_slot(link),) * 2 for link in network.links}
        entering = {link: slot for links in network.incoming for slot, link in enumerate(links)}
        return {
            link[:3]: (slot, entering[link])
            for links in network.outgoing
            for slot, link in enumerate(links)
        }

    @cached_property
    def seats(self) -> tuple[tuple[int, int], ...]:
        """Each endpoint's router, and its seat there."""
        return _seats(self.network)

    def lane(self, endpoint: int, lane: int) -> tuple[int, int]:
        """The router and the port of one lane of an endpoint's sequencer."""
        router, seat = self.seats[endpoint]
        return router, self.config.port(seat, self.config.first_sequencer_lane + lane)

    def lanes(self) -> list[tuple[int, int]]:
        """Every (endpoint, lane) of the sequencers."""
        kinds = self.kinds
        return [(e, k) for e, (r, _) in enumerate(self.seats) for k in range(kinds[r].lanes)]

    @cached_property
    def kinds(self) -> tuple[Kind, ...]:
        network, config = self.network, self.config
        inputs = [[0] * config.slots for _ in network.nodes]
        outputs = [[False] * config.slots for _ in network.nodes]
        seats, lanes = [0] * config.routers, [0] * config.routers
        for link in network.links:
            leaves, enters = self.slots[link[:3]]
            outputs[link.source][leaves] = True
            inputs[link.target][enters] = link.latency if config.vcs > 1 else 1
        for endpoint, router in enumerate(network.endpoints):
            seats[router] += 1
            lanes[router] = network.lanes(endpoint, self.ports) if config.sequencer else 0
        return tuple(map(Kind, map(tuple, inputs), map(tuple, outputs), seats, lanes))

    @cached_property
    def params(self) -> Params:
        connections = []
        for link in self.network.links:
            leaves, enters = self.slots[link[:3]]
            connections.append(Connection(link.source, leaves, link.target, enters, link.latency))
        params = Params(self.config, self.kinds, tuple(connections), self.seats)
        if self.config.loadable("routes"):
            return params
        return replace(params, routes={at: rows.tolist() for at, rows in self.routes(self.routing)})

    def routes(self, routing: Routing) -> Iterator[tuple[tuple[int, int], Any]]:
        """The rows of the routing table at each (router, port), unless it routes by arithmetic."""
        config = self.config
        if config.grid:
            return
        eject = 1 + config.channel(config.slots) + np.array([seat for _, seat in self.seats])
        # The row for each entry of `Routing.table`. The two negative entries come last.
        slot, next_vc = np.divmod(np.arange(config.slots * routing.vcs), routing.vcs)
        coded = np.append(1 + slot * config.vcs + next_vc, [0, 0])

        def rows(router: int, link: Link | None) -> Any:
            table = np.zeros((config.routed_vcs, route_rows(config) // config.routed_vcs), np.int64)
            for vc in range(routing.vcs if link else 1):
                entries = routing.table(router, link and (link, vc))
                table[vc, : len(entries)] = np.where(entries == EJECT, eject, coded[entries])
            return table.ravel() if link else table[0]

        for link in self.network.links:
            yield (link.source, self.slots[link[:3]][0]), rows(link.target, link)
        for router, kind in enumerate(self.kinds):
            entering = rows(router, None) if kind.seats else None
            yield from (((router, port), entering) for port in local_ports(config, kind))


def build(
    network: Network,
    *,
    sequencer: SequencerSize | None = None,
    ports: int | Literal["all"] = 1,
    vcs: int = 1,
    **features: Any,
) -> Hardware:
    """The hardware for a network, once it is proven free of deadlock.

    `vcs` is the least number of VCs, and `features` are further fields of `Config`.
    """
    sizes.require_buildable(network)
    require_safe(network)
    routing, options = routing_for(network), network.options
    if not network.endpoints:
        raise InputError(f"{network.name} has no endpoint, so there is nothing to build")
    depth = limits.within("depth", options.depth or 2, limits.DEPTH, least=2)
    if sequencer:
        lanes = max(network.lanes(endpoint, ports) for endpoint in range(len(network.endpoints)))
        sequencer = replace(sequencer, lanes=lanes)
    degree = max(map(len, network.outgoing + network.incoming))
    config = Config(
        routers=len(network.nodes),
        endpoints=len(network.endpoints),
        slots=len(routing.grid.slots) if routing.grid else degree,
        seats=1 + max(seat for _, seat in _seats(network)),
        width=options.width,
        depth=depth,
        longest_link=max((link.latency for link in network.links), default=1),
        vcs=max(vcs, routing.vcs),
        routed_vcs=routing.vcs,
        grid=routing.grid,
        sequencer=sequencer,
        **features,
    )
    hardware = Hardware(network, config, ports)
    sizes.require_tables(hardware)
    return hardware


def power_of_two(needed: int, least: int = 2) -> int:
    """The size of RAM that holds so many rows."""
    return max(least, 1 << int(ceil_log2(needed)))


def _seats(network: Network) -> tuple[tuple[int, int], ...]:
    taken, seats = [0] * len(network.nodes), []
    for router in network.endpoints:
        seats.append((router, taken[router]))
        taken[router] += 1
    return tuple(seats)
