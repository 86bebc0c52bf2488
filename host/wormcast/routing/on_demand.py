"""Up*/down* for a network whose tables are too large to make whole.

No hardware can be built for such a network, but it can be asked for routes, and planned for. Each
destination's column is made when it is first wanted. So columns know nothing of each other's load,
and no order can be tried out first: the order is one that is sure to join every pair.
"""

from functools import cached_property

import numpy as np

from wormcast import limits
from wormcast.errors import InputError
from wormcast.routing.orders import Orders
from wormcast.routing.relation import Routing
from wormcast.routing.relaxation import Relaxation
from wormcast.routing.tables import TableRouting
from wormcast.routing.wiring import Array, table_limit


class OnDemandRouting(TableRouting):
    """For a network in one part. Whatever needs the whole table raises `InputError`."""

    def __init__(self, orders: Orders, name: str, vcs: int) -> None:
        Routing.__init__(self, orders.wiring.network, name, vcs)
        channels = orders.channels(orders.sure(), vcs)
        self.wiring, self._place = orders.wiring, np.argsort(channels)
        self._relaxation = Relaxation(self.wiring, vcs, channels)
        self.rows, self._columns = self._relaxation.rows, dict[int, Array]()

    @cached_property
    def entries(self) -> Array:  # type: ignore[override]
        raise table_limit(self.network, len(self.wiring.home))

    def column(self, number: int) -> Array:
        if number not in self._columns:
            if len(self._columns) >= limits.TABLE_ENTRIES // self.wiring.routers:
                raise table_limit(self.network, len(self._columns) + 1)
            self._columns[number] = self._relaxation.entries(np.array([number])).ravel()
        return self._columns[number]

    def dependencies(self) -> list[tuple[int, int]]:
        """Every turn that the order allows, whether or not a route takes it."""
        wiring, vcs = self.wiring, self.vcs
        if np.diff(wiring.first)[wiring.target].sum() * vcs**2 > limits.HOPS:
            raise InputError(
                f"{self.network.name} has more turns than the limit of {limits.HOPS:,}"
            )
        a, b = wiring.turns()
        first, second = np.indices((vcs, vcs)).reshape(2, -1, 1)
        first, second = first + a * vcs, second + b * vcs
        rising = self._place[first] < self._place[second]
        return list(zip(first[rising].tolist(), second[rising].tolist(), strict=True))

    def unreachable(self) -> list[tuple[int, int]]:
        return []

    def stretch(self) -> None:
        return None

    def busiest(self) -> None:
        return None

    def _find_cycle(self) -> None:
        """Routes only rise in one order of the channels, so they form no cycle."""
