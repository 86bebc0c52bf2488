"""What the exchanges share: who takes part, on how many ports, and how rows become a result."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from wormcast import limits
from wormcast.collectives.base import Collective, Group, Words, require_words
from wormcast.collectives.slots.table import Ports
from wormcast.topology.network import Network


@dataclass(frozen=True, kw_only=True)
class Among(Group):
    """A collective in which each member has a block for every other."""

    def on(self, network: Network) -> Self:
        task = super().on(network)
        count = len(task.members(network))
        limits.within(f"the pairs of nodes in {self.name}", count**2, limits.DELIVERIES)
        words = len(network.endpoints) * count * self.flits
        require_words(network, f"the blocks of {self.name}", words)
        return task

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
