"""The cuts that limit long messages most, found by maximum flows and by merging routers.

A link's rate is its flits a cycle: 1, or less if it is narrow.
"""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from heapq import heapify, heappop, heappush
from typing import NamedTuple

import numpy as np

from wormcast.planning.bounds import Flags
from wormcast.topology.network import Link, Network

#: All the words together are scaled to this, as SciPy's flows are 32-bit integers.
_TOTAL = 1 << 28


def rate(network: Network, links: Iterable[Link]) -> Fraction:
    """The flits that some links carry in a cycle."""
    periods = [network.period(link) for link in links]
    return sum((Fraction(periods.count(period), period) for period in set(periods)), Fraction())


class Cut(NamedTuple):
    """So many words must cross some links, which lead into a set of routers, or out of it."""

    words: int
    links: list[Link]
    inside: Flags
    #: The words over the links' rate.
    cycles: Fraction


class Cuts:
    """Finds the cut that words queue longest for on their way to one router.

    If the network is taken `backwards`, they come from that router instead. For an allgather, that
    queue is also the time that is enough: see Zhao and Krishnamurthy, "Bandwidth Optimal Pipeline
    Schedule for Collective Communication".
    """

    def __init__(self, network: Network, *, backwards: bool = False) -> None:
        ends = network.link_columns[:2].astype(np.int32)
        self.network, (self.tail, self.head) = network, ends[::-1] if backwards else ends
        self.rates = np.array([1 / network.period(link) for link in network.links])

    def tightest(self, words: Mapping[int, int], router: int, cycles: Fraction) -> Cut | None:
        """The tightest cut, if it takes over `cycles`. `words` are those at each other router.

        Newton's method: if the words cannot flow in so many cycles, a least cut shows why.
        """
        supply = np.zeros(len(self.network.nodes), dtype=np.int64)
        supply[list(words)] = list(words.values())
        supply[router] = 0
        best = None
        while supply.any():
            inside = self._least_cut(supply, router, float(cycles))
            crossing = np.flatnonzero(~inside[self.tail] & inside[self.head])
            links, total = [self.network.links[n] for n in crossing], int(supply[~inside].sum())
            if not links or total <= cycles * rate(self.network, links):
                break
            cycles = total / rate(self.network, links)
            best = Cut(total, links, inside, cycles)
        return best

    def _least_cut(self, supply: np.ndarray, router: int, cycles: float) -> Flags:
        """The routers that the words which are left over cannot reach."""
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import breadth_first_order, maximum_flow

        source, scale, having = len(supply), _TOTAL / supply.sum(), np.flatnonzero(supply)
        tail = np.concatenate([self.tail, np.full(len(having), source)], dtype=np.int32)
        head = np.concatenate([self.head, having], dtype=np.int32)
        room = np.concatenate([np.ceil(self.rates * cycles * scale), supply[having] * scale])
        graph = csr_array((room, (tail, head)), shape=(source + 1, source + 1))
        graph.data = np.minimum(graph.data, 2 * _TOTAL).astype(np.int32)
        left = graph - maximum_flow(graph, source, router).flow
        inside = np.ones(source + 1, dtype=bool)
        inside[breadth_first_order(left > 0, source, return_predecessors=False)] = False
        return inside[:-1]


def tightest_partition(network: Network, routers: Iterable[int]) -> tuple[int, list[Link]]:
    """Groups of routers, each with one of `routers`, that have little rate between them for their
    number. Gives that number, and the links between groups.

    It merges the two groups that are joined best, again and again, and keeps the tightest stage.
    """
    queue = list(routers)
    group = {router: router for router in queue}
    count = len(group)
    for router in queue:
        for link in (*network.outgoing[router], *network.incoming[router]):
            if (other := link.source + link.target - router) not in group:
                group[other] = group[router]
                queue.append(other)
    links = [x for x in network.links if group.get(x.source) != group.get(x.target)]
    # A whole grid is at its tightest with every router on its own.
    if not (network.grid and count == len(network.nodes)) or network.periods:
        merges = _merges(network, links, group)
        count -= len(merges)
        for gone, kept in reversed(merges):
            group[gone] = group[kept]
        group = {router: group[first] for router, first in group.items()}
    return count, [link for link in links if group[link.source] != group[link.target]]


def _merges(network: Network, links: list[Link], group: dict[int, int]) -> list[tuple[int, int]]:
    """Which group goes into which, up to the tightest stage. The widest links go first."""
    #: For two groups, the rate of their widest link, and of all their links.
    between: dict[int, dict[int, tuple[float, float]]] = {first: {} for first in group.values()}

    def connect(a: int, b: int, widest: float, total: float) -> None:
        known = between[a].get(b, (0, 0))
        between[a][b] = between[b][a] = max(widest, known[0]), total + known[1]

    for link in links:
        connect(group[link.source], group[link.target], *[1 / network.period(link)] * 2)
    heap = [(-x, -y, a, b) for a in between for b, (x, y) in between[a].items() if a < b]
    heapify(heap)
    total, merges = float(rate(network, links)), []
    best = total / max(1, len(between) - 1), 0
    while heap and len(between) > 2:
        widest, both, a, b = heappop(heap)
        if between.get(a, {}).get(b) != (-widest, -both):
            continue
        gone, kept = sorted((a, b), key=lambda first: len(between[first]))
        for other, rates in between.pop(gone).items():
            del between[other][gone]
            if other != kept:
                connect(kept, other, *rates)
                heappush(heap, (-between[kept][other][0], -between[kept][other][1], kept, other))
        total += both
        merges.append((gone, kept))
        best = min(best, (total / (len(between) - 1), len(merges)))
    return merges[: best[1]]
