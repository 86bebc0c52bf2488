"""The fewest cycles for a workload, if every step is carried out, by any algorithm."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

from wormcast.collectives.base import Collective
from wormcast.collectives.reduction import Barrier
from wormcast.collectives.workload.jobs import Job
from wormcast.collectives.workload.steps import Step
from wormcast.collectives.workload.wiring import JobWiring
from wormcast.planning.bounds import Bound, strongest
from wormcast.planning.floor import copied, overhead
from wormcast.planning.timetable import ports_of
from wormcast.schedule.model import Schedule


def fewest_cycles(wiring: JobWiring) -> Bound:
    """A `Bound` in cycles: by the nodes' computing, by each collective, or by all their blocks."""
    starts = _Starts(wiring)
    bounds = *_computing(wiring, starts), *_each_alone(wiring, starts), *_all_blocks(wiring)
    return strongest(Bound(0, "nothing to do"), *bounds)


class _Starts:
    """The first cycle for each job, if nothing held it up but what it reads."""

    def __init__(self, wiring: JobWiring) -> None:
        self.wiring, network = wiring, wiring.graph.network
        self.lanes = {e: network.lanes(e, ports_of(network)) for e in network.live}
        #: When a collective's first flit can leave, and when each node can begin to compute.
        self.sending: dict[Job, int] = {}
        self.computing: dict[Job, dict[int, int]] = {}
        self.busy = {job: job.busy() for job in wiring.all}
        self._known: dict[tuple[Schedule, int], int] = {}
        # No node leaves a barrier of all before every earlier job has ended everywhere.
        fence = ended = 0
        for job in wiring.all:
            if job.plan and isinstance(task := job.plan.task, Collective):
                whole = isinstance(task, Barrier) and task.members(network) == network.live
                self.sending[job] = start = max(fence, self._first_flit(job))
                fence = ended if whole else fence
                if job.reads and (least := self.least(job.plan, task)):
                    ended = max(ended, start + least)
            else:
                firsts = self._first_cycles(job).items()
                self.computing[job] = {e: max(fence, first) for e, first in firsts}
                ended = max(ended, *(self._ended(job, e) for e in self.busy[job]))

    def least(self, plan: Schedule, task: Collective) -> int:
        """The fewest cycles for a job's collective, or for the whole of which it is a piece."""
        if (key := (plan, task.flits)) not in self._known:
            self._known[key] = task.least_cycles(replace(plan, task=task)) if plan.transfers else 0
        return self._known[key]

    def _ended(self, job: Job | None, endpoint: int) -> int:
        """When a node can have ended a job, if that is one which it computes."""
        if job and endpoint in self.busy[job]:
            return self.computing[job][endpoint] + self.busy[job][endpoint]
        return 0

    def _first_flit(self, job: Job) -> int:
        def ready(endpoint: int, item: str) -> int:
            origin = self.wiring.origins.get((endpoint, item))
            ended = (self._ended(other, endpoint) for other in (origin, *job.after))
            return max(self.sending.get(origin, 0) if origin else 0, *ended)

        return min((ready(endpoint, item) for endpoint, item, _ in job.reads), default=0)

    def _first_cycles(self, job: Job) -> dict[int, int]:
        reads = set(job.step.reads or ())
        # Other jobs that it needs may matter at some nodes only.
        before = [
            *job.after,
            *(x for x in job.needs if x.step is job.step or x.step.writes in reads),
        ]
        starts = {e: max((self._ended(x, e) for x in before), default=0) for e in self.busy[job]}
        words: Counter[tuple[int, int]] = Counter()
        for endpoint, item, flits in set(job.reads):
            if (origin := self.wiring.origins.get((endpoint, item))) and origin.plan:
                words[endpoint, self.sending[origin]] += flits
        later: Counter[int] = Counter()
        for (endpoint, start), flits in sorted(words.items(), reverse=True):
            later[endpoint] += flits
            arrived = start + -(-later[endpoint] // self.lanes[endpoint])
            starts[endpoint] = max(starts[endpoint], arrived)
        return starts


def _computing(wiring: JobWiring, starts: _Starts) -> Iterator[Bound]:
    """A node does one piece at a time."""
    work = defaultdict(list)
    for job, own in starts.computing.items():
        for endpoint, start in own.items():
            work[endpoint].append((start, starts.busy[job][endpoint]))
    for endpoint, pieces in work.items():
        total, name = 0, wiring.graph.network.endpoint_names[endpoint]
        for start, cycles in sorted(pieces, reverse=True):
            total += cycles
            waiting = f", on data that cannot be there before cycle {start:,}" * (start > 0)
            yield Bound(start + total, f"node {name} computes for {total:,} cycles{waiting}")


def _each_alone(wiring: JobWiring, starts: _Starts) -> Iterator[Bound]:
    def bound(what: str, plan: Schedule, task: Collective, start: int) -> Bound:
        least = starts.least(plan, task)
        waiting = f", and cannot begin before cycle {start:,}" * (start > 0)
        what += f" ({task.name}) takes at least {least:,} cycles{waiting}"
        return Bound(least and start + least, what)

    for name, jobs in wiring.jobs.items():
        first, last = jobs[0], jobs[-1]
        if first.plan and last.plan and isinstance(first.step, Step):
            # The nodes may enter a barrier at any time, and those that are early hide some of it.
            start = min(starts.sending[job] for job in jobs) if first.reads else 0
            yield bound(f"step {name}", first.plan, first.step.collective, start)
            if last is not first and isinstance(task := last.plan.task, Collective):
                yield bound(f"the last piece of step {name}", last.plan, task, starts.sending[last])


def _all_blocks(wiring: JobWiring) -> Iterator[Bound]:
    """The blocks that arrive unchanged share the ports and the cuts, whichever step they are of."""
    plans = [(f"{job.label}:", job.plan) for job in wiring.all if job.plan]
    if len(plans) > 1:
        inputs = [b._replace(item=label + b.item) for label, p in plans for b in p.inputs]
        outputs = [b._replace(item=label + b.item) for label, p in plans for b in p.outputs]
        network = wiring.graph.network
        together = replace(plans[0][1], inputs=tuple(inputs), outputs=tuple(outputs))
        steps, reason, cut = copied(together, ports_of(network))
        yield Bound(steps and steps + overhead(network), f"over all the steps, {reason}", cut)
