"""Packs many independent items of one length, each with one target, into few steps."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from wormcast.planning.bounds import Demand
from wormcast.planning.routes import Pathfinder
from wormcast.planning.squeeze import Choice, squeeze
from wormcast.planning.symmetry import link_images, reflections, translations
from wormcast.planning.timetable import Cell, Timetable
from wormcast.schedule.bulk import lane_counts
from wormcast.schedule.columns import Ints, Paths, Unicasts, lanes_in_turn
from wormcast.schedule.model import Ports, Transfer

#: For each unit of effort: the hops of all candidate paths, and the cells that `squeeze` reads.
_HOPS, _WORK = 2_000_000, 12_000_000_000
#: Fewer items need less work, and with more, placing them once has taken much of the time.
_FEW, _MANY = 60, 8_000
#: The most candidate paths for one item.
_CANDIDATES = 48
#: From so many items on, an all-to-all may keep to the routing. It then needs that much less work.
_ROUTED, _ONE_PATH = 20_000, 10
#: For each unit of effort, the most hops that are squeezed. Each takes 200 bytes meanwhile.
_SQUEEZED_HOPS = 1_500_000
#: An item on a longer path than this displaces more items, each with more hops to move.
_SHORT = 21
#: Rounds of items with this many flits lose little while the first flits travel.
_LONG = 64
#: Transfers with so many hops in all are kept in arrays.
_IN_ARRAYS = 50_000


class Departures(NamedTuple):
    """The step in which each item leaves, from 1, and its path."""

    steps: Ints
    paths: Paths


def pack(
    demand: Demand, booked: Timetable, bound: int, effort: int, group: Ints | None = None
) -> Departures:
    """A step is one flit. It stops at `bound`.

    With a `group` of symmetries of one-flit items, one of each orbit is placed, and copied.
    That needs an empty timetable, as bookings break the symmetry.
    """
    network, items = demand.network, np.arange(len(demand.sources))
    if not len(items):
        return Departures(items, Paths.of([]))
    routed = _suits_routing(demand, bound)
    if routed and group is not None:
        # A mirror image of a route is a route, and never shares a link with it.
        group = reflections(network)
    if group is None or (demand.flits[0] > 1 and not routed) or not booked.empty:
        return _Packer(demand, items, booked, bound, effort, routed).pack()
    count, links = len(network.nodes), link_images(network, group).astype(np.int32)
    shared = booked.copy()
    shared.share(links.min(axis=0).tolist(), group.min(axis=0).tolist())
    number = np.full(count * count, -1)
    number[demand.sources * count + demand.targets] = items
    pairs = np.flatnonzero((number >= 0) & np.repeat(group.min(axis=0) == np.arange(count), count))
    images = group[:, pairs // count] * count + group[:, pairs % count]
    orbits = number[images.T[images.min(axis=0) == pairs]]
    steps, paths = _Packer(demand, orbits[:, 0], shared, bound, effort, routed).pack()
    copies = Paths(links[:, paths.links].ravel(), np.tile(paths.lengths, len(group)))
    order = np.argsort(orbits.T.ravel())
    return Departures(np.tile(steps, len(group))[order], copies.take(order))


def transfers_of(
    demand: Demand, placed: Departures, ports: Ports, items: Sequence[str], item: Ints
) -> Sequence[Transfer]:
    """In the order of their steps, and in arrays if they are many. `item` indexes `items`."""
    network, order = demand.network, np.argsort(placed.steps, kind="stable")
    flits = int(demand.flits.max(initial=1))
    ends = placed.steps[order], demand.sources[order], demand.targets[order]
    sent = Unicasts(network, items, flits, item[order], *ends, placed.paths.take(order))
    if len(sent.paths.links) < _IN_ARRAYS:
        return [transfer._replace(hops=tuple(transfer.hops)) for transfer in sent]
    if flits == 1:
        return sent
    # Left to choose as it goes, the timing may find no lane free for a whole block.
    uses, counts = (
        ((sent.source, sent.step), (sent.target, sent.arrival)),
        lane_counts(network, ports),
    )
    return replace(sent, lanes=np.array([lanes_in_turn(*use, counts) for use in uses]))


def _suits_routing(demand: Demand, bound: int) -> bool:
    """Whether this is a large all-to-all on a mesh, whose own routes are as good as any.

    They need no search, and no labels in the hardware.
    """
    network, count = demand.network, len(demand.network.nodes)
    if len(demand.sources) != count * (count - 1) or len(demand.sources) < _ROUTED:
        return False
    if not network.grid or translations(network) is not None or network.periods:
        return False
    from wormcast.routing import routing_for

    routing = routing_for(network)
    if routing.adaptive or not routing.grid:
        return False
    return bool(routing.loads().max() * demand.flits[0] <= bound)


class _Packer:
    """Some of a demand's items, and the paths that each may take: if `routed`, the routing's."""

    def __init__(
        self, demand: Demand, items: Ints, booked: Timetable, bound: int, effort: int, routed: bool
    ) -> None:
        network = demand.network
        self.booked, self.bound = booked, bound
        self.work = int(_WORK * effort * min(len(items) / _FEW, 1, (_MANY / len(items)) ** 0.5))
        self.flits = int(demand.flits[0])
        self.sources, self.targets = demand.sources[items].tolist(), demand.targets[items].tolist()
        tails, heads = demand.tails[items], demand.heads[items]
        self.hops = int(demand.distance[items].sum()) + 4 * len(items)
        if routed:
            from wormcast.routing import routing_for
            from wormcast.schedule.routed import routed_paths

            ends = demand.sources[items], demand.targets[items]
            self.paths = [[path] for path in routed_paths(routing_for(network), *ends)[0]]
            self.rounds, self.work = 1, self.work // _ONE_PATH
        else:
            searches = min(len(set(tails)), len(set(heads))) * len(network.links) // 8
            budget = _HOPS * effort // (1 if self.flits == 1 else 2)
            self.rounds = min(max(budget // (self.hops + searches), 2), _CANDIDATES)
            finder = Pathfinder(network, booked.link, bound / self.flits)
            self.paths = finder.spread(tails, heads, self.rounds)
        self.work = int(self.work * min(1, _SHORT * len(items) / self.hops) ** 2)
        if self.hops > _SQUEEZED_HOPS * effort:
            self.work = 0
        # Items that all go equally far keep their order, which is often a perfect one.
        distance, order = demand.distance[items], np.arange(len(items))
        if distance.min() < distance.max():
            order = np.random.default_rng(0).permutation(order)
        self.longest_first = order[np.argsort(-distance[order], kind="stable")].tolist()

    def pack(self) -> Departures:
        places = self._unit(self.booked, self.bound) if self.flits == 1 else self._long()
        paths = [own[route] for own, (route, _) in zip(self.paths, places, strict=True)]
        return Departures(np.array([at + 1 for _, at in places]), Paths.of(paths))

    def _unit(self, booked: Timetable, bound: int) -> list[Choice]:
        """Place items that take one step."""
        end, places = self._fill(booked.copy(), self.longest_first, 1)
        routes = cache(lambda item: self._routes(booked, item))
        return squeeze(routes, booked, places, end, bound, self.work)

    def _long(self) -> list[Choice]:
        """The best of first-fit, and of rounds in which an item holds its whole path, closed up.

        Items that share a source should leave the furthest first; those that share a target, last.
        """
        booked, flits = self.booked, self.flits
        order = self.longest_first[:: -1 if len(set(self.targets)) == 1 else 1]
        many = len(order) > _MANY and min(len(set(self.targets)), len(set(self.sources))) > 1
        tries = []
        if not many:
            table = booked.copy_for(self.bound, self.hops * self.rounds, flits)
            tries.append(self._fill(table, order, flits))
        if many or tries[0][0] > self.bound:
            instant = Timetable(booked.network, booked.ports)
            instant.link, instant.send, instant.receive = booked.link, booked.send, booked.receive
            instant.latency = [0] * len(booked.latency)
            rounds = self._unit(instant, self.bound // flits)
            by_round = sorted(order, key=lambda item: rounds[item][1])
            tries.append(self._fill(booked.in_order(), by_round, flits, rounds))
            if not many or flits < _LONG:
                table = booked.copy_for(self.bound, self.hops, flits)
                tries.append(self._fill(table, order, flits, rounds))
        return min(tries)[1]

    def _routes(self, table: Timetable, item: int) -> list[list[Cell]]:
        source, target = self.sources[item], self.targets[item]
        return [table.path(source, target, path) for path in self.paths[item]]

    def _fill(
        self, table: Timetable, order: Iterable[int], flits: int, keep: list[Choice] | None = None
    ) -> tuple[int, list[Choice]]:
        """Book the items in turn, on any route or on the one in `keep`. Gives the end too."""
        places: list[Choice] = [(0, 0)] * len(self.paths)
        last = 0
        for item in order:
            if keep:
                route = keep[item][0]
                cells = table.path(self.sources[item], self.targets[item], self.paths[item][route])
                _, start = table.take_best([cells], flits)
            else:
                routes = self._routes(table, item)
                route, start = table.take_best(routes, flits)
                cells = routes[route]
            places[item], last = (route, start), max(last, start + cells[-1][1] + flits)
        return last, places
