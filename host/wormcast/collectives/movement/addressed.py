"""The movements whose addresses are options, so that the plan knows every route."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from itertools import pairwise
from typing import Any, Self

import numpy as np

from wormcast import limits
from wormcast.collectives.base import Words
from wormcast.collectives.movement import direct, nassimi_sahni
from wormcast.collectives.movement.base import Movement, Needs, follow
from wormcast.collectives.movement.machine import Holdings, Machine
from wormcast.collectives.typed import Typed, TypedReduction
from wormcast.errors import CheckError, InputError, unknown
from wormcast.planning.builder import Builder
from wormcast.schedule.model import OperatorName, Schedule
from wormcast.schedule.operators import OPERATORS, OPS
from wormcast.topology.network import Network, Nodes


@dataclass(frozen=True, kw_only=True)
class _Addressed(Movement, Typed):
    seed: int = field(default=0, metadata={"help": "chooses the addresses that are not given"})

    def reachable(self, network: Network) -> Self:
        """This collective, if all its blocks can get where they are needed."""
        for node, sources in () if network.regular else self.needs(network).items():
            network.require_reachable(sources, [node])
        return replace(self, seed=self._seed)

    def directly(self, builder: Builder, effort: int) -> Holdings:
        demand = self.demand(builder.network)
        direct.copy(builder, demand, demand.bound(builder.table.ports).steps, effort)
        return {node: str(source) for node, source in self.sources(builder.network).items()}

    def sources(self, network: Network) -> dict[int, int]:
        return {node: own[0] for node, own in self.needs(network).items()}

    def reference(self, network: Network, data: Words) -> dict[int, Words]:
        return {node: data[source] for node, source in self.sources(network).items()}

    def rising(self, network: Network, nodes: Nodes | None) -> tuple[int, ...]:
        """Nodes in rising order: by default, half of them."""
        if nodes is None:
            half = np.random.default_rng(self._seed).permutation(network.live)[::2]
            return tuple(sorted(half.tolist()))
        listed, names = network.endpoint_list(nodes, repeats=True), network.endpoint_names
        for a, b in pairwise(listed):
            if a >= b:
                raise InputError(
                    f"the nodes of {self.name} must rise: {names[b]} follows {names[a]}"
                )
        network.require_working(listed, self.name)
        return listed

    def addresses(self, network: Network, given: Any) -> tuple[int | None, ...]:
        """A node or `None` for each endpoint: by default, any that works."""
        found: list[int | None] = []
        if given is None:
            drawn = np.random.default_rng(self._seed).choice(network.live, len(network.live))
            chosen = dict(zip(network.live, drawn.tolist(), strict=True))
            found += map(chosen.get, range(len(network.endpoints)))
        else:
            cells = given.split(",") if isinstance(given, str) else given
            for cell in cells if isinstance(cells, Iterable) else [cells]:
                none = cell is None or (isinstance(cell, str) and cell.strip() in ("-", "none"))
                found += [None] if none else network.endpoint_list(cell, repeats=True)
                if len(found) > len(network.endpoints):
                    break
        if len(found) != (count := len(network.endpoints)):
            got = "more" if len(found) > count else len(found)
            raise InputError(
                f"{self.name} takes a node, or none, for each of the {count} nodes of"
                f" {network.name}, not {got}"
            )
        taking_part = (node for node, named in enumerate(found) if named is not None)
        network.require_working(taking_part, self.name)
        return tuple(found)

    @property
    def _seed(self) -> int:
        return limits.within("seed", self.seed, limits.SEED, 0)


@dataclass(frozen=True, kw_only=True)
class Concentrate(_Addressed):
    """The blocks of the selected nodes move, in order, to the first nodes."""

    selected: Nodes | None = field(
        default=None, metadata={"help": "the nodes that hold a record (default: a random half)"}
    )

    def on(self, network: Network) -> Self:
        return replace(self, selected=self.rising(network, self.selected)).reachable(network)

    def needs(self, network: Network) -> Needs:
        return {network.live[n]: [at] for n, at in enumerate(self.rising(network, self.selected))}

    def on_machine(self, machine: Machine) -> Holdings:
        records = machine.load(self.sources(machine.network).values())
        return nassimi_sahni.concentrate(machine, records)


@dataclass(frozen=True, kw_only=True)
class Distribute(_Addressed):
    """The blocks of the first nodes move, in order, to the nodes `to`."""

    to: Nodes | None = field(
        default=None, metadata={"help": "where each record goes, rising (default: a random half)"}
    )

    def on(self, network: Network) -> Self:
        return replace(self, to=self.rising(network, self.to)).reachable(network)

    def needs(self, network: Network) -> Needs:
        return {at: [network.live[n]] for n, at in enumerate(self.rising(network, self.to))}

    def on_machine(self, machine: Machine) -> Holdings:
        sources = self.sources(machine.network)
        return nassimi_sahni.generalize(machine, machine.load(set(sources.values())), sources)


@dataclass(frozen=True, kw_only=True)
class Generalize(Distribute):
    """As `Distribute`, and each block also fills the nodes between its own and the one before."""

    def needs(self, network: Network) -> Needs:
        highs, live = self.rising(network, self.to), network.live
        blocks = zip(live, np.searchsorted(highs, live).tolist(), strict=True)
        return {node: [live[block]] for node, block in blocks if block < len(highs)}


@dataclass(frozen=True, kw_only=True)
class Read(_Addressed):
    """Random access read: node i gets the block of node `to[i]`."""

    to: Any = field(
        default=None,
        metadata={"help": "the node that each reads, such as 2,6,none,2 (default: random)"},
    )

    def on(self, network: Network) -> Self:
        return replace(self, to=self.addresses(network, self.to)).reachable(network)

    def needs(self, network: Network) -> Needs:
        named = enumerate(self.addresses(network, self.to))
        return {node: [source] for node, source in named if source is not None}

    def sweeps(self, network: Network) -> int:
        return 2 * len(network.nodes).bit_length()

    def on_machine(self, machine: Machine) -> Holdings:
        return nassimi_sahni.read(machine, self.sources(machine.network))


@dataclass(frozen=True, kw_only=True)
class Write(_Addressed, TypedReduction):
    """Random access write: the block of node i goes to node `to[i]`.

    Blocks that collide are combined by `op`. Without one, that of the lowest node wins.
    """

    to: Any = field(
        default=None,
        metadata={"help": "the node that each writes to, such as 2,6,none,2 (default: random)"},
    )
    op: str | None = field(
        default=None,
        metadata={"help": f"for collisions: {', '.join(OPS)} (default: the lowest node wins)"},
    )

    def on(self, network: Network) -> Self:
        if self.op is not None and (not isinstance(self.op, str) or self.op not in OPS):
            raise unknown("op", str(self.op), OPS)
        task = super().on(network)
        return replace(task, to=self.addresses(network, self.to)).reachable(network)

    def needs(self, network: Network) -> Needs:
        writers = defaultdict(list)
        for node, target in enumerate(self.addresses(network, self.to)):
            if target is not None and (self.op or target not in writers):
                writers[target].append(node)
        return dict(writers)

    def sweeps(self, network: Network) -> int:
        most = max(map(len, self.needs(network).values()), default=0)
        return len(network.nodes).bit_length() + 2 * most

    def directly(self, builder: Builder, effort: int) -> Holdings:
        writers = self.needs(builder.network)
        if self.op and any(len(own) > 1 for own in writers.values()):
            return direct.write(builder, writers, self.operation(self.op))
        return super().directly(builder, effort)

    def on_machine(self, machine: Machine) -> Holdings:
        op = self.operation(self.op) if self.op else None
        return nassimi_sahni.write(machine, self.needs(machine.network), op)

    def reference(self, network: Network, data: Words) -> dict[int, Words]:
        both = partial(
            OPERATORS[self.operation(self.op or "or")].reference, width=network.options.width
        )
        return {node: reduce(both, data[list(own)]) for node, own in self.needs(network).items()}

    def verify(self, schedule: Schedule) -> None:
        """A min or an `or` of random words can hide a missing block, so count the blocks."""

        def together(op: OperatorName, a: Counter[int], b: Counter[int]) -> Counter[int]:
            return a + b

        found = follow(schedule, lambda block: Counter([block.endpoint]), together)
        for node, writers in self.needs(schedule.network).items():
            if found.get(node) != Counter(writers):
                name = schedule.network.endpoint_names[node]
                raise CheckError(f"node {name} does not get each block written to it exactly once")
