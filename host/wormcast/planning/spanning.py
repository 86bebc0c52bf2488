"""Trees of links: shortest ones, and how long a packet takes along them."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence

from wormcast.topology.network import Link, Network


def shortest_tree(
    network: Network, root: int, routers: Iterable[int], distance: list[int] | None = None
) -> list[Link]:
    """A tree that reaches each of `routers` from `root` by a shortest path, parents first.

    The nearest router joins first, each by the fewest new links. Ties go to the link between the
    most distant positions, which on a full grid gives the dimension-order tree.
    """
    distance = distance or network.distances(root)
    reached, tree = {root}, []
    for router in sorted(routers, key=distance.__getitem__):
        onward: dict[int, Link] = {}
        queue = [router]
        for here in queue:
            if here in reached:
                break
            for link in _last_links(network, here, distance):
                if link.source not in onward:
                    onward[link.source] = link
                    queue.append(link.source)
        while here != router:
            tree.append(onward[here])
            here = onward[here].target
            reached.add(here)
    return tree


def pruned(tree: Sequence[Link], routers: Iterable[int]) -> list[Link]:
    """The links of a tree that lead to some routers."""
    wanted, kept = set(routers), []
    for link in reversed(tree):
        if link.target in wanted:
            wanted.add(link.source)
            kept.append(link)
    return kept[::-1]


def depth_of(network: Network, tree: Iterable[Link]) -> int:
    """The cycles from a tree's root to its farthest router."""
    depth: dict[int, int] = {}
    for link in tree:
        depth[link.target] = depth.get(link.source, 0) + network.cycles(link)
    return max(depth.values(), default=0)


def latency_of(path: Iterable[Link]) -> int:
    """The steps that a flit takes along a path."""
    return sum(link.latency for link in path)


def shared(flits: int, streams: Sequence[tuple[int, int]]) -> tuple[int, list[int]]:
    """The fewest cycles for so many flits, and each stream's share, given its latency and pace."""

    def carried(cycles: int) -> list[int]:
        return [max(0, (cycles - latency) // pace + 1) for latency, pace in streams]

    alone = streams[0][0] + streams[0][1] * flits
    cycles = bisect_left(range(alone), flits, key=lambda cycles: sum(carried(cycles)))
    shares: list[int] = []
    for most in carried(cycles):
        shares.append(min(most, flits - sum(shares)))
    return cycles, shares


def _last_links(network: Network, router: int, distance: list[int]) -> list[Link]:
    """The last links of the shortest paths to a router."""
    far = distance[router]
    links = [x for x in network.incoming[router] if 0 <= distance[x.source] == far - x.latency]
    return sorted(links, key=lambda link: -abs(link.source - router))
