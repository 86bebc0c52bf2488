"""Broadcast: MPI's name for a multicast, by default to every node."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import compress

import numpy as np

from wormcast.collectives.base import Estimate, Words
from wormcast.collectives.long import LONG, Divisible
from wormcast.collectives.multicast import Multicast
from wormcast.collectives.ranking import Plans
from wormcast.planning.bandwidth import connectivity
from wormcast.planning.bounds import Bound
from wormcast.planning.branchings import disjoint_branchings
from wormcast.planning.dispatch import around_any
from wormcast.planning.pieces.booking import Booking
from wormcast.planning.pieces.delivery import Delivery
from wormcast.planning.pieces.problem import Piece, Problem
from wormcast.planning.spanning import depth_of, pruned, shared, shortest_tree
from wormcast.planning.timetable import Timetable, ports_of
from wormcast.schedule.model import Schedule
from wormcast.topology.network import Network

#: For each unit of effort, the most parts, and the most links that all of them look at.
_PARTS, _LINKS = 32, 100_000


@dataclass(frozen=True, kw_only=True)
class Broadcast(Divisible, Multicast):
    """Send the root's block to every node.

    Data is (flits,), or (endpoints, flits) of which the root's row is sent. The result is
    (endpoints, flits).
    """

    def algorithms(self, network: Network, effort: int, booked: Timetable | None = None) -> Plans:
        """Stripes gain only if every target has several lanes, and no cut is a single link."""
        choices = super().algorithms(network, effort, booked)
        root, targets = self.members(network)
        lanes = min(network.lanes(e, ports_of(network)) for e in (root, *targets))
        if self.flits == 1 or lanes == 1 or not targets:
            return choices
        choices["stripes"] = partial(self._stripes, network, effort, booked)
        if self.flits >= LONG and (booked is None or len(targets) + 1 == len(network.live)):
            choices["disjoint-trees"] = around_any(booked, partial(self._disjoint, network, lanes))
        return choices | self.long_algorithms(network, effort, booked)

    def problem(self, network: Network) -> Problem:
        root, targets = self.members(network)
        piece = Piece("", 0, 0, self.flits, targets, root)
        return Problem(network, self, (root, *targets), [piece], "copy")

    def split_bound(self, problem: Problem) -> Bound:
        return self._bound(problem.network, "streaming", problem.ports)

    def estimates(self, network: Network) -> dict[str, Estimate]:
        """Stripes limit their own work, and are worth it on a network of any size."""
        known = {"stripes": Estimate(work=0), "disjoint-trees": Estimate(0, 8 * len(network.links))}
        return self.with_long(network, super().estimates(network) | known)

    def _stripes(self, network: Network, effort: int, booked: Timetable | None) -> Schedule:
        """The block in parts, each of which floods the links that those before it left free."""
        problem = replace(self.problem(network), booked=booked)
        routers, (piece,), (root, *targets) = network.endpoints, problem.pieces, problem.members
        tree = shortest_tree(network, routers[root], [routers[target] for target in targets])
        booking = Booking(problem, problem.ports)
        for part in piece.split(effort * max(4, min(_PARTS, _LINKS // max(1, len(network.links))))):
            Delivery(booking, part, tree).send(booking.own(root, part))
        return booking.schedule("stripes", self.split_bound(problem))

    def _disjoint(self, network: Network, lanes: int) -> Schedule:
        """A packet for each lane, which forks along a tree of its own. A deep one carries less."""
        problem, routers = self.problem(network), network.endpoints
        (piece,), (root, *targets) = problem.pieces, problem.members
        reachable = [r for r, far in enumerate(problem.distances(root)) if far > 0]
        count = min(lanes, connectivity(network, [routers[root], *reachable]) or lanes)
        homes = {routers[target] for target in targets}
        trees = [pruned(t, homes) for t in disjoint_branchings(network, routers[root], count)]
        _, shares = shared(
            self.flits, [(depth_of(network, tree), network.pace(tree)) for tree in trees]
        )
        booking, used = Booking(problem, problem.ports), list(compress(trees, shares))
        for tree, part in zip(used, piece.cut(list(filter(None, shares))), strict=True):
            for arrived in booking.send(booking.own(root, part), dict.fromkeys(targets), tree):
                booking.keep(arrived, part)
        return booking.schedule("disjoint-trees", self.split_bound(problem))

    def given(self, network: Network, data: Words) -> Words:
        if data.shape != (self.flits,):
            return data
        rows = np.zeros(self.shape(network), data.dtype)
        rows[network.endpoint(self.root)] = data
        return rows
