"""The fewest cycles that the hardware allows, whatever the algorithm and its model."""

from dataclasses import replace

import numpy as np

from wormcast.planning.assembly import bounded
from wormcast.planning.bounds import Bound, Demand
from wormcast.schedule.model import Ports, Schedule
from wormcast.topology.network import Network
from wormcast_hdl.latency import EJECT, INJECT


def overhead(network: Network) -> int:
    """The cycles that a transfer takes beyond its steps. Within a router, it has a step too."""
    sharing = len(set(network.endpoints)) < len(network.endpoints)
    return INJECT + EJECT - sharing


def copying(schedule: Schedule, ports: Ports) -> int:
    """The least cycles for the blocks that arrive unchanged, if each flit may go its own way."""
    steps = copied(schedule, ports).steps
    return steps and steps + overhead(schedule.network)


def with_bound(schedule: Schedule) -> Schedule:
    """The schedule, with the bound that its collective proves, or else that for its copies.

    A step of it must be one flit.
    """
    bound = copied(schedule, schedule.ports)
    proven = schedule.task.bound(replace(schedule, bound_steps=0))
    if proven is not None and proven != bound.steps:
        bound = Bound(proven, f"what any {schedule.collective} needs on this network")
    return bounded(schedule, bound)


def copied(schedule: Schedule, ports: Ports) -> Bound:
    """The least steps, of one flit each, for the blocks that arrive unchanged."""
    network = schedule.network
    homes = {block.item: (n, block.endpoint) for n, block in enumerate(schedule.inputs)}
    held = {block[:2] for block in schedule.inputs}
    copies = sorted(
        (*homes[item], target, flits)
        for item, target, offset, flits in set(schedule.outputs)
        if offset is not None and item in homes and (item, target) not in held
    )
    if not copies:
        return Bound(0, "no block arrives unchanged")
    items, sources, targets, flits = np.unique(copies, axis=0).T
    demand = Demand(network, sources, targets, flits, items, whole=False)
    return demand.bound(ports)
