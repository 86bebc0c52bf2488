"""From sends in an order to a schedule in cycles."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate

from wormcast.planning.assembly import assembled
from wormcast.planning.balance.sends import Sends
from wormcast.planning.bounds import Bound
from wormcast.schedule.hops import along
from wormcast.schedule.model import Schedule, Transfer


def scheduled(algorithm: str, sends: Sends, order: Sequence[int], least: Bound) -> Schedule:
    """The schedule in which each link and lane serves the sends in this order."""
    problem, parts = sends.problem, (sends.inputs, sends.outputs, closed_up(sends, order))
    network, task = problem.network, problem.task
    return assembled(network, task, algorithm, problem.ports, least, *parts, "streaming")


def closed_up(planned: Sends, order: Sequence[int]) -> Iterator[Transfer]:
    """Each send leaves in the first cycle in which those before it have left its links and lanes.

    Its step is that cycle. But steps ignore that a link is narrow, and count a hop even where there
    is none, so the resources must be free by both reckonings.
    """
    problem, sends, jobs = planned.problem, planned.sends, planned.jobs
    in_steps: dict[int, int] = defaultdict(int)
    in_cycles: dict[int, int] = defaultdict(int)
    arrives = [0] * len(sends)
    for number in order:
        item, flits, source, targets, numbers, pace = sends[number]
        links = [problem.network.links[link] for link in numbers]
        *steps, last_step = accumulate([link.latency for link in links], initial=0)
        *cycles, last_cycle = accumulate(map(problem.network.cycles, links), initial=0)
        steps += [0, *[max(1, last_step)] * len(targets)]
        cycles += [0, *[last_cycle] * len(targets)]
        uses, start = list(zip(jobs[number].resources, steps, cycles, strict=True)), 0
        for writer in source.writers:
            slower = max(0, sends[writer].pace - pace) * (flits - 1)
            start = max(start, arrives[writer] + slower + problem.stop)
        for resource, step, cycle in uses:
            start = max(start, in_steps[resource] - step, in_cycles[resource] - cycle)
        for resource, step, cycle in uses:
            # A link rests after the last flit too.
            rest = pace if resource < len(problem.network.links) else 1
            in_steps[resource] = start + step + flits
            in_cycles[resource] = start + cycle + (flits - 1) * pace + rest
        arrives[number] = start + last_cycle
        inputs, op = (tuple(source.items), problem.op) if len(source.items) > 1 else ((), None)
        # If a member stores it twice, the timing learns the other lane from the next send.
        stores = {target.member: target.lane for target in targets}
        ends = source.member, tuple(stores)
        lanes, hops = (source.lane, *stores.values()), along(links, start + 1)
        yield Transfer(item, start + 1, *ends, hops, (), inputs, op, False, lanes)
