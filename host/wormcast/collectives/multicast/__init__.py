"""Multicast: one endpoint's block goes to a set of others."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from wormcast.collectives.base import BY_NAME, Estimate, Rooted, Words
from wormcast.collectives.multicast.adoc import adoc
from wormcast.collectives.multicast.tree import tree
from wormcast.collectives.multicast.unicast import least_rounds, unicast
from wormcast.collectives.ranking import Plans
from wormcast.collectives.typed import Typed
from wormcast.planning.assembly import assembled
from wormcast.planning.bounds import Bound
from wormcast.planning.dispatch import around
from wormcast.planning.floor import overhead
from wormcast.planning.timetable import Timetable, ports_of
from wormcast.schedule.model import Block, Model, Ports, Schedule, Transfer
from wormcast.topology.names import counted
from wormcast.topology.network import Network
from wormcast_hdl.latency import EJECT, INJECT, TRIGGER

#: Lemma 5's t_s: the cycles that a packet takes beyond one a flit and one a hop. That includes
#: its sender's waking up, which the root is spared.
STARTUP = TRIGGER + INJECT + EJECT - 1


@dataclass(frozen=True, kw_only=True)
class Multicast(Rooted, Typed):
    """Send the root's block to a set of nodes.

    Data is (endpoints, flits). The targets end with the root's row, and the others keep theirs.
    """

    wordwise = True

    def algorithms(self, network: Network, effort: int, booked: Timetable | None = None) -> Plans:
        forked: Model = "all-port" if self.flits == 1 else "streaming"
        ports = ports_of(network)
        planners: dict[str, tuple[Model, Ports, Callable[[], list[Transfer]]]] = {
            "tree": (forked, 1, partial(tree, network, self)),
            "adoc": ("wormhole", 1, partial(adoc, network, self)),
            "unicast": ("wormhole", ports, partial(unicast, network, self, ports, effort)),
        }
        if not network.grid:
            del planners["adoc"]
        return {
            name: around(booked, partial(self._schedule, network, name, *how))
            for name, how in planners.items()
        }

    def estimates(self, network: Network) -> dict[str, Estimate]:
        """No packet that stops on its way can overtake the `tree` of shortest paths."""
        return dict.fromkeys(["adoc", "unicast"], BY_NAME)

    def reference(self, network: Network, data: Words) -> dict[int, Words]:
        root, targets = self.members(network)
        return dict.fromkeys(targets, data[root])

    def bound(self, schedule: Schedule) -> int | None:
        if schedule.model == "wormhole" and any(len(t.targets) > 1 for t in schedule.transfers):
            return 1
        return self._bound(schedule.network, schedule.model, schedule.ports).steps

    def least_cycles(self, schedule: Schedule) -> int:
        network = schedule.network
        return self._bound(network, "streaming", ports_of(network)).steps + overhead(network)

    def facts(self, schedule: Schedule) -> dict[str, Any]:
        """Lemma 5, for a multicast by unicasts, and what this schedule needs in lockstep."""
        if schedule.model != "wormhole":
            return {}
        network = schedule.network
        root, targets = self.members(network)
        ports = max(network.lanes(endpoint, schedule.ports) for endpoint in (root, *targets))
        rounds = next(r for r in range(len(targets) + 1) if (ports + 1) ** r > len(targets))
        hops = network.distances(network.endpoints[root], hops=True)
        eccentricity = max((hops[network.endpoints[target]] for target in targets), default=0)
        longest = defaultdict[int, int](int)
        for transfer in schedule.transfers:
            longest[transfer.step] = max(longest[transfer.step], len(transfer.hops))
        return {
            "packets": len(schedule.transfers),
            "lemma5_packets": len(targets),
            "lemma5_rounds": rounds,
            "lemma5_cycles": rounds * (STARTUP + self.flits) + eccentricity - TRIGGER,
            "eccentricity": eccentricity,
            "lockstep_hops": sum(longest.values()),
        }

    def _bound(self, network: Network, model: Model, ports: Ports) -> Bound:
        root, targets = self.members(network)
        if not targets:
            return Bound(0, "nothing to send")
        names = network.endpoint_names
        if model == "wormhole":
            start = f"node {names[root]}'s {counted(network.lanes(root, ports), 'port')}"
            reason = f"the block must spread from {start} to {counted(len(targets), 'node')},"
            reason += " and in a round each port that has it reaches only one (Lemma 5)"
            return Bound(least_rounds(network, self, ports), reason)
        routers, more = network.endpoints, self.flits - 1 if model == "streaming" else 0
        distance = network.distances(routers[root])
        # More lanes than the schedule uses could bring the flits sooner, if they are built.
        ports = network.options.ports or ports
        ends = {t: max(1, distance[routers[t]]) + more // network.lanes(t, ports) for t in targets}
        last = max(ends, key=ends.__getitem__)
        lanes, reason = (
            network.lanes(last, ports),
            f"the distance from the root to node {names[last]}",
        )
        reason += f", which then stores {self.flits:,} flits on {counted(lanes, 'port')}" * (
            more >= lanes
        )
        return Bound(ends[last], reason)

    def _schedule(
        self,
        network: Network,
        algorithm: str,
        model: Model,
        ports: Ports,
        planner: Callable[[], list[Transfer]],
    ) -> Schedule:
        root, targets = self.members(network)
        bound = self._bound(network, model, ports)
        inputs = [Block(str(root), root, 0, self.flits)]
        outputs = (Block(str(root), target, 0, self.flits) for target in targets)
        return assembled(network, self, algorithm, ports, bound, inputs, outputs, planner(), model)
