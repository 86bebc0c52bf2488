"""Growing trees that are shallow in time, and that share the load of links and lanes evenly.

Each link and each endpoint's lanes have a price that grows exponentially with their load, as in
fractional tree packing. A tree grows from its hub by whichever branch costs least in cycles from
the hub plus price: Dijkstra's rule when all is free, and Prim's when prices are high.
"""

import random
from heapq import heappop, heappush
from math import exp
from typing import NamedTuple

from wormcast.planning.pieces.problem import Piece, Problem
from wormcast.planning.spanning import latency_of, pruned
from wormcast.topology.network import Link

#: A price falls by a factor of e for each such share by which its load is below the highest.
_SOFTNESS = 0.3


class Contribution(NamedTuple):
    """A member sends what it has gathered to another."""

    child: int
    parent: int
    links: tuple[Link, ...]


class HubTrees(NamedTuple):
    """How a piece gets to its hub and from there to its targets, both from the hub outwards."""

    hub: int
    inward: list[Contribution]
    outward: list[Link]


class Style(NamedTuple):
    """How many parts each piece has, and how much an even load matters."""

    parts: int
    #: The price, in cycles, of the busiest link.
    weight: float


#: A path that is being searched: its cost, its first router, its links and the members it passes.
_Path = tuple[float, int, tuple[Link, ...], int]


class Forest:
    """The load of the trees so far, in cycles."""

    def __init__(self, problem: Problem, style: Style, seed: int) -> None:
        network = self.network = problem.network
        self.problem, self.style, self.random = problem, style, random.Random(seed)
        self.lanes = {member: network.lanes(member, problem.ports) for member in problem.members}
        self.links = dict.fromkeys(network.links, 0.0)
        self.stores = dict.fromkeys(problem.members, 0.0)
        self.at: dict[int, list[int]] = {}
        for member in problem.members:
            self.at.setdefault(network.endpoints[member], []).append(member)
        trees = style.parts * len(problem.pieces)
        #: A path passes so many routers with members, at most: long ones are slow to find.
        self.passes = max(0, min(12, int((200_000 / trees / len(self.lanes)) ** 0.5 / 2) - 1))

    def _charge(self, piece: Piece, trees: HubTrees) -> None:
        flits, parents = piece.flits, set()
        for link in (*trees.outward, *(x for branch in trees.inward for x in branch.links)):
            self.links[link] += flits
        for target in piece.targets:
            self.stores[target] += flits / self.lanes[target]
        for _, parent, _ in trees.inward:
            self.stores[parent] += flits * (1 + (parent in parents)) / self.lanes[parent]
            parents.add(parent)

    def grow(self, piece: Piece) -> HubTrees:
        """Choose the trees for a piece, and add their load."""
        weight = self.style.weight
        noise, lanes = self.random.random, self.lanes
        stores = dict(self.stores)
        for target in piece.targets:
            stores[target] += piece.flits / lanes[target]
        top = max(*stores.values(), *self.links.values(), 0)
        scale = _SOFTNESS * top + piece.flits / 2
        self.link_price = {
            link: weight * exp((load - top) / scale) + noise() / 2
            for link, load in self.links.items()
        }
        self.store_price = {
            member: weight * exp((load - top) / scale) / lanes[member] + noise() / 2
            for member, load in stores.items()
        }
        hub = self._hub(piece)
        trees = HubTrees(hub, self._inward(hub, piece.flits), self._outward(hub, piece.targets))
        self._charge(piece, trees)
        return trees

    def _hub(self, piece: Piece) -> int:
        """The member that combines last: one that is central, and has little to do."""
        problem, network = self.problem, self.network
        if len(problem.pieces) > 1 or not problem.mutual:
            return piece.targets[0]
        inward, outward = problem.farthest
        way: dict[int, int] = dict(zip(problem.members, (inward + outward).tolist(), strict=True))

        def cost(member: int) -> float:
            router = network.endpoints[member]
            links = network.incoming[router] + network.outgoing[router]
            around = sum(self.link_price[link] for link in links) / max(1, len(links))
            return way[member] + 3 * (self.store_price[member] + around)

        return min(problem.members, key=cost)

    def _inward(self, hub: int, flits: int) -> list[Contribution]:
        """Each member that has joined searches backwards for the nearest that has not.

        The members on one router combine among themselves first, so only one of them sends out.
        """
        network, stop, price = self.network, self.problem.stop, self.link_price
        # Another child must come so much earlier: the two share a lane, with a stop between.
        sibling = stop + (flits if flits > 1 else 0) if self.problem.op else 1
        waiting = {router: [m for m in here if m != hub] for router, here in self.at.items()}
        searches: dict[int, tuple[list[_Path], set[int]]] = {}
        time: dict[int, int] = {}
        base: dict[int, float] = {}
        heap: list[tuple[float, int]] = []
        branches: list[Contribution] = []

        def add(member: int, cycles: int) -> None:
            time[member], base[member] = cycles, cycles + self.store_price[member]
            searches[member] = [(0, network.endpoints[member], (), 0)], set()
            heappush(heap, (base[member], member))

        add(hub, 0)
        while len(time) < len(self.lanes):
            parent = heappop(heap)[1]
            paths, seen = searches[parent]
            cost, router, links, passed = paths[0]
            here = waiting.get(router)
            if here and (not links or len(here) == len(self.at[router])):
                child = min(here, key=self.store_price.__getitem__)
                here.remove(child)
                branches.append(Contribution(child, parent, links))
                add(child, time[parent] + stop + latency_of(links))
                time[parent] += sibling
                base[parent] = time[parent] + 2 * self.store_price[parent]
            else:
                heappop(paths)
                passed += bool(links) and here is not None
                if router not in seen and passed <= self.passes:
                    seen.add(router)
                    last = passed == self.passes
                    for link in network.incoming[router]:
                        source = link.source
                        if source not in seen and not (last and waiting.get(source) == []):
                            further = cost + link.latency + price[link]
                            heappush(paths, (further, source, (link, *links), passed))
            if paths:
                heappush(heap, (base[parent] + paths[0][0], parent))
        return branches

    def _outward(self, hub: int, targets: tuple[int, ...]) -> list[Link]:
        """A tree of links, parents first. The price of the way to a member is paid only once."""
        network, price = self.network, self.link_price
        start, wanted = network.endpoints[hub], {network.endpoints[t] for t in targets}
        entering: dict[int, Link | None] = {}
        heap: list[tuple[float, int, int, Link | None]] = [(0, 0, start, None)]
        missing = len(wanted)
        while missing:
            cost, cycles, router, link = heappop(heap)
            if router in entering:
                continue
            entering[router] = link
            if router in wanted:
                missing, cost = missing - 1, cycles
            for x in network.outgoing[router]:
                if x.target not in entering:
                    heappush(heap, (cost + x.latency + price[x], cycles + x.latency, x.target, x))
        return pruned([link for link in entering.values() if link], wanted)
