"""The checker and the timing for a schedule that is kept in arrays, on all its transfers at once.

They only ever find that all is well. Anything else is left to the general code, which explains.
"""

from dataclasses import replace
from math import prod

import numpy as np

from wormcast.schedule.columns import Blocks, Ints, Unicasts, apart, lanes_in_turn
from wormcast.schedule.model import Ports, Schedule
from wormcast.topology.network import Network


def lane_counts(network: Network, ports: Ports) -> Ints:
    return np.array([network.lanes(e, ports) for e in range(len(network.endpoints))])


def is_right(schedule: Schedule) -> bool:
    """Whether it is in arrays, is legal, and gives what its collective asks for."""
    inputs, outputs, sent, task = (
        schedule.inputs,
        schedule.outputs,
        schedule.transfers,
        schedule.task,
    )
    if not (isinstance(inputs, Blocks) and isinstance(outputs, Blocks)):
        return False
    if not (isinstance(sent, Unicasts) and sent.network.links == schedule.network.links):
        return False
    live, items = schedule.network.live, inputs.items
    return (
        task.wordwise
        and not task.as_sum()
        and schedule.model != "wormhole"
        and inputs.flits == outputs.flits == sent.flits == task.flits
        and items is outputs.items is sent.items
        and len(set(items)) == len(items)
        and bool(np.isin([inputs.endpoint, outputs.endpoint], live).all())
        and _moves_each(inputs, outputs, sent)
        and _follows_links(schedule, sent)
        and free_lanes(schedule, sent, sent.arrival) is not None
        and _gives_result(schedule, inputs, outputs)
    )


def free_lanes(schedule: Schedule, sent: Unicasts, arrival: Ints) -> Ints | None:
    """The lanes that send and store each transfer, as two rows, if none has to wait for them."""
    counts, length = lane_counts(schedule.network, schedule.ports), sent.held(schedule.model)
    ends = (sent.source, sent.step), (sent.target, arrival)
    lanes = sent.lanes
    if lanes is None:
        lanes = np.array([lanes_in_turn(*end, counts) for end in ends])
    for (endpoint, step), lane in zip(ends, lanes, strict=True):
        exists = ((lane >= 0) & (lane < counts[endpoint])).all()
        if not (exists and apart(endpoint * counts.max() + lane, step, length)):
            return None
    return lanes


def _moves_each(inputs: Blocks, outputs: Blocks, sent: Unicasts) -> bool:
    """Whether there is one transfer for each item that is wanted elsewhere, between its places."""
    moving = np.flatnonzero(inputs.endpoint != outputs.endpoint)
    return (
        np.array_equal(np.sort(sent.item), moving)
        and np.array_equal(sent.source, inputs.endpoint[sent.item])
        and np.array_equal(sent.target, outputs.endpoint[sent.item])
        and bool((sent.step >= 1).all())
    )


def _follows_links(schedule: Schedule, sent: Unicasts) -> bool:
    """Whether each path leads from its source to its target, with no loop, on free links."""
    (tail, head, _, latency), length = sent.network.link_columns, sent.held(schedule.model)
    paths, routers = sent.paths, np.array(schedule.network.endpoints)
    if paths.links.min(initial=0) < 0 or paths.links.max(initial=-1) >= len(tail):
        return False
    span = int((sent.step + sent.latency).max(initial=0)) + length
    uses, done = np.empty(len(paths.links), np.int64), 0
    for chosen, part in paths.parts():
        links, first, last = part.links, part.starts[:-1], part.starts[1:]
        visited = np.insert(head[links], first, routers[sent.source[chosen]])
        if not np.array_equal(visited, np.insert(tail[links], last, routers[sent.target[chosen]])):
            return False
        owner = np.repeat(np.arange(len(part)), part.lengths + 1)
        if not apart(owner, visited, 1):
            return False
        elapsed = np.concatenate([[0], np.cumsum(latency[links])])
        steps = elapsed[:-1] + np.repeat(sent.step[chosen] - elapsed[first], part.lengths)
        uses[done : (done := done + len(links))] = links * np.int64(span) + steps
    uses.sort()
    parts = (uses[at : at + 2**20 + 1] for at in range(0, len(uses), 2**20))
    return all((np.diff(part) >= length).all() for part in parts)


def _gives_result(schedule: Schedule, inputs: Blocks, outputs: Blocks) -> bool:
    """Follow one random word of each block."""
    network = replace(schedule.network, options=replace(schedule.network.options, width=64))
    task = schedule.task.with_flits(1)
    data = task.sample(network)
    expected, sizes = task.reference(network, data), np.zeros(len(data), np.int64)
    ends = sorted(expected)
    sizes[ends] = [expected[end].size for end in ends]
    for blocks, room in (inputs, prod(data.shape[1:])), (outputs, sizes[outputs.endpoint]):
        if ((blocks.place < 0) | (blocks.place >= room)).any():
            return False
    at = (np.cumsum(sizes) - sizes)[outputs.endpoint] + outputs.place
    result = np.zeros(sizes.sum(), data.dtype)
    result[at] = data.reshape(len(data), -1)[inputs.endpoint, inputs.place]
    wanted = np.concatenate([expected[end].ravel() for end in ends])
    return apart(at, 0 * at, 1) and np.array_equal(result, wanted)
