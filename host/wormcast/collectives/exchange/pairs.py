"""All-to-all, gather, scatter and permute, in which each block has one target."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import ClassVar, Self

import numpy as np

from wormcast import limits
from wormcast.collectives.base import Estimate, Rooted, Words, stacked
from wormcast.collectives.exchange.members import Among, Reservable
from wormcast.collectives.exchange.moves import Move, Moves
from wormcast.collectives.exchange.sliced import sliced
from wormcast.collectives.exchange.unequal import Counted
from wormcast.collectives.long import Divisible
from wormcast.collectives.ranking import Plans
from wormcast.collectives.typed import Typed
from wormcast.planning.pieces.problem import Piece, Problem
from wormcast.planning.timetable import Timetable
from wormcast.schedule.model import Schedule
from wormcast.topology.network import Network, Nodes
from wormcast.topology.reach import require_few_hops, require_permutation

#: An all-to-all is sliced if its blocks are of these lengths, with at most so many flits in all.
_SLICED_FLITS, _SLICES = range(8, 65), 1 << 16
#: Whole blocks of such lengths take about so much longer than the bound.
_WHOLE = 1.1


class _Moving(Divisible, Typed):
    """A collective that is a list of moves."""

    #: The name of the algorithm that sends them in order.
    baseline: ClassVar[str]
    wordwise = True

    @abstractmethod
    def moves(self, network: Network) -> list[Move]:
        """Every block, in the order in which the baseline sends them."""

    def algorithms(self, network: Network, effort: int, booked: Timetable | None = None) -> Plans:
        return {
            "packed": lambda: self._all(network, booked).packed(effort),
            self.baseline: lambda: self._all(network, booked).routed(self.baseline),
            **self.long_algorithms(network, effort, booked),
        }

    def estimates(self, network: Network) -> dict[str, Estimate]:
        return self.with_long(network, dict.fromkeys(["packed", self.baseline], Estimate()))

    def problem(self, network: Network) -> Problem:
        moves, flits = self.moves(network), self.flits
        members = tuple(sorted({end for move in moves for end in (move.source, move.target)}))
        pieces = [
            Piece(
                item.removeprefix(str(source)), taken * flits, stored * flits, flits, (to,), source
            )
            for item, source, to, taken, stored in moves
        ]
        return Problem(network, self, members, pieces, "copy")

    def bound(self, schedule: Schedule) -> int:
        if self.is_cut(schedule):
            return self.split_bound(self.problem(schedule.network)).steps
        return self._all(schedule.network).demand.bound(schedule.ports).steps

    def _all(self, network: Network, booked: Timetable | None = None) -> Moves:
        return Moves(network, self, self.moves(network), booked)


@dataclass(frozen=True, kw_only=True)
class AllToAll(Among, _Moving, Counted):
    """Each node sends a different block to each of the others.

    Data is (endpoints, members, flits), and so is the result: block j of member i becomes block i
    of member j.
    """

    baseline = "pairwise"
    pairwise = True

    def algorithms(self, network: Network, effort: int, booked: Timetable | None = None) -> Plans:
        members = self.members(network)
        require_few_hops(network, "an all-to-all", members, members, limits.EXCHANGE_HOPS)
        choices = super().algorithms(network, effort, booked)
        if self._can_slice(network) and booked is None:
            choices["sliced"] = partial(self._sliced, network, effort)
        return choices

    def estimates(self, network: Network) -> dict[str, Estimate]:
        known = super().estimates(network)
        if self._can_slice(network):
            least = self.flits * self.split_bound(self.with_flits(1).problem(network)).steps
            whole = self.cycle_bound(network).cycles
            known["packed"] = Estimate(_WHOLE * whole, least=whole)
            known["sliced"] = Estimate(least, 0, least)
        return known

    def _can_slice(self, network: Network) -> bool:
        pairs = len(self.members(network)) ** 2
        return self.flits in _SLICED_FLITS and 1 < pairs <= _SLICES // self.flits

    def _sliced(self, network: Network, effort: int) -> Schedule:
        short = self.with_flits(1).algorithms(network, effort)["packed"]()
        return sliced(short, self, self.split_bound(self.problem(network)))

    def moves(self, network: Network) -> list[Move]:
        members = self.members(network)
        count = len(members)
        swaps = count.bit_count() == 1
        return [
            Move(f"{members[i]}>{members[j]}", members[i], members[j], j, i)
            for turn in range(count)
            for i in range(count)
            for j in [i ^ turn if swaps else (i + turn) % count]
        ]

    def shape(self, network: Network) -> tuple[int, ...]:
        return len(network.endpoints), len(self.members(network)), self.flits

    def reference(self, network: Network, data: Words) -> dict[int, Words]:
        members = list(self.members(network))
        return {member: data[members, rank].ravel() for rank, member in enumerate(members)}


class _Star(Rooted, _Moving, Counted):
    baseline = "linear"

    def ranks(self, network: Network) -> tuple[int, list[int]]:
        """The root, and all the members in the order of their blocks."""
        root, others = self.members(network)
        return root, sorted([root, *others])


@dataclass(frozen=True, kw_only=True)
class Gather(_Star):
    """Each node sends its block to the root.

    Data is (endpoints, flits). The result is (members, flits), as the root holds it.
    """

    inward = True

    def algorithms(self, network: Network, effort: int, booked: Timetable | None = None) -> Plans:
        root, members = self.ranks(network)
        require_few_hops(network, "a gather", members, [root], limits.EXCHANGE_HOPS)
        return super().algorithms(network, effort, booked)

    def moves(self, network: Network) -> list[Move]:
        root, members = self.ranks(network)
        return [Move(str(member), member, root, 0, rank) for rank, member in enumerate(members)]

    def reference(self, network: Network, data: Words) -> dict[int, Words]:
        root, members = self.ranks(network)
        return {root: data[members].ravel()}

    def result(self, network: Network, data: Words, rows: Mapping[int, Words]) -> Words:
        return np.reshape(rows[network.endpoint(self.root)], (-1, self.flits))


@dataclass(frozen=True, kw_only=True)
class Scatter(_Star):
    """The root sends a different block to each node.

    Data is (members, flits), or (endpoints, members, flits) of which only the root's row is read.
    The result is (endpoints, flits).
    """

    def moves(self, network: Network) -> list[Move]:
        root, members = self.ranks(network)
        return [Move(f"{root}>{member}", root, member, rank) for rank, member in enumerate(members)]

    def shape(self, network: Network) -> tuple[int, ...]:
        return len(network.endpoints), len(self.ranks(network)[1]), self.flits

    def given(self, network: Network, data: Words) -> Words:
        shape = self.shape(network)
        return np.broadcast_to(data, shape) if np.shape(data) == shape[1:] else data

    def reference(self, network: Network, data: Words) -> dict[int, Words]:
        root, members = self.ranks(network)
        return dict(zip(members, data[root], strict=True))

    def result(self, network: Network, data: Words, rows: Mapping[int, Words]) -> Words:
        return stacked(data, rows, (self.flits,))


@dataclass(frozen=True, kw_only=True)
class Permute(Reservable, _Moving):
    """Each node sends its block to a different node.

    Data and result are (endpoints, flits): row i becomes row `to[i]`. A node that sends nothing,
    as a failed one must, is its own destination.
    """

    baseline = "routed"

    to: Nodes | None = field(
        default=None,
        metadata={"help": "each node's destination, such as 1,0,3,2 (default: random)"},
    )
    seed: int = field(default=0, metadata={"help": "chooses the random permutation"})

    def on(self, network: Network) -> Self:
        task = replace(self, seed=limits.within("seed", self.seed, limits.SEED, 0))
        require_permutation(network, to := task.destinations(network))
        return replace(task, to=to)

    def destinations(self, network: Network) -> tuple[int, ...]:
        """Where each endpoint's block goes."""
        if self.to is not None:
            return network.endpoint_list(self.to, repeats=True)
        to, live = np.arange(len(network.endpoints)), list(network.live)
        to[live] = np.random.default_rng(self.seed).permutation(live)
        return tuple(to.tolist())

    def moves(self, network: Network) -> list[Move]:
        to = self.destinations(network)
        return [Move(f"{source}>{to[source]}", source, to[source]) for source in network.live]

    def algorithms(self, network: Network, effort: int, booked: Timetable | None = None) -> Plans:
        choices = super().algorithms(network, effort, booked)
        if self.circuits:
            choices.pop("balanced", None)
        if network.stages and network.regular:
            return {"passes": lambda: self._all(network, booked).passes(), **choices}
        return choices

    def reference(self, network: Network, data: Words) -> dict[int, Words]:
        to = self.destinations(network)
        return {to[source]: data[source] for source in network.live}

    def result(self, network: Network, data: Words, rows: Mapping[int, Words]) -> Words:
        return stacked(data, rows, (self.flits,))
