"""A run of a protocol: how long it lasts, the figures that it should show, and its schedule.

The sequencers loop over the longest period if the run is a whole number of them. An update that is
under way when a pass ends goes on in the next, and in the first pass the same slots carry empty
flits, which the figures leave out. Any other run is one long pass. Updates that are under way when
the run ends stop there.
"""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, cached_property
from math import ceil
from typing import Any

from wormcast import limits
from wormcast.collectives.periodic import bandwidth
from wormcast.collectives.periodic.options import PeriodicOptions
from wormcast.collectives.periodic.streams import Stream, streams_of
from wormcast.errors import InputError
from wormcast.planning.bounds import Bound, receiving, strongest
from wormcast.planning.timetable import Timetable
from wormcast.schedule.hops import along
from wormcast.schedule.model import Block, Ports, Schedule, Transfer
from wormcast.topology.network import Network
from wormcast_hdl.latency import EJECT, FORWARD, INJECT, narrow_cycles

#: By default, a run has at most so many steps, and about so many hops in the sequencers' loop.
_STEPS, _HOPS = 4096, 2**18


def _require_hops(count: int) -> None:
    limits.within("the hops of updates in a run (see --steps)", count, limits.HOPS)


class Protocol:
    """One of `streams.names`, or the user's own, with the options of a resolved `task`."""

    def __init__(self, network: Network, task: PeriodicOptions, name: str) -> None:
        self.network, self.task, self.name = network, task, name
        _require_hops((task.steps or 1) * len(network.links))
        streams = streams_of(network, name, task.periods, task.quadrant)
        if task.bandwidth and task.transform == "alpha":
            streams = bandwidth.alpha(streams, task.bandwidth)
        #: The streams without the waits of beta, which leaves out those that end too late.
        self._all = streams
        self.longest = max(stream.period for stream in streams)
        rate = sum(1 / period * n for period, n in Counter(s.period for s in streams).items())
        self.steps = task.steps or self._default_steps(rate)
        _require_hops(ceil(self.steps * max(rate, len(network.links))))

    def _default_steps(self, rate: float) -> int:
        """Twice the longest period, unless that is too long to plan and run at once."""
        steps = min(2 * self.longest, _STEPS)
        while steps > 2 and (steps // self._passes(self._all, steps)) * rate > _HOPS:
            steps //= 2
        return steps

    def _passes(self, streams: list[Stream], steps: int) -> int:
        """The longest period is the loop, if every update of its first pass arrives in the run."""
        whole = len(streams) == len(self._all) and steps % self.longest == 0
        arrive = whole and all(s.sent + s.wait + self.longest - s.period < steps for s in streams)
        return steps // self.longest if arrive else 1

    @cached_property
    def streams(self) -> list[Stream]:
        if self.task.bandwidth and self.task.transform == "beta":
            return bandwidth.beta(self._all, self.task.bandwidth, self.steps)
        return self._all

    @cached_property
    def passes(self) -> int:
        return self._passes(self.streams, self.steps)

    @cached_property
    def pairs(self) -> Counter[int]:
        """How many pairs of nodes the protocol joins at each distance."""
        return Counter(stream.distance for stream in self._all)

    @cached_property
    def reach(self) -> int:
        """The distance up to which every node hears every other within the run."""
        heard = Counter(s.distance for s in self.streams if s.sent + s.wait < self.steps)
        return min(self.pairs - heard, default=len(self.pairs) + 1) - 1

    @cached_property
    def recurring(self) -> set[tuple[int, int]]:
        """The (distance, period) of each stream that arrives twice within the run."""
        twice = (s for s in self.streams if s.sent + s.wait + s.period < self.steps)
        return {(stream.distance, stream.period) for stream in twice}

    @cached_property
    def figures(self) -> dict[str, Any]:
        """What the protocol's definition gives: in all, and for each distance in `reach`."""
        peaks, mean = bandwidth.peaks(self.streams), bandwidth.mean_load(self._all)
        periods, delays = Counter[int](), Counter[int]()
        for stream in self.streams:
            periods[stream.distance] = max(periods[stream.distance], stream.period)
            delays[stream.distance] = max(delays[stream.distance], stream.wait + 1)
        return {
            "protocol_steps": self.steps,
            "passes": self.passes,
            "peak_bandwidth": len(peaks),
            "mean_bandwidth": float(mean),
            "bandwidth_bound": ceil(mean),
            "distances": [
                {"distance": d, "period": periods[d], "delay": delays[d]}
                | {"peak": bisect_right(peaks, d)}
                for d in range(1, self.reach + 1)
            ],
        }

    def hops(self) -> Iterator[tuple[int, str, Stream]]:
        """The step and the update of each hop in one pass."""
        for stream in self.streams:
            for sent in self._sent(stream):
                yield sent + stream.wait, f"{stream.origin}@{sent}", stream

    def _sent(self, stream: Stream) -> range:
        """The steps of a pass in which a stream's updates leave, if they arrive within the run."""
        end = self.longest if self.passes > 1 else self.steps - stream.wait
        return range(stream.sent, end, stream.period)

    def bound(self, ports: Ports) -> Bound:
        """A node must take in all the updates that it is due in a pass."""
        due = Counter[int]()
        for stream in self.streams:
            due[stream.target] += len(self._sent(stream))
        busiest = strongest(
            Bound(0, "nothing to send"),
            *(receiving(self.network, node, n, ports, "update") for node, n in due.items()),
        )
        flits = self.task.flits
        length = f", at {flits:,} flits an update" * (flits > 1 and busiest.steps > 0)
        return Bound(busiest.steps * flits, busiest.reason + length)

    def schedule(self) -> Schedule:
        """Each hop is a transfer within its step, and a step is as long as the busiest needs."""
        network, task, flits = self.network, self.task, self.task.flits
        reach = self.reach if task.reach is None else task.reach
        if reach > self.reach:
            raise InputError(
                f"in {self.steps:,} steps, {self.name} reaches a distance of {self.reach},"
                f" not {reach}: see --steps"
            )
        # The links on which each node sends each update in each step.
        forks: dict[int, dict[tuple[int, str], tuple[int, ...]]] = defaultdict(dict)
        inputs = {str(node): node for node in network.live}
        latest = {(node, node): str(node) for node in network.live}
        for step, item, stream in self.hops():
            sending, key = forks[step], (stream.relay, item)
            sending[key] = (*sending.get(key, ()), stream.link)
            inputs[item] = stream.origin
            if stream.distance <= reach:
                latest[stream.target, stream.origin] = item
        cycles, transfers = self._lay_out(forks)
        return Schedule(
            network,
            replace(task, steps=self.steps, reach=reach),
            self.name,
            "streaming",
            1,
            *self.bound(1)[:2],
            tuple(Block(item, node, 0, flits) for item, node in inputs.items()),
            tuple(Block(item, at, origin * flits, flits) for (at, origin), item in latest.items()),
            tuple(transfers),
            repeats=self.passes,
            period=cycles * self.steps // self.passes,
            wraps=self.passes > 1,
        )

    def _lay_out(
        self, forks: dict[int, dict[tuple[int, str], tuple[int, ...]]]
    ) -> tuple[int, list[Transfer]]:
        """The cycles in a step, and the transfers. A node sends and stores one flit a cycle."""
        network, flits = self.network, self.task.flits
        idle = Timetable(network, 1)
        node = {router: endpoint for endpoint, router in enumerate(network.endpoints)}

        @cache
        def fork(relay: int, numbers: tuple[int, ...]) -> tuple[Any, ...]:
            links = [network.links[number] for number in numbers]
            targets = tuple(node[link.target] for link in links)
            return links, targets, idle.tree(relay, targets, numbers)

        placed, end = [], 0
        # Late hops share their links with the early ones of the next pass.
        length = self.steps // self.passes
        booked: dict[int, Timetable] = defaultdict(idle.copy)
        for step, sending in sorted(forks.items()):
            table = booked[step % length] if self.passes > 1 else idle.copy()
            for (relay, item), numbers in sending.items():
                links, targets, cells = fork(relay, numbers)
                pace = network.pace(links)
                start = table.fit(cells, flits * pace)
                table.take(cells, start, flits * pace)
                end = max(end, start + cells[-1][1] + flits * pace + narrow_cycles(pace))
                placed.append((step, start, item, relay, targets, links))
        cycles = end + INJECT + EJECT + FORWARD
        return cycles, [
            Transfer(item, at := step * cycles + start + 1, relay, targets, along(links, at))
            for step, start, item, relay, targets, links in placed
        ]
