"""Reducescatter as an allgather that runs backwards.

Each block's tree out of a member is that member's tree in. Where the allgather keeps every lane
busy with chains, as round a mesh's Hamiltonian cycle, so does this, with one step more for the last
combination.
"""

from wormcast.collectives.base import Estimate
from wormcast.collectives.exchange.allgather import allgather_trees
from wormcast.collectives.exchange.rings import two_way
from wormcast.collectives.reduction.bounds import bound
from wormcast.planning.hamiltonian import hamiltonian_cycle
from wormcast.planning.pieces.booking import Booking
from wormcast.planning.pieces.problem import Problem
from wormcast.planning.timetable import Timetable
from wormcast.schedule.model import Schedule

#: Trees that branch take about so much longer, as a node sends itself a sum for each further child.
_BRANCHING = 2


def applies(problem: Problem) -> bool:
    return len(problem.members) > 1 and two_way(problem.network)


def estimate(problem: Problem) -> Estimate:
    """A block's chain may be as long as the allgather, and has a stop in each step."""
    network, stop, lanes = problem.network, problem.stop, problem.fewest_lanes
    chain = ((len(problem.members) - 1) / lanes + 1) * (1 + stop)
    busy = max(chain, bound(problem, problem.ports).steps + problem.flits)
    whole = network.grid and len(problem.members) == len(network.nodes)
    chains = whole and (network.family in ("ring", "line") or hamiltonian_cycle(network))
    cycles = busy * (1 if chains and lanes <= 2 else _BRANCHING) + stop
    return Estimate(cycles, 2 * len(problem.members) * len(network.nodes))


def mirrored(problem: Problem) -> Schedule:
    network, members = problem.network, problem.members
    booking = Booking(problem, problem.ports)
    pieces = {str(piece.targets[0]): piece for piece in problem.pieces}
    held = {(item, m): booking.own(m, piece) for item, piece in pieces.items() for m in members}
    # Where there are fewer parallel links one way, the first of them stands in.
    links = {link.key: link for link in network.links}
    for edge in reversed(allgather_trees(Timetable(network), members, problem.effort)[0]):
        path = [
            links.get((hop.target, hop.source, hop.parallel)) or links[hop.target, hop.source, 0]
            for hop in reversed(edge.hops)
        ]
        parent, child = (edge.item, edge.source), (edge.item, edge.targets[0])
        held[parent] = booking.join(held[parent], held[child], path)
    for item, piece in pieces.items():
        booking.keep(held[item, piece.targets[0]], piece)
    return booking.schedule("mirrored", bound(problem, booking.ports))
