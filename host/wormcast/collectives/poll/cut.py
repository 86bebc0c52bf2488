"""The cut that sets a poll's bound, in words.

It is a cut over time, the dual of Ford and Fulkerson's flow: some links, each for a span of steps.
One step below the bound, more flits can arrive only by way of those than they have room for.
"""

from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Sequence
from math import inf

import numpy as np

from wormcast.collectives.poll.over_time import Arc
from wormcast.collectives.poll.responses import as_problem
from wormcast.collectives.poll.station import Station
from wormcast.collectives.slots.bounds import counted

#: The links that are named.
_NAMED = 8


def explain(station: Station, behind: Sequence[int], steps: int) -> str:
    """Why the responses of the routers `behind` a cut cannot all have arrived in `steps`."""
    network, flits = station.network, station.task.flits
    relaxed = _Relaxed(station, behind, steps)
    spans = relaxed.cut()
    room = sum(relaxed.widths[arc] * len(span) for arc, span in spans.items())
    together: dict[range, list[str]] = defaultdict(list)
    for arc in sorted(spans, key=lambda arc: -len(spans[arc]))[:_NAMED]:
        if arc == len(network.links):
            together[range(spans[arc].start - 1, spans[arc].stop - 1)].append(station.port_names)
        else:
            source, target = network.links[arc][:2]
            together[spans[arc]].append(f"{network.nodes[source]}>{network.nodes[target]}")
    parts = [
        f"{', '.join(names)} in step" + (f"s {at[0]}-{at[-1]}" if at[1:] else f" {at[0]}")
        for at, names in together.items()
    ]
    parts += [f"and {len(spans) - _NAMED:,} more"] * (len(spans) > _NAMED)
    what = counted(relaxed.units, "response" if flits == 1 else "flit")
    where = "; ".join(parts)
    return f"to end by step {steps}, {what} must cross a cut with room for {room:,}: {where}"


class _Relaxed:
    """The responses' flow as a static circulation, which gains a unit for each that can arrive.

    The arcs are the links, then the station's ports, then those to and from a common source.
    """

    def __init__(self, station: Station, behind: Sequence[int], steps: int) -> None:
        problem, self.links = as_problem(station, station.query), len(station.network.links)
        self.units = station.task.flits * sum(problem.supply[router] for router in behind)
        self.source, self.end = len(problem.release), len(problem.release) + 1
        #: A flit that arrives in a step is at the station in the next.
        self.late = steps + 2
        self.arcs = [
            *problem.arcs,
            Arc(problem.sink, self.end, 0, 0),
            Arc(self.end, self.source, -self.late, 0),
            *(Arc(self.source, router, problem.release[router], 0) for router in behind),
        ]
        self.widths = [1] * self.links + [station.lanes] * station.short_of_lanes

    def cut(self) -> dict[int, range]:
        """The times at which each arc is in the cut. It has as few arcs as will do, the longest."""
        spans = self._spans(range(len(self.widths)))
        longest = sorted(spans, key=lambda arc: -len(spans[arc]))
        count = bisect_left(
            range(len(longest)), True, key=lambda n: self._solve(longest[:n])[0] < self.units
        )
        return spans if count == len(longest) else self._spans(longest[:count])

    def _solve(self, narrow: Sequence[int]) -> tuple[int, list[int], list[int]]:
        """If only some arcs are `narrow`: the units that arrive, and each arc's flow and slack."""
        from ortools.graph.python.min_cost_flow import SimpleMinCostFlow

        solver, capacity = SimpleMinCostFlow(), np.full(len(self.arcs), self.units)
        capacity[list(narrow)] = [self.widths[arc] for arc in narrow]
        tails, heads, transits, _ = np.array(self.arcs).T
        arcs = solver.add_arcs_with_capacity_and_unit_cost(tails, heads, capacity, transits)
        solver.solve()
        flows = solver.flows(arcs)
        return -solver.optimal_cost(), flows.tolist(), (capacity - flows).tolist()

    def _spans(self, narrow: Sequence[int]) -> dict[int, range]:
        """A node is behind the cut from the time at which no spare way on is quick enough."""
        _, flows, slacks = self._solve(narrow)
        into: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for (tail, head, transit, _), flow, slack in zip(self.arcs, flows, slacks, strict=True):
            if slack:
                into[head].append((tail, transit))
            if flow:
                into[tail].append((head, -transit))
        since, queue = {self.end: self.late}, deque([self.end])
        while queue:
            node = queue.popleft()
            for before, transit in into[node]:
                if since[node] - transit > since.get(before, -inf):
                    since[before] = since[node] - transit
                    queue.append(before)
        full = ((arc, self.arcs[arc]) for arc in narrow if not slacks[arc])
        spans = {arc: range(since[x.tail], since[x.head] - x.transit) for arc, x in full}
        return {arc: span for arc, span in spans.items() if span}
