"""Routing by tables, and following all of their routes at once."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from wormcast.errors import InputError
from wormcast.routing.relation import EJECT, NOWHERE, LinkChannel, Routing
from wormcast.routing.wiring import Array, NumberedWiring
from wormcast.topology.network import Link

#: Routes are followed a level at a time if the average level has so many states.
_WIDE = 128


@dataclass(frozen=True, eq=False)
class TableRows:
    """Which table a flit looks up. The inputs of a router that route alike share a row."""

    wiring: NumberedWiring
    vcs: int
    #: The router of each row.
    router: Array
    #: The row for a flit that came by each channel, and for one injected at each router.
    after: Array
    injected: Array
    #: Where each level of rows starts, and the last ends, if all entries lead to lower levels.
    levels: Array | None = None

    @classmethod
    def plain(cls, wiring: NumberedWiring, vcs: int) -> "TableRows":
        """One row a router."""
        routers = np.arange(wiring.routers)
        return cls(wiring, vcs, routers, wiring.target.repeat(vcs), routers)


class Routes:
    """The routes to some columns of a table. A state is an entry: a row and a column, flattened."""

    def __init__(self, rows: TableRows, entries: Array, columns: Array) -> None:
        self.rows, self.columns, self.shape = rows, columns, entries.shape
        self.entries = entries.ravel()
        #: The states that have a channel to take, that channel, and the state beyond it.
        self.moving = np.flatnonzero(self.entries >= 0)
        row = self.moving // len(columns)
        self.channel = (rows.wiring.first[rows.router] * rows.vcs)[row] + self.entries[self.moving]
        self.beyond = (rows.after[self.channel] - row) * len(columns) + self.moving

    @cached_property
    def flow(self) -> Array:
        """The pairs of endpoints whose routes pass each state."""
        wiring = self.rows.wiring
        return self.carried(np.outer(wiring.senders, wiring.receivers[self.columns]))

    def carried(self, sent: Array) -> Array:
        """What passes each state, if each router sends so much to each column."""
        flow = np.zeros(len(self.entries))
        flow.reshape(self.shape)[self.rows.injected] = sent
        for states, ahead in self._levels[::-1] or self._leaps():
            np.add.at(flow, ahead, flow[states])
        return flow

    def load(self) -> Array:
        """The pairs of endpoints that use each channel."""
        return np.bincount(self.channel, self.flow[self.moving], len(self.rows.after))

    def total(self, weights: Array) -> Array:
        """For each state, the sum of the states' weights from there to the end of its route."""
        total = weights.copy()
        for states, ahead in self._levels or self._leaps():
            total[states] += total[ahead]
        return total

    def cycles(self) -> Array:
        """The cycles from each router to each column; infinite if the flit never arrives."""
        cost = np.where(self.entries == EJECT, 0, np.inf)
        cost[self.moving] = self.rows.wiring.latency[self.channel // self.rows.vcs]
        arrives = self.total((self.entries == EJECT).astype(float)) > 0
        cycles = np.where(arrives, self.total(cost), np.inf)
        return np.asarray(cycles.reshape(self.shape)[self.rows.injected])

    def turns(self) -> tuple[Array, Array, Array]:
        """The states from which a flit takes two more channels, and those two channels."""
        channel = np.full(len(self.entries), -1)
        channel[self.moving] = self.channel
        second = channel[self.beyond]
        taken = (second >= 0) & (self.flow[self.moving] > 0)
        return self.moving[taken], self.channel[taken], second[taken]

    @cached_property
    def _levels(self) -> list[tuple[Array, Array]]:
        """The moving states of each level and those beyond them, if that is quicker than leaps."""
        levels = self.rows.levels
        if levels is None or len(self.moving) < _WIDE * len(levels):
            return []
        cuts = np.searchsorted(self.moving, levels * len(self.columns)).tolist()
        return [(self.moving[a:b], self.beyond[a:b]) for a, b in pairwise(cuts)]

    def _leaps(self) -> Iterator[tuple[Array, Array]]:
        """The states that have 1, 2, 4, ... hops to go, each with the state that far ahead."""
        states, ahead = self.moving, self.beyond
        leap = np.full(len(self.entries), -1)
        for _ in range(self.shape[0].bit_length()):
            if not len(states):
                return
            yield states, ahead
            leap[states] = ahead
            further = leap[ahead]
            leap[states] = -1
            going = np.flatnonzero(further >= 0)
            states, ahead = states[going], further[going]


class TableRouting(Routing):
    """A routing given by its entries: one row for each kind of input, one column a destination."""

    def __init__(self, name: str, rows: TableRows, entries: Array) -> None:
        super().__init__(rows.wiring.network, name, rows.vcs)
        self.wiring, self.rows, self.entries = rows.wiring, rows, entries

    def path(self, source: int, target: int) -> list[LinkChannel]:
        first, after, channels = self._steps
        column = self.column(int(self.wiring.column[target])).data
        row = int(self.rows.injected[self.network.endpoints[source]])
        path = []
        while (entry := column[row]) >= 0:
            channel = first[row] + entry
            path.append(channels[channel])
            row = after[channel]
        if entry == NOWHERE:
            self.network.require_reachable([source], [target])
            names = self.network.endpoint_names
            raise InputError(
                f"node {names[target]} is unreachable from node {names[source]} "
                f"with {self.name} routing, although a path exists"
            )
        return path

    def column(self, number: int) -> Array:
        """Each row's entry for one destination."""
        return self.entries[:, number]

    def table(self, router: int, incoming: LinkChannel | None) -> Array:
        used = self._survey[0]
        if incoming is None:
            row = self.rows.injected[router]
            occurs = used[row] & (self.wiring.senders[router] > 0)
        else:
            link, channel = incoming[0], self.number_of(incoming)
            row, feeding = self.rows.after[channel], self.rows.router == link.source
            entry = channel - self.wiring.first[link.source] * self.vcs
            occurs = ((self.entries[feeding] == entry) & used[feeding]).any(axis=0)
        return np.asarray(np.where(occurs, self.entries[row], NOWHERE)[self.wiring.column])

    def dependencies(self) -> list[tuple[int, int]]:
        return self._survey[1]

    def unreachable(self) -> list[tuple[int, int]]:
        live = np.array(self.network.live, int)
        lost = np.isinf(self._cycles)[np.array(self.network.endpoints, int)[live]]
        sources, targets = np.nonzero(lost[:, self.wiring.column[live]])
        return list(zip(live[sources].tolist(), live[targets].tolist(), strict=True))

    def latencies(self) -> Array:
        return self._cycles

    def busiest(self) -> tuple[Link, int] | None:
        load = self.loads()
        return (self.wiring.links[load.argmax()], int(load.max())) if load.any() else None

    def loads(self) -> Array:
        return np.asarray(self._survey[2].reshape(-1, self.vcs).sum(axis=1))

    def carried(self, sent: Array) -> Array:
        """The load of each VC of each link, if each router sends so much to each column."""
        load = np.zeros(len(self.rows.after))
        for routes in self.routes():
            flow = routes.carried(sent[:, routes.columns])
            load += np.bincount(routes.channel, flow[routes.moving], len(load))
        return load.reshape(-1, self.vcs)

    def rewired(self, wiring: NumberedWiring, numbers: Array) -> "TableRouting":
        """The same routes in a network with more links, where its own have these numbers."""
        vcs, entries = self.vcs, self.entries.copy()
        channels = (numbers[:, None] * vcs + np.arange(vcs)).ravel()
        for row, router in zip(entries, self.rows.router, strict=True):
            ports = channels[self.wiring.first[router] * vcs :]
            row[row >= 0] = ports[row[row >= 0]] - wiring.first[router] * vcs
        after = self.rows.injected[wiring.target].repeat(vcs)
        after[channels] = self.rows.after
        return TableRouting(self.name, replace(self.rows, wiring=wiring, after=after), entries)

    def routes(self) -> Iterator[Routes]:
        """All routes, a batch of columns at a time."""
        for columns in self.wiring.batches(len(self.entries)):
            yield Routes(self.rows, self.entries[:, columns], columns)

    @cached_property
    def _survey(self) -> tuple[Array, list[tuple[int, int]], Array]:
        """The entries that flits look up, the dependencies, and the load of each channel."""
        wiring, channels = self.wiring, len(self.rows.after)
        used, load = np.zeros(self.entries.shape, bool), np.zeros(channels)
        # Each channel has a flag for each channel that leaves its far end.
        base = (wiring.first[wiring.target] * self.vcs).repeat(self.vcs)
        width = (np.diff(wiring.first)[wiring.target] * self.vcs).repeat(self.vcs)
        start = width.cumsum() - width
        flags = np.zeros(width.sum(), bool)
        for routes in self.routes():
            used[:, routes.columns] = routes.flow.reshape(routes.shape) > 0
            load += routes.load()
            _, first, second = routes.turns()
            flags[start[first] + second - base[first]] = True
        turns = np.flatnonzero(flags)
        first = np.searchsorted(start, turns, side="right") - 1
        second = turns - start[first] + base[first]
        return used, list(zip(first.tolist(), second.tolist(), strict=True)), load

    @cached_property
    def _cycles(self) -> Array:
        cycles = np.zeros((self.wiring.routers, len(self.wiring.home)), np.float32)
        for routes in self.routes():
            cycles[:, routes.columns] = routes.cycles()
        return cycles

    @cached_property
    def _steps(self) -> tuple[list[int], list[int], list[LinkChannel]]:
        """Plain lists, for `path`: each row's first channel, each channel's row, the channels."""
        first = self.wiring.first[self.rows.router] * self.vcs
        channels = [(link, vc) for link in self.wiring.links for vc in range(self.vcs)]
        return first.tolist(), self.rows.after.tolist(), channels
