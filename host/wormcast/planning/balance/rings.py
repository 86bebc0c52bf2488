"""The `rings` algorithm: a ring for each lane, with no link in common, and a share of the words.

Where every link and lane is needed all the time, as on a torus, trees of many shapes leave gaps
between them. Parts that follow each other round a ring leave none.
"""

from bisect import bisect_left
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from wormcast.planning.balance.closing import scheduled
from wormcast.planning.balance.growth import Limb, PartTrees
from wormcast.planning.balance.sends import Sends
from wormcast.planning.balance.tours import is_balanced, tours
from wormcast.planning.bandwidth import connectivity
from wormcast.planning.bounds import Bound
from wormcast.planning.pieces.problem import Piece, Problem
from wormcast.schedule.model import Schedule
from wormcast.topology.network import Network

#: For each unit of effort, an allreduce has no more hubs than take about so many sends.
_SENDS = 8_200


class _Stop(NamedTuple):
    """A member of a ring, and the numbers of the links from it to the next."""

    member: int
    onward: tuple[int, ...]


def applies(problem: Problem) -> bool:
    """A ring takes each word past every member, so all must add to it, or all must want it."""
    count = len(problem.members)
    copies = (piece for piece in problem.pieces if piece.source is not None)
    for_all = all(len({piece.source, *piece.targets}) == count > 2 for piece in copies)
    return for_all and problem.mutual and is_balanced(problem.network)


def estimate(problem: Problem) -> tuple[int, int]:
    """The cycles if a ring is found for every lane, and the sends."""
    members, count, stop = len(problem.members), most_rings(problem), problem.stop
    turns = members * (problem.pieces[0].source is None) + (members - 1) * problem.to_all
    starts = len(problem.pieces) * (
        members if _has_gray_codes(problem) and _shared(problem) else hubs(problem, count)
    )
    words = sum(piece.flits for piece in problem.pieces) / count
    if starts == 1 and not _shared(problem):
        return int(words) + turns * stop, count * turns
    pace = max(problem.network.periods.values(), default=1)
    return max(int(pace * words * turns / members), turns * stop), count * starts * turns


def hubs(problem: Problem, count: int) -> int:
    """The members at which a ring starts a share of each piece, if there are `count` rings."""
    members = len(problem.members)
    most = max(2, _SENDS * problem.effort // (2 * members * count))
    return min(members, most, (problem.parts or problem.flits) // count) if _shared(problem) else 1


def _shared(problem: Problem) -> bool:
    """Whether all get the same combination, so that any member can be a hub."""
    return problem.to_all and problem.pieces[0].source is None


def most_rings(problem: Problem) -> int:
    """Each ring takes a lane at every member, and a link across every cut."""
    lanes = problem.fewest_lanes
    homes = [problem.network.endpoints[member] for member in problem.members]
    return min(lanes, problem.parts or lanes, connectivity(problem.network, homes) or lanes)


def rings(problem: Problem, least: Bound) -> Schedule:
    network, count = problem.network, most_rings(problem)
    if _has_gray_codes(problem):
        starts = len(problem.members) if _shared(problem) else 1
        planned = _in_turns(problem, count, starts, partial(_gray_code, network))
    else:
        routers = {network.endpoints[member] for member in problem.members}
        planned = round_tours(problem, tours(network, routers, count, problem.effort))
    return scheduled("rings", *planned, least)


def round_tours(problem: Problem, walks: list[list[int]]) -> tuple[Sends, list[int]]:
    """The sends and their order, on a lane for each of some closed walks past the members."""
    found = [_ring(problem, tour) for tour in walks]
    return _in_turns(problem, len(found), hubs(problem, len(found)), lambda lane, _: found[lane])


def _in_turns(
    problem: Problem, count: int, starts: int, ring_of: Callable[[int, int], list[_Stop]]
) -> tuple[Sends, list[int]]:
    """`ring_of` gives the ring for a lane and a hub. All parts go one stop on in each turn."""
    parts, trees, lanes = [], [], []
    firsts = [ring_of(lane, problem.members[0]) for lane in range(count)]
    for piece in problem.pieces:
        for number, part in enumerate(piece.split(count * starts)):
            rank, lane = divmod(number, count)
            hub = part.targets[0] if part.source is None else part.source
            if starts > 1:
                hub = firsts[lane][rank * len(problem.members) // starts].member
            parts.append(part)
            trees.append(_chains(problem, part, ring_of(lane, hub), hub))
            lanes.append(lane)
    sends = Sends(problem, parts, trees, lanes)
    turns: list[int] = []
    for send in sends.sends:
        turns.append(1 + max([turns[writer] for writer in send.source.writers], default=0))
    return sends, sorted(range(len(turns)), key=turns.__getitem__)


def _has_gray_codes(problem: Problem) -> bool:
    """Whether every node of a hypercube, or of a torus with equal sides, can be a hub."""
    network, grid = problem.network, problem.network.grid
    if not grid or len(set(grid.sides)) > 1 or network.periods:
        return False
    starts = len(problem.members) if _shared(problem) and not problem.parts else len(problem.pieces)
    return (grid.wrap or grid.sides[0] == 2) and starts == len(network.nodes)


def _gray_code(network: Network, lane: int, node: int) -> list[_Stop]:
    """A ring that starts from a node, and looks the same from whichever it starts.

    Each lane turns the code's dimensions in another way. So in every turn, each lane's parts all go
    in one direction, which is not that of another lane.
    """
    assert network.grid
    side, dimensions, stops = network.grid.sides[0], len(network.grid.sides), []
    for move in range(1, side**dimensions + 1):
        # It goes along the dimension of its number's lowest digit that is not 0.
        digit = max(d for d in range(dimensions) if move % side**d == 0)
        stride = side ** ((digit + lane) % dimensions)
        place = node // stride % side
        onward = node + stride * ((place + (1 if lane < dimensions else -1)) % side - place)
        stops.append(_Stop(node, (bisect_left(network.links, (node, onward)),)))
        node = onward
    return stops


def _ring(problem: Problem, tour: list[int]) -> list[_Stop]:
    """The members in the order in which a tour first meets them, with its loops left out."""
    network, waiting = problem.network, dict[int, list[int]]()
    for member in problem.members:
        waiting.setdefault(network.endpoints[member], []).append(member)
    members = waiting.pop(min(waiting))
    paths: list[list[int]] = [[] for _ in members]
    for number in tour:
        router, path = network.links[number].target, paths[-1]
        path.append(number)
        passed = [network.links[link].source for link in path]
        if router in passed:
            del path[passed.index(router) :]
        members += (here := waiting.pop(router, []))
        paths += [[] for _ in here]
    return [_Stop(member, tuple(path)) for member, path in zip(members, paths, strict=True)]


def _chains(problem: Problem, part: Piece, ring: list[_Stop], hub: int) -> PartTrees:
    """Once round the ring to the hub, if there is something to combine, and on to the targets."""
    place = [stop.member for stop in ring].index(hub)
    # A lone root starts the chain instead, so that it does not store each word twice.
    place -= part.source is None and len(problem.pieces) == len(part.targets) == 1
    stops = ring[place:] + ring[:place]
    edges = list(zip(stops, [*stops[1:], stops[0]], strict=True))
    inward = [Limb(b.member, (a.member,), a.onward) for a, b in edges[:0:-1]]
    outward = [Limb(a.member, (b.member,), a.onward) for a, b in edges[:-1]]
    if not problem.to_all:
        outward = outward[: stops[0].member != hub]
    return PartTrees(stops[0].member, inward if part.source is None else [], outward)
