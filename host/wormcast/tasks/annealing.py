"""Simulated annealing for the quadratic assignment problem.

The work is a fixed number of moves, not a time, so a seed always gives the same result.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numba
import numpy as np
from scipy.sparse import csr_array, hstack

from wormcast.routing.wiring import Array

#: The edges that are looked at in all, at an effort of 1, and what a move costs beside its edges.
_WORK, _MOVE = 4_000_000_000, 40
#: One run tries at most so many moves for each pair of tasks. Small graphs get many short runs.
_MOVES_A_PAIR, _MOST_RUNS = 250, 256
_FEWEST_REHEATS = 8
#: The most moves at one temperature, and the fewest temperatures.
_STAGE, _STAGES = 2**15, 40
#: Most moves bring a task to one of so many nodes that are nearest to itself, or to a partner.
_NEAR = 12


class _Edges(NamedTuple):
    """The edges of every task, task by task."""

    #: Where each task's edges begin.
    first: Array
    partner: Array
    #: 1 where the task receives, if that makes a difference.
    way: Array
    weight: Array


def search(
    weights: Mapping[tuple[int, int], float],
    latency: Array,
    pinned: Array,
    seed: int,
    effort: float,
) -> list[Array]:
    """The cheapest placements that were found, each as the node of every task.

    `latency[a, b]` is that of the route from node `a` to node `b`. `pinned` has each task's node,
    or -1 where it is free to move.
    """
    tasks, random = len(pinned), np.random.default_rng(seed)
    free, movable = np.setdiff1d(np.arange(len(latency)), pinned), np.flatnonzero(pinned < 0)
    if not len(movable):
        return [pinned]
    edges = _edges(weights, tasks, symmetric=bool((latency == latency.T).all()))
    moves = effort * _WORK / (_MOVE + 2 * len(edges.partner) / tasks)
    moves = min(moves, effort * _MOST_RUNS * _MOVES_A_PAIR * tasks**2)
    # Half of the moves go into runs from scratch, and half into melting the best result again.
    runs = max(1, int(moves / 2 / (_MOVES_A_PAIR * tasks**2)))
    # From where the heaviest edges are still loose, to where the light ones have settled.
    hottest = 0.33 * max(1.0, float(latency.mean())) * np.sqrt((edges.weight**2).sum() / tasks)
    light = np.quantile(edges.weight, 0.125) * np.sqrt(len(edges.weight) / tasks)
    coldest = np.clip(0.3 * light, hottest / 1000, hottest / 4)
    near = free[np.argsort((latency + latency.T)[:, free], axis=1, kind="stable")[:, :_NEAR]]
    problem = movable, free, near, np.stack([latency, latency.T]).astype(np.float32), *edges

    sources, targets = np.array(list(weights)).T
    sent = np.array(list(weights.values()))

    def cost(nodes: Array) -> float:
        return float(sent @ latency[nodes[sources], nodes[targets]])

    def scattered() -> Array:
        nodes = pinned.copy()
        nodes[movable] = random.choice(free, len(movable), replace=False)
        return nodes

    def annealed(start: Array, hottest: float, moves: float) -> Array:
        nodes, holders = start.copy(), np.full(len(latency), -1)
        holders[nodes] = np.arange(tasks)
        stages = max(_STAGES, int(moves / _STAGE))
        for heat in (*np.geomspace(hottest, coldest, stages), 0.0, 0.0):
            dice = random.random((int(moves / stages) + 1, 3), np.float32)
            allowed = heat * random.standard_exponential(len(dice))
            _try_moves(nodes, holders, dice, allowed, *problem)
        return nodes

    found = [annealed(scattered(), hottest, moves / 2 / runs) for _ in range(runs)]
    # One placement for each cost, or copies of one that is nearly the best crowd out the others.
    distinct, again = {cost(nodes): nodes for nodes in found}, max(_FEWEST_REHEATS, 2 * runs)
    for _ in range(again):
        best = distinct[random.choice(sorted(distinct)[: 1 + runs // 6])]
        heat = hottest * (coldest / hottest) ** random.uniform(0.2, 0.55)
        found.append(annealed(best, heat, moves / 2 / again))
        distinct[cost(found[-1])] = found[-1]
    least = min(distinct)
    return [nodes for nodes in found if cost(nodes) == least]


def _edges(weights: Mapping[tuple[int, int], float], tasks: int, symmetric: bool) -> _Edges:
    sent = csr_array((list(weights.values()), tuple(zip(*weights, strict=True))), (tasks, tasks))
    edges = csr_array(sent + sent.T if symmetric else hstack([sent, sent.T]))
    way, partner = np.divmod(edges.indices.astype(np.uint32), np.uint32(tasks))
    return _Edges(edges.indptr.astype(np.uint32), partner, way, edges.data / edges.data.max())


@numba.njit(cache=True)  # type: ignore[untyped-decorator]
def _try_moves(
    nodes: Array,
    holders: Array,
    dice: Array,
    allowed: Array,
    movable: Array,
    free: Array,
    near: Array,
    latency: Array,
    first: Array,
    partner: Array,
    way: Array,
    weight: Array,
) -> None:
    """Make each move that costs no more than it is `allowed`.

    A row of `dice` picks a task, and a node for it. The task that holds that node takes its place.
    """
    for move in range(len(allowed)):
        task = movable[int(dice[move, 0] * len(movable))]
        edges, choice, which = first[task + 1] - first[task], 3.0 * dice[move, 1], dice[move, 2]
        if choice < 2:
            beside = (
                np.int64(partner[first[task] + int(choice * edges)])
                if choice < 1 and edges
                else task
            )
            there = near[nodes[beside], int(which * near.shape[1])]
        else:
            there = free[int(which * len(free))]
        here, other, change = nodes[task], holders[there], 0.0
        for mover, staying, old, new in ((task, other, here, there), (other, task, there, here)):
            if mover < 0:
                continue
            for edge in range(first[mover], first[mover + 1]):
                side, end = way[edge], nodes[partner[edge]]
                if partner[edge] != staying:
                    change += weight[edge] * (latency[side, new, end] - latency[side, old, end])
                elif side == 0:
                    change += weight[edge] * (latency[0, new, old] - latency[0, old, new])
        if change <= allowed[move]:
            nodes[task], holders[there], holders[here] = there, task, other
            if other >= 0:
                nodes[other] = here
