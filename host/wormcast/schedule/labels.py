"""The label tables that lead flits along trees, and along paths that the routing would not take.

A table stands before each link and each lane into a router. Its row for a label says which
outputs the flit wants at that router, and its label in the tables of all those outputs.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from wormcast.schedule.calendar import first_free

#: A link as (source, target, parallel), or a lane as (endpoint, lane).
Port = tuple[int, ...]


class Row(NamedTuple):
    #: Each as (source, target, parallel, VC).
    links: tuple[Port, ...]
    lanes: tuple[Port, ...]
    label: int


class Labels:
    """Trees that go on alike from a link share their label there."""

    def __init__(self) -> None:
        self.tables: dict[Port, dict[int, Row]] = defaultdict(dict)
        self._known: dict[tuple[tuple[Port, Row], ...], int] = {}
        self._used: dict[Port, int] = defaultdict(int)

    @property
    def rows(self) -> int:
        """The rows that the fullest table needs."""
        return max((used.bit_length() for used in self._used.values()), default=0)

    def add(
        self,
        entry: Port,
        origin: int,
        hops: Sequence[Port],
        exits: Iterable[tuple[int, Port]],
        then: int = 0,
    ) -> int:
        """The label with which a flit from the lane `entry` of the router `origin` follows `hops`,
        each after the one that leads to it, and leaves by each (router, lane) of `exits`.
        At the end of a branch its label becomes `then`."""
        lanes: dict[int, list[Port]] = defaultdict(list)
        onward: dict[int, list[Port]] = defaultdict(list)
        for router, lane in exits:
            lanes[router].append(lane)
        for hop in hops:
            onward[hop[0]].append(hop)
        rows: dict[int, Row] = {}
        for router in (*(hop[1] for hop in reversed(hops)), origin):
            links = tuple(onward.get(router, ()))
            label = self._label(tuple((hop[:3], rows[hop[1]]) for hop in links)) if links else then
            rows[router] = Row(links, tuple(lanes.get(router, ())), label)
        return self._label(((entry, rows[origin]),))

    def _label(self, rows: tuple[tuple[Port, Row], ...]) -> int:
        """One label that holds each of these rows in its port's table."""
        if rows not in self._known:
            taken = 0
            for port, _ in rows:
                taken |= self._used[port]
            label = self._known[rows] = first_free(taken)
            for port, row in rows:
                self.tables[port][label] = row
                self._used[port] |= 1 << label
        return self._known[rows]
