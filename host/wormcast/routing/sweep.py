"""The shortest routes that take channels only in a given order, and so cannot deadlock."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from wormcast.routing.relation import EJECT, NOWHERE
from wormcast.routing.tables import Routes, Rows
from wormcast.routing.wiring import Array, Wiring

# A cost is one integer: cycles above a penalty for load, above the table entry that achieves it.
# The least cost thus brings its entry with it.
_ENTRY_BITS, _COST_BITS = 15, 46
_ENTRY = (1 << _ENTRY_BITS) - 1
_NEVER = 1 << (_ENTRY_BITS + _COST_BITS)


class Sweep:
    """One pass of Bellman and Ford's relaxation over the channels, last first.

    A flit that came by some channel may leave by any later one. So a router has a row for each run
    of its inputs in the order, which picks the best of the next row and the outputs between them.
    """

    def __init__(self, wiring: Wiring, vcs: int, channels: Sequence[int]) -> None:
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
        injected = np.array([row_at(node) for node in range(wiring.routers)], int)
        self.rows = Rows(wiring, vcs, np.array(router, int), np.array(after, int), injected)

        self._groups = []
        for key in sorted(groups):
            rows, older, choices = zip(*groups[key], strict=True)
            most = max(map(len, choices))
            taken = np.array([(choice * most)[:most] for choice in choices]).T
            self._groups.append((np.array(rows), np.array(older), taken, self.rows.after[taken]))

        #: What one cycle costs. The penalties of a whole route add up to less.
        self._cycle = (1 << _COST_BITS) // (wiring.routers * int(wiring.latency.max(initial=1)))
        entry = np.arange(len(after)) - (wiring.first[wiring.source] * vcs).repeat(vcs)
        self._weight = (wiring.latency.repeat(vcs) * self._cycle << _ENTRY_BITS) + entry - EJECT

    def cycles(self, columns: Array) -> Array:
        """The cycles from each router to some columns; infinite where the order allows no route."""
        cost = self._relax(columns, self._weight)[self.rows.injected]
        return np.where(cost < _NEVER, (cost >> _ENTRY_BITS) // self._cycle, np.inf)

    def batches(self, at_least: int = 1) -> list[Array]:
        return self.wiring.batches(len(self.rows.router), at_least)

    def balanced(self) -> Array:
        """The table entries. Of equally short routes, each batch takes those least used so far."""
        wiring, vcs = self.wiring, self.rows.vcs
        entries = np.empty((len(self.rows.router), len(wiring.home)), np.int16)
        batches = self.batches(32)
        load = np.zeros(len(self.rows.after))
        shares: dict[int, Array] = {}
        # A small network has time to route each batch again, knowing all the others.
        for _ in range(2 if entries.size < 1 << 20 else 1):
            for number, columns in enumerate(batches):
                load -= shares.get(number, 0)
                links = load.reshape(-1, vcs).sum(axis=1).repeat(vcs)
                peak = links.max(initial=1)
                busy = 0.98 * (links / peak) ** 4 + 0.01 * (load / peak) ** 2
                penalty = (busy * (self._cycle // wiring.routers)).astype(np.int64)
                cost = self._relax(columns, self._weight + (penalty << _ENTRY_BITS))
                chosen = np.where(cost < _NEVER, (cost & _ENTRY) + EJECT, NOWHERE)
                entries[:, columns] = chosen
                share = Routes(self.rows, chosen, columns).load()
                load += share
                if entries.size < 1 << 20:
                    shares[number] = share
        return entries

    def _relax(self, columns: Array, weight: Array) -> Array:
        """The least cost from each row to each column."""
        homes = np.where(self.wiring.receivers[columns], self.wiring.home[columns], -1)
        cost = np.where(self.rows.router[:, None] == homes, 0, _NEVER)
        for rows, older, taken, beyond in self._groups:
            offers = cost[beyond]
            offers &= ~_ENTRY
            offers += weight[taken, None]
            cost[rows] = np.minimum(offers.min(axis=0), cost[older])
        return cost
