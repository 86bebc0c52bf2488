"""Allreduce on a mesh by joins on one lane and, on links that they leave, a ring on another.

A tree of joins carries a word in every cycle, but a router has only one join. Its ways up and down
take little more than half of a mesh's links. That leaves room for a ring, which adds half a word.
"""

import random
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import islice

from wormcast.collectives.base import Estimate
from wormcast.collectives.reduction import join
from wormcast.collectives.reduction.join_trees import JoinTree, joins_along
from wormcast.planning.assembly import assembled
from wormcast.planning.balance import rings
from wormcast.planning.balance.closing import closed_up
from wormcast.planning.hamiltonian import hamiltonian_cycle
from wormcast.planning.pieces.problem import Problem
from wormcast.schedule.model import Schedule
from wormcast.topology.network import Link, Network

#: For each unit of effort, so many cycles are tried, each so many swaps from the one before.
_CYCLES, _SWAPS = 12, 40
#: The search for the trees makes at most so many moves for each router.
_MOVES = 400
#: The chance that it keeps a move that makes the trees share a link, or a router's way longer.
_SHARING, _LONGER = 0.002, 0.8


def applies(problem: Problem) -> bool:
    """A whole mesh with a Hamiltonian cycle and room for the trees. A torus has more rings."""
    network, count = problem.network, len(problem.members)
    mesh = network.family == "mesh" and network.grid and len(network.sizes) == 2
    free = not (problem.booked or problem.parts or network.periods or problem.ports == 1)
    whole = count == len(network.nodes) <= problem.flits // 8
    return bool(mesh and min(network.sizes) > 4 and free and whole and hamiltonian_cycle(network))


def estimate(problem: Problem) -> Estimate:
    """The ring takes twice as long for a word, and has a stop at each member in both its laps."""
    count = len(problem.members)
    least = max(2 * problem.flits // 3, 2 * count * problem.stop)
    return Estimate(least + count, count * rings.hubs(problem, 1), least)


def hybrid(problem: Problem) -> Schedule:
    network, (piece,), count = problem.network, problem.pieces, len(problem.members)
    for tour in islice(_cycles(network), _CYCLES * problem.effort):
        if tree := _beside(problem, {network.links[number] for number in tour}):
            break
    else:
        return replace(join.join(problem), algorithm="hybrid")
    # Both should end together. The ring's parts are all as long, since the longest sets the pace.
    hubs = rings.hubs(problem, 1)
    share = (piece.flits + tree.latency(problem)) / (3 + (-1 if hubs == count else 1) / hubs)
    share = hubs * max(1, int(share / hubs + 1 / 3))
    ringed, joined = piece.cut([share, piece.flits - share])
    sends, order = rings.round_tours(replace(problem, pieces=[ringed]), [tour])
    sent = [*closed_up(sends, order), *join.transfers(problem, tree, joined, [1] * count)]
    inputs = [*sends.inputs, *join.given(problem, joined)]
    outputs = [*sends.outputs, *join.kept(problem, tree, joined)]
    least = join.bound(problem, 2)
    return assembled(network, problem.task, "hybrid", 2, least, inputs, outputs, sent, "streaming")


def _cycles(network: Network) -> Iterator[list[int]]:
    """Hamiltonian cycles at random, as the numbers of their links from router 0.

    The usual one turns back all along one side, and leaves too few links there. If two routers swap
    their successors, the cycle falls in two, and another swap between the two mends it.
    """
    cycle, rng = hamiltonian_cycle(network) or [], random.Random(0)
    after = dict(zip(cycle, [*cycle[1:], cycle[0]], strict=True))
    number = {link[:2]: n for n, link in enumerate(network.links)}

    def lap(start: int) -> list[int]:
        routers = [start]
        while after[routers[-1]] != start:
            routers.append(after[routers[-1]])
        return routers

    def swaps(routers: Iterable[int]) -> list[tuple[int, int]]:
        beside = ((a, x.source) for a in routers for x in network.incoming[after[a]])
        return [(a, b) for a, b in beside if a != b and (a, after[b]) in number]

    while True:
        for _ in range(_SWAPS):
            a, b = rng.choice(swaps(cycle))
            after[a], after[b] = after[b], after[a]
            shorter = min(lap(a), lap(b), key=len)
            part = set(shorter)
            a, b = rng.choice([pair for pair in swaps(sorted(part)) if pair[1] not in part])
            after[a], after[b] = after[b], after[a]
        yield [number[router, after[router]] for router in lap(0)]


def _beside(problem: Problem, ring: Collection[Link]) -> JoinTree | None:
    """Trees up and down that share no link with each other or with the ring.

    They begin as the shortest. Then one router after another tries another parent.
    """
    network, rng = problem.network, random.Random(0)
    root = problem.members[int(problem.farthest[0].argmin())]
    up, down = (_Tree(network, root, ring, inward) for inward in (True, False))
    routers = list(up.parents)
    for move in range(_MOVES * len(routers)):
        tree, other = (up, down) if move % 2 else (down, up)
        router = rng.choice(routers)
        old, new = tree.parents[router], rng.choice(tree.choices[router])
        if router not in (way := tree.way(tree.parent(new))):
            worse = _SHARING ** (other.has(new) - other.has(old))
            if rng.random() < worse * _LONGER ** (len(way) + 1 - len(tree.way(router))):
                tree.parents[router] = new
        if move % len(routers) == 0 and not any(map(up.has, down.parents.values())):
            return joins_along(problem, root, up.links(), down.links())
    return None


class _Tree:
    """Each router's link to its parent if the tree leads `inward`, or else the link from it."""

    def __init__(self, network: Network, root: int, barred: Collection[Link], inward: bool) -> None:
        self.inward = inward
        toward, away = (network.outgoing, network.incoming)[:: 1 if inward else -1]
        self.choices = [[link for link in links if link not in barred] for links in toward]
        self.parents: dict[int, Link] = {}
        for router in (queue := [root]):
            for link in away[router]:
                child = self._child(link)
                if link not in barred and child != root and child not in self.parents:
                    self.parents[child] = link
                    queue.append(child)

    def parent(self, link: Link) -> int:
        return link.target if self.inward else link.source

    def has(self, link: Link) -> bool:
        return self.parents.get(self._child(link)) == link

    def way(self, router: int) -> list[int]:
        """The routers from this one to the root."""
        way = [router]
        while way[-1] in self.parents:
            way.append(self.parent(self.parents[way[-1]]))
        return way

    def links(self) -> list[Link]:
        """Parents first."""
        return sorted(self.parents.values(), key=lambda link: len(self.way(self._child(link))))

    def _child(self, link: Link) -> int:
        return link.source if self.inward else link.target
