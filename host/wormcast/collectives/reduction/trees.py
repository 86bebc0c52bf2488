"""Reduction along trees: each part of the data has its own, and its result forks in the routers."""

from collections import defaultdict

from wormcast.collectives.reduction.booking import Booking, Partial
from wormcast.collectives.reduction.bounds import bound
from wormcast.collectives.reduction.forest import Branch, Forest, Style, Trees
from wormcast.collectives.reduction.problem import Piece, Problem
from wormcast.schedule.model import Schedule
from wormcast.topology.network import Link


def trees(problem: Problem) -> Schedule:
    parts = max(1, min(problem.flits // 4, 4096 // len(problem.members)) // len(problem.pieces))
    weight = 40 * (parts * len(problem.pieces) > 1)
    return attempt(problem, Style(parts, weight), 0).schedule("trees")


def trees_estimate(problem: Problem, stop: int) -> float:
    return 1.5 * bound(problem, problem.ports).steps + stop * len(problem.members).bit_length()


def attempt(problem: Problem, style: Style, seed: int, passes: int = 1) -> Booking:
    forest, booking = Forest(problem, style, seed), Booking(problem, problem.ports)
    parts = [
        part
        for row in zip(*(p.split(style.parts) for p in problem.pieces), strict=True)
        for part in row
    ]
    grown: dict[int, Trees] = {}
    for _ in range(passes):
        for n, part in enumerate(parts):
            if n in grown:
                forest.charge(part, grown[n], -1)
            grown[n] = forest.grow(part)
            forest.charge(part, grown[n])
    for n, part in enumerate(parts):
        _deliver(booking, part, _gather(booking, part, grown[n]), grown[n].outward)
    return booking


def _gather(booking: Booking, piece: Piece, grown: Trees) -> Partial:
    """From the leaves to the hub. A member takes its children in the order of their coming."""
    children: dict[int, list[Branch]] = defaultdict(list)
    for branch in grown.inward:
        children[branch.parent].append(branch)
    held: dict[int, Partial] = {}

    def arrival(branch: Branch) -> int:
        return held[branch.child].ready + sum(link.latency for link in branch.links)

    for member in (*(branch.child for branch in reversed(grown.inward)), grown.hub):
        held[member] = booking.own(member, piece)
        for child, _, links in sorted(children[member], key=arrival):
            held[member] = booking.join(held[member], held[child], links)
    return held[grown.hub]


def _deliver(booking: Booking, piece: Piece, result: Partial, tree: list[Link]) -> None:
    """Send the result down a tree. Where a branch is busy, the last to get it sends it on later."""
    routers, hub, flits = booking.routers, result.endpoint, piece.flits
    entering = {link.target: link for link in tree}
    leaving: dict[int, list[Link]] = defaultdict(list)
    for link in tree:
        leaving[link.source].append(link)
    waiting: dict[int, list[int]] = defaultdict(list)
    for target in piece.targets:
        if target == hub and not booking.pending(result):
            booking.keep(result, piece)
        else:
            waiting[routers[target]].append(target)
    holders = {routers[hub]: result}
    # The hub's own copy is the least urgent.
    for router in (*entering, routers[hub]):
        while waiting[router]:
            start, path = router, []
            while start not in holders:
                path.insert(0, entering[start])
                start = path[0].source
            partial = holders[start]
            cycle, lane, targets = booking.fit(partial, {waiting[router][0]: None}, path)

            depth, reached = {start: 0}, [start]
            for here in reached:
                for target in waiting[here]:
                    if (store := booking.free_lane(target, cycle, depth[here], flits)) is not None:
                        targets[target] = store
                if here != start and waiting[here] and targets.keys().isdisjoint(waiting[here]):
                    continue
                for link in leaving[here]:
                    free = booking.link_is_free(link, cycle + depth[here], flits)
                    if free and link.target not in holders:
                        depth[link.target] = depth[here] + link.latency
                        reached.append(link.target)

            used = {routers[target] for target in targets}
            for here in reversed(reached[1:]):
                if here in used:
                    used.add(entering[here].source)
            links = [entering[here] for here in reached[1:] if here in used]
            for arrived in booking.book(partial, cycle, lane, targets, links):
                booking.keep(arrived, piece)
                waiting[routers[arrived.endpoint]].remove(arrived.endpoint)
                holders.setdefault(routers[arrived.endpoint], arrived)
