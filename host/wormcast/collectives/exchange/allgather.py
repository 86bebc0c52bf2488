"""Allgather: every member ends with every member's block.

A step is one block on a link, whatever its length, except in `list`, where it is one flit.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import repeat
from math import inf
from operator import itemgetter

import numpy as np

from wormcast.collectives.base import Estimate, Words
from wormcast.collectives.exchange.flows.listing import Departure, Listing
from wormcast.collectives.exchange.members import Among
from wormcast.collectives.exchange.moves import in_order, routed
from wormcast.collectives.exchange.patterns import Pattern, round_cycle, translated
from wormcast.collectives.exchange.rings import recursive_doubling, round_ring, toured, two_way
from wormcast.collectives.exchange.spread import Spread
from wormcast.collectives.exchange.unequal import Counted
from wormcast.collectives.ranking import Plans
from wormcast.planning.assembly import assembled
from wormcast.planning.bounds import Bound, Demand, receiving
from wormcast.planning.dispatch import around
from wormcast.planning.hamiltonian import hamiltonian_cycle
from wormcast.planning.pieces.problem import Piece, Problem
from wormcast.planning.timetable import Timetable, ports_of
from wormcast.schedule.model import Block, Model, Ports, Schedule, Transfer
from wormcast.topology.network import Network
from wormcast_hdl.latency import EJECT, FORWARD, INJECT

#: For each unit of effort, the deliveries that are planned over all tries, and the most tries.
_DELIVERIES, _TRIES = 150_000, 60
#: Where blocks do not go round a ring, a lane takes about so much longer than it is busy.
_GAPS = 1.1


@dataclass(frozen=True, kw_only=True)
class AllGather(Among, Counted):
    """Each node sends its block to all the others.

    Data is (endpoints, flits), and the result is (endpoints, members, flits).
    """

    wordwise = True

    def algorithms(self, network: Network, effort: int, booked: Timetable | None = None) -> Plans:
        members = self.members(network)
        choices: Plans = {
            "trees": partial(self._trees, network, effort, booked),
            "ring": around(booked, partial(self._ring, network)),
        }
        if self.flits > 1:
            # Its steps are whole blocks, and a timetable's are flits.
            choices["trees"] = around(booked, partial(self._trees, network, effort, None))
        if len(members).bit_count() == 1:
            name = "recursive-doubling"
            choices[name] = around(
                booked, lambda: self._routed(network, name, recursive_doubling(members))
            )
        if self.flits > 1 and len(members) > 1:
            choices["list"] = partial(self._listed, network, effort, booked)
        return choices | self.long_algorithms(network, effort, booked)

    def problem(self, network: Network) -> Problem:
        members, flits = self.members(network), self.flits
        pieces = [Piece("", 0, rank * flits, flits, members, m) for rank, m in enumerate(members)]
        return Problem(network, self, members, pieces, "copy")

    def estimates(self, network: Network) -> dict[str, Estimate]:
        """Each member stores the others' blocks, on all its lanes or, by the textbook, on one.

        A ring keeps its lane busy if a block outlasts the way to the next member. The others leave
        gaps.
        """
        members, ports = self.members(network), ports_of(network)
        others, lanes = len(members) - 1, min(network.lanes(member, ports) for member in members)
        hop = max((link.latency for link in network.links), default=0) + INJECT + EJECT + FORWARD
        words, tree = others * self.flits, len(network.links) + len(network.nodes)
        ring = others * max(self.flits, hop) if two_way(network) else _GAPS * words
        known = {
            "trees": Estimate(_GAPS * words / lanes, least=words // lanes),
            "ring": Estimate(ring, least=words),
            "recursive-doubling": Estimate(_GAPS * words, least=words),
            "list": Estimate(_GAPS * words / lanes, 4 * len(members) * tree, words // lanes),
        }
        return self.with_long(network, known)

    def reference(self, network: Network, data: Words) -> dict[int, Words]:
        members = self.members(network)
        return dict.fromkeys(members, data[list(members)].ravel())

    def bound(self, schedule: Schedule) -> int:
        network, members = schedule.network, self.members(schedule.network)
        if schedule.model == "wormhole":
            return receiving(network, members[0], len(members) - 1, schedule.ports).steps
        if self.is_cut(schedule):
            return self.split_bound(self.problem(network)).steps
        flits = self.flits if schedule.model == "streaming" else 1
        return allgather_bound(network, members, schedule.ports, flits).steps

    def _trees(self, network: Network, effort: int, booked: Timetable | None) -> Schedule:
        members, table = self.members(network), Timetable(network, booked=booked)
        found = allgather_trees(table, members, effort, through=self.flits == 1, forks=True)
        return self._schedule(network, "trees", table.ports, *found)

    def _listed(self, network: Network, effort: int, booked: Timetable | None) -> Schedule:
        """Each block is one packet that forks in the routers, and is never stored on its way."""
        members, ports = self.members(network), ports_of(network)
        packets = [
            Departure(str(member), member, tuple(m for m in members if m != member), self.flits, ())
            for member in members
        ]
        bound = allgather_bound(network, members, ports, self.flits)
        transfers = Listing(network, packets, booked).transfers(bound.steps, effort)
        return self._schedule(network, "list", ports, transfers, bound, "streaming")

    def _ring(self, network: Network) -> Schedule:
        members = self.members(network)
        if not two_way(network):
            return self._routed(network, "ring", round_ring(members))
        bound = receiving(network, members[0], len(members) - 1, 1)
        return self._schedule(network, "ring", 1, toured(network, members), bound, "wormhole")

    def _routed(
        self, network: Network, name: str, sends: Iterable[tuple[str, int, int]]
    ) -> Schedule:
        transfers = in_order(Timetable(network, 1), routed(network, sends), 1)
        bound = allgather_bound(network, self.members(network), 1)
        return self._schedule(network, name, 1, transfers, bound)

    def _schedule(
        self,
        network: Network,
        name: str,
        ports: Ports,
        transfers: Sequence[Transfer],
        bound: Bound,
        model: Model = "all-port",
    ) -> Schedule:
        members, flits = self.members(network), self.flits
        items, offsets = list(map(str, members)), range(0, len(members) * flits, flits)
        inputs = map(Block, items, members, repeat(0), repeat(flits))
        outputs: list[Block] = []
        for member in members:
            rows = zip(items, repeat(member), offsets, repeat(flits))
            outputs += map(tuple.__new__, repeat(Block), rows)
        return assembled(
            network, self, name, ports, bound, inputs, outputs, tuple(transfers), model
        )


def allgather_trees(
    booked: Timetable,
    members: Sequence[int],
    effort: int = 1,
    *,
    through: bool = False,
    forks: bool = False,
) -> tuple[list[Transfer], Bound]:
    """A tree in time for each member's block, as `all-port` transfers in order, and their bound.

    By default each transfer is one edge of a tree: a path from a member to one other. With
    `forks`, a packet may fork in a router; with `through` too, it goes on past a member without
    stopping, which suits blocks of one flit.
    """
    network, ports = booked.network, booked.ports
    symmetric = len(members) == len(network.nodes) > 1 and booked.empty
    pattern = _pattern(network, ports, effort) if symmetric else None
    steps, transfers = inf, []
    bound = receiving(network, members[0], len(members) - 1, ports)
    if pattern:
        steps = pattern.edges[-1].step
        transfers = pattern.transfers(through=through, forks=forks)
    if steps > bound.steps:
        bound = allgather_bound(network, members, ports)
    # Long blocks lose more to a search's uneven use of the lanes than to one step of a pattern.
    if steps > bound.steps + (not through):
        spread = Spread(booked, members, through=through, forks=forks)
        for seed in range(effort * max(1, min(_TRIES, _DELIVERIES // len(members) ** 2))):
            if steps > bound.steps:
                steps, transfers = min((steps, transfers), spread.attempt(seed), key=itemgetter(0))
    return transfers, bound


def allgather_bound(
    network: Network, members: Sequence[int], ports: Ports, flits: int = 1
) -> Bound:
    """The fewest steps that the members' distances, ports and cuts allow."""
    sources, targets = np.array(members)[np.array(np.nonzero(~np.eye(len(members), dtype=bool)))]
    return Demand(network, sources, targets, flits, items=sources).bound(ports)


def _pattern(network: Network, ports: Ports, effort: int) -> Pattern | None:
    """A construction that keeps node 0, which has the fewest links, receiving on all its lanes."""
    lanes = network.lanes(0, ports)
    if lanes <= 2 and (cycle := hamiltonian_cycle(network)):
        return round_cycle(cycle, both_ways=lanes == 2)
    return translated(network, lanes, effort)
