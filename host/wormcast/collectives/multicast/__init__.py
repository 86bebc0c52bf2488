"""Multicast: one endpoint's block goes to a set of others."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from wormcast.collectives.base import Rooted, Words
from wormcast.collectives.multicast.tree import tree
from wormcast.schedule.model import Schedule
from wormcast.topology.network import Network


@dataclass(frozen=True, kw_only=True)
class Multicast(Rooted):
    """Send the root's block to a set of nodes.

    Data is (endpoints, flits). The targets end with the root's row, and the others keep theirs.
    """

    name = "multicast"

    def algorithms(self, network: Network, effort: int) -> dict[str, Callable[[], Schedule]]:
        return {"tree": partial(tree, network, self)}

    def reference(self, network: Network, data: Words) -> dict[int, Words]:
        root, targets = self.members(network)
        return dict.fromkeys(targets, data[root])
