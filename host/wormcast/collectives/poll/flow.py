"""The optimal poll of any network, as a flow over time."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from operator import attrgetter

from wormcast.collectives.poll.joint import query_within
from wormcast.collectives.poll.over_time import Arc, Flow, Problem
from wormcast.collectives.poll.polling import polling
from wormcast.collectives.poll.station import Plan, Response, Station
from wormcast.collectives.poll.trees import best_tree
from wormcast.topology.network import Link

#: Past this many responses, a tree that meets the bound is worth looking for first.
_LARGE = 256


def flow(station: Station, effort: int) -> tuple[Plan, int]:
    """A minimum-cost flow in the time-expanded network at the least horizon, and the bound.

    A response may leave in the step after the query's shortest path reaches it, and keeps off
    the links that the query is on. Longer responses take the best of a tree, these paths, and
    the paths that need the fewest rounds of whole responses.
    """
    bound, flits = station.bound, station.task.flits
    plans = []
    if flits > 1 or len(station.polled) > _LARGE or not station.polled:
        plans.append(polling(station, best_tree(station, effort)))
        if station.end(plans[0]) > bound:
            bound = max(bound, _likely_cuts(station, plans[0]))
        if station.end(plans[0]) == bound:
            return plans[0], bound
    if flits == 1:
        return _exact(station, bound, effort)
    query = station.query
    problem = _problem(station, query)
    rounds = _in_rounds(station, problem)
    short, _, cut = _quickest(station, problem, problem.cut_bound([*problem.supply]), query)
    whole, _, narrow = _quickest(station, rounds, rounds.cut_bound([*problem.supply]), ())
    for order in (sorted(short, key=attrgetter("arrival")), sorted(whole, key=attrgetter("step"))):
        plans.append(Plan(query, station.queue(query, ((r.endpoint, r.path) for r in order))))
    bounds = [problem.cut_bound(routers, flits) - 1 for routers in (cut, narrow) if routers]
    return min(plans, key=station.end), max([bound, *bounds])


def _likely_cuts(station: Station, plan: Plan) -> int:
    """The bound from the routers beyond a few distances, and from a tree's slowest subtree."""
    problem, routers = _problem(station, station.query), station.network.endpoints
    last = max(plan.responses, key=attrgetter("arrival")).path[-1:]
    slowest = {routers[r.endpoint] for r in plan.responses if r.path[-1:] == last}
    cuts = (
        [router for router in among if station.back[router] >= far]
        for among in (problem.supply, slowest)
        for far in (0, 2, 3, 4, 6, 8, 12)
    )
    return max(problem.cut_bound(cut, station.task.flits) for cut in cuts if cut) - 1


def _exact(station: Station, least: int, effort: int) -> tuple[Plan, int]:
    """The cuts leave the query out. If it is what costs a step, try others, or prove none helps."""
    plan, bound = _behind(station, station.query, least)
    while (steps := station.end(plan)) > bound:
        query, impossible = query_within(station, steps - 1, effort)
        if impossible:
            return plan, steps
        if not query or station.end(other := _behind(station, query, bound)[0]) >= steps:
            break
        plan = other
    return plan, bound


def _behind(station: Station, query: Sequence[Link], least: int) -> tuple[Plan, int]:
    """The quickest responses to a given query, and the bound that their cuts prove."""
    responses, horizon, _ = _quickest(station, _problem(station, query), least + 1, query)
    return Plan(query, responses), horizon - 1


def _problem(station: Station, query: Sequence[Link]) -> Problem:
    """A unit is at a router in the step in which it can leave: the one after it arrives."""
    asked = station.asked(query)
    release = [asked.get(router, 0) for router in range(len(station.network.nodes))]
    # The station's neighbours on its own router hear in step 1, and their responses arrive in 2.
    release[station.router] = 3
    return Problem(
        arcs=[Arc(x.source, x.target, x.latency, x.latency) for x in station.network.links],
        sink=station.router,
        lanes=station.lanes,
        supply=Counter(station.routers),
        release=release,
        distance=station.back,
    )


def _in_rounds(station: Station, problem: Problem) -> Problem:
    """The problem in which a step is the length of a response, and paths take no time."""
    arrival = [
        leaves + max(0, far) for leaves, far in zip(problem.release, station.back, strict=True)
    ]
    first = min(arrival[router] for router in problem.supply)
    return replace(
        problem,
        arcs=[arc._replace(transit=0) for arc in problem.arcs],
        release=[max(0, step - first) // station.task.flits for step in arrival],
    )


def _quickest(
    station: Station, problem: Problem, horizon: int, query: Sequence[Link]
) -> tuple[list[Response], int, list[int]]:
    """Responses for the least horizon from `horizon` on, the bound on it, and the cut behind that.

    Each flow that falls short shows a cut, and the cut shows how much longer it will take.
    """
    links, bound, critical = station.network.links, horizon, list[int]()
    asked, taken = station.asked(query), set(query)
    busy = {arc: asked[link.source] for arc, link in enumerate(links) if link in taken}
    while True:
        attempt = Flow(problem, horizon, busy)
        if cut := attempt.fill():
            if (least := problem.cut_bound(cut)) > bound:
                bound, critical = least, cut
        else:
            units = [(r, time, [links[arc] for arc in arcs]) for r, time, arcs in attempt.paths()]
            # Only to dodge the query can a cheapest flow go round a loop, which no packet may.
            if all(len({r, *(x.target for x in path)}) > len(path) for r, _, path in units):
                break
        horizon = max(horizon + 1, bound)
    endpoints = sorted(station.polled, key=station.network.endpoints.__getitem__)
    responses = [
        Response(endpoint, time if path else time - 1, path)
        for endpoint, (_, time, path) in zip(endpoints, units, strict=True)
    ]
    return responses, bound, critical
