"""What the collectives share for long blocks: two algorithms, and a bound in cycles."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

from wormcast.collectives.base import BY_NAME, Collective, Estimate
from wormcast.collectives.ranking import WORK, Plans
from wormcast.planning.balance import plan, rings
from wormcast.planning.bandwidth import CycleBound, fewest_cycles, split_blocks
from wormcast.planning.bounds import Bound
from wormcast.planning.dispatch import around_any
from wormcast.planning.pieces.problem import Problem
from wormcast.planning.timetable import Timetable
from wormcast.schedule.model import Schedule
from wormcast.topology.network import Network

#: Blocks of so many flits are worth cutting into parts.
LONG = 32
#: Once a schedule is within this ratio of the bound, no other is planned to be compared with it.
_CLOSE = 1.03
#: `balanced` takes about so much longer than the bound.
_GAPS = 1.3

#: The last collective that was bounded on each network, as planning asks several times.
_BOUNDED: WeakKeyDictionary[Network, tuple[Collective, CycleBound]] = WeakKeyDictionary()


class Divisible(Collective):
    """A collective whose blocks can be cut into parts that each go their own way."""

    @abstractmethod
    def problem(self, network: Network) -> Problem:
        """Who takes part, and who gets which words."""

    def split_bound(self, problem: Problem) -> Bound:
        """The fewest steps of one flit, however the blocks are cut."""
        return split_blocks(problem)

    def cycle_bound(self, network: Network) -> CycleBound:
        """The fewest cycles for any algorithm, and what sets them."""
        if network not in _BOUNDED or _BOUNDED[network][0] != self:
            _BOUNDED[network] = self, fewest_cycles(self.problem(network))
        return _BOUNDED[network][1]

    def least_cycles(self, schedule: Schedule) -> int:
        return self.cycle_bound(schedule.network).cycles

    def facts(self, schedule: Schedule) -> dict[str, Any]:
        if self.flits == 1:
            return super().facts(schedule)
        cycles, reason, _ = self.cycle_bound(schedule.network)
        return super().facts(schedule) | {"bound_cycles": cycles, "bound_cycles_reason": reason}

    def is_cut(self, schedule: Schedule) -> bool:
        """Whether a schedule cuts some block into parts."""
        return self.flits > 1 and len(schedule.inputs) > len(self.problem(schedule.network).pieces)

    def long_algorithms(self, network: Network, effort: int, booked: Timetable | None) -> Plans:
        """They take any link that helps, so a group that shares the network does without them."""
        if self.flits < LONG:
            return {}
        problem = replace(self.problem(network), effort=effort)
        if len(problem.members) < (len(network.live) if booked else 0) or len(problem.members) < 2:
            return {}

        def balanced() -> Schedule:
            cycles = self.cycle_bound(network).cycles
            return plan.balanced(problem, cycles, self.split_bound(problem))

        plans: Plans = {"balanced": balanced}
        if rings.applies(problem):
            plans["rings"] = lambda: rings.rings(problem, self.split_bound(problem))
        return {name: around_any(booked, each) for name, each in plans.items()}

    def with_long(self, network: Network, others: dict[str, Estimate]) -> dict[str, Estimate]:
        """The estimates of the other algorithms, and of those for long blocks."""
        if self.flits < LONG:
            return others
        problem, cycles = self.problem(network), self.cycle_bound(network).cycles
        sends = sum(plan.sends_in(problem, piece) for piece in problem.pieces)
        if problem.op == "copy" and not problem.to_all:
            # The search for one path looks at much of the network.
            sends *= 1 + len(network.links) // 16
        known = {"balanced": Estimate(_GAPS * cycles, 2 * sends)}
        if len(problem.members) > 1 and rings.applies(problem):
            least, sends = rings.estimate(problem)
            known["rings"] = Estimate(least, sends / 2, least)
        known = {name: BY_NAME if (e.work or 0) > WORK else e for name, e in known.items()}
        close = int(_CLOSE * cycles)
        return {name: e._replace(least=max(e.least, close)) for name, e in (others | known).items()}
