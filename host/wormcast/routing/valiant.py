"""Valiant's routing: to an endpoint picked at random, and from there to the destination."""

from itertools import product

import numpy as np

from wormcast.routing.relation import EJECT, LinkChannel, Routing
from wormcast.routing.tables import TableRouting
from wormcast.routing.wiring import Array
from wormcast.topology.network import Network
from wormcast_hdl.link.plane import RouteChoice


class ValiantRouting(Routing):
    """Both legs follow `leg`: the first on the lower half of the VCs, the second on the upper.

    A packet that picks a failed endpoint, or one of its own router, has only the second leg.
    `path`, and the `table` of a packet that starts, give that leg.
    """

    choice = RouteChoice.VALIANT
    advice = "each of its two legs needs VCs of its own: give it more, or leave --vcs out"

    def __init__(self, network: Network, leg: TableRouting, vcs: int) -> None:
        super().__init__(network, "valiant", vcs)
        self.leg, self.wiring = leg, leg.wiring
        #: The first VC of the second leg.
        self._upper = vcs // 2

    def path(self, source: int, target: int) -> list[LinkChannel]:
        return [(link, self._upper + vc) for link, vc in self.leg.path(source, target)]

    def table(self, router: int, incoming: LinkChannel | None) -> Array:
        """On the first leg, the endpoint is the one that was picked, and `EJECT` ends the leg."""
        if incoming is None:
            return self._from_vc(self._upper, self.leg.table(router, None))
        link, vc = incoming
        first = self._upper * (vc >= self._upper)
        return self._from_vc(first, self.leg.table(router, (link, (vc - first) % self.leg.vcs)))

    def outward(self, router: int) -> Array:
        """The table of a packet that starts, for each endpoint that it may pick."""
        return self._from_vc(0, self.leg.table(router, None))

    def dependencies(self) -> list[tuple[int, int]]:
        leg, wiring = self.leg, self.wiring
        within = np.array(leg.dependencies(), int).reshape(-1, 2)
        edges = [*self._from_vc(0, within).tolist(), *self._from_vc(self._upper, within).tolist()]
        for router in np.flatnonzero(wiring.senders).tolist():
            table = self.table(router, None)
            starts = wiring.first[router] * self.vcs + np.unique(table[table >= 0])
            ends = [
                self.number_of(channel)
                for channel in product(self.network.incoming[router], range(leg.vcs))
                if EJECT in leg.table(router, channel)
            ]
            edges += product(ends, starts.tolist())
        return [(first, second) for first, second in edges]

    def unreachable(self) -> list[tuple[int, int]]:
        return []

    def latencies(self) -> Array:
        """On average over the endpoints that a packet may pick."""
        wiring, count = self.wiring, len(self.network.endpoints)
        direct = np.nan_to_num(self.leg.latencies().astype(float), posinf=0)
        legs = (direct @ wiring.receivers)[:, None] + wiring.senders @ direct
        return np.asarray((legs + (count - wiring.senders.sum()) * direct) / count)

    def busiest(self) -> None:
        return None

    def loads(self) -> Array:
        pairs = np.outer(self.wiring.senders, self.wiring.receivers)
        return np.asarray(self.carried(pairs).sum(axis=1))

    def carried(self, sent: Array) -> Array:
        """The mean load of each VC of each link, if each router sends so much to each column."""
        wiring, count = self.wiring, len(self.network.endpoints)
        out = np.outer(sent.sum(axis=1), wiring.receivers)
        back = np.outer(wiring.senders, sent.sum(axis=0)) + (count - wiring.senders.sum()) * sent
        loads = np.zeros((len(wiring.links), self.vcs))
        for first, demand in ((0, out), (self._upper, back)):
            loads[:, first : first + self.leg.vcs] += self.leg.carried(demand / count)
        return loads

    def _from_vc(self, first: int, channels: Array) -> Array:
        """The leg's channels or table entries as ours, with its VC 0 as our `first`."""
        link, vc = np.divmod(channels.astype(int), self.leg.vcs)
        return np.where(channels >= 0, link * self.vcs + first + vc, channels)
