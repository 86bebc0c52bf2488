"""What every collective gives: its meaning, and the algorithms that carry it out."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from wormcast.schedule.model import Schedule
from wormcast.topology.network import Network

#: Words of the network's width, unsigned: `uint64`, or Python integers past 64 bits.
Words = NDArray[Any]


@dataclass(frozen=True, kw_only=True)
class Collective(ABC):
    """A collective and its options. The fields are its command-line options and its saved form."""

    name: ClassVar[str]
    flits: int = 1

    @abstractmethod
    def on(self, network: Network) -> Self:
        """Check the options against a network, and give them with endpoints as numbers."""

    @abstractmethod
    def algorithms(self, network: Network, effort: int) -> dict[str, Callable[[], Schedule]]:
        """The algorithms that apply, by name, with the one expected to be fastest first."""

    def shape(self, network: Network) -> tuple[int, ...]:
        """The shape of the user's data, endpoints first."""
        return len(network.endpoints), self.flits

    @abstractmethod
    def reference(self, network: Network, data: Words) -> dict[int, Words]:
        """The row of words that each endpoint with a result must hold at the end."""

    def result(self, network: Network, data: Words, rows: Mapping[int, Words]) -> Words:
        """Arrange the rows that a run read back as the user sees them."""
        result = data.copy()
        for endpoint, row in rows.items():
            result[endpoint] = np.reshape(row, data.shape[1:])
        return result
