"""Dimension order for networks that are nearly grids: with faults, holes, or a few more links.

Dimension order carries more than other routes of the same length, since few of its flows merge.
So these orders keep to it wherever they can.
"""

from collections import defaultdict
from collections.abc import Iterator
from graphlib import TopologicalSorter
from heapq import heappop, heappush
from itertools import combinations, count

import numpy as np

from wormcast.routing.acyclic import Acyclic
from wormcast.routing.wiring import Array, NumberedWiring
from wormcast.topology.network import Network

#: Two links in a row, by their numbers.
LinkPair = tuple[int, int]
#: Two routers that have links, the lower first.
RouterPair = tuple[int, int]


def dimensions(wiring: NumberedWiring) -> Array | None:
    """The dimension of each link, or `None` if half of them or more lie in no square."""
    whole = wiring.network.whole()
    if not wiring.links:
        return None
    if grid := whole.lattice:
        here, there = (np.array(grid.coordinates(e)) for e in (wiring.source, wiring.target))
        return np.asarray((here != there).argmax(axis=0))
    if max(map(len, whole.outgoing)) > 2 * wiring.routers.bit_length():
        return None
    found = _by_squares(list(_squares(whole)))
    labels = np.array([found.get(_edge(*link[:2]), -1) for link in wiring.links])
    return labels.clip(0) if 2 * np.count_nonzero(labels < 0) < len(labels) else None


def _edge(a: int, b: int) -> RouterPair:
    return (a, b) if a < b else (b, a)


def _squares(network: Network) -> Iterator[tuple[RouterPair, RouterPair, RouterPair, RouterPair]]:
    """The sides, in order, of each cycle of four routers that has no diagonal."""
    near = [{link.target for link in links} for links in network.outgoing]
    for a, beside in enumerate(near):
        for b, d in combinations(sorted(router for router in beside if router > a), 2):
            for c in () if d in near[b] else sorted(near[b] & near[d]):
                if c > a and c not in beside:
                    yield (a, b), _edge(b, c), _edge(c, d), (a, d)


def _by_squares(
    squares: list[tuple[RouterPair, RouterPair, RouterPair, RouterPair]],
) -> dict[RouterPair, int]:
    """A square's opposite sides lie in one dimension, and those that meet in two.

    Each strip of opposite sides takes the first dimension that no strip across it has taken.
    """
    opposite, across = defaultdict(list), defaultdict(list)
    for sides in squares:
        for k, side in enumerate(sides):
            opposite[side].append(sides[k - 2])
            across[side].append(sides[k - 1])
    found: dict[RouterPair, int] = {}
    for start in opposite:
        queue = [start]
        for first in queue:
            if first in found:
                continue
            strip, seen = [first], {first}
            for side in strip:
                strip += (fresh := set(opposite[side]) - seen)
                seen |= fresh
            crossing = [other for side in strip for other in across[side]]
            taken = {found.get(other) for other in crossing}
            found |= dict.fromkeys(strip, next(d for d in count() if d not in taken))
            queue += crossing
    return found


def mended(wiring: NumberedWiring, dimension: Array, hops: Array) -> Array:
    """Ranks that join every pair on one VC, and are otherwise close to dimension order.

    `hops` are those from a root, over two-way links. The turns of a tree in to the root and of a
    tree out of it come first, as they join every pair. Every other turn that dimension order
    would take is then allowed, unless it closes a cycle.
    """
    links, far = wiring.links, hops.tolist()
    inwards: dict[int, int] = {}
    outwards: dict[int, int] = {}
    for number in np.argsort(dimension, kind="stable").tolist():
        source, target = links[number][:2]
        if far[target] < far[source]:
            inwards.setdefault(source, number)
        elif far[target] > far[source]:
            outwards[target] = number
    turns = [(a, inwards[links[a].target]) for a in inwards.values() if far[links[a].target]]
    for b in outwards.values():
        if far[router := links[b].source]:
            turns.append((outwards[router], b))
        else:
            turns += [(a, b) for a in inwards.values() if links[a].target == router]
    graph = Acyclic(turns)
    turns += [turn for turn in _wanted_turns(wiring, dimension, hops) if graph.add(*turn)]
    return _ranks(turns, dimension.tolist())


def _wanted_turns(wiring: NumberedWiring, dimension: Array, hops: Array) -> Iterator[LinkPair]:
    """Those straight on, those to a later dimension, and those back that nothing can replace.

    Each kind goes router by router from the root, so both ways round a ring break at one router.
    """
    a, b = wiring.turns()
    via = wiring.target[a]
    ends = wiring.source[a] * wiring.routers + wiring.target[b]
    back = dimension[a] > dimension[b]
    wanted = ~(back & np.isin(ends, ends[~back]))
    order = np.lexsort((via, hops[via], dimension[a] < dimension[b], back))
    order = order[wanted[order]]
    return zip(a[order].tolist(), b[order].tolist(), strict=True)


def _ranks(turns: list[LinkPair], dim: list[int]) -> Array:
    """Ranks that rise along these turns, with each dimension as early as they let it be."""
    sorter: TopologicalSorter[int] = TopologicalSorter(dict.fromkeys(range(len(dim)), ()))
    for before, after in turns:
        sorter.add(after, before)
    sorter.prepare()
    ready: list[tuple[int, int]] = []
    ranks = np.zeros(len(dim), int)
    for rank in range(len(dim)):
        for link in sorter.get_ready():
            heappush(ready, (dim[link], link))
        ranks[link := heappop(ready)[1]] = rank
        sorter.done(link)
    return ranks
