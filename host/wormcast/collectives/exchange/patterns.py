"""Allgather by symmetry: one tree in time, which every node follows from its own place.

If the tree uses each direction at most once in a step, its copies never meet on a link.
"""

import random
from collections import defaultdict
from itertools import repeat
from typing import NamedTuple

import numpy as np

from wormcast.planning.symmetry import translations
from wormcast.schedule.columns import Ints
from wormcast.schedule.model import Hop, Transfer
from wormcast.topology.network import Network


class Edge(NamedTuple):
    """In `step`, a block goes from one place of a pattern to another."""

    step: int
    parent: int
    child: int


class Pattern(NamedTuple):
    """A tree from place 0, in order of time, and for each copy the node at each place."""

    edges: list[Edge]
    nodes: Ints

    def transfers(self, *, through: bool, forks: bool) -> list[Transfer]:
        """Every copy. A block goes on `through` a router, and `forks` in it, where it may."""
        packets: dict[tuple[int, ...], list[Edge]] = defaultdict(list)
        carrying: dict[tuple[int, int], tuple[int, ...]] = {}
        for step, parent, child in self.edges:
            packet = carrying.get(
                (step, parent), (step, parent) if forks else (step, parent, child)
            )
            packets[packet].append(Edge(step, parent, child))
            if through:
                carrying[step + 1, child] = packet
        columns = self.nodes.T.tolist()
        transfers: list[Transfer] = []
        items, new = [str(node) for node in columns[0]], tuple.__new__
        for (start, origin, *_), edges in packets.items():
            targets = zip(*(columns[child] for _, _, child in edges), strict=True)
            hops = [
                map(
                    new,
                    repeat(Hop),
                    zip(repeat(step), columns[a], columns[b], repeat(0), repeat(0)),
                )
                for step, a, b in edges
            ]
            transfers += map(
                Transfer, items, repeat(start), columns[origin], targets, zip(*hops, strict=True)
            )
        return transfers


def round_cycle(cycle: list[int], both_ways: bool) -> Pattern:
    """Each block goes round a cycle, or half way in each direction."""
    count = len(cycle)
    forward = count // 2 if both_ways else count - 1
    edges = [Edge(step, step - 1, step) for step in range(1, forward + 1)]
    edges += [Edge(s, (1 - s) % count, count - s) for s in range(1, count - forward)]
    places = np.arange(count)
    return Pattern(sorted(edges), np.array(cycle)[(places[:, None] + places) % count])


def translated(network: Network, lanes: int, effort: int) -> Pattern | None:
    """A tree for a torus or hypercube that reaches `lanes` more nodes in each step.

    The best of a few seeded tries: the fewest steps, and then the fewest edges that wait.
    """
    moved = translations(network)
    if moved is None:
        return None
    neighbours = moved[:, [link.target for link in network.outgoing[0]]].tolist()
    distance, count = network.distances(0), len(moved)
    fewest = max(-(-(count - 1) // lanes), max(distance))
    tries = []
    for seed in range(max(1, min(200, effort * 10_000 // (len(network.links) + 1)))):
        edges, waits = _grow(neighbours, distance, lanes, random.Random(seed))
        tries.append((edges[-1].step if edges else 0, waits, edges))
        if tries[-1][:2] == (fewest, 0):
            break
    return Pattern(min(tries)[2], moved)


def _grow(
    neighbours: list[list[int]], distance: list[int], lanes: int, rng: random.Random
) -> tuple[list[Edge], int]:
    """Give each direction a new node in each step, from a node of the step before if there is one.

    Those with the fewest new neighbours come first (Warnsdorff's rule), so few are left behind.
    """
    free = [len(own) for own in neighbours]
    pull = rng.uniform(-1, 1)
    liking = [rng.random() + pull * far for far in distance]
    reached, level, edges, waits = {0: 0}, [0], [], 0
    while len(reached) < len(neighbours):
        step = reached[level[0]] + 1
        for node in level:
            for other in neighbours[node]:
                free[other] -= 1
        chosen: dict[int, tuple[int, int]] = {}
        offers: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for parents in level, reached:
            for parent in parents:
                for direction, child in enumerate(neighbours[parent]):
                    if child not in reached:
                        offers[child].append((direction, parent))
            taken = {child for _, child in chosen.values()}
            for child in sorted(offers.keys() - taken, key=lambda c: free[c] + liking[c]):
                if len(chosen) < lanes:
                    _match(child, offers, chosen, set())
            if len(chosen) == lanes:
                break
        level = [child for _, child in chosen.values()]
        waits += sum(reached[parent] < step - 1 for parent, _ in chosen.values())
        edges += [Edge(step, *ends) for ends in chosen.values()]
        reached |= dict.fromkeys(level, step)
    return edges, waits


def _match(
    child: int,
    offers: dict[int, list[tuple[int, int]]],
    chosen: dict[int, tuple[int, int]],
    tried: set[int],
) -> bool:
    """Find a direction for a child, moving the others to different ones if need be."""
    for direction, parent in offers[child]:
        if direction not in tried:
            tried.add(direction)
            if direction not in chosen or _match(chosen[direction][1], offers, chosen, tried):
                chosen[direction] = parent, child
                return True
    return False
