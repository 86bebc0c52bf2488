"""What a collective asks of a network, as pieces of the members' data and who is to keep each."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from wormcast.planning.spanning import shortest_tree
from wormcast.planning.timetable import Timetable, ports_of
from wormcast.schedule.columns import Ints
from wormcast.schedule.model import OperatorName, Ports, Task
from wormcast.topology.network import Link, Network
from wormcast_hdl.latency import EJECT, FORWARD, INJECT, TRIGGER

#: Distances are measured from so many members, each the farthest from those before it.
_LANDMARKS = 24


class Piece(NamedTuple):
    """Words at `offset` in every member's data, whose combination `targets` keep at `place`."""

    #: Follows a member's number in the name of its item.
    suffix: str
    offset: int
    place: int
    flits: int
    targets: tuple[int, ...]
    #: If it is given, the words are this member's alone, and are only copied.
    source: int | None = None

    def split(self, count: int) -> list["Piece"]:
        """At most `count` pieces of nearly equal length."""
        count = min(count, self.flits)
        cuts = [self.flits * n // count for n in range(count + 1)]
        return self.cut([end - at for at, end in pairwise(cuts)])

    def cut(self, lengths: Sequence[int]) -> list["Piece"]:
        """Pieces of these lengths, which add up to its own."""
        if len(lengths) == 1:
            return [self]
        cuts = accumulate(lengths, initial=0)
        return [
            Piece(f"{self.suffix}.{n}", self.offset + at, self.place + at, end - at, *self[4:])
            for n, (at, end) in enumerate(pairwise(cuts))
        ]


@dataclass(frozen=True, eq=False)
class Problem:
    """Combine each piece over the members. With no `op`, they only wait for each other.

    A broadcast has one member's data to deliver and nothing to combine, so its `op` is `copy`.
    """

    network: Network
    task: Task
    members: tuple[int, ...]
    pieces: list[Piece]
    op: OperatorName | None
    effort: int = 1
    #: The most parts of a piece, or 0 for any number.
    parts: int = 0
    #: What the transfers must keep out of the way of.
    booked: Timetable | None = None
    _distances: dict[tuple[int, bool], list[int]] = field(default_factory=dict)
    _paths: dict[tuple[int, int], list[Link]] = field(default_factory=dict)

    @property
    def ports(self) -> Ports:
        return ports_of(self.network)

    @cached_property
    def fewest_lanes(self) -> int:
        """The lanes of the member that has the fewest."""
        return min(self.network.lanes(member, self.ports) for member in self.members)

    @property
    def flits(self) -> int:
        """The length of each piece."""
        return self.pieces[0].flits

    @property
    def to_all(self) -> bool:
        """Whether the members all get the same result."""
        return len(self.pieces[0].targets) > 1

    @cached_property
    def typed_cycles(self) -> int:
        """The cycles that the elements' type adds to each combining."""
        element = self.task.combined_type(self.network)
        return element.longest_latency if element else 0

    @cached_property
    def stop(self) -> int:
        """The cycles that a stop at an endpoint adds to the links' latencies."""
        return INJECT + EJECT + (FORWARD if self.op else TRIGGER) + self.typed_cycles

    @cached_property
    def mutual(self) -> bool:
        """Whether each member reaches each other, as it need not for one root."""
        routers = {self.network.endpoints[member] for member in self.members}
        return any(routers.issubset(part) for part in self.network.parts)

    def distances(self, endpoint: int, *, towards: bool = False) -> list[int]:
        """The least latency from an endpoint to each router, or `towards` it."""
        key = self.network.endpoints[endpoint], towards
        if key not in self._distances:
            self._distances[key] = self.network.distances(key[0], towards=towards)
        return self._distances[key]

    def pace(self, links: Iterable[int]) -> int:
        """`Network.pace`, for links that are given by their numbers."""
        return self.network.pace(map(self.network.links.__getitem__, links))

    def path(self, source: int, target: int) -> list[Link]:
        """A shortest path between two endpoints: on a grid, the one that its routing takes."""
        network, key = self.network, (source, target)
        if key not in self._paths:
            if network.grid:
                from wormcast.routing import routing_for

                self._paths[key] = [link for link, _ in routing_for(network).path(*key)]
            else:
                start, end = network.endpoints[source], network.endpoints[target]
                self._paths[key] = shortest_tree(network, start, [end], self.distances(source))
        return self._paths[key]

    @cached_property
    def farthest(self) -> tuple[Ints, Ints]:
        """For each member, a least latency from the farthest member, and to the farthest target.

        With many members it may fall short, as only the outermost are tried.
        """
        homes = np.array(self.network.endpoints)[list(self.members)]

        def row(endpoint: int, towards: bool) -> Ints:
            return np.take(np.array(self.distances(endpoint, towards=towards)), homes)

        first = self.pieces[0].targets[0]
        inward, outward = np.zeros_like(homes), row(first, True)
        inward[self.members.index(first)] = outward.max()
        apart = outward
        for _ in range(min(_LANDMARKS, len(homes))):
            landmark = self.members[apart.argmax()]
            inward = np.maximum(inward, row(landmark, False))
            apart = np.minimum(apart, row(landmark, True))
            if self.to_all:
                outward = np.maximum(outward, row(landmark, True))
        return inward, outward
