"""Central set-up of a permutation: passes of circuits that share no link."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wormcast.routing.choice import routing_for
from wormcast.topology.network import Link, Network
from wormcast.topology.reach import require_permutation

#: The search tries other paths on networks up to this many routers, and places this many circuits.
_SEARCHED, _PLACINGS = 1024, 20_000


class Circuit(NamedTuple):
    """A path between two endpoints."""

    source: int
    target: int
    links: tuple[Link, ...]


def passes(network: Network, permutation: Sequence[int | None]) -> list[list[Circuit]]:
    """Connect each endpoint `i` to `permutation[i]`, or to none, in as few passes as found.

    A Benes network takes one pass, and a Clos network ceil(inputs a switch / middle switches) at
    most. On any other network the passes are searched for.
    """
    targets = [None if entry is None else network.endpoint(entry) for entry in permutation]
    require_permutation(network, targets)
    pairs = [(source, target) for source, target in enumerate(targets) if target is not None]
    local = [Circuit(s, t, ()) for s, t in pairs if network.endpoints[s] == network.endpoints[t]]
    pairs = [(s, t) for s, t in pairs if network.endpoints[s] != network.endpoints[t]]
    if not pairs:
        return [local] if local else []
    rearrangeable = network.regular and network.family in ("benes", "clos")
    first, *others = (_rearranged if rearrangeable else _searched)(network, pairs)
    return [sorted(circuits) for circuits in (first + local, *others)]


def _rearranged(network: Network, pairs: list[tuple[int, int]]) -> list[list[Circuit]]:
    """Slepian and Duguid's set-up, from the outer stages inwards.

    Circuits are the edges between the switches that they use in a stage and in its mirror image.
    Colouring those edges gives each circuit a middle part that no other of either switch has.
    """
    heads = [[network.outgoing[network.endpoints[source]][0]] for source, _ in pairs]
    tails = [[network.incoming[network.endpoints[target]][0]] for _, target in pairs]
    turns = [0] * len(pairs)
    for _ in range(len(network.stages) // 2):
        ends = [(head[-1].target, tail[-1].source) for head, tail in zip(heads, tails, strict=True)]
        for circuit, colour in enumerate(_edge_colours(ends)):
            left, right = ends[circuit]
            turns[circuit], middle = divmod(colour, len(network.outgoing[left]))
            heads[circuit].append(network.outgoing[left][middle])
            tails[circuit].append(network.incoming[right][middle])
    found: list[list[Circuit]] = [[] for _ in range(max(turns) + 1)]
    for pair, head, tail, turn in zip(pairs, heads, tails, turns, strict=True):
        found[turn].append(Circuit(*pair, (*head, *reversed(tail))))
    return found


def _edge_colours(edges: list[tuple[int, int]]) -> list[int]:
    """Colour a bipartite multigraph's edges with as many colours as its largest degree (König).

    Spare edges make it regular, and then each colour is a perfect matching.
    """
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import maximum_bipartite_matching

    sides = [np.unique(ends, return_inverse=True)[1] for ends in zip(*edges, strict=True)]
    size = max(side.max() for side in sides) + 1
    degrees = [np.bincount(side, minlength=size) for side in sides]
    degree = max(counts.max() for counts in degrees)
    left, right = (
        np.concatenate([side, np.arange(size).repeat(degree - counts)])
        for side, counts in zip(sides, degrees, strict=True)
    )
    colours = np.full(len(left), -1)
    for colour in range(degree):
        free = np.flatnonzero(colours < 0)
        graph = csr_array((np.ones(len(free)), (left[free], right[free])), shape=(size, size))
        partner = maximum_bipartite_matching(graph, perm_type="column")
        matched = free[partner[left[free]] == right[free]]
        colours[matched[np.unique(left[matched], return_index=True)[1]]] = colour
    return list(colours[: len(edges)].tolist())


def _searched(network: Network, pairs: list[tuple[int, int]]) -> list[list[Circuit]]:
    """Put each circuit in the first pass with room for it; shuffle the passes, and do it again.

    That is Culberson's iterated greedy colouring. It stops when the passes are as few as the
    busiest link or router demands.
    """
    routing, rng = routing_for(network), random.Random(0)
    circuits = [Circuit(s, t, tuple(link for link, _ in routing.path(s, t))) for s, t in pairs]
    one_path = network.regular and bool(network.stages)
    finder = None if one_path or len(network.nodes) > _SEARCHED else _Finder(network, rng)
    least = _least_passes(network, circuits, fixed=finder is None)
    best: list[list[Circuit]] = []
    for _ in range(min(200, 1 + _PLACINGS // len(circuits) // (1 + 3 * bool(finder)))):
        found: list[list[Circuit]] = []
        used: list[set[Link]] = []
        for circuit in circuits:
            for members, taken in zip([*found, []], [*used, set()], strict=True):
                links: tuple[Link, ...] | None = circuit.links
                if not taken.isdisjoint(circuit.links):
                    links = finder.free_path(circuit, taken) if finder else None
                if links:
                    if not members:
                        found.append(members)
                        used.append(taken)
                    members.append(circuit._replace(links=links))
                    taken.update(links)
                    break
        best = min(best or found, found, key=len)
        if len(best) <= least:
            break
        order = found[::-1] if rng.random() < 0.5 else rng.sample(found, len(found))
        circuits = [circuit for members in order for circuit in rng.sample(members, len(members))]
    return best


def _least_passes(network: Network, circuits: list[Circuit], fixed: bool) -> int:
    """A bound from the busiest link if the paths are fixed, or else from the routers' degrees."""
    if fixed:
        return max(Counter(link for circuit in circuits for link in circuit.links).values())
    leaving = Counter(circuit.links[0].source for circuit in circuits)
    return max(-(-count // len(network.outgoing[router])) for router, count in leaving.items())


class _Finder:
    """Finds paths that avoid some links, and take at most two cycles more than they must."""

    def __init__(self, network: Network, rng: random.Random) -> None:
        self._network, self._rng = network, rng
        self._slack = 0 if network.stages else 2
        self._distances: dict[int, list[int]] = {}

    def free_path(self, circuit: Circuit, taken: set[Link]) -> tuple[Link, ...] | None:
        start, end = circuit.links[0].source, circuit.links[-1].target
        if end not in self._distances:
            self._distances[end] = self._network.distances(end, towards=True)
        to_go, outgoing = self._distances[end], self._network.outgoing
        # Depth first among the paths that waste no cycle, then those that waste one, and so on.
        stacks: dict[int, list[tuple[int, Link | None]]] = defaultdict(list, {0: [(start, None)]})
        came: dict[int, Link | None] = {}
        for wasted in range(self._slack + 1):
            while stacks[wasted] and end not in came:
                router, link = stacks[wasted].pop()
                if router not in came:
                    came[router] = link
                    for link in outgoing[router][:: 1 if self._rng.random() < 0.5 else -1]:
                        if link not in taken and (left := to_go[link.target]) >= 0:
                            more = link.latency + left - to_go[router]
                            stacks[wasted + more].append((link.target, link))
        links = []
        while link := came.get(end):
            links.append(link)
            end = link.source
        return tuple(reversed(links)) or None
