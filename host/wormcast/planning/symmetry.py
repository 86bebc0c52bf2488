"""Symmetries that let one node's pattern stand for many."""

import numpy as np

from wormcast.schedule.columns import Ints
from wormcast.topology.network import Network


def translations(network: Network) -> Ints | None:
    """`[g, v]`: where v goes when 0 goes to g, on a ring, torus, hypercube or complete graph."""
    count = len(network.nodes)
    if network.regular and network.family == "complete" and network.concentration == 1:
        sides: tuple[int, ...] = (count,)
    elif network.grid and (network.grid.wrap or max(network.grid.sides, default=1) <= 2):
        sides = network.grid.sides
    else:
        return None
    moved, stride = np.zeros((count, count), dtype=np.int64), 1
    for side in sides:
        place = np.arange(count) // stride % side
        moved += (place[:, None] + place) % side * stride
        stride *= side
    return moved


def symmetries(network: Network, fixed_nodes: bool) -> Ints | None:
    """A group of permutations of the nodes, the identity first, or `None` if none is known.

    Only the identity keeps a link, or a pair of nodes, in place; or a node, unless `fixed_nodes`.
    """
    moved = translations(network)
    if moved is not None or not network.grid:
        return moved
    sides, count = network.grid.sides, len(network.nodes)
    nodes = np.arange(count).reshape(sides[::-1])
    if len(sides) == 2 and sides[0] == sides[1] and (fixed_nodes or count % 2 == 0):
        return np.array([np.rot90(nodes, turns).ravel() for turns in range(4)])
    images = reflections(network)
    return np.array([images[0], images[0][::-1]]) if len(images) == 1 and fixed_nodes else images


def reflections(network: Network) -> Ints:
    """The mirror images of a mesh, along each side that has no middle node."""
    assert network.grid
    nodes = np.arange(len(network.nodes)).reshape(network.grid.sides[::-1])
    images = [nodes]
    for axis, side in enumerate(nodes.shape):
        if side % 2 == 0:
            images += [np.flip(image, axis) for image in images]
    return np.array([image.ravel() for image in images])


def link_images(network: Network, group: Ints) -> Ints:
    """`[g, i]`: the link that link i becomes, in a network with no parallel links."""
    tail, head = network.link_columns[:2]
    count = len(network.nodes)
    return np.searchsorted(tail * count + head, group[:, tail] * count + group[:, head])
