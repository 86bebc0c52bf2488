"""From a workload's graph to one schedule, by list scheduling.

Jobs are booked one at a time, each transfer in the first gap that fits it. Of the jobs that can
go next, compute comes first, and then the one with the longest way to the end.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property
from graphlib import TopologicalSorter
from heapq import heappop, heappush
from itertools import product, starmap

from wormcast.collectives.base import Collective
from wormcast.collectives.workload.agenda import ZERO
from wormcast.collectives.workload.booker import Booker
from wormcast.collectives.workload.bounds import fewest_cycles
from wormcast.collectives.workload.graph import StepGraph
from wormcast.collectives.workload.jobs import SHORTEST, Job, SoloPlanner, jobs_of
from wormcast.collectives.workload.wiring import JobWiring
from wormcast.errors import InputError
from wormcast.planning.assembly import assembled, bounded
from wormcast.planning.bounds import Bound
from wormcast.planning.timetable import ports_of
from wormcast.schedule.model import Block, Ports, Schedule
from wormcast.schedule.timing import timing
from wormcast_hdl.latency import EJECT, INJECT

#: A compute step's signals go between transfers, so none is longer than this share of a piece,
#: unless that makes more transfers than `_TRANSFERS` for each unit of effort.
_SHARE, _TRANSFERS = 16, 40_000


class WorkloadPlanner:
    def __init__(self, task: Collective, graph: StepGraph, effort: int) -> None:
        self.task, self.graph, self.effort = task, graph, effort
        self.network, self.solo = graph.network, SoloPlanner(graph, effort)

    def overlapped(self) -> Schedule:
        """Each transfer leaves as soon as its data and its links allow."""
        wiring = self._in_pieces
        order = list(_by_urgency(wiring.all))
        # Steps that need one port each may gain from more, when they run at once.
        ports = dict.fromkeys([_ports(wiring), ports_of(self.network)])
        return self._best("overlapped", wiring, order, ports)

    def serial(self) -> Schedule:
        """Each step is whole, and begins when the one before it has ended everywhere."""
        wiring = JobWiring(self.graph, self._jobs(pieces=False), None)
        return self._best("serial", wiring, wiring.all, [_ports(wiring)])

    @cached_property
    def _in_pieces(self) -> JobWiring:
        jobs = self._jobs(pieces=True)
        every = [job for own in jobs.values() for job in own]
        piece = min((cycles for job in every for cycles in job.busy().values()), default=0)
        sent = sum(p.flits[t.item] for job in every if (p := job.plan) for t in p.transfers)
        longest = max(2 * SHORTEST, piece // _SHARE, sent // (_TRANSFERS * self.effort))
        return JobWiring(self.graph, jobs, longest if piece else None)

    @cached_property
    def _fewest(self) -> Bound:
        return fewest_cycles(self._in_pieces)

    def _jobs(self, *, pieces: bool) -> dict[str, list[Job]]:
        jobs = jobs_of(self.graph, pieces=pieces)
        element = self.task.packing(self.network)
        for job in (job for own in jobs.values() for job in own):
            job.plan = plan = self.solo.plan(job)
            if element and plan and plan.combines_in_lanes and not plan.task.packing(self.network):
                raise InputError(
                    f"step {job.step.name}: {plan.collective} computes on whole words, so it"
                    " cannot be part of a workload that has a dtype"
                )
        return jobs

    def _best(
        self, algorithm: str, wiring: JobWiring, order: list[Job], ports: Iterable[Ports]
    ) -> Schedule:
        """Book the jobs in this order, on each number of ports and with each use of the lanes."""
        element = self.task.combined_type(self.network)
        combines = any(job.plan and job.plan.combines_in_lanes for job in order)
        lane_delay = element.longest_latency if element and combines else 0
        direct = any(
            job.plan and x.plan and x.step is not job.step for job in order for x in job.needs
        )

        def booked(ports: Ports, follow: bool) -> Booker:
            booker = Booker(wiring, ports, lane_delay, follow)
            for job in order:
                booker.book(job, booker.agenda.end if algorithm == "serial" else 0)
            return booker

        tries = starmap(booked, product(ports, [False, True][: 1 + direct]))
        return self._schedule(algorithm, wiring, min(tries, key=lambda each: each.agenda.end))

    def _schedule(self, algorithm: str, wiring: JobWiring, booked: Booker) -> Schedule:
        agenda = booked.agenda
        signalling = sorted({t.source for t in agenda.transfers if t.inputs == (ZERO,)})
        inputs = [*wiring.inputs, *(Block(ZERO, endpoint, None, 1) for endpoint in signalling)]
        parts = Bound(0, ""), inputs, wiring.outputs, agenda.transfers
        schedule = assembled(self.network, self.task, algorithm, booked.ports, *parts, "streaming")
        cycles = self._fewest.steps
        steps = min(max(0, cycles - agenda.lane_delay - INJECT - EJECT), schedule.steps)
        return bounded(schedule, self._fewest._replace(steps=steps))


def _ports(wiring: JobWiring) -> Ports:
    """The most that any job uses alone."""
    counts = [job.plan.ports for job in wiring.all if job.plan]
    return "all" if "all" in counts else max(counts, default=1)


def _by_urgency(jobs: list[Job]) -> Iterator[Job]:
    to_go = dict.fromkeys(jobs, 0)
    for job in reversed(jobs):
        to_go[job] += timing(job.plan).cycles if job.plan else max(job.busy().values())
        for other in job.needs:
            to_go[other] = max(to_go[other], to_go[job])
    place = {job: index for index, job in enumerate(jobs)}
    sorter = TopologicalSorter({job: job.needs for job in jobs})
    sorter.prepare()
    ready: list[tuple[bool, int, int]] = []
    while sorter.is_active():
        for job in sorter.get_ready():
            heappush(ready, (job.plan is not None, -to_go[job], place[job]))
        sorter.done(job := jobs[heappop(ready)[-1]])
        yield job
