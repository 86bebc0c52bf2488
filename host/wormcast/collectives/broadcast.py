"""Broadcast: MPI's name for a multicast, by default to every node."""

from dataclasses import dataclass

import numpy as np

from wormcast.collectives.base import Words
from wormcast.collectives.multicast import Multicast
from wormcast.topology.network import Network


@dataclass(frozen=True, kw_only=True)
class Broadcast(Multicast):
    """Send the root's block to every node.

    Data is (flits,), or (endpoints, flits) of which the root's row is sent. The result is
    (endpoints, flits).
    """

    name = "broadcast"

    def given(self, network: Network, data: Words) -> Words:
        if data.shape != (self.flits,):
            return data
        rows = np.zeros(self.shape(network), data.dtype)
        rows[network.endpoint(self.root)] = data
        return rows
