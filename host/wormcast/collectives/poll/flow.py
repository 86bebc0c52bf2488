"""The optimal poll of any network, as a flow over time.

Copy each link once for each step. A response may leave its node in any step after the query
arrives, each copy of a link carries one response, and the station takes in as many a step as it
has lanes. The optimum is the least horizon at which all responses get through. This covers
latencies, parallel and one-way links, faults, and routers with no endpoint or many.

1. A flow that falls short shows a set of nodes behind a cut. Ford and Fulkerson's formula gives
   the time that this set needs on its own, which is both a bound and the next horizon to try.
2. The flow has minimum cost, so responses take the fewest hops that the horizon allows. It keeps
   off each link in the step in which the query is on it.
3. If the query is what costs a step, as can happen on one-way links, an integer program finds a
   better tree for it or proves that there is none.
4. With over 256 responses, a tree comes first, then that tree with a flow for its first responses
   only. Either is optimal if it meets a bound, and the whole flow is solved only if neither does.

Longer responses stay whole. They take the best of a tree, the one-flit paths and, for up to 256
responses, the paths that need the fewest rounds of them.
"""

from collections.abc import Sequence
from dataclasses import replace
from operator import attrgetter
from typing import NamedTuple

from wormcast.collectives.poll.cut import explain
from wormcast.collectives.poll.joint import query_within
from wormcast.collectives.poll.over_time import Evacuation
from wormcast.collectives.poll.polling import polling
from wormcast.collectives.poll.responses import as_problem, in_rounds, quickest, taken_by, within
from wormcast.collectives.poll.station import Plan, Response, Station
from wormcast.collectives.poll.trees import best_tree
from wormcast.planning.bounds import Bound
from wormcast.schedule.hops import along
from wormcast.topology.names import counted
from wormcast.topology.network import Link

#: A flow of this many responses is quick. With more, a tree is tried first.
_FEW = 256
#: The responses times links of the largest flow, for each unit of effort.
_SIZE = 2**24


class CutBound(NamedTuple):
    """A bound, and the routers behind the cut that sets it: none, if the station's ports do."""

    steps: int
    behind: Sequence[int] = ()
    #: Those of the steps that are lost to the query.
    lost: int = 0

    def raised(self, problem: Evacuation, behind: Sequence[int], flits: int = 1) -> "CutBound":
        """This, or the bound from the responses of some routers if that is higher."""
        steps = problem.cut_bound(behind, flits) - 1 if behind else 0
        return CutBound(steps, behind) if steps > self.steps else self

    def bound(self, station: Station) -> Bound:
        _, reason, cut = station.bottleneck
        if self.behind:
            reason, cut = explain(station, self.behind, self.steps - self.lost - 1)
        if self.lost:
            reason += f"; and the query is in their way for {counted(self.lost, 'step')}"
        return Bound(self.steps, reason, cut)


def flow(station: Station, effort: int) -> tuple[Plan, CutBound]:
    """A minimum-cost flow in the time-expanded network at the least horizon, and the bound.

    A response may leave in the step after the query's shortest path reaches it, and keeps off
    the links that the query is on.
    """
    bound, flits, count = CutBound(station.bound), station.task.flits, len(station.polled)
    if flits == 1 and 0 < count <= _FEW:
        return _exact(station, bound, effort)
    plan = polling(station, best_tree(station, effort))
    if station.end(plan) > bound.steps:
        bound = _likely_cuts(station, plan, bound)
    if station.end(plan) > bound.steps and flits == 1:
        plan, bound = _with_flow_first(station, plan, bound)
    too_large = count > _FEW and count * len(station.network.links) > _SIZE * effort
    if station.end(plan) == bound.steps or too_large:
        return plan, bound
    return _exact(station, bound, effort) if flits == 1 else _long(station, plan, bound, effort)


def _exact(station: Station, least: CutBound, effort: int) -> tuple[Plan, CutBound]:
    """The cuts leave the query out. If it is what costs a step, try others, or prove none helps."""

    def behind(query: Sequence[Link], least: CutBound) -> tuple[Plan, CutBound]:
        problem = as_problem(station, query)
        responses, horizon, cut = quickest(station, problem, least.steps + 1, query)
        return Plan(query, responses), CutBound(horizon - 1, cut) if cut else least

    plan, bound = behind(station.query, least)
    while (steps := station.end(plan)) > bound.steps:
        query, impossible = query_within(station, steps - 1, effort)
        if impossible:
            return plan, CutBound(steps, bound.behind, lost=steps - bound.steps)
        if not query or station.end(other := behind(query, bound)[0]) >= steps:
            break
        plan = other
    return plan, bound


def _long(station: Station, tree: Plan, bound: CutBound, effort: int) -> tuple[Plan, CutBound]:
    """The best of a tree, the paths for one flit, and those for the fewest rounds of responses."""
    flits, few = station.task.flits, len(station.polled) <= _FEW
    if not few and station.end(tree) - bound.steps < flits:
        return tree, bound
    query, short = flow(Station(station.network, replace(station.task, flits=1)), effort)[0]
    orders = [sorted(short, key=attrgetter("arrival"))]
    if few:
        problem = as_problem(station, station.query)
        rounds = in_rounds(station, problem)
        whole, _, cut = quickest(station, rounds, rounds.cut_bound([*problem.supply]), ())
        orders.append(sorted(whole, key=attrgetter("step")))
        bound = bound.raised(problem, cut, flits)
    paths = ([(response.endpoint, response.path) for response in order] for order in orders)
    plans = (Plan(query, station.queue(query, order)) for order in paths)
    return min(tree, *plans, key=station.end), bound


def _likely_cuts(station: Station, tree: Plan, bound: CutBound) -> CutBound:
    """The bound from the routers beyond a few distances, and from a tree's slowest subtree."""
    problem, routers = as_problem(station, station.query), station.network.endpoints
    last = max(tree.responses, key=attrgetter("arrival")).path[-1:]
    slowest = {routers[r.endpoint] for r in tree.responses if r.path[-1:] == last}
    for among in (problem.supply, slowest):
        for far in (0, 2, 3, 4, 6, 8, 12):
            behind = [router for router in among if station.back[router] >= far]
            bound = bound.raised(problem, behind, station.task.flits)
    return bound


def _with_flow_first(station: Station, tree: Plan, bound: CutBound) -> tuple[Plan, CutBound]:
    """A balanced tree loses its steps at the start, while the station's links wait for responses.

    So move each subtree's responses to end at the bound, and find a flow for the first few.
    """
    query = station.query
    if station.short_of_lanes:
        return tree, bound
    problem, horizon = as_problem(station, query), 3 + _FEW // station.lanes
    ends = {r.path[-1]: r.arrival for r in sorted(tree.responses, key=attrgetter("arrival"))}
    reach = max(horizon, *problem.release)
    while horizon < bound.steps < station.end(tree):
        taken, kept, first = taken_by(station, query), list[Response](), []
        for response in tree.responses:
            moved = response._replace(step=response.step + bound.steps - ends[response.path[-1]])
            if moved.arrival < horizon:
                first.append(response.endpoint)
                continue
            if moved.step < problem.release[moved.path[0].source]:
                return tree, bound
            kept.append(moved)
            hops = along(moved.path, moved.step) if moved.step <= reach else ()
            for link, hop in zip(moved.path, hops, strict=False):
                if taken.setdefault(link, 0) >> hop.step & 1:
                    return tree, bound
                taken[link] |= 1 << hop.step
        if len(first) > 2 * _FEW:
            break
        responses, cut = within(station, problem, first, horizon, taken)
        if responses is not None:
            return Plan(query, responses + kept), bound
        least = bound.raised(problem, [*{*cut, *(r.path[0].source for r in kept)}])
        if least == bound:
            break
        bound = least
    return tree, bound
