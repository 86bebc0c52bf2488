"""Paths between many pairs of routers in a large network, without searching all of it for each.

The search is A* from both ends at once. Distances to a few *landmarks* tell it which way to go,
by the triangle inequality (Goldberg and Harrelson, "Computing the Shortest Path: A* Search Meets
Graph Theory"). In a network that is like a mesh, it looks at little more than the path. Where
landmarks tell nothing, as in a random network, the two ends soon meet.
"""

from functools import lru_cache
from heapq import heappop, heappush
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import dijkstra

from wormcast.schedule.columns import Ints, Paths
from wormcast.topology.network import Network

_LANDMARKS = 16
#: If all routers are within so many hops of one, landmarks cost more time than they save.
_CLOSE = 16


def shortest_paths(network: Network, tails: Ints, heads: Ints) -> Paths:
    """A shortest path from each of `tails` to its one of `heads`; empty if there is none."""
    pairs, place = np.unique([tails, heads], axis=1, return_inverse=True)
    return _shortest(network, pairs.astype(np.int64).tobytes()).take(place.ravel())


@lru_cache(maxsize=1)
def _shortest(network: Network, pairs: bytes) -> Paths:
    """A plan asks about the same pairs for its bounds and for its paths."""
    tails, heads = np.frombuffer(pairs, np.int64).reshape(2, -1)
    return cheap_paths(network, tails, heads, network.link_columns[3], 1)


def cheap_paths(
    network: Network, tails: Ints, heads: Ints, prices: NDArray[Any], haste: float
) -> Paths:
    """A cheap path from each of `tails` to its one of `heads`; empty if there is none.

    No link's price may be below its latency. The search expects the rest of the way to cost `haste`
    times its latency. At 1 it finds the cheapest path, and above 1 it settles for a good one.
    """
    marks, first, leading, ends = _layout(network)
    pairs = np.array([tails, heads], np.int32, order="C")
    return Paths(*_search(pairs, prices.astype(float), haste / 2, marks, first, leading, ends))


@lru_cache(maxsize=1)
def _layout(network: Network) -> tuple[NDArray[np.int32], ...]:
    """The arrays that `_search` reads. All but the first have a row for each side of the search."""
    ends = network.link_columns[:2].astype(np.int32)
    leading = np.argsort(ends, axis=1, kind="stable").astype(np.int32)
    routers = np.arange(len(network.nodes) + 1)
    first = np.array([np.searchsorted(np.sort(near), routers) for near in ends], np.int32)
    return _marks(network), first, leading, ends


def _marks(network: Network) -> NDArray[np.int32]:
    """A row for each router. No way from `a` to `b` is shorter than `max(row[b] - row[a])`.

    Each landmark is as far as can be from those before it.
    """
    matrix, columns = network.matrix, list[Any]()
    apart = dijkstra(matrix, indices=max(network.parts, key=len)[0])
    if apart[np.isfinite(apart)].max() <= _CLOSE * matrix.data.min():
        return np.zeros((len(apart), 0), np.int32)
    for _ in range(_LANDMARKS):
        landmark = np.where(np.isfinite(apart), apart, -1).argmax()
        away, back = (dijkstra(each, indices=landmark) for each in (matrix, matrix.T))
        apart = np.minimum(apart, away) if columns else away
        columns += [away, -back]
    marks = np.array(columns).T
    most = np.abs(marks[np.isfinite(marks)]).max()
    return np.asarray(marks.clip(-most, most), np.int32, order="C")


@numba.njit(cache=True)  # type: ignore[untyped-decorator]
def _search(
    pairs: Ints, prices: Any, pull: float, marks: Ints, first: Ints, leading: Ints, ends: Ints
) -> tuple[Ints, Ints]:
    """The links of each pair's path, end to end, and how many each has.

    Side 0 goes forwards from the tail, and side 1 backwards from the head. A side leaves a router
    by the links `leading[side, first[side, router] : first[side, router + 1]]`.
    """
    shape = 2, len(marks)
    cost, came_by = np.zeros(shape), np.zeros(shape, np.int32)
    # The last pair for which each side reached each router, and for which it went on from there.
    reached, left = np.full(shape, -1, np.int32), np.full(shape, -1, np.int32)
    links, lengths = [0][:0], np.zeros(pairs.shape[1], np.int64)
    for pair in range(len(lengths)):
        tail, head = pairs[0, pair], pairs[1, pair]
        if tail == head:
            continue
        # Of routers that promise as much, the one that has come furthest is taken first.
        start = pull * _to_go(marks, tail, tail, head)
        queues = [(start, 0.0, tail)], [(start, 0.0, head)]
        reached[0, tail] = reached[1, head] = pair
        cost[0, tail] = cost[1, head] = 0
        best, meeting = np.inf, -1
        while queues[0] and queues[1] and queues[0][0][0] + queues[1][0][0] < best:
            side = int(len(queues[1]) < len(queues[0]))
            here = heappop(queues[side])[2]
            if left[1 - side, here] == pair:
                break
            if left[side, here] == pair:
                continue
            left[side, here] = pair
            for at in range(first[side, here], first[side, here + 1]):
                link = leading[side, at]
                there, spent = ends[1 - side, link], cost[side, here] + prices[link]
                known = reached[side, there] == pair and cost[side, there] <= spent
                if known or left[side, there] == pair:
                    continue
                reached[side, there], cost[side, there], came_by[side, there] = pair, spent, link
                ahead = _to_go(marks, tail, there, head) * (1 - 2 * side)
                heappush(queues[side], (spent + pull * ahead, -spent, there))
                if reached[1 - side, there] == pair and spent + cost[1 - side, there] < best:
                    best, meeting = spent + cost[1 - side, there], there
        if meeting < 0:
            continue
        begun = len(links)
        for side in range(2):
            here = meeting
            while here != pairs[side, pair]:
                links.insert(len(links) if side else begun, came_by[side, here])
                here = ends[side, came_by[side, here]]
        lengths[pair] = len(links) - begun
    return np.array(links), lengths


@numba.njit(cache=True)  # type: ignore[untyped-decorator]
def _to_go(marks: Ints, tail: int, router: int, head: int) -> int:
    """How much further a router is from the head than from the tail, as the landmarks see it."""
    ahead = behind = np.int32(0)
    for column in range(marks.shape[1]):
        ahead = max(ahead, np.int32(marks[head, column] - marks[router, column]))
        behind = max(behind, np.int32(marks[router, column] - marks[tail, column]))
    return int(ahead - behind)
