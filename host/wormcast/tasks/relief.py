"""Second searches, for when the cheapest placement overloads a link, or makes flows share one.

They anneal on the loads of the links, which takes the routes themselves. That is far slower than
adding up latencies, so they start from the cheapest placement and make few moves.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from wormcast.routing import routing_for
from wormcast.routing.wiring import Array
from wormcast.sweeps.ideal import link_loads
from wormcast.sweeps.traffic import FlitRates
from wormcast.tasks.placed import Busiest, Placed

#: The moves for each task and in all, at an effort of 1.
_MOVES_A_TASK, _MOST_MOVES = 400, 10_000
#: An overload of one link's whole capacity is as bad as so many times the cheapest cost.
_PENALTY = 2.0
#: The temperatures, as shares of what an average task adds to the cost.
_HOTTEST, _COLDEST = 1.0, 0.01
#: The estimate of waiting takes a link to be idle for at least this share of the time.
_LEAST_IDLE = 0.01

#: What the annealing lowers, about 1 at the start; and what decides between its placements.
_Verdict = tuple[float, tuple[float, float]]


def relieved(cheapest: Placed, seed: int, effort: float) -> Placed:
    """The cheapest placement found that fits its clock, or else the one that comes nearest."""
    clock = cheapest.clock
    if not clock or cheapest.fits or cheapest.mhz_for(cheapest.busiest_port) >= cheapest.least_mhz:
        return cheapest
    latency, share = routing_for(cheapest.network).wiring.latency, _share(cheapest, clock)
    # No placement helps a port, so a link need not do better than the busiest of those.
    enough = max(1.0, cheapest.mhz_for(cheapest.busiest_port) / clock)

    def judged(loads: Array) -> _Verdict:
        cost = float(loads.sum(axis=1) @ latency) / cheapest.cost
        overload = np.maximum(0.0, loads * share - enough)
        return cost + _PENALTY * float(overload.sum()), (round(float(overload.max()), 9), cost)

    return _annealed(cheapest, judged, [cheapest.rates.flits], seed, effort)


def untangled(placed: Placed, mhz: float, flits: int, seed: int, effort: float) -> Placed:
    """The placement found with the least sum of cost and of waiting for links that flows share.

    The waiting is that of an M/D/1 queue of packets with so many `flits`, less what a flow would
    wait for itself. It is only an estimate, so the result should be measured.
    """
    wiring, share = routing_for(placed.network).wiring, _share(placed, mhz)
    half_a_packet = flits * wiring.period[:, None] / 2

    def waiting(loads: Array, squares: Array) -> float:
        idle = np.maximum(1 - loads * share, _LEAST_IDLE)
        return float(((loads**2 - squares) * share * half_a_packet / idle).sum()) / placed.cost

    def judged(loads: Array, squares: Array) -> _Verdict:
        cost = float(loads.sum(axis=1) @ wiring.latency) / placed.cost
        total = cost + waiting(loads, squares)
        return total, (round(total, 6), round(cost, 6))

    weights = [placed.rates.flits, placed.rates.flits**2]
    if not placed.cost or waiting(*_loads(placed, placed.nodes, weights)) < 1e-6:
        return placed
    # A move takes as long as its tasks have edges, so a dense graph gets fewer moves.
    effort *= min(1.0, 2 * len(placed.nodes) / len(placed.graph.weights))
    return _annealed(placed, judged, weights, seed, effort)


def _share(placed: Placed, mhz: float) -> Array:
    """The share of each link's capacity that a weight of 1 takes."""
    period = routing_for(placed.network).wiring.period
    return np.asarray(period[:, None] * placed.mhz_for(Busiest("", 1.0)) / mhz)


def _loads(placed: Placed, nodes: Array, weights: list[Array], moved: Array | None = None) -> Array:
    """For each set of `weights`, the links' loads: from all edges, or those of `moved` tasks."""
    network, ends = placed.network, placed.graph.ends
    edges = slice(None) if moved is None else moved[ends].any(axis=1)
    sources, targets = nodes[ends[edges]].T
    rates = (FlitRates(sources, targets, each[edges]) for each in weights)
    return np.array([link_loads(network, routing_for(network), each) for each in rates])


def _annealed(
    start: Placed, judged: Callable[..., _Verdict], weights: list[Array], seed: int, effort: float
) -> Placed:
    """The best placement on the way. `judged` takes the links' loads for each set of `weights`."""
    best = nodes = start.nodes
    random, movable = np.random.default_rng(seed), np.setdiff1d(range(len(nodes)), start.pinned)
    free = np.setdiff1d(start.network.live, np.delete(nodes, movable))
    loads = _loads(start, nodes, weights)
    energy, best_merit = judged(*loads)
    moves = int(effort * min(_MOVES_A_TASK * len(movable), _MOST_MOVES))
    for heat in np.geomspace(_HOTTEST, _COLDEST, moves) / len(nodes):
        task, there = movable[random.integers(len(movable))], free[random.integers(len(free))]
        tried = np.where(nodes == there, nodes[task], nodes)
        tried[task] = there
        before, after = (_loads(start, each, weights, tried != nodes) for each in (nodes, tried))
        new_loads = loads + after - before
        new_energy, merit = judged(*new_loads)
        if merit < best_merit:
            best, best_merit = tried, merit
        if new_energy - energy <= heat * random.standard_exponential():
            nodes, loads, energy = tried, new_loads, new_energy
    return start if best is start.nodes else replace(start, nodes=best)
