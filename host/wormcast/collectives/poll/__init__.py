"""Polling: a station sends a query to other endpoints, and each sends a response back.

After Rescigno, Optimal Polling in Communication Networks, 1997.

For one flit the plan meets its bound, which is then the exact optimum. It can stay above in two
cases: where the flow is too large for the effort (`flow.py`) and no tree meets a bound, and where
the query and the responses compete for a link and `joint.py` cannot settle it. For longer
responses the bound allows them to be split, which no algorithm does, so a gap may remain.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, Self

import numpy as np

from wormcast import limits
from wormcast.collectives.base import Rooted, Words
from wormcast.collectives.poll.flow import flow
from wormcast.collectives.poll.polling import naive, tree
from wormcast.collectives.poll.station import QUERY, Plan, Station
from wormcast.collectives.ranking import Plans
from wormcast.collectives.typed import Typed
from wormcast.errors import CheckError
from wormcast.planning.dispatch import around
from wormcast.planning.floor import overhead
from wormcast.planning.timetable import Timetable, ports_of
from wormcast.schedule.model import Schedule
from wormcast.topology.network import Network
from wormcast.topology.reach import require_few_hops
from wormcast_hdl.latency import TRIGGER


@dataclass(frozen=True, kw_only=True)
class Poll(Rooted, Typed):
    """Query a set of nodes, and collect a response from each.

    Data is (endpoints, flits), a response a row. The result is the same, as the root holds it:
    with its own row, and zeros for the nodes that were not polled.
    """

    wordwise = True

    def on(self, network: Network) -> Self:
        task = super().on(network)
        root, polled = task.members(network)
        network.require_reachable(polled, [root])
        require_few_hops(network, "a poll", polled, [root], limits.HOPS)
        return task

    def algorithms(self, network: Network, effort: int, booked: Timetable | None = None) -> Plans:
        station = Station(network, self)
        best = cache(partial(flow, station, effort))
        proven = cache(lambda: best()[1].bound(station))

        def schedule(algorithm: str, planner: Callable[[], Plan]) -> Schedule:
            plan = planner()
            bound = station.bottleneck if station.end(plan) == station.bound else proven()
            return station.schedule(algorithm, plan, bound)

        planners: dict[str, Callable[[], Plan]] = {
            "flow": lambda: best()[0],
            "tree": partial(tree, station, effort),
            "naive": partial(naive, station),
        }
        return {
            name: around(booked, partial(schedule, name, how)) for name, how in planners.items()
        }

    def reference(self, network: Network, data: Words) -> dict[int, Words]:
        root, polled = self.members(network)
        rows = np.zeros_like(data)
        rows[[root, *polled]] = data[[root, *polled]]
        return {root: rows.ravel()}

    def result(self, network: Network, data: Words, rows: Mapping[int, Words]) -> Words:
        return np.reshape(rows[network.endpoint(self.root)], data.shape)

    def holder(self, network: Network) -> int:
        return network.endpoint(self.root)

    def verify(self, schedule: Schedule) -> None:
        """Only the root starts with the query, and no response leaves home without it."""
        root, _ = self.members(schedule.network)
        if any(block.item == QUERY and block.endpoint != root for block in schedule.inputs):
            raise CheckError("only the root holds the query at the start")
        at_home = {block[:2] for block in schedule.inputs if block.endpoint != root}
        for index, transfer in enumerate(schedule.transfers):
            if transfer.inputs:
                raise CheckError(f"transfer {index} combines items, which a poll never does")
            if (transfer.item, transfer.source) in at_home and QUERY not in transfer.after:
                raise CheckError(
                    f"transfer {index} (item {transfer.item!r}) does not wait for the query"
                )

    def bound(self, schedule: Schedule) -> int | None:
        if schedule.model == "wormhole":
            return None
        network = schedule.network.with_options(ports=schedule.ports)
        station = Station(
            network, self if schedule.model == "streaming" else replace(self, flits=1)
        )
        if schedule.steps == station.bound:
            return station.bound
        plan, (bound, *_) = flow(station, 1)
        # A higher effort may have closed a gap that is left here.
        undecided = station.task.flits == 1 and bound < schedule.bound_steps <= station.end(plan)
        return None if undecided else bound

    def least_cycles(self, schedule: Schedule) -> int:
        """One flit cannot be split, so its bound holds for the hardware, with its stops added."""
        network = schedule.network
        if (self.flits, schedule.model, schedule.ports) == (1, "all-port", ports_of(network)):
            return schedule.bound_steps + 2 * overhead(network) + TRIGGER * bool(schedule.transfers)
        return super().least_cycles(schedule)

    def facts(self, schedule: Schedule) -> dict[str, Any]:
        theorem1 = Station(schedule.network, self).theorem1
        return {} if theorem1 is None else {"theorem1_steps": theorem1}
