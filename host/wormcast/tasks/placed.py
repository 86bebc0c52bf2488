"""A task graph on a network: its cost, its busiest link, and its traffic for sweeps and flows."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from wormcast import limits
from wormcast.collectives.exchange.flows import Flow
from wormcast.files.spreadsheet import write_csv
from wormcast.routing import routing_for
from wormcast.routing.wiring import Array
from wormcast.sweeps.ideal import link_loads
from wormcast.sweeps.traffic import FlitRates
from wormcast.tasks.graph import TaskGraph
from wormcast.topology.network import Network


class Busiest(NamedTuple):
    """The link or port that is in use for the largest share of the time."""

    name: str
    #: The sum of the weights that cross it.
    load: float
    #: The cycles from one flit to the next on it.
    period: int = 1


@dataclass(frozen=True, eq=False)
class Placed:
    """What `wormcast.place` gives."""

    network: Network
    graph: TaskGraph
    #: The endpoint of each task.
    nodes: Array
    #: The network's clock in MHz, if the weights are bandwidths.
    clock: float | None = None
    #: The positions of the tasks that the user has pinned.
    pinned: tuple[int, ...] = ()

    @property
    def placement(self) -> dict[str, int]:
        """Each task's name, and the position of its node."""
        return dict(zip(self.graph.tasks, self.nodes.tolist(), strict=True))

    @cached_property
    def rates(self) -> FlitRates:
        """The weight from node to node, in the task graph's own unit."""
        sources, targets = self.nodes[self.graph.ends].T
        return FlitRates(sources, targets, np.array(list(self.graph.weights.values())))

    @property
    def traffic(self) -> Array:
        """The same as a matrix, for the `traffic` of `wormcast.sweep`."""
        matrix = np.zeros((len(self.network.endpoints),) * 2)
        matrix[self.rates[:2]] = self.rates.flits
        return matrix

    @cached_property
    def cost(self) -> float:
        """The sum of each weight times the latency of its route."""
        cost = float(self._loads.sum(axis=1) @ routing_for(self.network).wiring.latency)
        return round(cost) if abs(cost - round(cost)) < 1e-12 * cost else cost

    @cached_property
    def busiest_link(self) -> Busiest | None:
        wiring, loads = routing_for(self.network).wiring, self._loads.max(axis=1)
        if not loads.any():
            return None
        at = int((loads * wiring.period).argmax())
        source, target = (self.network.nodes[end] for end in wiring.links[at][:2])
        return Busiest(f"{source} -> {target}", float(loads[at]), int(wiring.period[at]))

    @cached_property
    def busiest_port(self) -> Busiest:
        """No placement changes this one: a task has one port into the network, and one out."""
        names = {node: task for task, node in self.placement.items()}
        ports = []
        for way, ends in (("from", self.rates.sources), ("to", self.rates.targets)):
            loads = np.bincount(ends, self.rates.flits)
            ports.append(Busiest(f"{way} task {names[int(loads.argmax())]}", float(loads.max())))
        return max(ports, key=lambda port: port.load)

    def mhz_for(self, busiest: Busiest) -> float:
        """The least clock at which a link or port carries its load, if that is a bandwidth."""
        return busiest.load * self.graph.unit * busiest.period / (self.network.options.width / 8)

    @property
    def least_mhz(self) -> float:
        return max(map(self.mhz_for, filter(None, (self.busiest_link, self.busiest_port))))

    @property
    def fits(self) -> bool | None:
        """Whether every link and port can carry its bandwidth; `None` without a clock."""
        return None if self.clock is None else self.least_mhz <= self.clock * (1 + 1e-9)

    def load_at(self, mhz: float) -> float:
        """The load of a sweep, in flits a sender a cycle, that is the application at a clock."""
        each = Busiest("", float(self.rates.flits.sum()) / len(self.rates.senders))
        return self.mhz_for(each) / mhz

    def flows(self, flits: int = 64) -> list[Flow]:
        """A flow for each edge, for `wormcast.Flows`. The heaviest has so many flits."""
        flits = limits.within("flits", flits, limits.FLITS)
        lengths = np.ceil(self.rates.flits / self.rates.flits.max() * flits).astype(int)
        ends = self.rates.sources.tolist(), self.rates.targets.tolist()
        return list(map(Flow, *ends, lengths.tolist()))

    def save_traffic(self, path: str | Path) -> None:
        """Write a table for `sweep --traffic matrix:FILE`."""
        self._save(path, "weight", zip(*(column.tolist() for column in self.rates), strict=True))

    def save_flows(self, path: str | Path, flits: int = 64) -> None:
        """Write a table for `run NETWORK flows --flows FILE`."""
        self._save(path, "flits", (flow[:3] for flow in self.flows(flits)))

    def summary(self) -> dict[str, Any]:
        """The keys of `wormcast place --json`."""
        link = self.busiest_link
        return {
            "network": self.network.name,
            "placement": self.placement,
            "cost": self.cost,
            "busiest_link": link and link._asdict(),
            "busiest_port": self.busiest_port._asdict(),
            "least_mhz": self.least_mhz,
            "fits": self.fits,
        }

    def __repr__(self) -> str:
        return f"<{len(self.nodes)} tasks on {self.network.name}: cost {self.cost:,}>"

    @cached_property
    def _loads(self) -> Array:
        return link_loads(self.network, routing_for(self.network), self.rates)

    def _save(self, path: str | Path, heading: str, rows: Iterable[tuple[Any, ...]]) -> None:
        named = ((self._spelled(a), self._spelled(b), value) for a, b, value in rows)
        write_csv(path, ["source", "destination", heading], named)

    def _spelled(self, node: int) -> str:
        """A node's name, or its position if a table or a spreadsheet could misread the name."""
        name = self.network.endpoint_names[node]
        return name if name.isidentifier() or name == str(node) else f"@{node}"
