"""Putting what an algorithm has found into a `Schedule`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from operator import attrgetter

from wormcast.planning.bounds import Bound
from wormcast.schedule.columns import Blocks, Unicasts
from wormcast.schedule.model import Block, Model, Ports, Schedule, Task, Transfer
from wormcast.topology.network import Network


def assembled(
    network: Network,
    task: Task,
    algorithm: str,
    ports: Ports,
    bound: Bound,
    inputs: Iterable[Block],
    outputs: Iterable[Block],
    transfers: Iterable[Transfer],
    model: Model | None = None,
) -> Schedule:
    """The transfers go in the order of their steps. Unless a `model` says not, a step is a flit."""
    sent: Sequence[Transfer]
    given, wanted = (x if isinstance(x, Blocks) else tuple(x) for x in (inputs, outputs))
    if isinstance(transfers, Unicasts):
        sent, long = transfers, transfers.flits > 1
    else:
        given, wanted = tuple(given), tuple(wanted)
        sent = tuple(sorted(transfers, key=attrgetter("step")))
        long = any(block.flits > 1 for block in given)
    model = model or ("streaming" if long else "all-port")
    schedule = Schedule(network, task, algorithm, model, ports, 0, "", given, wanted, sent)
    return bounded(schedule, bound)


def bounded(schedule: Schedule, bound: Bound) -> Schedule:
    """The schedule with another lower bound on its steps."""
    steps, reason, cut = bound
    return replace(schedule, bound_steps=steps, bound_reason=reason, bound_cut=cut)
