"""What the exchanges share: who takes part, on how many ports, and how rows become a result."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from wormcast import limits
from wormcast.collectives.base import Collective, Words
from wormcast.collectives.slots.table import Ports
from wormcast.errors import InputError
from wormcast.topology.network import Network, Nodes


@dataclass(frozen=True, kw_only=True)
class Among(Collective):
    """A collective in which each member has a block for every other."""

    to: Nodes | None = field(
        default=None, metadata={"help": "the nodes that take part, such as 1,5,9-12 (default: all)"}
    )

    def on(self, network: Network) -> Self:
        task = replace(self, to=None if self.to is None else network.endpoint_list(self.to))
        members = task.members(network)
        if not members:
            raise InputError(f"{self.name} needs at least one node")
        limits.within(f"the pairs of nodes in {self.name}", len(members) ** 2, limits.DELIVERIES)
        words = len(network.endpoints) * len(members) * self.flits
        limits.within(f"the words in the result of {self.name}", words, limits.WORDS)
        network.require_reachable(members, members)
        return task

    def members(self, network: Network) -> tuple[int, ...]:
        """The endpoints that take part, in the order of their blocks."""
        return network.live if self.to is None else tuple(sorted(network.endpoint_list(self.to)))

    def result(self, network: Network, data: Words, rows: Mapping[int, Words]) -> Words:
        return stacked(data, rows, (len(self.members(network)), self.flits))


@dataclass(frozen=True, kw_only=True)
class Reservable(Collective):
    """A collective whose transfers can be circuits."""

    circuits: bool = field(
        default=False, metadata={"help": "reserve a VC, so that no other traffic can delay it"}
    )


def ports_of(network: Network) -> Ports:
    """The lanes that a schedule may use: all, unless the hardware has fewer."""
    return network.options.ports or "all"


def stacked(data: Words, rows: Mapping[int, Words], shape: tuple[int, ...]) -> Words:
    """An array of each endpoint's row in `shape`, with zeros for an endpoint that has none."""
    result = np.zeros((len(data), *shape), dtype=data.dtype)
    for endpoint, row in rows.items():
        result[endpoint] = np.reshape(row, shape)
    return result
