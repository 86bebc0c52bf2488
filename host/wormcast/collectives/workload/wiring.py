"""Connecting the jobs' own schedules, so that each reads the items that earlier ones leave.

A job may read as one block what another left as several, or the other way round. So items are cut
wherever a block on either side ends, and a transfer becomes one for each fragment.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from wormcast.collectives.workload.graph import StepGraph
from wormcast.collectives.workload.jobs import Excerpt, Job, Shipment, piece_of
from wormcast.collectives.workload.steps import Compute, Step, is_barrier
from wormcast.schedule.columns import Ints
from wormcast.schedule.model import Block, Schedule
from wormcast.schedule.timing import timing

#: An item of a job's own schedule.
JobItem = tuple[Job, str]


class Extent(NamedTuple):
    """So many words from `at` in a block, which are those from `start` in an earlier `item`.

    With no such item, they are the endpoint's own data from `start`, or else zeros.
    """

    at: int
    flits: int
    item: JobItem | None = None
    start: int | None = None


class JobWiring:
    """Fills in the jobs, and gives the whole's `inputs` and `outputs`.

    No item is longer than `longest`, if that is given.
    """

    def __init__(self, graph: StepGraph, jobs: dict[str, list[Job]], longest: int | None) -> None:
        self.graph, self.jobs = graph, jobs
        self.all = [job for own in jobs.values() for job in own]
        self.inputs: list[Block] = []
        self.outputs: list[Block] = []
        #: The job that brings each item to an endpoint, or that computes it there.
        self.origins: dict[tuple[int, str], Job] = {}
        #: For each fragment that a job starts with at an endpoint, the name that it has there.
        self.aliases: dict[tuple[JobItem, int, int], str] = {}
        self.cuts: dict[JobItem, list[int]] = {}
        plans = {job: job.plan for job in self.all if job.plan}
        self.lengths = {(j, item): n for j, plan in plans.items() for item, n in plan.flits.items()}
        #: The words that the jobs leave: the address of the first, and where it lies in its item.
        self.left = sorted(
            (found for job, plan in plans.items() for found in self._left_by(job, plan)),
            key=lambda found: found[0],
        )
        reads = {
            job: [(block, self._read(job, block)) for block in plan.inputs]
            for job, plan in plans.items()
        }
        kept = {e: self._sources(row, 0, row.size * graph.unit) for e, row in graph.kept.items()}
        self._cut(reads, [each for row in kept.values() for each in row], longest)

        for job in self.all:
            job.after = [other for name in job.step.after for other in jobs[name]]
            if job.plan:
                self._take(job, reads[job])
                self._ship(job, job.plan)
            elif isinstance(job.step, Compute):
                self._feed(job, job.step)
            made = (self.origins.get(read[:2]) for read in job.reads)
            job.needs |= {*job.after, *filter(None, made), *jobs[job.step.name][: job.piece][-1:]}
        for endpoint, row in kept.items():
            for extent in row:
                for name, at, flits in self._found(extent, endpoint):
                    self.outputs.append(Block(name, endpoint, at, flits))

    def gates(self, job: Job, endpoint: int) -> list[str]:
        """The items that show all of a job's `after` to have ended at an endpoint."""
        return [item for other in job.after for item in other.ends.get(endpoint, ())]

    def _addresses(self, job: Job, row: Ints, block: Block) -> Iterator[tuple[int, int]]:
        """A block of a job's own schedule, in a `row` of its step's. A piece has shorter blocks."""
        assert isinstance(job.step, Step) and block.offset is not None
        start, stop, whole = block.offset, block.offset + block.flits, job.step.collective.flits
        if job.pieces == 1:
            yield from self.graph.addresses(row, start, stop)
            return
        share = job.share(whole)
        while start < stop:
            index, place = divmod(start, len(share))
            flits, at = min(stop - start, len(share) - place), index * whole + share[place]
            yield from self.graph.addresses(row, at, at + flits)
            start += flits

    def _left_by(self, job: Job, plan: Schedule) -> Iterator[tuple[int, Extent]]:
        for block in plan.outputs:
            if block.offset is not None:
                row, start = self.graph.rows[job.step.name][block.endpoint], 0
                for address, flits in self._addresses(job, row, block):
                    yield address, Extent(0, flits, (job, block.item), start)
                    start += flits

    def _read(self, job: Job, block: Block) -> list[Extent]:
        """Where the words of one of a job's inputs come from."""
        if block.offset is None:
            return [Extent(0, block.flits)]
        graph, names = self.graph, self.graph.network.endpoint_names
        runs = list(self._addresses(job, graph.data[job.step.name][block.endpoint], block))
        for address, flits in runs:
            for word in (address, address + flits - 1) if address else ():
                if (holder := graph.holders[word // graph.unit]) != block.endpoint:
                    assert isinstance(job.step, Step)
                    why = f"the data for node {names[block.endpoint]} lies at node {names[holder]}"
                    raise graph.misfit(job.step, why)
        return self._extents(runs)

    def _sources(self, row: Ints, start: int, stop: int) -> list[Extent]:
        return self._extents(list(self.graph.addresses(row, start, stop)))

    def _extents(self, runs: list[tuple[int, int]]) -> list[Extent]:
        found, at = [], 0
        for address, flits in runs:
            while flits:
                extent = self._source(address) if address else Extent(0, flits)
                found.append(extent := extent._replace(at=at, flits=min(flits, extent.flits)))
                at, flits = at + extent.flits, flits - extent.flits
                address += extent.flits
        return found

    def _source(self, address: int) -> Extent:
        """The longest extent from an address on. A word that no job leaves is a zero."""
        graph = self.graph
        if address < graph.given * graph.unit:
            offset = (address - graph.unit) % (graph.row * graph.unit)
            return Extent(0, self._maker(offset)[1], None, offset)
        index = bisect_right(self.left, address, key=lambda found: found[0])
        if index:
            first, (_, flits, item, start) = self.left[index - 1]
            if address < first + flits and start is not None:
                return Extent(0, first + flits - address, item, start + address - first)
        following = self.left[index][0] if index < len(self.left) else graph.count * graph.unit
        return Extent(0, following - address)

    def _maker(self, offset: int) -> tuple[Job | None, int]:
        """The job that computes a word of the data, if one does, and how many from there on."""
        buffer, place = self.graph.loaded_at(offset)
        row = self.graph.buffers[buffer.name][0].size * self.graph.unit
        jobs = self.jobs[buffer.maker.name] if buffer.maker else []
        if len(jobs) <= 1:
            return next(iter(jobs), None), row - place
        block = buffer.shape[-1] * self.graph.unit
        job = jobs[piece_of(place % block, block, len(jobs))]
        return job, job.share(block).stop - place % block

    def _cut(
        self,
        reads: dict[Job, list[tuple[Block, list[Extent]]]],
        kept: list[Extent],
        longest: int | None,
    ) -> None:
        """Find where each item is cut. A cut spreads to all that it is combined with or in."""
        #: The words from `at` in an item line up with those from `start` in another.
        lined: dict[JobItem, list[tuple[int, int, JobItem, int]]] = defaultdict(list)
        new = [(s.item, (s.start or 0) + n) for s in kept if s.item for n in (0, s.flits)]

        def line_up(item: JobItem, at: int, flits: int, other: JobItem, start: int) -> None:
            lined[item].append((at, flits, other, start))
            lined[other].append((start, flits, item, at))

        for job, blocks in reads.items():
            for block, extents in blocks:
                own = job, block.item
                for at, flits, item, start in extents:
                    new += [(own, at), (own, at + flits)]
                    if item and start is not None:
                        line_up(own, at, flits, item, start)
                    elif longest and (parts := -(-flits // longest)) > 1:
                        new += [(own, at + flits * n // parts) for n in range(1, parts)]
            for transfer in job.plan.transfers if job.plan else ():
                for name in transfer.inputs:
                    line_up((job, transfer.item), 0, self.lengths[job, name], (job, name), 0)
        cuts = {item: {0, flits} for item, flits in self.lengths.items()}
        new += [(item, end) for item, flits in self.lengths.items() for end in (0, flits)]
        spread = set()
        while new:
            if (pair := new.pop()) not in spread:
                spread.add(pair)
                whole, cut = pair
                cuts[whole].add(cut)
                for at, flits, other, start in lined.get(whole, ()):
                    if at <= cut <= at + flits:
                        new.append((other, start + cut - at))
        self.cuts = {item: sorted(own) for item, own in cuts.items()}

    def _fragments(self, item: JobItem, start: int = 0, flits: int = 0) -> list[tuple[int, int]]:
        """Where each starts and stops: all of an item's, or those that hold some of its words."""
        cuts = self.cuts[item]
        if flits:
            first, last = bisect_right(cuts, start), bisect_right(cuts, start + flits - 1)
            cuts = cuts[first - 1 : last + 1]
        return list(pairwise(cuts))

    def _name(self, item: JobItem, start: int, endpoint: int = -1) -> str:
        """What an endpoint calls the fragment of an item that begins with the word `start`."""
        own = f"{item[0].label}:{item[1]}" + f"+{start}" * (start > 0)
        return self.aliases.get((item, start, endpoint), own)

    def _found(self, extent: Extent, endpoint: int) -> Iterator[tuple[str, int, int]]:
        """The fragments of an extent of an item: each one's name, and its place and words in it."""
        at, flits, item, start = extent
        if item and start is not None:
            for a, b in self._fragments(item, start, flits):
                first, stop = max(a, start), min(b, start + flits)
                yield self._name(item, a, endpoint), at + first - start, stop - first

    def _take(self, job: Job, reads: list[tuple[Block, list[Extent]]]) -> None:
        """Make a job's inputs of the items that are there, and of the data."""
        for (title, endpoint, offset, _), extents in reads:
            for extent in extents:
                for name, at, flits in self._found(extent, endpoint):
                    self.aliases[(job, title), at, endpoint] = name
                    job.reads.append(Excerpt(endpoint, name, flits))
                at, flits, item, start = extent
                for a, b in () if item else self._fragments((job, title), at, flits):
                    name = self._name((job, title), a)
                    place = None if start is None else start + a - at
                    self.inputs.append(Block(name, endpoint, place, b - a))
                    if offset is not None:
                        job.reads.append(Excerpt(endpoint, name, b - a))
                    if place is not None and (maker := self._maker(place)[0]):
                        self.origins[endpoint, name] = maker

    def _ship(self, job: Job, plan: Schedule) -> None:
        """A fragment that another job has left is sent as a copy, under this job's name for it."""
        own = {block[:2] for block in plan.inputs}
        for send in timing(plan).sends:
            transfer, source = send.transfer, send.transfer.source
            operands = transfer.inputs or (transfer.item,)
            after = tuple(
                self._name((job, waited), a, source)
                for waited in transfer.after
                for a, _ in self._fragments((job, waited))
            )
            entering = any((name, source) in own for name in operands)
            gates = tuple(self.gates(job, source)) if entering else ()
            stores = {store.endpoint: store.lane for store in reversed(send.stores)}
            lanes = send.lane, *(stores[target] for target in transfer.targets)
            for a, b in self._fragments((job, transfer.item)):
                name = self._name((job, transfer.item), a)
                inputs = tuple(self._name((job, each), a, source) for each in operands)
                made = [end for each in inputs for end in self._computed(source, each)]
                fragment = transfer._replace(
                    item=name,
                    after=(*after, *dict.fromkeys(made)),
                    inputs=() if inputs == (name,) else inputs,
                    lanes=lanes,
                )
                job.shipments.append(Shipment(fragment, b - a, send.cycle + a * send.pace, gates))
                self.origins |= {(target, name): job for target in transfer.targets}
        job.shipments.sort(key=lambda shipment: shipment.cycle)
        for title, endpoint, _, _ in plan.outputs:
            for a, _ in () if (title, endpoint) in own else self._fragments((job, title)):
                job.ends.setdefault(endpoint, []).append(self._name((job, title), a))
        if is_barrier(job.step):
            self.outputs += [Block(i, e, None, 1) for e, items in job.ends.items() for i in items]
        self._pass_on(job)

    def _computed(self, endpoint: int, item: str) -> list[str]:
        """The signal that ends the computing of an item, if the endpoint computes it."""
        origin = self.origins.get((endpoint, item))
        return origin.ends[endpoint] if origin and not origin.plan else []

    def _feed(self, job: Job, step: Compute) -> None:
        """Find what a piece of a compute step reads. Buffers that stay at a node have no words."""
        graph = self.graph
        for name in step.reads:
            if isinstance(maker := graph.writers.get(name), Compute):
                job.needs.add(job.needed_of(self.jobs[maker.name]))
            elif maker:
                for endpoint in step.on:
                    row = graph.buffers[name][endpoint]
                    for ends in job.stretches(row.shape[-1] * graph.unit, row.size * graph.unit):
                        for extent in self._sources(row, *ends):
                            found = self._found(extent, endpoint)
                            job.reads += [Excerpt(endpoint, item, n) for item, _, n in found]
                            if not extent.item and extent.start is not None:
                                job.needs.update(filter(None, self._maker(extent.start)[:1]))
        job.ends = {endpoint: [job.signal("compute", endpoint)] for endpoint in step.on}
        self._pass_on(job)

    def _pass_on(self, job: Job) -> None:
        """Where a job leaves nothing new, it has ended when all that it waits for is there."""
        waited = {e: self.gates(job, e) for e in self.graph.network.live if e not in job.ends}
        for endpoint, item, _ in job.reads:
            if endpoint in waited and (endpoint, item) in self.origins:
                waited[endpoint] += self._computed(endpoint, item) or [item]
        job.ends |= {e: list(dict.fromkeys(items)) for e, items in waited.items() if items}
