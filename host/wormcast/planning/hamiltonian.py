"""A cycle that visits each router of a grid once, for algorithms that go round a ring."""

import numpy as np

from wormcast.schedule.columns import Ints
from wormcast.topology.network import Network


def hamiltonian_cycle(network: Network) -> list[int] | None:
    """A cycle through a grid that has an even side: along its first row, and back in a snake."""
    sides = network.grid.sides if network.grid else ()
    even = next((axis for axis, side in enumerate(sides) if side % 2 == 0), None)
    if even is None or len(network.nodes) == sides[even]:
        return None
    nodes = np.moveaxis(np.arange(len(network.nodes)).reshape(sides[::-1]).T, even, 0)
    while nodes.ndim > 2:
        nodes = _snaked(nodes)
    return [int(node) for node in (*nodes[::-1, 0], *_snaked(nodes[:, 1:]))]


def _snaked(nodes: Ints) -> Ints:
    """Join the last two axes into one, along which neighbours are still neighbours."""
    nodes = nodes.copy()
    nodes[..., 1::2, :] = nodes[..., 1::2, ::-1]
    return nodes.reshape(*nodes.shape[:-2], -1)
