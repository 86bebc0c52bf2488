"""Orders of the channels. Routes that follow one cannot deadlock; a good one leaves them short."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from heapq import heappop, heappush

import numpy as np

from wormcast.routing.acyclic import topological
from wormcast.routing.dimensions import dimensions, mended
from wormcast.routing.wiring import Array, NumberedWiring

#: The rank of each link on the first VC, the second, and so on in rotation.
Ranks = tuple[Array, ...]


class Orders:
    """Candidate orders for one network.

    Channels go by strongly connected part, then by VC, then by rank. So a route climbs to a higher
    VC wherever the ranks of its links fall, and starts again in each part that it enters.
    """

    def __init__(self, wiring: NumberedWiring) -> None:
        self.wiring = wiring
        ends = set(zip(wiring.source.tolist(), wiring.target.tolist(), strict=True))
        self.two_way = all((target, source) in ends for source, target in ends)
        self._inside = self._part[wiring.source] == self._part[wiring.target]

    def channels(self, ranks: Ranks, vcs: int) -> list[int]:
        """Every channel, in order."""
        rank = np.stack([ranks[vc % len(ranks)] for vc in range(vcs)], axis=1).ravel()
        vc = np.tile(np.arange(vcs), len(self.wiring.links))
        stage = (2 * self._part[self.wiring.source] + ~self._inside).repeat(vcs)
        return list(np.lexsort((rank, vc, stage)).tolist())

    @cached_property
    def candidates(self) -> list[Ranks]:
        """The likeliest first. With two-way links, all but those by dimension suffice on one VC."""
        found = [*self._by_dimension()]
        for roots in (self._centres, self._firsts):
            hops = self._search(roots)[0].tolist()
            found += [
                (self._up_down(roots, lambda node, joins, hops=hops: (hops[node], 0)),),
                (self._up_down(roots, lambda node, joins, hops=hops: (-joins, hops[node])),),
            ]
        found.append((self._up_down(self._firsts, lambda node, joins: (0, 0)),))
        if not self.two_way:
            found += self._one_way()
        return list({b"".join(map(np.ndarray.tobytes, ranks)): ranks for ranks in found}.values())

    def near_dimension_order(self, roots: int) -> Iterator[tuple[Array, Array]]:
        """Ranks that suffice on one VC, if the network is like a grid and its links are two-way.

        There are two for each of so many central roots: first dimension first, and last first.
        With each comes the place of every link's dimension in that order.
        """
        dimension = dimensions(self.wiring) if self.two_way else None
        if dimension is None:
            return
        for place in range(roots):
            hops = self._search(self._central(place))[0]
            yield from ((mended(self.wiring, way, hops), way) for way in (dimension, -dimension))

    def sure(self) -> Ranks:
        """Ranks that join every pair: on one VC if links are two-way, and else on two.

        Their root is the first router, as finding a central one takes every distance.
        """
        if not self.two_way:
            return self.in_and_out(self._firsts)
        hops = self._search(self._firsts)[0].tolist()
        return (self._up_down(self._firsts, lambda node, joins: (hops[node], 0)),)

    def in_and_out(self, roots: Sequence[int] = ()) -> Ranks:
        """In to a root on one VC and out on the next, which joins every pair of any network."""
        roots = roots or self._centres
        inwards, outwards = (self._search(roots, back)[0] for back in (True, False))
        return -inwards[self.wiring.source], outwards[self.wiring.source]

    def _up_down(self, roots: Sequence[int], key: Callable[..., tuple[int, int]]) -> Array:
        """Up*/down*: links towards a root, then links away from it.

        Routers join one by one, least `key(router, links to those that have joined)` first. Each
        has a link to, and a link from, those before it, if any router has.
        """
        network, part = self.wiring.network, self._part.tolist()
        place: dict[int, int] = {}
        to, out_of = [0] * len(part), [0] * len(part)
        waiting = [(False, (0, 0), root) for root in sorted(roots)]
        while waiting:
            node = heappop(waiting)[2]
            if node in place:
                continue
            place[node] = len(place)
            for joins, links, end in ((to, network.incoming, 0), (out_of, network.outgoing, 1)):
                for other in {link[end] for link in links[node]}.difference(place):
                    if part[other] == part[node]:
                        joins[other] += 1
                        both = min(to[other], out_of[other])
                        heappush(waiting, (not both, key(other, both), other))
        height = np.array([place[node] for node in range(len(part))], int) + 1
        source, target = height[self.wiring.source], height[self.wiring.target]
        return np.asarray(np.where(target < source, -source, source))

    def _by_dimension(self) -> Iterator[Ranks]:
        """For a grid, whatever its faults: a dimension at a time, down each line and then up it."""
        grid = self.wiring.network.whole().lattice
        if grid is None or not self.wiring.links:
            return
        here, there = (
            np.array(grid.coordinates(e)) for e in (self.wiring.source, self.wiring.target)
        )
        dimension = (here != there).argmax(axis=0)
        source, target = (np.take_along_axis(e, dimension[None], 0)[0] + 1 for e in (here, there))
        along, span = np.where(target < source, -source, source), 2 * max(grid.sides) + 1
        forwards, backwards = along + span * dimension, along - span * dimension
        yield from ((forwards,), (backwards,), (forwards, backwards))

    def _one_way(self) -> Iterator[Ranks]:
        """Orders that need no link to have a way back."""
        source, target = self.wiring.source, self.wiring.target
        # Stage by stage from the endpoints, which suits a multistage network.
        yield (self._search(np.flatnonzero(self.wiring.senders).tolist())[0][source],)
        yield self.in_and_out()
        # The same on one VC, which works if the trees in and out share no link.
        for roots in (self._centres, self._firsts):
            for backwards in (True, False):
                first, tree = self._search(roots, backwards)
                second, other = self._search(roots, not backwards, avoid=tree)
                inwards, outwards, down = (
                    (first, second, other) if backwards else (second, first, tree)
                )
                up = inwards[target] < inwards[source]
                up[list(down)] = False
                yield (np.where(up, -inwards[source], outwards[source] + 1),)

    def _search(
        self, roots: Sequence[int], backwards: bool = False, avoid: Sequence[int] = ()
    ) -> tuple[Array, list[int]]:
        """Breadth first within each part: the hops to each router, and the links of the tree."""
        hops, tree, barred = dict.fromkeys(roots, 0), [], set(avoid)
        queue = list(roots)
        for node in queue:
            for link, other in self._neighbours[backwards][node]:
                if other not in hops and link not in barred:
                    hops[other] = hops[node] + 1
                    queue.append(other)
                    tree.append(link)
        routers = self.wiring.routers
        return np.array([hops.get(node, routers) for node in range(routers)], int), tree

    @cached_property
    def _neighbours(self) -> list[list[list[tuple[int, int]]]]:
        """(link, router) after each router, and before it, within its part."""
        sides: list[list[list[tuple[int, int]]]] = [[[] for _ in self._part] for _ in range(2)]
        for number in np.flatnonzero(self._inside).tolist():
            link = self.wiring.links[number]
            sides[0][link.source].append((number, link.target))
            sides[1][link.target].append((number, link.source))
        return sides

    @cached_property
    def _firsts(self) -> list[int]:
        return list(np.unique(self._part, return_index=True)[1].tolist())

    @cached_property
    def _centres(self) -> list[int]:
        return self._central(0)

    def _central(self, place: int) -> list[int]:
        """In each part, the router nearest to the endpoints, or the one so many places after it."""
        order = np.lexsort((self._remoteness, self._part))
        _, starts, sizes = np.unique(self._part[order], return_index=True, return_counts=True)
        return list(order[starts + place % sizes].tolist())

    @cached_property
    def _remoteness(self) -> Array:
        return np.asarray(np.nan_to_num(self.wiring.distances, posinf=0).sum(axis=1))

    @cached_property
    def _part(self) -> Array:
        """Each router's strongly connected part. Links between parts lead to higher numbers."""
        wiring, network = self.wiring, self.wiring.network
        parts = network.parts + [[router] for router in network.failed_nodes]
        label = np.zeros(wiring.routers, int)
        for number, members in enumerate(parts):
            label[members] = number
        edges = zip(label[wiring.source].tolist(), label[wiring.target].tolist(), strict=True)
        order = topological((a, b) for a, b in edges if a != b)
        return np.argsort(list(dict.fromkeys([*order, *range(len(parts))])))[label]
