"""Reduction along trees: each part of the data has its own, and its result forks in the routers."""

from collections import defaultdict
from collections.abc import Iterator
from math import log2

from wormcast.collectives.base import Estimate
from wormcast.collectives.reduction.bounds import bound
from wormcast.collectives.reduction.forest import Contribution, Forest, HubTrees, Style
from wormcast.planning.pieces.booking import Booking, Partial
from wormcast.planning.pieces.delivery import Delivery
from wormcast.planning.pieces.problem import Piece, Problem
from wormcast.planning.spanning import latency_of, shortest_tree
from wormcast.schedule.model import Schedule

#: For each unit of effort, the most parts of a piece, and the most branches in all their trees.
PARTS, _BRANCHES = 256, 16_384
#: Twice the parts need programs that are twice as long, so they must gain this share of the time.
_GAIN = 0.01
#: Prices are in cycles, so for parts of more flits than this they grow with the length.
_SHORT = 10


def trees(problem: Problem) -> Schedule:
    """The best of a few numbers of parts and prices."""
    tries = ((style, attempt(problem, style, seed)) for seed, style in enumerate(_styles(problem)))
    _, best = min(tries, key=lambda x: x[1].cycles * (1 + _GAIN * log2(x[0].parts)))
    return best.schedule("trees", bound(problem, best.ports))


def trees_estimate(problem: Problem) -> Estimate:
    """The way to a hub and back, with a stop at each level, and the queues at the bottleneck."""
    inward, outward = problem.farthest
    way = int(inward.max() if len(problem.pieces) > 1 else (inward + outward).min())
    levels = (len(problem.members) - 1).bit_length()
    least = bound(problem, problem.ports).steps
    latency = max(way, levels) + 1 + problem.stop * (levels + 1 if problem.op else levels / 2)
    queues = 1.4 * least + 0.7 * latency if problem.flits * len(problem.pieces) > 1 else 0
    branches = len(problem.members) * len(problem.pieces) * next(_styles(problem)).parts
    return Estimate(max(latency, queues), 2 * branches)


def flood(problem: Problem) -> Schedule:
    """A barrier with no hub, and so no stop: each member's signal forks to all the others."""
    booking, (piece,) = Booking(problem, problem.ports), problem.pieces
    network, routers = problem.network, [problem.network.endpoints[m] for m in problem.members]
    for _, member in sorted(zip(-problem.farthest[1], problem.members, strict=True)):
        tree = shortest_tree(network, network.endpoints[member], routers, problem.distances(member))
        Delivery(booking, piece, tree).send(booking.own(member, piece))
    return booking.schedule("flood", bound(problem, booking.ports))


def flood_estimate(problem: Problem) -> Estimate:
    count, lanes = len(problem.members), problem.fewest_lanes
    cycles = max(int(problem.farthest[0].max()), 1.2 * (count - 1) / lanes) + problem.stop
    return Estimate(cycles, count * len(problem.network.nodes))


def _styles(problem: Problem) -> Iterator[Style]:
    """From the finest parts to whole pieces, at one price after another, while the effort lasts."""
    # On a dense network, looking at the links is most of the work on a tree.
    size, pieces = max(len(problem.members), len(problem.network.links) // 16), len(problem.pieces)
    most = min(problem.effort * PARTS, problem.effort * _BRANCHES // (size * pieces))
    most = max(1, min(most, problem.parts or most, problem.flits))
    counts = dict.fromkeys(max(1, most >> shift) for shift in range(0, most.bit_length() + 1, 2))
    left = _BRANCHES * (problem.effort - 0.25)
    for turn in range(3 * problem.effort):
        for parts in counts:
            # Few trees cannot even out their load, so they should be shallow.
            weight = min(30, parts * pieces) * (1, 0.4, 3)[turn % 3]
            weight *= max(1, problem.flits // parts / _SHORT)
            cost = size * (parts * pieces + 8)
            if not turn or cost <= left:
                left -= cost
                yield Style(parts, weight)


def attempt(problem: Problem, style: Style, seed: int) -> Booking:
    """Book every part's way to its hub, and then fit the results into the gaps."""
    forest, booking = Forest(problem, style, seed), Booking(problem, problem.ports)
    gathered = []
    for row in zip(*(piece.split(style.parts) for piece in problem.pieces), strict=True):
        for part in row:
            grown = forest.grow(part)
            gathered.append((_gather(booking, part, grown), part, grown.outward))
    for result, part, tree in sorted(gathered, key=lambda each: each[0].ready):
        Delivery(booking, part, tree).send(result)
    return booking


def _gather(booking: Booking, piece: Piece, grown: HubTrees) -> Partial:
    """From the leaves to the hub. A member takes its children in the order of their coming."""
    children: dict[int, list[Contribution]] = defaultdict(list)
    for branch in grown.inward:
        children[branch.parent].append(branch)
    held: dict[int, Partial] = {}

    def arrival(branch: Contribution) -> int:
        return held[branch.child].ready + latency_of(branch.links)

    for member in (*(branch.child for branch in reversed(grown.inward)), grown.hub):
        held[member] = booking.own(member, piece)
        for child, _, links in sorted(children[member], key=arrival):
            held[member] = booking.join(held[member], held[child], links)
    return held[grown.hub]
