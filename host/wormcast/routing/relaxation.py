"""The shortest routes that take channels only in a given order, and so cannot deadlock."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from wormcast.routing.relation import EJECT, NOWHERE
from wormcast.routing.tables import Routes, TableRouting, TableRows
from wormcast.routing.wiring import Array, NumberedWiring

# A cost is one integer: cycles above a penalty for load, above the table entry that achieves it.
# The least cost thus brings its entry with it.
_ENTRY_BITS, _COST_BITS = 15, 46
_ENTRY = (1 << _ENTRY_BITS) - 1
_NEVER = 1 << (_ENTRY_BITS + _COST_BITS)


class Relaxation:
    """One pass of Bellman and Ford's relaxation over the channels, last first.

    A flit that came by some channel may leave by any later one. So a router has a row for each run
    of its inputs in the order, which picks the best of the next row and the outputs between them.
    """

    def __init__(self, wiring: NumberedWiring, vcs: int, channels: Sequence[int]) -> None:
        self.wiring = wiring
        sources, targets = wiring.source.tolist(), wiring.target.tolist()
        after = [0] * len(channels)
        router: list[int] = []
        level: list[int] = []
        newest = [-1] * wiring.routers
        outputs: list[list[int]] = [[] for _ in newest]
        # Rows that do not depend on each other, and have about as many choices, are done together.
        groups: dict[tuple[int, int], list[tuple[int, int, list[int]]]] = defaultdict(list)

        def row_at(node: int) -> int:
            choices, older, row = outputs[node], newest[node], len(router)
            if choices or older < 0:
                depth = max([level[after[channel]] for channel in choices], default=-1)
                level.append(1 + (depth if older < 0 else max(depth, level[older])))
                router.append(node)
                if choices:
                    key = level[row], (len(choices) >> 2).bit_length()
                    groups[key].append((row, row if older < 0 else older, choices))
                newest[node], outputs[node] = row, []
            return newest[node]

        for channel in reversed(channels):
            after[channel] = row_at(targets[channel // vcs])
            outputs[sources[channel // vcs]].append(channel)
        injected = [row_at(node) for node in range(wiring.routers)]
        # Number the rows again, level by level.
        order = np.argsort(level, kind="stable")
        number, levels = np.argsort(order), np.cumsum([0, *np.bincount(level)])
        self.rows = TableRows(
            wiring, vcs, np.array(router)[order], number[after], number[injected], levels
        )

        self._groups = []
        for key in sorted(groups):
            rows, older, choices = zip(*groups[key], strict=True)
            most = max(map(len, choices))
            taken = np.array([(choice * most)[:most] for choice in choices]).T
            self._groups.append((number[[*rows]], number[[*older]], taken, self.rows.after[taken]))

        #: What one cycle costs. The penalties of a whole route add up to less.
        self._cycle = (1 << _COST_BITS) // (wiring.routers * int(wiring.latency.max(initial=1)))
        entry = np.arange(len(after)) - (wiring.first[wiring.source] * vcs).repeat(vcs)
        self._weight = (wiring.latency.repeat(vcs) * self._cycle << _ENTRY_BITS) + entry - EJECT

    def cycles(self, columns: Array) -> Array:
        """The cycles from each router to some columns; infinite where the order allows no route."""
        cost = self._relax(columns, self._weight)[self.rows.injected]
        return np.where(cost < _NEVER, (cost >> _ENTRY_BITS) // self._cycle, np.inf)

    def entries(self, columns: Array) -> Array:
        """The entries for some columns, whatever the load."""
        return _entries(self._relax(columns, self._weight))

    def batches(self, at_least: int = 1) -> list[Array]:
        """Batches of columns. A pass touches few rows at a time, so they can be wide."""
        return self.wiring.batches(len(self.rows.router) // 4, at_least)

    def congestion(self, columns: Array) -> float:
        """The sum of the links' squared loads, with routes to only these columns."""
        load = np.zeros(len(self.rows.after))
        for start in range(min(4, len(columns))):
            load += self._route(columns[start::4], load)[1]
        return float((self._busy(load) ** 2).sum())

    def routing(self, name: str) -> TableRouting:
        """The tables. Of equally short routes, each batch of columns takes the least used."""
        entries = np.empty((len(self.rows.router), len(self.wiring.home)), np.int16)
        batches, load = self.batches(32), np.zeros(len(self.rows.after))
        # A small network has time to route each batch again, knowing all the others.
        again = entries.size < 1 << 20
        shares = []
        for columns in batches:
            entries[:, columns], share = self._route(columns, load)
            load += share
            shares += [(columns, share)] * again
        for columns, old in shares:
            entries[:, columns], share = self._route(columns, load - old)
            load += share - old
        return TableRouting(name, self.rows, entries)

    def by_dimension(self, name: str, dimension: Array) -> TableRouting:
        """Tables for one VC. Of equally short routes, a flit takes the lowest `dimension` first."""
        wiring = self.wiring
        # Ties go to the lowest entry, so number each router's links by dimension, and then back.
        links = np.lexsort((dimension, wiring.source))
        weight = self._weight + np.argsort(links) - np.arange(len(links))
        ports = (links - wiring.first[wiring.source]).astype(np.int16)
        first = wiring.first[self.rows.router, None]
        entries = np.empty((len(self.rows.router), len(wiring.home)), np.int16)
        for columns in self.batches():
            found = _entries(self._relax(columns, weight))
            entries[:, columns] = np.where(found < 0, found, ports.take(first + found, mode="clip"))
        return TableRouting(name, self.rows, entries)

    def _busy(self, load: Array) -> Array:
        """The cycles that each link takes to carry the load of its channels."""
        cycles: Array = load.reshape(-1, self.rows.vcs).sum(axis=1) * self.wiring.period
        return cycles

    def _route(self, columns: Array, load: Array) -> tuple[Array, Array]:
        """The entries for some columns, and the load that they add to each channel."""
        links = self._busy(load).repeat(self.rows.vcs)
        peak = links.max(initial=1)
        # Products, since a power may round differently from one machine to the next.
        square = np.square(links / peak)
        busy = 0.98 * square * square + 0.01 * np.square(load / peak)
        penalty = (busy * (self._cycle // self.wiring.routers)).astype(np.int64)
        entries = _entries(self._relax(columns, self._weight + (penalty << _ENTRY_BITS)))
        return entries, Routes(self.rows, entries, columns).load()

    def _relax(self, columns: Array, weight: Array) -> Array:
        """The least cost from each row to each column."""
        homes = np.where(self.wiring.receivers[columns], self.wiring.home[columns], -1)
        cost = np.full((len(self.rows.router), len(columns)), _NEVER)
        cost[self.rows.router[:, None] == homes] = 0
        for rows, older, taken, beyond in self._groups:
            offers = cost[beyond]
            offers &= ~_ENTRY
            offers += weight[taken, None]
            cost[rows] = np.minimum(offers.min(axis=0), cost[older])
        return cost


def _entries(cost: Array) -> Array:
    entries = (cost.astype(np.int16) & _ENTRY) + EJECT
    entries[cost >= _NEVER] = NOWHERE
    return entries
