"""Hypercube routing and path matrices, after Parker, Algorithms and Data Structures in C++."""

from collections.abc import Iterator

import numpy as np

from wormcast.routing.relation import EJECT, NOWHERE
from wormcast.routing.wiring import Array, Wiring
from wormcast.topology.network import Link, Network


def first_living_bit(wiring: Wiring, from_left: bool) -> Array:
    """Each router's link for each column: flip the first differing bit whose link works."""
    links = np.full((wiring.routers, len(wiring.home)), NOWHERE, np.int16)
    for router, outgoing in enumerate(wiring.network.outgoing):
        bits = sorted((link.target ^ router, k) for k, link in enumerate(outgoing))
        for bit, k in bits if from_left else reversed(bits):
            links[router, (wiring.home ^ router) & bit > 0] = k
    links[wiring.home, np.arange(len(wiring.home))] = EJECT
    links[:, wiring.receivers == 0] = NOWHERE
    return links


def efficient(network: Network) -> bool:
    """Whether that rule delivers every pair of a hypercube's working nodes, in either bit order.

    It does when each node has, towards each other one, a working link that flips a differing bit.
    """
    live = np.array(network.live, int)
    for router in network.live:
        bits = sum({link.target ^ router for link in network.outgoing[router]})
        if np.count_nonzero((live ^ router) & bits == 0) > 1:
            return False
    return True
