"""The cut that sets a poll's bound, in words.

It is a cut over time, the dual of Ford and Fulkerson's flow: some links, each for a span of steps.
One step below the bound, more flits can arrive only by way of those than they have room for.
A plain cut, which parts those responses from the station at all times, is named if it will do.
"""

from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Sequence
from math import inf

import numpy as np

from wormcast.collectives.poll.over_time import Arc
from wormcast.collectives.poll.responses import as_problem
from wormcast.collectives.poll.station import Station
from wormcast.topology.graph import LinkKey
from wormcast.topology.names import counted

#: The links that are named.
_NAMED = 8


def explain(station: Station, behind: Sequence[int], steps: int) -> tuple[str, tuple[LinkKey, ...]]:
    """Why the responses from `behind` a cut cannot all arrive in `steps`, and that cut's links."""
    network, flits, routers = station.network, station.task.flits, set(behind)
    relaxed = _Relaxed(station, behind, steps)
    plain = relaxed.plain_cut()
    spans = plain or relaxed.cut()
    kind = "is a cut" if plain else "are bottlenecks at different times,"
    room = sum(relaxed.widths[arc] * len(span) for arc, span in spans.items())
    named = sorted(spans, key=lambda arc: -len(spans[arc]))[:_NAMED]
    together: dict[range, list[str]] = defaultdict(list)
    for arc in sorted(named, key=lambda arc: spans[arc].start):
        if arc == len(network.links):
            together[range(spans[arc].start - 1, spans[arc].stop - 1)].append(station.port_names)
        else:
            source, target = network.links[arc][:2]
            together[spans[arc]].append(f"{network.nodes[source]}>{network.nodes[target]}")
    parts = [
        f"{' or '.join(names)} in step" + (f"s {at[0]}-{at[-1]}" if at[1:] else f" {at[0]}")
        for at, names in together.items()
    ]
    parts += [counted(len(spans) - _NAMED, "other link")] * (len(spans) > _NAMED)
    late = [network.endpoint_names[e] for e in station.polled if network.endpoints[e] in routers]
    whose = (
        ", ".join(late) if len(late) <= 6 else f"{', '.join(late[:5])} and {len(late) - 5:,} more"
    )
    what = counted(relaxed.units, "response" if flits == 1 else "flit")
    reason = (
        f"to end by step {steps}, the {what} from {whose}"
        f" must each cross {', or '.join(parts)}, which {kind} with room for only {room:,}"
    )
    return reason, tuple(network.links[arc].key for arc in spans if arc < len(network.links))


class _Relaxed:
    """The responses' flow as a static circulation, which gains a unit for each that can arrive.

    The arcs are the links, then the station's ports, then those to and from a common source.
    """

    def __init__(self, station: Station, behind: Sequence[int], steps: int) -> None:
        problem, self.links = as_problem(station, station.query), len(station.network.links)
        self.back, self.sink = station.back, problem.sink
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

    def plain_cut(self) -> dict[int, range]:
        """The narrowest cut in space, if it is too narrow, and when each of its arcs is of use."""
        from ortools.graph.python.max_flow import SimpleMaxFlow

        onward: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for tail, head, transit, _ in self.arcs:
            # No response comes back from the station.
            if tail != self.end and (tail != self.sink or head == self.end):
                onward[tail].append((head, transit))
        first = _distances(onward, self.source)
        solver, spans, to_go = SimpleMaxFlow(), {}, [*self.back, -1, 0]
        for arc, (tail, head, transit, _) in enumerate(self.arcs):
            if tail in first and to_go[head] >= 0:
                room = self.units
                if arc < len(self.widths):
                    spans[arc] = range(first[tail], self.late - to_go[head] - transit)
                    room = self.widths[arc] * len(spans[arc])
                solver.add_arc_with_capacity(tail, head, room)
        solver.solve(self.source, self.end)
        if solver.optimal_flow() >= self.units:
            return {}
        near = set(solver.get_sink_side_min_cut())
        return {
            arc: span
            for arc, span in spans.items()
            if span and self.arcs[arc].tail not in near and self.arcs[arc].head in near
        }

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
        since = {node: self.late - far for node, far in _distances(into, self.end).items()}
        full = ((arc, self.arcs[arc]) for arc in narrow if not slacks[arc])
        spans = {arc: range(since[x.tail], since[x.head] - x.transit) for arc, x in full}
        return {arc: span for arc, span in spans.items() if span}


def _distances(moves: dict[int, list[tuple[int, int]]], start: int) -> dict[int, int]:
    """The least time to each node by moves of (node, time). Times may be negative."""
    found, queue = {start: 0}, deque([start])
    while queue:
        node = queue.popleft()
        for there, time in moves[node]:
            if found[node] + time < found.get(there, inf):
                found[there] = found[node] + time
                queue.append(there)
    return found
