"""Blocks of several flits, sent a flit at a time by the schedule for blocks of one flit.

Items of one flit pack without gaps. Whole blocks do not: each holds the links of its path at
slightly different times, which costs most where a block is not much longer than a path.
"""

from dataclasses import replace

from wormcast.planning.assembly import bounded
from wormcast.planning.bounds import Bound
from wormcast.schedule.model import Block, Hop, Schedule, Task, Transfer


def sliced(short: Schedule, task: Task, bound: Bound) -> Schedule:
    """Carry out `task` by the one-flit schedule `short`, again and again."""
    flits, period, sent = task.flits, short.steps, list(short.transfers)
    inputs, outputs = (
        tuple(
            Block(f"{item}.{flit}", endpoint, (offset or 0) * flits + flit, 1)
            for item, endpoint, offset, _ in blocks
            for flit in range(flits)
        )
        for blocks in (short.inputs, short.outputs)
    )
    transfers = tuple(
        Transfer(
            f"{t.item}.{flit}",
            t.step + later,
            t.source,
            t.targets,
            tuple([Hop(step + later, a, b, parallel, vc) for step, a, b, parallel, vc in t.hops]),
            lanes=t.lanes,
        )
        for flit in range(flits)
        for later in [flit * period]
        for t in sent
    )
    header = replace(bounded(short, bound), task=task, algorithm="sliced", model="streaming")
    return replace(header, inputs=inputs, outputs=outputs, transfers=transfers)
