"""A poll as its algorithms see it: distances, bounds, and the schedule of given responses."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

from wormcast.collectives.base import Rooted
from wormcast.planning.assembly import assembled
from wormcast.planning.bounds import Bound, cut_round
from wormcast.planning.spanning import shortest_tree
from wormcast.planning.timetable import Timetable, ports_of
from wormcast.schedule.hops import along, packed_along
from wormcast.schedule.model import Block, Ports, Schedule, Transfer
from wormcast.topology.names import counted
from wormcast.topology.network import Link, Network

QUERY = "query"


class Response(NamedTuple):
    """An endpoint's response leaves in `step`, and follows `path` with no wait."""

    endpoint: int
    step: int
    path: Sequence[Link]

    @property
    def arrival(self) -> int:
        """The step in which its first flit reaches the station."""
        return self.step + max(0, sum(map(attrgetter("latency"), self.path)) - 1)


class Plan(NamedTuple):
    """The query's tree, parents first, and the responses."""

    query: Sequence[Link]
    responses: Sequence[Response]


@dataclass(frozen=True)
class Station:
    """The root of a poll, with the network round it."""

    network: Network
    task: Rooted

    @cached_property
    def root(self) -> int:
        return self.network.endpoint(self.task.root)

    @cached_property
    def router(self) -> int:
        return self.network.endpoints[self.root]

    @cached_property
    def polled(self) -> tuple[int, ...]:
        return self.task.members(self.network)[1]

    @cached_property
    def routers(self) -> list[int]:
        """The router of each polled endpoint."""
        return [self.network.endpoints[endpoint] for endpoint in self.polled]

    @property
    def ports(self) -> Ports:
        return ports_of(self.network)

    @cached_property
    def lanes(self) -> int:
        return self.network.lanes(self.root, self.ports)

    @property
    def short_of_lanes(self) -> bool:
        """Whether more responses can come to the station in a step than it can take in."""
        return self.lanes < len(self.network.incoming[self.router]) or self.router in self.routers

    @property
    def width(self) -> int:
        """The responses that can arrive in a step."""
        return self.lanes if self.short_of_lanes else len(self.network.incoming[self.router])

    @property
    def port_names(self) -> str:
        return f"node {self.network.endpoint_names[self.root]}'s {counted(self.width, 'port')}"

    @cached_property
    def out(self) -> list[int]:
        """Each router's distance from the station."""
        return self.network.distances(self.router)

    @cached_property
    def back(self) -> list[int]:
        """Each router's distance to the station."""
        return self.network.distances(self.router, towards=True)

    @cached_property
    def query(self) -> list[Link]:
        """A tree that brings the query to each polled endpoint as early as can be."""
        return shortest_tree(self.network, self.router, self.routers, self.out)

    @cached_property
    def theorem1(self) -> int | None:
        """Theorem 1's bound, where its model holds: every router answers once, on all links."""
        network = self.network
        degree = len(network.incoming[self.router])
        if (
            self.task.flits > 1
            or self.lanes != degree
            or self.out != self.back
            or self.router in self.routers
            or not len(self.polled) == len(set(self.routers)) == sum(d > 0 for d in self.out)
        ):
            return None
        farthest = max(self.out)
        return 2 if farthest == 1 else max(-(-len(self.polled) // degree) + 2, 2 * farthest)

    @property
    def bound(self) -> int:
        return self.bottleneck.steps

    @cached_property
    def bottleneck(self) -> Bound:
        """The responses that cannot arrive before some step must all queue from that step on."""
        if not self.polled:
            return Bound(0, "nothing to send")
        earliest = [max(1, self.out[r]) + max(1, self.back[r]) for r in self.routers]
        flits, width, queues = self.task.flits, self.width, enumerate(sorted(earliest)[::-1], 1)
        end, count, step = max((step + (n * flits - 1) // width, n, step) for n, step in queues)
        if end == max(earliest):
            farthest = self.network.endpoint_names[self.polled[earliest.index(end)]]
            return Bound(end, f"the distance to node {farthest} and back")
        responses = counted(len(earliest), "response") + f" of {flits:,} flits" * (flits > 1)
        responses = f"{count:,} of the " * (count < len(earliest)) + responses
        late = f"{responses} can arrive no sooner than step {step}"
        cut = cut_round(self.network, self.root, width, inward=True)
        return Bound(end, f"{late}, and must then pass {self.port_names}", cut)

    @cached_property
    def _idle(self) -> Timetable:
        return Timetable(self.network)

    def end(self, plan: Plan) -> int:
        """The step in which the last flit arrives."""
        return max((r.arrival + self.task.flits - 1 for r in plan.responses), default=0)

    def asked(self, query: Sequence[Link]) -> dict[int, int]:
        """The first step in which each router on the query's tree can respond."""
        steps = {self.router: 1}
        for link in query:
            steps[link.target] = steps[link.source] + link.latency
        return steps

    def queue(
        self,
        query: Sequence[Link],
        paths: Iterable[tuple[int, Sequence[Link]]],
        start: int = 2,
        *,
        lanes: bool = True,
    ) -> list[Response]:
        """Send each endpoint's response, in the order given, once its path and a lane are clear.

        None leaves before `start`. Without `lanes`, only the links hold a response up.
        """
        asked, table, number = self.asked(query), self._idle.in_order(), self._idle.number
        table.take([(number[link], asked[link.source] - 1) for link in query], 0)
        responses = []
        for endpoint, path in paths:
            cells = table.path(endpoint, self.root, map(number.__getitem__, path))
            earliest = max(start, asked[self.network.endpoints[endpoint]]) - 1
            _, step = table.take_best([cells if lanes else cells[:-1]], self.task.flits, earliest)
            responses.append(Response(endpoint, step + 1, path))
        return responses

    def schedule(self, algorithm: str, plan: Plan, bound: Bound) -> Schedule:
        query, responses = plan
        network, root, flits = self.network, self.root, self.task.flits
        everyone = (root, *self.polled)
        asking = Transfer(QUERY, 1, root, self.polled, along(query, 1))
        answers = (
            Transfer(str(endpoint), step, endpoint, (root,), packed_along(path, step), (QUERY,))
            for endpoint, step, path in responses
        )
        inputs = Block(QUERY, root, None, 1), *(Block(str(e), e, 0, flits) for e in everyone)
        outputs = (Block(str(e), root, e * flits, flits) for e in everyone)
        sent = (asking, *answers) if self.polled else ()
        return assembled(network, self.task, algorithm, self.ports, bound, inputs, outputs, sent)
