"""Shortest ways between many pairs of routers, in a time that follows their lengths.

A grid's are a matter of arithmetic. In any other network, one search serves all the pairs that
share a router. If that would be too many searches, `guided` finds each pair's way on its own.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from wormcast.schedule.columns import Ints, Paths
from wormcast.topology.network import Network
from wormcast_hdl.grid import Grid

#: Searches are made so many routers' worth at a time.
_AT_ONCE = 1 << 21
#: With no more routers than this, a search may as well visit all of them.
_FEW = 1024
#: Searches of the whole network are avoided if together they would look at more links than this.
_SEARCHED = 20_000_000
#: A guided search takes about as long as looking at so many times the square root of the links.
_GUIDED = 20


def lengths(network: Network, tails: Ints, heads: Ints) -> Ints:
    """The least latency from each of `tails` to its one of `heads`, or -1 if there is no way.

    On a `named_grid`, the two may be any arrays that NumPy can broadcast together.
    """
    if grid := network.named_grid:
        return np.asarray(np.abs(_moves(grid, tails, heads)).sum(axis=0))
    if far_flung(network, tails, heads):
        from wormcast.planning.guided import shortest_paths

        least = shortest_paths(network, tails, heads).sums(network.link_columns[3])
        return np.where((least > 0) | (tails == heads), least, -1)
    towards = len(np.unique(heads)) < len(np.unique(tails))
    roots, ends = (heads, tails) if towards else (tails, heads)
    origins, row = np.unique(roots, return_inverse=True)
    if len(origins) * len(network.links) < 20_000:
        # This is quicker than importing SciPy.
        found = np.array([network.distances(int(root), towards=towards) for root in origins])
        return found.reshape(len(origins), len(network.nodes))[row, ends].astype(np.int64)
    least = np.zeros(len(roots), np.int64)
    matrix = network.matrix.T.tocsr() if towards else network.matrix
    for pairs, row, costs, _ in searches(matrix, roots, ends):
        least[pairs] = np.nan_to_num(costs[row, ends[pairs]], posinf=-1)
    return least


def far_flung(network: Network, tails: Ints, heads: Ints) -> bool:
    """Whether the pairs have so many different ends that a whole search from each is too slow."""
    roots, links = min(len(np.unique(heads)), len(np.unique(tails))), len(network.links)
    one_by_one = 0 if network.named_grid else len(tails) * _GUIDED * links**0.5
    return bool(roots * links > max(_SEARCHED, one_by_one))


def searches(graph: Any, roots: Ints, ends: Ints) -> Iterator[tuple[Ints, Ints, Any, Any]]:
    """Dijkstra's costs and predecessors from each of `roots`, out to at least its one of `ends`.

    They come for some pairs at a time: their positions, the row of each, and the two matrices.
    """
    from scipy.sparse.csgraph import dijkstra

    count, whole = graph.shape[0], graph.data.sum()
    origins, row = np.unique(roots, return_inverse=True)
    order, size = np.argsort(row, kind="stable"), max(1, _AT_ONCE // count)
    cuts = np.searchsorted(row[order], np.arange(size, len(origins), size))
    limit = np.inf if count <= _FEW else graph.data.max(initial=1)
    for part, pairs in enumerate(np.split(order, cuts)):
        rows, starts = row[pairs] - part * size, origins[part * size :][:size]
        while True:
            costs, before = dijkstra(graph, indices=starts, return_predecessors=True, limit=limit)
            if limit > whole or np.isfinite(costs[rows, ends[pairs]]).all():
                break
            limit *= 4
        yield pairs, rows, costs, before


def across_grid(network: Network, tails: Ints, heads: Ints, order: Sequence[int]) -> Paths:
    """The shortest paths of a `named_grid` that take its dimensions in this order."""
    grid, count = network.named_grid, len(network.nodes)
    assert grid
    moves, ends = _moves(grid, tails, heads), network.link_columns[:2]
    taken = np.abs(moves).sum(axis=0)
    paths = Paths(np.empty(taken.sum(), np.int32), taken)
    here, done = tails, paths.starts[:-1]
    for dimension in order:
        side, stride = grid.sides[dimension], int(np.prod(grid.sides[:dimension]))
        hops, sign, at = np.abs(moves[dimension]), np.sign(moves[dimension]), here // stride % side
        # The link that leads up this dimension from each router, and the one that leads down.
        routers = np.arange(count)
        place = routers // stride % side
        beyond = routers + ((place + np.array([[1], [-1]])) % side - place) * stride
        leading = np.searchsorted(ends[0] * count + ends[1], routers * count + beyond)
        pairs, base = np.flatnonzero(hops), here - at * stride
        for hop in range(hops.max(initial=0)):
            pairs = pairs[hops[pairs] > hop]
            router = base[pairs] + (at[pairs] + hop * sign[pairs]) % side * stride
            paths.links[done[pairs] + hop] = leading[(1 - sign[pairs]) // 2, router]
        here, done = base + (at + moves[dimension]) % side * stride, done + hops
    return paths


def _moves(grid: Grid, tails: Ints, heads: Ints) -> Ints:
    """For each dimension, the hops up it, or down it if negative."""
    start = np.array(grid.coordinates(tails))
    sides = np.reshape(grid.sides, (-1, *[1] * tails.ndim))
    moves: Ints = np.array(grid.coordinates(heads)) - start
    if not grid.wrap:
        return moves
    # Of those that are half way round, every other one goes up.
    moves %= sides
    return np.where(2 * moves + start % 2 > sides, moves - sides, moves)
