"""What every routing offers to the hardware, the planners and the proof."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from wormcast.routing.acyclic import find_cycle
from wormcast.routing.wiring import Array, NumberedWiring
from wormcast.topology.network import Link, Network
from wormcast_hdl.grid import Grid
from wormcast_hdl.link.plane import RouteChoice

#: Table entries: the flit has arrived; the destination is unreachable or cannot occur here.
EJECT, NOWHERE = -1, -2

#: One VC of one link.
LinkChannel: TypeAlias = tuple[Link, int]


class Stretch(NamedTuple):
    """The cycles of the routes, over those of the shortest paths."""

    #: Of all pairs of endpoints together.
    mean: float
    #: Of the worst pair.
    worst: float


class Routing(ABC):
    """A relation from (router, incoming channel, destination endpoint) to outgoing channels."""

    #: Set when the hardware routes by arithmetic, and needs no tables.
    grid: Grid | None = None
    #: How a packet comes by one of several routes. `path` and `table` give the first of them.
    choice = RouteChoice.NONE
    #: What to do if the proof fails.
    advice = "give it more VCs, or leave --vcs out"

    def __init__(self, network: Network, name: str, vcs: int) -> None:
        self.network, self.name, self.vcs = network, name, vcs

    @property
    def adaptive(self) -> bool:
        """Whether a pair may have several routes, so that its packets may overtake each other."""
        return bool(self.choice)

    @property
    def title(self) -> str:
        """Its name for a heading, with a warning if it keeps no order."""
        return self.name + " (packets may overtake)" * self.adaptive

    @cached_property
    def wiring(self) -> NumberedWiring:
        return NumberedWiring(self.network)

    @abstractmethod
    def path(self, source: int, target: int) -> list[LinkChannel]:
        """The channels from one endpoint to another. Raises `InputError` if there is no route."""

    @abstractmethod
    def table(self, router: int, incoming: LinkChannel | None) -> Array:
        """For each endpoint, `k * vcs + vc` for link `k` of the router, `EJECT` or `NOWHERE`.

        `incoming` is `None` for a flit that an endpoint of this router injects.
        """

    def offers(self, router: int, incoming: LinkChannel | None) -> Array:
        """The `table`, and below it a row for each further way that the router's table offers."""
        return self.table(router, incoming)[None]

    @abstractmethod
    def dependencies(self) -> list[tuple[int, int]]:
        """Each pair of channels that some flit takes in a row, numbered as in `NumberedWiring`."""

    @abstractmethod
    def unreachable(self) -> list[tuple[int, int]]:
        """The pairs of working endpoints that have no route."""

    def stretch(self) -> Stretch | None:
        """How much longer the routes are than they need be; `None` if they are too many to tell."""
        wiring, cycles = self.wiring, self.latencies()
        pairs = np.outer(wiring.senders, wiring.receivers)
        routed = (pairs > 0) & np.isfinite(cycles) & (wiring.distances > 0)
        if not routed.any():
            return Stretch(1.0, 1.0)
        taken, least, pairs = cycles[routed].astype(float), wiring.distances[routed], pairs[routed]
        return Stretch(float(taken @ pairs / (least @ pairs)), float((taken / least).max()))

    @abstractmethod
    def busiest(self) -> tuple[Link, int] | None:
        """The link that most pairs of endpoints use, and how many; `None` if that is not fixed."""

    @abstractmethod
    def loads(self) -> Array:
        """The pairs of endpoints that use each link of `wiring`; if adaptive, on average."""

    def latencies(self) -> Array:
        """The cycles from each router to each column of `wiring`. With a choice, the fewest."""
        return self.wiring.distances

    def grid_port(self, link: Link) -> int:
        """The index in `grid.ports` of the port by which a link leaves."""
        raise TypeError(f"{self.name} is not a grid routing")

    @cached_property
    def cycle(self) -> list[LinkChannel] | None:
        """Channels that can each wait for the next, in a circle."""
        return self._find_cycle()

    def _find_cycle(self) -> list[LinkChannel] | None:
        cycle = find_cycle(self.dependencies())
        return [self.channel(number) for number in cycle] if cycle else None

    def channel(self, number: int) -> LinkChannel:
        return self.wiring.links[number // self.vcs], number % self.vcs

    def number_of(self, channel: LinkChannel) -> int:
        return self.wiring.number[channel[0].key] * self.vcs + channel[1]
