"""Schedules for blocks that each go from one endpoint to one other."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, cached_property
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from wormcast.collectives.base import Collective
from wormcast.collectives.exchange.members import Reservable
from wormcast.planning.assembly import assembled
from wormcast.planning.bounds import Bound, Demand
from wormcast.planning.dispatch import Dispatcher
from wormcast.planning.symmetry import symmetries
from wormcast.planning.timetable import Timetable, ports_of
from wormcast.planning.unicasts import pack, transfers_of
from wormcast.schedule.columns import Blocks, Ints
from wormcast.schedule.model import Ports, Schedule, Transfer
from wormcast.topology.network import Link, Network


class Move(NamedTuple):
    """A block, and its place among the blocks of its source's data and of its target's result."""

    item: str
    source: int
    target: int
    taken: int = 0
    stored: int = 0


class Moves:
    """The blocks of a collective. One whose source is its target stays where it is."""

    def __init__(
        self,
        network: Network,
        task: Collective,
        moves: Sequence[Move],
        booked: Timetable | None = None,
    ) -> None:
        self.network, self.task, self.moves, self.booked = network, task, moves, booked
        self.sent = [move for move in moves if move.source != move.target]
        items = [move.item for move in moves]
        self.inputs = Blocks(items, _column(moves, 1), _column(moves, 3), task.flits)
        self.outputs = Blocks(items, _column(moves, 2), _column(moves, 4), task.flits)

    @cached_property
    def demand(self) -> Demand:
        return Demand(self.network, _column(self.sent, 1), _column(self.sent, 2), self.task.flits)

    def packed(self, effort: int) -> Schedule:
        """Choose each block's path and step together, until the bound is met or the effort ends."""
        network, ports = self.network, ports_of(self.network)
        bound, count = self.demand.bound(ports), len(network.nodes)
        group = None
        if len(self.sent) == count * (count - 1):
            unlimited = all(
                network.lanes(e, ports) == network.lanes(e, "all") for e in network.live
            )
            group = symmetries(network, fixed_nodes=unlimited)
        table = Timetable(network, ports, self.booked)
        placed = pack(self.demand, table, bound.steps, effort, group)
        moving = np.flatnonzero(self.inputs.endpoint != self.outputs.endpoint)
        sent = transfers_of(self.demand, placed, ports, self.inputs.items, moving)
        return self._schedule("packed", ports, bound, sent)

    def routed(self, algorithm: str) -> Schedule:
        """Send the blocks in their order along the network's own routes, on one port by default."""
        ports = self.network.options.ports or 1
        sends = routed(self.network, (move[:3] for move in self.sent))
        transfers = in_order(Timetable(self.network, ports, self.booked), sends, self.task.flits)
        return self._schedule(algorithm, ports, self.demand.bound(ports), transfers)

    def passes(self) -> Schedule:
        """Set up a permutation as passes of circuits that share no link."""
        from wormcast.routing.switching import passes

        network, items = self.network, {move.source: move.item for move in self.sent}
        targets = {move.source: move.target for move in self.sent}
        found = passes(network, [targets.get(e) for e in range(len(network.endpoints))])
        sends = [(items[circuit.source], *circuit) for circuits in found for circuit in circuits]
        transfers = in_order(Timetable(network, 1, self.booked), sends, self.task.flits)
        return self._schedule("passes", 1, self.demand.bound(1), transfers)

    def _schedule(
        self, algorithm: str, ports: Ports, bound: Bound, sent: Sequence[Transfer]
    ) -> Schedule:
        task, blocks = self.task, (self.inputs, self.outputs)
        schedule = assembled(self.network, task, algorithm, ports, bound, *blocks, sent)
        return replace(schedule, circuits=isinstance(task, Reservable) and task.circuits)


def _column(moves: Sequence[Move], field: int) -> Ints:
    return np.fromiter(map(itemgetter(field), moves), np.int64, len(moves))


#: An item, its source and target, and the links between them.
Journey = tuple[str, int, int, Sequence[Link]]


def routed(network: Network, sends: Iterable[tuple[str, int, int]]) -> list[Journey]:
    """Add the network's own route to each (item, source, target)."""
    from wormcast.routing import routing_for

    routing = routing_for(network)
    path = cache(lambda source, target: [link for link, _ in routing.path(source, target)])
    return [(item, source, target, path(source, target)) for item, source, target in sends]


def in_order(booked: Timetable, sends: Iterable[Journey], length: int) -> list[Transfer]:
    """Each send leaves once its item is there, and earlier sends have left its links and lanes."""
    dispatcher, number = Dispatcher(booked.in_order(), length), booked.number
    for item, source, target, links in sends:
        dispatcher.add(Transfer(item, 1, source, (target,), ()), [[number[x] for x in links]])
    return dispatcher.in_time()
