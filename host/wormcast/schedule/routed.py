"""The routing's own paths between many pairs of endpoints at once."""

import numpy as np

from wormcast.routing import Routing
from wormcast.routing.relation import EJECT, NOWHERE
from wormcast.schedule.columns import Ints, Paths
from wormcast.topology.network import Link

#: Asking for one table takes about as long as following so many hops, or reading so many entries.
_TABLE_HOPS, _HOP_ENTRIES = 200, 20


def routed_paths(routing: Routing, sources: Ints, targets: Ints) -> tuple[Paths, Ints]:
    """The path of each pair, and the VC of its first hop."""
    network = routing.network
    tables = len(network.nodes) + len(network.links) * routing.vcs
    work = tables * (_TABLE_HOPS + len(network.endpoints) // _HOP_ENTRIES)
    number = {link: index for index, link in enumerate(network.links)}
    if work < 10 * len(sources) and (found := _by_tables(routing, number, sources, targets)):
        return found
    paths, vcs = [], []
    for route in map(routing.path, sources.tolist(), targets.tolist()):
        paths.append([number[link] for link, _ in route])
        vcs.append(route[0][1] if route else 0)
    return Paths.of(paths), np.array(vcs, np.int64)


def _by_tables(
    routing: Routing, number: dict[Link, int], sources: Ints, targets: Ints
) -> tuple[Paths, Ints] | None:
    """Take all the flits a hop at a time. `None` if some do not arrive."""
    network, vcs = routing.network, routing.vcs
    # A flit's state is the channel by which it came, or else the router that it starts at.
    came = [(link.target, (link, vc)) for link in network.links for vc in range(vcs)]
    states = [*came, *((router, None) for router in range(len(network.nodes)))]
    onward = np.empty((len(states), len(network.endpoints)), np.int32)
    for row, (router, channel) in zip(onward, states, strict=True):
        channels = [number[x] * vcs + vc for x in network.outgoing[router] for vc in range(vcs)]
        row[:] = np.array([*channels, NOWHERE, EJECT])[routing.table(router, channel)]
    state = len(came) + np.array(network.endpoints)[sources]
    pairs, lengths, taken = np.arange(len(state)), np.zeros(len(state), np.int64), list[Ints]()
    first_vcs = np.maximum(onward[state, targets], 0) % vcs
    while len(pairs):
        state = onward[state, targets[pairs]]
        if state.min() < EJECT or len(taken) > len(came):
            return None
        pairs, state = pairs[state >= 0], state[state >= 0]
        lengths[pairs] += 1
        taken.append(state // vcs)
    paths, at = Paths(np.empty(lengths.sum(), np.int32), lengths), np.arange(len(lengths))
    for hop, links in enumerate(taken):
        at = at[lengths[at] > hop]
        paths.links[paths.starts[at] + hop] = links
    return paths, first_vcs.astype(np.int64)
