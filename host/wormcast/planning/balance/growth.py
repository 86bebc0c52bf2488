"""A tree for each part, such that the busiest link or lane has as little to do as can be found.

This is tree packing by prices. A resource's price rises steeply as its load nears the highest, and
each part in turn gives up its trees and grows the cheapest that it can. ForestColl (Zhao and
others, 2024) packs trees exactly, but for links alone, and here the lanes are as scarce.
"""

import random
from collections.abc import Iterator, Sequence
from heapq import heappop, heappush
from operator import truediv
from typing import NamedTuple

from wormcast.planning.pieces.problem import Piece, Problem

#: A price is the load, as a share of the highest, to a power that rises to this in the end.
_STEEPEST = 32
#: What every resource costs however far it is from the highest load: lest it be wasted.
_BASE = 0.02
#: Each stop in the depth of the average tree makes the schedule about so many rounds longer.
_DEPTH = 1.3
#: In a reduction over narrow links, depth matters less. It matters more that they never wait for
#: the other links and the lanes, whose load therefore counts so many times.
_NARROW_DEPTH, _ROOM = 0.2, 1.25
#: A chain goes first to the member with the fewest ways on. Each way costs this share of a stop.
_WAY_ON = 0.15


class Limb(NamedTuple):
    """A path between a member of a tree and those that it adds, which are on one router."""

    parent: int
    children: tuple[int, ...]
    #: The links' numbers, in the order in which flits take them.
    links: tuple[int, ...]


class PartTrees(NamedTuple):
    """How a part is combined at its hub, and how it goes to its targets. Parents come first."""

    hub: int
    inward: list[Limb]
    outward: list[Limb]


class TreePacker:
    """The load on each resource, in rounds. A round is the time of one part on a full-width link.

    The resources are the links, then each endpoint's lanes that send, then those that store.
    """

    def __init__(self, problem: Problem) -> None:
        network = problem.network
        self.problem, self.routers, self.random = problem, network.endpoints, random.Random(0)
        self.periods = [network.period(link) for link in network.links]
        lanes = [1 / network.lanes(e, problem.ports) for e in range(len(self.routers))]
        #: The load that one part adds to each resource.
        self.unit = [*self.periods, *lanes, *lanes]
        self.depth_rounds = _DEPTH
        if network.periods and problem.op != "copy":
            self.depth_rounds = _NARROW_DEPTH
            self.unit = [unit if unit > 1 else _ROOM * unit for unit in self.unit]
        self.sends, self.stores = len(self.periods), len(self.periods) + len(lanes)
        self.load, self.price = [0.0] * len(self.unit), [0.0] * len(self.unit)
        self.top = self.power = self.depth_price = 1.0
        #: Each router's links and the routers at their other ends: out of it, and into it.
        self.ways: list[list[list[tuple[int, int]]]] = [[[] for _ in network.nodes] for _ in "io"]
        for number, link in enumerate(network.links):
            self.ways[False][link.source].append((number, link.target))
            self.ways[True][link.target].append((number, link.source))
        #: A lone root that combined would store each word twice, so the members near it do that.
        self.hubs: list[int] = []
        (target, *others), *pieces = (piece.targets for piece in problem.pieces)
        if not (others or pieces) and problem.mutual:
            distance = problem.distances(target, towards=True)
            near = sorted(problem.members, key=lambda member: distance[self.routers[member]])
            self.hubs = near[: 1 + 2 * network.lanes(target, "all")]

    def pack(self, parts: Sequence[Piece], sweeps: int) -> list[PartTrees]:
        """The trees of each part, after growing them all so many times."""
        self.power = _STEEPEST / sweeps
        chosen = [self._trees(part) for _, part in self._repricing(parts)]
        for sweep in range(2, sweeps + 1):
            self._regrow(parts, chosen, _STEEPEST * sweep / sweeps)
        return chosen

    def _regrow(self, parts: Sequence[Piece], chosen: list[PartTrees], power: float) -> None:
        """Grow each part's trees again, and keep them if they are cheaper."""
        self.power = power
        for number, part in self._repricing(parts):
            old = chosen[number]
            saved = -self._charge(self._uses(part, old), -1) + self._deep(old)
            new = self._trees(part)
            if -self._charge(self._uses(part, new), -1) + self._deep(new) < saved:
                chosen[number] = new
            self._charge(self._uses(part, chosen[number]))

    def _repricing(self, parts: Sequence[Piece]) -> Iterator[tuple[int, Piece]]:
        """The numbered parts. Now and then, set every price anew by the highest load."""
        for number, part in enumerate(parts):
            if number % -(-len(parts) // 32) == 0:
                self.top = max(1.0, *self.load)
                self._charge(((resource, 1) for resource in range(len(self.load))), 0)
                round_price = sum(map(truediv, self.price, self.unit))
                self.depth_price = self.depth_rounds * round_price / len(parts)
            yield number, part

    def _charge(self, uses: Iterator[tuple[int, int]], sign: int = 1) -> float:
        """Add each (resource, times) to the load, or take it away. Gives the price of that."""
        load, price, unit, top, power = self.load, self.price, self.unit, self.top, self.power
        total = 0.0
        for resource, times in uses:
            load[resource] += sign * times * unit[resource]
            share = (load[resource] + unit[resource]) / top
            price[resource] = unit[resource] * (share**power + _BASE * (0.25 + share * share))
            total += times * price[resource]
        return sign * total

    def _uses(self, part: Piece, trees: PartTrees) -> Iterator[tuple[int, int]]:
        parents: set[int] = set()
        for limb in trees.inward:
            yield from self._limb_uses(limb, True, limb.parent in parents)
            parents.add(limb.parent)
        if trees.inward and trees.hub in part.targets:
            yield from self._to_itself(trees.hub)
        for limb in trees.outward:
            yield from self._limb_uses(limb, False, False)

    def _limb_uses(self, limb: Limb, inward: bool, again: bool) -> list[tuple[int, int]]:
        """A member that combines `again` first sends itself what it has so far."""
        parent, children, links = limb
        pace = self.problem.pace(links)
        near, far = (self.stores, self.sends) if inward else (self.sends, self.stores)
        uses = [(link, pace // self.periods[link]) for link in links]
        uses += [(near + parent, pace), *[(far + child, pace) for child in children]]
        return uses + self._to_itself(parent) if again else uses

    def _to_itself(self, member: int) -> list[tuple[int, int]]:
        return [(self.sends + member, 1), (self.stores + member, 1)]

    def _deep(self, trees: PartTrees) -> float:
        """The price of the most stops on a way through the trees."""
        total = 0
        for limbs in trees.inward, trees.outward:
            depth = {trees.hub: 0}
            for parent, children, _ in limbs:
                depth.update(dict.fromkeys(children, depth[parent] + 1))
            total += max(depth.values())
        return total * self.depth_price

    def _trees(self, part: Piece) -> PartTrees:
        """Grow a part's trees, and add their load."""
        if part.source is not None:
            return PartTrees(part.source, [], self._grow(part.source, part.targets, inward=False))
        hub = min(self.hubs or part.targets, key=self._hub_price)
        self._charge(iter(self._to_itself(hub)), hub in part.targets)
        inward = self._grow(hub, self.problem.members, inward=True)
        return PartTrees(hub, inward, self._grow(hub, part.targets, inward=False))

    def _hub_price(self, member: int) -> float:
        """A hub combines, but spares a link out and a link in."""
        price, router = self.price, self.routers[member]
        links = sum(min([price[x] for x, _ in ways[router]], default=0) for ways in self.ways)
        lanes = price[self.stores + member] + price[self.sends + member]
        return (2 * lanes - links * (not self.hubs)) * (1 + self.random.random())

    def _grow(self, hub: int, members: Sequence[int], *, inward: bool) -> list[Limb]:
        """Prim's rule, in which a limb is a path: all members of the tree search at once."""
        price, periods, routers, ways = self.price, self.periods, self.routers, self.ways[inward]
        noise, near = self.random.random, self.stores if inward else self.sends
        narrow, waiting = bool(self.problem.network.periods), dict[int, list[int]]()
        for member in members:
            if member != hub:
                waiting.setdefault(routers[member], []).append(member)
        homes = {routers[hub], *waiting}
        depth, children = {hub: 0}, {hub: 0}
        # Only the deepest way counts, so each member bears a share of the price.
        deeper = self.depth_price * noise() / len(members) ** 0.5
        #: Each search is of one member, with so many children. It ends when the member has another.
        heap: list[tuple[float, int, int, int, tuple[int, ...]]] = []
        #: The cheapest search that has passed each router.
        passed: dict[int, tuple[float, int, int]] = {}
        limbs = []

        def search_from(member: int) -> None:
            cost = price[near + member] + depth[member] * deeper
            if inward and children[member]:
                cost += price[self.sends + member] + price[self.stores + member]
            heappush(heap, (cost, routers[member], member, children[member], ()))

        search_from(hub)
        while waiting:
            if not heap:
                # Every search gave way to another, and one of those has since ended.
                passed.clear()
                for member in children:
                    search_from(member)
            cost, router, parent, had, links = heappop(heap)
            if had != children[parent]:
                continue
            if here := waiting.get(router):
                added = [min(here, key=lambda m: price[near + m])] if inward else here
                waiting[router] = [member for member in here if member not in added]
                if not waiting[router]:
                    del waiting[router]
                limbs.append(Limb(parent, tuple(added), links[::-1] if inward else links))
                self._charge(iter(self._limb_uses(limbs[-1], inward, inward and had > 0)))
                children[parent] += 1
                for member in added:
                    depth[member], children[member] = depth[parent] + 1, 0
                    search_from(member)
                search_from(parent)
                continue
            best = passed.get(router)
            if links and best and best[0] <= cost and children[best[1]] == best[2]:
                continue
            passed[router] = cost, parent, had
            pace = self.problem.pace(links) if narrow else 1
            for link, other in ways[router]:
                further = cost + price[link] * (1 + noise() / 8)
                if narrow:
                    # All that a path takes is held for as long as its narrowest link needs.
                    # So a part stops before and after that link, where it can.
                    slower = max(pace, periods[link])
                    if slower > 1 and links and router in homes:
                        continue
                    further = cost * slower / pace + (further - cost) * slower / periods[link]
                if inward and other in waiting:
                    onward = sum([beyond in waiting for _, beyond in ways[other]])
                    further += _WAY_ON * onward * price[near + parent]
                if other != routers[parent]:
                    heappush(heap, (further, other, parent, had, (*links, link)))
        return limbs
