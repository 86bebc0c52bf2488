"""Paths for the streams' circuits, no two on one link."""

from collections import Counter
from collections.abc import Sequence

from wormcast.collectives.spanning import shortest_tree
from wormcast.errors import InputError
from wormcast.routing.switching import passes
from wormcast.topology.names import Node
from wormcast.topology.network import Link, Network
from wormcast_hdl.params import Circuit

#: Times that the search starts again, with the circuit that found no path first.
_TRIES = 16


def place(
    network: Network, wanted: Sequence[str | tuple[Node, Node]], first_lane: int
) -> dict[Circuit, Sequence[Link]]:
    """Each circuit, in the order given, with its lanes and its path."""
    entries = [wanted] if isinstance(wanted, str) else wanted
    ends = [pair for entry in entries for pair in network.endpoint_pairs(entry)]
    sent, received, circuits = Counter[int](), Counter[int](), []
    for source, target in ends:
        network.require_reachable([source], [target])
        lanes = first_lane + sent[source], first_lane + received[target]
        circuits.append(Circuit(source, lanes[0], target, lanes[1]))
        sent[source] += 1
        received[target] += 1
    order = list(circuits)
    for _ in range(_TRIES):
        paths = _first_fit(network, order)
        if len(paths) == len(order):
            return {circuit: paths[circuit] for circuit in circuits}
        order.insert(0, order.pop(len(paths)))
    if len(sent) == len(received) == len(ends):
        targets = dict(ends)
        first, *others = passes(network, [targets.get(e) for e in range(len(network.endpoints))])
        if not others:
            links = {circuit.source: circuit.links for circuit in first}
            return {circuit: links[circuit.source] for circuit in circuits}
    name = ":".join(network.endpoint_names[e] for e in (order[0].source, order[0].target))
    raise InputError(
        f"found no path for the circuit {name} on the links of {network.name} "
        "that the other circuits leave free; a link carries one circuit"
    )


def _first_fit(network: Network, circuits: list[Circuit]) -> dict[Circuit, list[Link]]:
    """The shortest path that is left for each, up to the first that has none."""
    paths = {}
    for circuit in circuits:
        source, target = network.endpoints[circuit.source], network.endpoints[circuit.target]
        distances = network.distances(source)
        if distances[target] < 0:
            break
        paths[circuit] = shortest_tree(network, source, [target], distances)
        network = network.with_faults(links=paths[circuit])
    return paths
