"""Periodic updates: each node keeps telling every other its status, the far ones less often."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np

from wormcast.collectives.base import BY_NAME, Estimate, Words, stacked
from wormcast.collectives.periodic import streams
from wormcast.collectives.periodic.measure import measure
from wormcast.collectives.periodic.options import PeriodicOptions
from wormcast.collectives.periodic.protocol import Protocol
from wormcast.collectives.ranking import Plans
from wormcast.errors import CheckError
from wormcast.planning.dispatch import around
from wormcast.planning.timetable import Timetable
from wormcast.schedule.model import Schedule
from wormcast.schedule.trace import Observed
from wormcast.topology.network import Network

_protocol = lru_cache(1)(Protocol)


@dataclass(frozen=True, kw_only=True)
class Periodic(PeriodicOptions):
    """A node at distance d hears another's block every Period(d) steps.

    Data is (endpoints, flits). The result is (endpoints, endpoints, flits): what each node last
    heard of each, and zeros for those beyond `reach`.

    Its facts have a row for each distance. `period` is the longest gap between two updates,
    `delay` the most steps from an update's first link to its store, and `peak` the peak bandwidth
    of the updates that have come at most this far. A step takes `step_cycles` clock cycles.
    `bandwidth_bound` is the least bandwidth that `beta` can fit.
    """

    traced = True

    def algorithms(self, network: Network, effort: int, booked: Timetable | None = None) -> Plans:
        def plan(name: str) -> Schedule:
            return Protocol(network, self, name).schedule()

        names = [streams.OWN] if self.periods else streams.names(network)
        return {name: around(booked, partial(plan, name)) for name in names}

    def estimates(self, network: Network) -> dict[str, Estimate]:
        """The protocols keep different promises, so their cycles do not rank them."""
        return dict.fromkeys(list(self.algorithms(network, 1))[1:], BY_NAME)

    def reference(self, network: Network, data: Words) -> dict[int, Words]:
        heard = np.zeros((len(data), *data.shape), data.dtype)
        routers, reach = (
            np.array(network.endpoints),
            len(data) if self.reach is None else self.reach,
        )
        for origin, targets in streams.audiences(network, self.quadrant).items():
            far = np.array(network.distances(network.endpoints[origin], hops=True))[routers]
            heard[np.compress(far[list(targets)] <= reach, targets), origin] = data[origin]
        return {node: heard[node].ravel() for node in network.live}

    def result(self, network: Network, data: Words, rows: Mapping[int, Words]) -> Words:
        return stacked(data, rows, data.shape)

    def verify(self, schedule: Schedule) -> None:
        """Each update takes each link in the step that the protocol gives it, and no other does."""
        protocol, links = self._protocol(schedule), schedule.network.links
        cycles = self._step_cycles(schedule)
        if (
            schedule.repeats != protocol.passes
            or not cycles
            or cycles * protocol.steps != schedule.period * schedule.repeats
        ):
            raise CheckError(f"`period` and `repeats` do not make {protocol.steps} whole steps")
        due = {(step, item, links[stream.link][:2]) for step, item, stream in protocol.hops()}
        taken = {
            ((hop.step - 1) // cycles, transfer.item, hop[1:3])
            for transfer in schedule.transfers
            for hop in transfer.hops
        }
        if due != taken:
            step, item, ends = min(due ^ taken)
            link = " -> ".join(schedule.nodes[end] for end in ends)
            verb = "must" if (step, item, ends) in due else "must not"
            raise CheckError(f"update {item!r} {verb} take link {link} in protocol step {step}")

    def bound(self, schedule: Schedule) -> int:
        return self._protocol(schedule).bound(schedule.ports).steps

    def facts(self, schedule: Schedule) -> dict[str, Any]:
        return {"step_cycles": self._step_cycles(schedule), **self._protocol(schedule).figures}

    def measured(self, schedule: Schedule, run: Observed) -> tuple[dict[str, Any], list[str]]:
        protocol = self._protocol(schedule)
        busiest = max(run.link_flits.values(), default=None)
        facts: dict[str, Any] = {
            "measured_peak_bandwidth": None,
            "measured_mean_bandwidth": busiest and busiest / self.flits / protocol.steps,
        }
        if run.trace is None:
            why = f"period, delay and peak bandwidth: {run.device} gave no trace"
            return facts | {"not_measured": why}, []
        seen = measure(schedule, run.trace, self._step_cycles(schedule), protocol.pairs)
        rows, problems = [], []
        for expected in protocol.figures["distances"]:
            row = {"distance": (distance := expected["distance"])}
            recurs = (distance, expected["period"]) in protocol.recurring
            for key, value in (seen[distance] | ({} if recurs else {"period": None})).items():
                row |= {key: expected[key], f"measured_{key}": value}
                # A short run may end before the peak, or before a period comes round.
                short = value < expected[key] if key == "peak" else key == "period" and not recurs
                if value != expected[key] and not short:
                    problems.append(
                        f"the {key} at distance {distance} was {value}, not {expected[key]}"
                    )
            rows.append(row)
        facts |= {"measured_peak_bandwidth": seen[max(seen)]["peak"], "distances": rows}
        return facts, problems

    def _protocol(self, schedule: Schedule) -> Protocol:
        if schedule.algorithm not in self.algorithms(schedule.network, 1):
            raise CheckError(f"no protocol {schedule.algorithm!r} fits this network and options")
        return _protocol(schedule.network, self, schedule.algorithm)

    def _step_cycles(self, schedule: Schedule) -> int:
        return schedule.period * schedule.repeats // self._protocol(schedule).steps
