"""Routing by tables whose entries may name several outputs."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from wormcast.routing.relation import NOWHERE, LinkChannel
from wormcast.routing.tables import TableRouting, TableRows
from wormcast.routing.wiring import Array
from wormcast_hdl.link.plane import RouteChoice


class Hops(NamedTuple):
    """Steps that flits may take. A state is a row and a column of the table, flattened."""

    state: Array
    channel: Array
    beyond: Array


def packed(layers: Array) -> Array:
    """The same entries on as few layers as hold them, in the order that the routers prefer.

    A layer is one routing table. An entry that names several outputs has each on another layer.
    """
    last = np.iinfo(np.int16).max
    ordered = np.sort(np.where(layers == NOWHERE, last, layers).astype(np.int16), axis=0)
    ordered = ordered[: (ordered != last).sum(axis=0).max(initial=1)]
    return np.where(ordered == last, NOWHERE, ordered)


class ChoiceRouting(TableRouting):
    """Each of the `packed` layers is a table, and a flit may follow any of them at each router."""

    def __init__(self, name: str, rows: TableRows, layers: Array, choice: RouteChoice) -> None:
        super().__init__(name, rows, layers[0])
        self.layers, self.choice = layers, choice

    def hops(self, sent: Array) -> Hops:
        """All that a flit may do, if each router sends so much to each column."""
        rows, columns = self.rows, self.entries.shape[1]
        reached = np.zeros(self.entries.size, bool)
        reached.reshape(self.entries.shape)[rows.injected] = sent > 0
        states, found = np.flatnonzero(reached), []
        while True:
            channels = self._channels(states)
            layer, at = np.nonzero(channels >= 0)
            beyond = rows.after[channels[layer, at]] * columns + states[at] % columns
            found.append((states[at], channels[layer, at], beyond))
            states = np.unique(beyond[~reached[beyond]])
            if not len(states):
                return Hops(*map(np.concatenate, zip(*found, strict=True)))
            reached[states] = True

    @cached_property
    def all_hops(self) -> Hops:
        return self.hops(np.outer(self.wiring.senders, self.wiring.receivers))

    def offers(self, router: int, incoming: LinkChannel | None) -> Array:
        wiring = self.wiring
        if incoming is None:
            row, occurs = self.rows.injected[router], wiring.receivers * wiring.senders[router] > 0
        else:
            channel = self.number_of(incoming)
            row, occurs = self.rows.after[channel], self._occurs[channel]
        return np.asarray(np.where(occurs, self.layers[:, row], NOWHERE)[:, wiring.column])

    def table(self, router: int, incoming: LinkChannel | None) -> Array:
        return np.asarray(self.offers(router, incoming)[0])

    def dependencies(self) -> list[tuple[int, int]]:
        count, second = len(self.rows.after), self._channels(self.all_hops.beyond)
        turns = np.unique((self.all_hops.channel * count + second)[second >= 0])
        return list(zip((turns // count).tolist(), (turns % count).tolist(), strict=True))

    def busiest(self) -> None:
        return None

    def _channels(self, states: Array) -> Array:
        """The channel that each layer offers in each state, or -1."""
        row, column = np.divmod(states, self.entries.shape[1])
        entries = self.layers[:, row, column]
        first = self.wiring.first[self.rows.router[row]] * self.vcs
        return np.where(entries >= 0, first + entries, -1)

    @cached_property
    def _occurs(self) -> Array:
        """Whether each channel can hold a flit for each column."""
        occurs = np.zeros((len(self.rows.after), self.entries.shape[1]), bool)
        occurs[self.all_hops.channel, self.all_hops.state % occurs.shape[1]] = True
        return occurs
