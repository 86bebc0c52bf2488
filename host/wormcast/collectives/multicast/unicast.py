"""Multicast by unicasts, on any network, with any number of ports.

In each round, a maximum flow finds paths with no link in common, up to k from each informed node.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from heapq import heapify, heappop, heappush
from random import Random

from wormcast.collectives.base import Rooted
from wormcast.planning.spanning import shortest_tree
from wormcast.schedule.hops import in_round
from wormcast.schedule.model import Ports, Transfer
from wormcast.topology.network import Link, Network

#: The links that the search may hand to the solver, for each unit of effort.
_WORK = 100_000


def least_rounds(network: Network, task: Rooted, ports: Ports) -> int:
    """Lemma 5's ceil(log(|M| + 1) / log(k + 1)), sharpened for nodes with fewer than k links."""
    root, targets = task.members(network)
    lanes = [network.lanes(root, ports)]
    lanes += sorted((network.lanes(target, ports) for target in targets), reverse=True)
    informed, rounds = 1, 0
    while informed < len(lanes):
        informed, rounds = informed + sum(lanes[:informed]), rounds + 1
    return rounds


def unicast(network: Network, task: Rooted, ports: Ports, effort: int) -> list[Transfer]:
    """In each round, a maximum flow from the informed nodes to the targets that come next.

    The first order of the targets splits a tour of a spanning tree evenly. With one port and
    two-way links that meets Lemma 5, as the parts of a tour share no link. Further orders spread
    the informed nodes far apart, until one meets the bound or the effort is spent.
    """
    root, targets = task.members(network)
    bound = least_rounds(network, task, ports)
    most = max(network.lanes(endpoint, ports) for endpoint in (root, *targets))
    best = _rounds(network, root, _split(_tour(network, root, targets), most), ports)
    tries = max(1, min(16, _WORK // max(1, len(network.links) * bound))) * effort
    for seed in range(tries):
        if not best or best[-1].step == bound:
            break
        order = _spread(network, root, targets, ports, Random(seed))
        best = min(best, _rounds(network, root, order, ports), key=lambda sent: sent[-1].step)
    return best


def _tour(network: Network, root: int, targets: Sequence[int]) -> list[int]:
    """The root and the targets, depth first."""
    routers, below, here = network.endpoints, defaultdict(list), defaultdict(list)
    for endpoint in (root, *targets):
        here[routers[endpoint]].append(endpoint)
    for link in shortest_tree(network, routers[root], here):
        below[link.source].append(link.target)
    tour, stack = [], [routers[root]]
    while stack:
        router = stack.pop()
        tour += here[router]
        stack += below[router]
    return tour


def _split(tour: list[int], ways: int) -> dict[int, int]:
    """The round of each target, if the first node of each part informs `ways` more parts."""

    def parts(chain: list[int], step: int) -> Iterator[tuple[int, int]]:
        size = -(-len(chain) // (ways + 1))
        for start in range(0, len(chain) if len(chain) > 1 else 0, size):
            if start:
                yield chain[start], step
            yield from parts(chain[start : start + size], step + 1)

    return dict(parts(tour, 1))


def _spread(
    network: Network, root: int, targets: Sequence[int], ports: Ports, random: Random
) -> dict[int, int]:
    """A rank for each target: next comes one with many lanes, far from those before it."""
    routers, near = network.endpoints, network.distances(network.endpoints[root], hops=True)
    weight = {target: network.lanes(target, ports) * (1 + random.random()) for target in targets}

    def priority(target: int) -> tuple[float, int]:
        return -weight[target] * near[routers[target]], target

    heap, rank = [priority(target) for target in targets], dict[int, int]()
    heapify(heap)
    while heap:
        _, target = entry = heappop(heap)
        if entry != priority(target):
            heappush(heap, priority(target))
            continue
        rank[target], near[routers[target]] = len(rank), 0
        queue = [routers[target]]
        for router in queue:
            for link in network.outgoing[router]:
                if near[link.target] > near[router] + 1:
                    near[link.target] = near[router] + 1
                    queue.append(link.target)
    return rank


def _rounds(network: Network, root: int, rank: dict[int, int], ports: Ports) -> list[Transfer]:
    """Inform as many targets as can be in each round, low ranks first, by the shortest paths."""
    informed, waiting, item, step = [root], dict(rank), str(root), 0
    transfers = []
    while waiting:
        step += 1
        for sender, receiver, path in _disjoint_paths(network, informed, waiting, ports):
            after = () if sender == root else (item,)
            transfers.append(Transfer(item, step, sender, (receiver,), in_round(path, step), after))
            informed.append(receiver)
            del waiting[receiver]
    return transfers


def _disjoint_paths(
    network: Network, senders: list[int], rank: dict[int, int], ports: Ports
) -> list[tuple[int, int, list[Link]]]:
    from ortools.graph.python.min_cost_flow import SimpleMinCostFlow

    solver, links, routers = SimpleMinCostFlow(), network.links, network.endpoints
    add = solver.add_arc_with_capacity_and_unit_cost
    source, sink = len(network.nodes), len(network.nodes) + 1
    for link in links:
        add(link.source, link.target, 1, 1)
    starts = [add(source, routers[e], network.lanes(e, ports), 0) for e in senders]
    # A rank counts for more than the length of any path.
    ends = [add(routers[e], sink, 1, place * len(network.nodes)) for e, place in rank.items()]
    solver.set_node_supply(source, len(rank))
    solver.set_node_supply(sink, -len(rank))
    solver.solve_max_flow_with_min_cost()
    flows = solver.flows(list(range(solver.num_arcs()))).tolist()

    onward, receivers = defaultdict(list), defaultdict(list)
    for link, used in zip(links, flows, strict=False):
        if used:
            onward[link.source].append(link)
    for receiver, arc in zip(rank, ends, strict=True):
        if flows[arc]:
            receivers[routers[receiver]].append(receiver)
    paths = []
    for sender, arc in zip(senders, starts, strict=True):
        for _ in range(flows[arc]):
            router, path = routers[sender], []
            while not receivers[router]:
                path.append(onward[router].pop())
                router = path[-1].target
            paths.append((sender, receivers[router].pop(), path))
    return paths
