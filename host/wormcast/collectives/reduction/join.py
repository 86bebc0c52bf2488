"""Reduction by joins: the words are combined in the routers up a tree, and forked down another.

Each member sends its block once and stores the result once, so one port is enough, and the time
is the block's length plus the way to the root and back. Through the endpoints' RAM, each word
would have to be received twice. Where there are links and joins for several trees, as in a fat
tree, each takes a lane and a part of the block.
"""

from collections.abc import Iterator, Sequence

from wormcast.collectives.base import Estimate
from wormcast.collectives.reduction.bounds import farthest_member
from wormcast.collectives.reduction.join_trees import JoinTree, disjoint_trees
from wormcast.planning.assembly import assembled
from wormcast.planning.bounds import Bound
from wormcast.planning.pieces.problem import Piece, Problem
from wormcast.planning.spanning import latency_of, shared
from wormcast.schedule.hops import along
from wormcast.schedule.model import Block, Ports, Schedule, Transfer
from wormcast.topology.names import counted

#: Another tree takes more hardware, so each must have so many flits to carry.
_WORTH = 16


def applies(problem: Problem) -> bool:
    """A join holds its links while it waits, so it cannot share a timetable."""
    able = len(problem.members) > 1 and problem.mutual and not problem.booked
    return able and bool(disjoint_trees(problem, 1))


def estimate(problem: Problem) -> Estimate:
    cycles, shares = _shared(problem)
    return Estimate(cycles, len(shares) * len(problem.network.nodes), cycles)


def bound(problem: Problem, ports: Ports) -> Bound:
    """A target's lanes take a step for each flit, once the farthest member's first is there."""
    distance, reason, _ = farthest_member(problem)
    lanes = max(problem.network.lanes(target, ports) for target in problem.pieces[0].targets)
    reason += f", which then stores {counted(problem.flits, 'flit')} on {counted(lanes, 'port')}"
    return Bound(max(1, distance) + (problem.flits - 1) // lanes, reason)


def join(problem: Problem) -> Schedule:
    (piece,), (_, shares) = problem.pieces, _shared(problem)
    parts, ports = piece.cut([flits for _, flits in shares]), len(shares)
    inputs, outputs, sent = list[Block](), list[Block](), list[Transfer]()
    for lane, ((tree, _), part) in enumerate(zip(shares, parts, strict=True)):
        inputs += given(problem, part)
        outputs += kept(problem, tree, part)
        lanes = [lane] * len(problem.network.endpoints) if ports > 1 else ()
        sent += transfers(problem, tree, part, lanes)
    least, network, task = bound(problem, ports), problem.network, problem.task
    return assembled(network, task, "join", ports, least, inputs, outputs, sent, "streaming")


def given(problem: Problem, part: Piece) -> Iterator[Block]:
    return (Block(f"{m}{part.suffix}", m, part.offset, part.flits) for m in problem.members)


def kept(problem: Problem, tree: JoinTree, part: Piece) -> Iterator[Block]:
    item = f"{problem.op}@{tree.root}"
    return (Block(item, target, part.place, part.flits) for target in part.targets)


def transfers(
    problem: Problem, tree: JoinTree, part: Piece, lanes: Sequence[int]
) -> Iterator[Transfer]:
    """Planned backwards from the root's join, so that each join's inputs arrive together.

    `lanes` may give the lane by which each endpoint sends and stores.
    """
    joins, planned = [(tree.root, 0, part.targets, tree.down)], []
    for site, step, targets, links in joins:
        items = []
        for source, joined, path in tree.joins[site]:
            leaves = step - max(1, latency_of(path))
            items.append(f"{problem.op}@{source}" if joined else f"{source}{part.suffix}")
            if joined:
                joins.append((source, leaves, (site,), path))
            else:
                own = Transfer(items[-1], leaves, source, (site,), ())
                planned.append((own._replace(lanes=(lanes[source], 0) if lanes else ()), path))
        made = Transfer(f"{problem.op}@{site}", step, site, targets, (), (), tuple(items))
        stores = (0, *(lanes[target] for target in targets)) if lanes and site == tree.root else ()
        planned.append((made._replace(op=problem.op, joined=True, lanes=stores), links))
    shift = 1 - min(transfer.step for transfer, _ in planned)
    return (t._replace(step=t.step + shift, hops=along(x, t.step + shift)) for t, x in planned)


def _shared(problem: Problem) -> tuple[int, Sequence[tuple[JoinTree, int]]]:
    """The cycles, and each tree with the flits that it can carry in that time."""
    network, flits = problem.network, problem.flits
    lanes = problem.fewest_lanes
    trees = disjoint_trees(problem, max(1, min(lanes, flits // _WORTH, problem.parts or lanes)))
    cycles, shares = shared(flits, [(t.latency(problem), network.pace(t.links)) for t in trees])
    return cycles, [(tree, share) for tree, share in zip(trees, shares, strict=True) if share]
