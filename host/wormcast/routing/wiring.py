"""A network's links and destinations as arrays."""

import random
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from wormcast import limits
from wormcast.errors import InputError
from wormcast.topology.network import Link, Network

Array: TypeAlias = NDArray[Any]

#: Up to this many endpoints have routes of their own. Beyond it, those of a router share theirs.
_SEPARATE_ROUTES = 1024
#: Up to this many routers, finding distances takes less time than importing SciPy.
_SMALL = 300


def columns(network: Network) -> tuple[Array, Array]:
    """The router of each column of a table, and the column of each endpoint."""
    homes = np.array(network.endpoints, int)
    # A fat tree has its bandwidth only if the endpoints of a leaf are reached by different links.
    apart = network.options.table or network.family == "fat-tree"
    if len(homes) > _SEPARATE_ROUTES and not apart:
        return np.unique(homes, return_inverse=True)
    return homes, np.arange(len(homes))


def table_limit(network: Network, destinations: int) -> InputError:
    """The refusal of a table that has too many columns."""
    return InputError(
        f"{network.name} routes by tables, and its {len(network.nodes):,} routers times"
        f" {destinations:,} destinations are more than the limit of {limits.TABLE_ENTRIES:,}"
    )


class NumberedWiring:
    """Numbers the links router by router. Channel `link * vcs + vc` is one VC of a link."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self.routers = len(network.nodes)
        self.links: tuple[Link, ...] = network.links
        self.source, self.target, _, self.latency = network.link_columns
        #: The cycles from one flit to the next on each link.
        self.period = np.ones_like(self.latency)
        if network.periods:
            self.period = np.array([network.period(link) for link in self.links])
            self.latency = np.array([network.cycles(link) for link in self.links])
        #: The number of each router's first link.
        self.first = np.searchsorted(self.source, np.arange(self.routers + 1))

        homes = np.array(network.endpoints, int)
        live = np.array(network.live, int)
        #: The working endpoints of each router.
        self.senders = np.bincount(homes[live], minlength=self.routers)
        self.home, self.column = columns(network)
        #: The working endpoints of each column.
        self.receivers = np.bincount(self.column[live], minlength=len(self.home))

    @cached_property
    def number(self) -> dict[tuple[int, ...], int]:
        """The number of each link, by (source, target, parallel)."""
        return {link.key: number for number, link in enumerate(self.links)}

    @cached_property
    def distances(self) -> Array:
        """The fewest cycles from each router to each column; infinite if there is no path."""
        if self.routers > _SMALL:
            from scipy.sparse.csgraph import dijkstra

            found = dijkstra(self.network.matrix_of(self.network.cycles).T, indices=self.home)
            return np.asarray(found.T, np.float32, order="C")
        direct = np.full((self.routers, self.routers), np.inf, np.float32)
        np.minimum.at(direct, (self.source, self.target), self.latency.astype(np.float32))
        np.fill_diagonal(direct, 0)
        for via in range(self.routers):
            np.minimum(direct, direct[:, via, None] + direct[via], out=direct)
        return direct[:, self.home]

    @cached_property
    def shuffled(self) -> Array:
        """The columns, in an order that has nothing to do with the network's shape."""
        return np.array(random.Random(0).sample(range(len(self.home)), len(self.home)), int)

    def turns(self) -> tuple[Array, Array]:
        """Each two links that can be taken in a row without going straight back."""
        onward = np.diff(self.first)[self.target]
        a = np.arange(len(onward)).repeat(onward)
        b = self.first[self.target[a]] + np.arange(len(a)) - (onward.cumsum() - onward)[a]
        ahead = self.source[a] != self.target[b]
        return a[ahead], b[ahead]

    def batches(self, rows: int, at_least: int = 1) -> list[Array]:
        """The columns, in batches small enough for `rows` rows of them to stay in cache."""
        count = min(len(self.home), max(at_least, rows * len(self.home) >> 18))
        return [np.sort(batch) for batch in np.array_split(self.shuffled, count)]
