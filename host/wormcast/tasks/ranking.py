"""Running an application's traffic on several networks, and putting them in order."""

from collections.abc import Sequence
from math import inf
from sys import float_info
from typing import NamedTuple

from wormcast.sweeps.figures import Point
from wormcast.sweeps.run import sweep
from wormcast.tasks.placed import Placed
from wormcast.tasks.relief import untangled

#: The length of every packet.
FLITS = 4
#: A run's cycles times the network's ports, which keeps it to about a second.
_WORK = 50_000_000
_FEWEST_CYCLES, _MOST_CYCLES = 10_000, 1_000_000


class Measured(NamedTuple):
    """A placement, and what its traffic did on the RTL."""

    placed: Placed
    #: The clock at which the traffic was offered.
    mhz: float
    point: Point
    #: The cost of the cheapest placement, which `placed` may have replaced.
    least_cost: float

    @property
    def interval(self) -> tuple[float, float]:
        """Where the mean latency lies, with 95% confidence. A saturated network's is infinite."""
        mean, half = self.point.latency_mean, self.point.latency_ci
        if self.point.saturated:
            return inf, inf
        if mean is None or half is None:
            # Too few packets came to tell more than that it is not saturated.
            return 0, float_info.max
        return mean - half, mean + half

    def beats(self, other: "Measured") -> bool:
        """Whether it is quicker by more than chance explains."""
        return self.interval[1] < other.interval[0]


def measure(placements: Sequence[Placed], seed: int = 0, effort: float = 1.0) -> list[Measured]:
    """Run each placement's traffic. One that shares links less takes its place, if it is quicker.

    All run at their own `clock`. Without one, all run at twice the least clock that any needs.
    """
    spare = 2 * max(placed.least_mhz for placed in placements)
    results = []
    for placed in placements:
        mhz = placed.clock or spare
        result = _run(placed, mhz, seed)
        other = untangled(placed, mhz, FLITS, seed, effort)
        if other is not placed and (rival := _run(other, mhz, seed)).beats(result):
            result = rival._replace(least_cost=placed.cost)
        results.append(result)
    return results


def _run(placed: Placed, mhz: float, seed: int) -> Measured:
    network, load = placed.network, min(1.0, placed.load_at(mhz))
    cycles = min(max(_WORK // _ports(placed), _FEWEST_CYCLES), _MOST_CYCLES)
    curve = sweep(
        network, traffic=placed.traffic, loads=[load], flits=FLITS, seed=seed, cycles=cycles
    )
    return Measured(placed, mhz, curve.points[0], placed.cost)


def _ports(placed: Placed) -> int:
    """The inputs of all routers."""
    return len(placed.network.links) + len(placed.network.endpoints)


def ranks(results: Sequence[Measured], luts: Sequence[int] = ()) -> dict[int, int]:
    """The rank of each result, by its position; the best comes first.

    Those that no other beats share the first rank, and so on with the rest. Chance has no say
    within a rank: the fewest `luts` come first, then the least cost, then the fewest ports.
    """

    def tiebreak(at: int) -> tuple[float, ...]:
        placed, _, point, least_cost = results[at]
        # Of those that are saturated, the best is the one that comes nearest to fitting.
        needs = placed.least_mhz if point.saturated else 0
        return needs, luts[at] if luts else 0, least_cost, _ports(placed)

    found: dict[int, int] = {}
    while rest := [at for at in range(len(results)) if at not in found]:
        unbeaten = [at for at in rest if not any(results[x].beats(results[at]) for x in rest)]
        found |= dict.fromkeys(sorted(unbeaten, key=tiebreak), len(found) + 1)
    return found
