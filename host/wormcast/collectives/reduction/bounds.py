"""Lower bounds on the steps of a reduction that combines two items at a time, in the endpoints.

They hold however the blocks are split, and whichever other endpoints help.
"""

from collections.abc import Iterator
from heapq import heappop, heappush
from itertools import compress

import numpy as np

from wormcast.planning.bounds import Bound, cut_name, entering, sides, strongest
from wormcast.planning.pieces.problem import Problem
from wormcast.schedule.model import Ports
from wormcast.topology.names import counted


def bound(problem: Problem, ports: Ports) -> Bound:
    """The strongest of the bounds, in the `streaming` model: for one flit, that is `all-port`."""
    if len(problem.members) == 1:
        return Bound(0, "nothing to send")
    return strongest(*(_reducing if problem.op else _waiting)(problem, ports))


def farthest_member(problem: Problem) -> Bound:
    """The longest distance from a member to a target."""
    targets = [target for piece in problem.pieces for target in piece.targets]
    inward = problem.farthest[0] * np.isin(problem.members, targets)
    name = problem.network.endpoint_names[problem.members[inward.argmax()]]
    return Bound(int(inward.max()), f"the distance from the farthest member to node {name}")


def _waiting(problem: Problem, ports: Ports) -> Iterator[Bound]:
    """With k lanes, what an endpoint has heard of grows at most k + 1 times in a step."""
    network, count = problem.network, len(problem.members)
    yield farthest_member(problem)
    lanes, steps = max(network.lanes(e, ports) for e in network.live), 1
    while (lanes + 1) ** steps < count:
        steps += 1
    reason = f"each node must hear of {counted(count - 1, 'other')}, and with"
    reason += f" {counted(lanes, 'port')} the news spreads at most {lanes + 1}-fold in a step"
    yield Bound(steps, reason)


def _reducing(problem: Problem, ports: Ports) -> Iterator[Bound]:
    network, members, flits = problem.network, problem.members, problem.flits
    names, count, words = network.endpoint_names, len(members), flits * len(problem.pieces)
    # A word that arrives in step s holds at most 2 ** (s - 1) members' words.
    levels = (count - 1).bit_length() + 1
    farthest = dict(zip(members, problem.farthest[0].tolist(), strict=True))
    combined = f"the words of {count:,} nodes are combined two at a time, a level in each step"
    for target in (target for piece in problem.pieces for target in piece.targets):
        reason = f"the distance from the farthest member to node {names[target]}"
        if farthest[target] < levels:
            reason = combined
        if queue := (flits - 1) // (lanes := network.lanes(target, ports)):
            reason += f", and then node {names[target]} stores {flits:,} flits"
            reason += f" on {counted(lanes, 'port')}"
        yield Bound(max(farthest[target], levels) + queue, reason)

    if (slowed := _slowed(problem)) > levels:
        yield Bound(slowed, f"{combined}, but not while on a long link or in a switch")

    # Each word of a member's data must be read by one of its own sends.
    slowest = min(members, key=lambda member: network.lanes(member, ports))
    lanes = network.lanes(slowest, ports)
    reason = f"node {names[slowest]} sends {counted(words, 'flit')} on {counted(lanes, 'port')}"
    yield Bound(-(-words // lanes), reason)

    # For each word, one member's is stored as it is, count - 2 partial results, and the result.
    stores = words * (count - 1 + len(problem.pieces[0].targets))
    lanes = sum(network.lanes(e, ports) for e in network.live)
    reason = f"the nodes must store {stores:,} flits of partial and final results"
    yield Bound(-(-stores // lanes), f"{reason}, on {lanes:,} ports in all")

    # Each router with a member sends each word on, unless it is the only one that needs it.
    # For all to hear from all takes 2 (n - 1) one-way calls.
    routers = {network.endpoints[member] for member in members}
    if crossings := words * (len(routers) - 1) * (1 + problem.to_all):
        reason = f"flits must cross a link {counted(crossings, 'time')} in all,"
        reason += f" and the network has {counted(len(network.links), 'one-way link')}"
        yield Bound(-(-crossings // len(network.links)), reason)
        # A grid's narrowest cut is at a corner, whose lanes have been counted.
        if words > 1 and not network.grid:
            yield _cut(problem)


def _slowed(problem: Problem) -> int:
    """The levels of combining for the first target, where a path has steps with no endpoint.

    Count a member's word twice for each such step that it cannot avoid. What an item holds then
    at most doubles in a step, whether it is being combined or is on its way.
    """
    network = problem.network
    if network.grid:
        return 0
    stops = {network.endpoints[endpoint] for endpoint in network.live}
    wasted: dict[int, int] = {}
    heap = [(0, network.endpoints[problem.pieces[0].targets[0]])]
    while heap:
        steps, router = heappop(heap)
        if router not in wasted:
            wasted[router] = steps
            for source, _, _, latency in network.incoming[router]:
                heappush(heap, (steps + latency - (source in stops), source))
    count = sum(1 << wasted[network.endpoints[member]] for member in problem.members)
    return (count - 1).bit_length() + 1


def _cut(problem: Problem) -> Bound:
    """Each word that is wanted in a set of routers must enter it, if a member is outside."""
    network, sets = problem.network, sides(problem.network)
    place, inward = np.array(network.endpoints), entering(network.link_columns, sets)
    width = np.maximum(inward.sum(axis=1), 1)
    wanted = sets[:, place[[piece.targets for piece in problem.pieces]]].any(axis=2).sum(axis=1)
    words = wanted * problem.flits * ~sets[:, place[list(problem.members)]].all(axis=1)
    worst = (words / width).argmax()
    cut = tuple(link.key for link in compress(network.links, inward[worst]))
    reason = f"{words[worst]:,} flits must cross {cut_name(network, cut)}"
    return Bound(int(-(-words[worst] // width[worst])), reason, cut)
