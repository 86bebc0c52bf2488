"""VCs for the paths and trees that labels load, so that they are safe beside routed traffic."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import count
from typing import Any

from wormcast import limits
from wormcast.errors import InputError
from wormcast.routing.acyclic import Acyclic
from wormcast.routing.proof import Dependency, prove, require_safe
from wormcast.routing.relation import LinkChannel, Routing
from wormcast.topology.graph import LinkKey
from wormcast.topology.network import Network

#: The link of each hop, each after the one that leads to it.
Tree = Sequence[LinkKey]
#: The same, with the VC of each hop.
Labelled = tuple[tuple[int, int, int, int], ...]


def protect(network: Network | Routing, trees: Iterable[Tree]) -> tuple[int, list[Labelled]]:
    """The VCs that the hardware needs, and the trees with a VC for each hop.

    Their dependencies have no cycle, together with those of the routing, which keeps to the first
    `routing.vcs`. A path that follows the routing gets the routing's VCs. Any other hop takes the
    first VC that closes no cycle; once above the routing's, a tree only climbs. Forked flits are
    one-flit packets and ejection always accepts, so a hop waits only for those that follow it.
    """
    routing = prove(network).routing
    require_safe(routing)
    homes = routing.network.endpoints
    # There may be millions of hops, so those that are alike share one tuple.
    shared: Callable[[Any], Any] = cache(lambda hop: hop)
    given = [tuple(map(shared, tree)) for tree in trees]
    endpoint_at = {homes[endpoint]: endpoint for endpoint in routing.network.live}
    graph = None
    labelled = {}
    for tree in dict.fromkeys(given):
        if (hops := _as_routed(routing, tree, endpoint_at)) is None:
            graph = graph or Acyclic(_widened(routing))
            hops = tuple(_assign(routing, graph, tree))
        labelled[tree] = tuple(map(shared, hops))
    highest = max((hop[3] for tree in labelled.values() for hop in tree), default=0)
    return max(routing.vcs, highest + 1), [labelled[tree] for tree in given]


def dependencies(network: Network, trees: Iterable[Sequence[Sequence[int]]]) -> set[Dependency]:
    """What trees of (source, target, parallel, VC) add to the proof."""
    links = {link.key: link for link in network.links}
    found = set()
    for tree in trees:
        entered: dict[int, LinkChannel] = {}
        for source, target, parallel, vc in tree:
            entered[target] = links[source, target, parallel], vc
            if source in entered:
                found.add((entered[source], entered[target]))
    return found


def _as_routed(routing: Routing, tree: Tree, endpoint_at: dict[int, int]) -> Labelled | None:
    """The tree with the routing's VCs, if it is the routing's path between its two ends."""
    if not tree:
        return ()
    try:
        path = routing.path(endpoint_at[tree[0][0]], endpoint_at[tree[-1][1]])
    except (KeyError, InputError):
        return None
    if tuple(link.key for link, _ in path) != tree:
        return None
    return tuple((*link.key, vc) for link, vc in path)


def _widened(routing: Routing) -> Iterator[tuple[int, int]]:
    """The routing's dependencies, numbered with room for every VC."""
    vcs = routing.vcs
    for a, b in routing.dependencies():
        yield a // vcs * limits.VCS + a % vcs, b // vcs * limits.VCS + b % vcs


def _assign(routing: Routing, graph: Acyclic, tree: Tree) -> Iterator[tuple[int, int, int, int]]:
    entered: dict[int, int] = {}
    for hop in tree:
        if hop not in routing.wiring.number:
            raise InputError(f"{routing.network.name} has no working link {hop}")
        base, vc = routing.wiring.number[hop] * limits.VCS, 0
        if (parent := entered.get(hop[0])) is not None:
            lowest = parent % limits.VCS if parent % limits.VCS >= routing.vcs else 0
            for vc in count(lowest):
                limits.within("the number of VCs that these labels need", vc + 1, limits.VCS)
                if graph.add(parent, base + vc):
                    break
        entered[hop[1]] = base + vc
        yield (*hop, vc)
