"""`wormcast.place`"""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

import wormcast.topology.load
from wormcast import limits
from wormcast.errors import InputError, unknown
from wormcast.routing import require_safe, routing_for
from wormcast.routing.wiring import Array
from wormcast.tasks.graph import TaskGraph, task_graph
from wormcast.tasks.placed import Placed
from wormcast.tasks.relief import relieved
from wormcast.topology.names import Node
from wormcast.topology.network import Network


def place(
    network: Any,
    graph: Any,
    *,
    pin: Mapping[Any, Node] | None = None,
    clock: float | None = None,
    seed: int = 0,
    effort: float = 1.0,
    **options: Any,
) -> Placed:
    """Put each task on a node of its own, with the least sum of weight times route latency.

    `graph` is a file, a NetworkX graph, or a list of (source, target, weight). `pin` fixes the node
    of some tasks. With a `clock` in MHz, the weights are MB/s and the result says whether they fit.
    `effort` scales the time of the search. The `options` are those of `wormcast.network`.
    """
    network, graph = wormcast.topology.load.network(network, **options), task_graph(graph)
    clock = None if clock is None else limits.between("the clock in MHz", clock, 1e-3, 1e6)
    effort = limits.between("effort", effort, 0.001, 1000)
    seed = limits.within("the seed", seed, 2**63, 0)
    live = np.array(network.live)
    if len(graph.tasks) > len(live):
        raise InputError(
            f"there are {len(graph.tasks)} tasks, and {network.name} has {len(live)} working nodes:"
            " take a larger network, or more --endpoints on each router"
        )
    limits.within("the nodes of a network for tasks", len(live), limits.TASKS)
    pinned = _pinned(network, graph, pin or {})
    _note_namesakes(network, graph, pinned)
    routing = routing_for(network)
    require_safe(routing)
    network.require_reachable(network.live, network.live)
    routers = np.array(network.endpoints)[live]
    latency = routing.latencies()[np.ix_(routers, routing.wiring.column[live])]

    from wormcast.tasks.annealing import search

    found = search(graph.weights, latency, pinned, seed, effort)
    fixed = tuple(np.flatnonzero(pinned >= 0).tolist())
    placed = [Placed(network, graph, live[nodes], clock, fixed) for nodes in found[:16]]
    cheapest = min(placed, key=lambda each: (each.cost, each.least_mhz))
    return relieved(cheapest, seed, effort)


def _pinned(network: Network, graph: TaskGraph, pin: Mapping[Any, Node]) -> Array:
    """For each task, the position of its node among those that work; or -1."""
    pinned = np.full(len(graph.tasks), -1)
    for task, node in pin.items():
        if str(task) not in graph.tasks:
            raise unknown("task", str(task), graph.tasks)
        name = network.endpoint_names[endpoint := network.endpoint(node)]
        if endpoint not in network.live:
            raise InputError(f"task {task} is pinned to node {name}, which has failed")
        position = network.live.index(endpoint)
        for other in np.flatnonzero(pinned == position):
            raise InputError(
                f"tasks {graph.tasks[other]} and {task} are both pinned to node {name}"
            )
        pinned[graph.tasks.index(str(task))] = position
    return pinned


def _note_namesakes(network: Network, graph: TaskGraph, pinned: Array) -> None:
    """A task that has a node's name is probably meant to be there. A number is no such hint."""
    free = {network.endpoint_names[node] for node in np.delete(network.live, pinned[pinned >= 0])}
    loose = (task for task, node in zip(graph.tasks, pinned, strict=True) if node < 0)
    if pins := [f"{task}={task}" for task in loose if task in free and not task.isdecimal()]:
        warnings.warn(
            f"a task may be put on any node of {network.name}, even if one has its name:"
            f" to keep it there, give --pin {','.join(pins)}",
            stacklevel=3,
        )
