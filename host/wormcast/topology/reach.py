"""How far apart a network's nodes are, and whether they can reach each other."""

from collections.abc import Iterable, Sequence
from math import inf
from typing import Any

from wormcast import limits
from wormcast.errors import InputError
from wormcast.topology.graph import Graph
from wormcast.topology.names import first_few


def require_few_hops(
    network: Graph, what: str, sources: Sequence[int], targets: Sequence[int], most: int
) -> None:
    """Refuse if the paths from each source endpoint to each target have more hops in all."""
    if len(sources) * len(targets) * len(network.nodes) <= most:
        return
    starts, ends = ([network.endpoints[e] for e in side] for side in (sources, targets))

    def hops(end: int) -> int:
        return sum(map(network.distances(end, towards=True, hops=True).__getitem__, starts))

    # No path is longer than the way through the first target.
    back = network.distances(ends[0], hops=True)
    longest = hops(ends[0]) * len(ends) + sum(back[end] for end in ends) * len(starts)
    if longest > most:
        limits.total_within(f"hops in {what}", map(hops, ends), most)


def diameter(network: Graph, work: float = inf) -> tuple[int, int] | None:
    """Bounds on the most hops between two working routers, or `None` if some have no path.

    The two are equal, unless that might take searches over more than `work` links in all.
    """
    if len(network.parts) != 1:
        return None
    if network.regular and network.family != "dragonfly":
        most = max(max(network.distances(r, hops=True)) for r in _outermost(network))
        return most, most
    return _searched_diameter(network.matrix[network.parts[0]][:, network.parts[0]], work)


def _searched_diameter(matrix: Any, work: float) -> tuple[int, int]:
    """Search from a few routers, then from those whose eccentricity may still be the greatest.

    The bound is the triangle inequality: ecc(v) <= d(v, w) + ecc(w) for any w.
    """
    import numpy as np
    from scipy.sparse.csgraph import breadth_first_order, dijkstra

    lower, upper = np.zeros(matrix.shape[0]), np.full(matrix.shape[0], np.inf)
    for turn in range(16):
        router = upper.argmax() if turn % 2 else np.where(lower < upper, lower, np.inf).argmin()
        away, back = (dijkstra(m, indices=router, unweighted=True) for m in (matrix, matrix.T))
        lower = np.maximum.reduce([lower, back, away.max() - away])
        upper = np.minimum(upper, back + away.max())
    longest = int(lower.max())
    if np.count_nonzero(upper > longest) * matrix.nnz > work:
        return longest, int(upper.max())
    for router in np.argsort(-upper):
        if upper[router] <= longest:
            break
        order, before = breadth_first_order(matrix, router)
        last, hops = order[-1], 0
        while last != router:
            last, hops = before[last], hops + 1
        longest = max(longest, hops)
    return longest, longest


def _outermost(network: Graph) -> list[int]:
    """Routers of a family, one of which is at an end of a longest shortest path."""
    if network.stages:
        return [0, *(stage[0] for stage in network.stages)]
    if network.family == "multipartite":
        return [sum(network.sizes[: network.sizes.index(max(network.sizes))])]
    return [len(network.nodes) - 1]


def require_reachable(network: Graph, sources: Iterable[int], targets: Iterable[int]) -> None:
    """Raise unless each of the source endpoints can reach each of the target endpoints."""
    sources, targets = list(sources), list(targets)
    routers, names, failed = network.endpoints, network.endpoint_names, set(network.failed_nodes)
    for endpoint in sources + targets:
        if routers[endpoint] in failed:
            raise InputError(f"node {names[endpoint]} is unreachable: it has failed")
    if len(network.parts) == 1:
        return
    part = {router: number for number, members in enumerate(network.parts) for router in members}
    for source in {part[routers[e]]: e for e in reversed(sources)}.values():
        found = network.distances(routers[source], hops=True)
        for target in targets:
            if found[routers[target]] < 0:
                raise InputError(
                    f"node {names[target]} is unreachable from node {names[source]}: "
                    f"{network.name} is not connected, and has {describe_parts(network)}"
                )


def require_permutation(network: Graph, targets: Sequence[int | None]) -> None:
    """Raise unless each endpoint has a target of its own that it can reach, or has `None`."""
    names = network.endpoint_names
    if len(targets) != len(names):
        raise InputError(
            f"a permutation names a destination for each node: {network.name} has"
            f" {len(names)}, not {len(targets)}"
        )
    sources: dict[int, int] = {}
    for source, target in enumerate(targets):
        if target is None:
            continue
        if (other := sources.setdefault(target, source)) != source:
            both = f"nodes {names[other]} and {names[source]}"
            raise InputError(f"not a permutation: {both} both go to {names[target]}")
        if source != target and not network.regular:
            require_reachable(network, [source], [target])


def unlinked(network: Graph) -> list[str]:
    """The names of the routers that have not failed, but have no working link."""
    passed = {end for link in network.links for end in link[:2]}.union(network.failed_nodes)
    return [name for router, name in enumerate(network.nodes) if router not in passed]


def describe_parts(network: Graph) -> str:
    """Such as `2 parts: {0, 1, 2} and {3}; there is no link at 3`."""
    shown = [
        "{" + ", ".join(first_few([network.nodes[router] for router in part])) + "}"
        for part in network.parts
    ]
    *others, last = first_few(shown)
    alone = ", ".join(first_few(unlinked(network)))
    cause = alone and f"; there is no link at {alone}"
    return f"{len(shown)} parts: {', '.join(others)} and {last}{cause}"
