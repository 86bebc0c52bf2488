"""The timetable: which links and lanes are taken in which steps.

A step is the time that one flit takes on a link. Here steps count from 0, so a transfer that is
booked for step 0 has `step` 1 in its schedule.

The `algorithms` of each built-in collective takes a timetable as `booked`, and keeps out of the way
of its bookings. A search fills the gaps, and an algorithm with a fixed pattern waits for its links.
The caller then books the schedule that it chooses. Joins, and schedules that repeat, cannot share.
"""

from collections.abc import Iterable, Sequence
from copy import copy
from functools import cached_property

from wormcast.errors import InputError
from wormcast.planning.occupancy import Bits, Ends, Occupancy, Runs
from wormcast.planning.occupancy import Cell as Cell
from wormcast.schedule.model import Hop, Ports, Schedule
from wormcast.topology.network import Link, Network

#: A route with one more hop, which others might have used, must end this many steps sooner.
_DETOUR = 3
#: Looking for gaps takes too long if the steps times the cells to be tried are more than this.
_GAP_WORK = 40_000_000_000
#: Looking past one run takes as long as looking past so many steps that are kept as bits.
_RUN_WORK = 2_000
#: Bookings are kept as runs, once an item of so many flits ends after so many steps.
_LONG, _FAR = 64, 20_000


def ports_of(network: Network) -> Ports:
    """The lanes that a schedule may use: all, unless the hardware has fewer."""
    return network.options.ports or "all"


class Timetable:
    """When each resource is booked. It starts empty, or with the bookings of `booked`.

    A resource is a link, the lanes that send at an endpoint, or the lanes that store there.
    Resources are numbered in that order, so a link's number is its position in `Network.links`.
    An endpoint has `ports` lanes at most; by default, all that the hardware has.

    An algorithm that is handed a timetable keeps out of the way of its bookings, and does not
    change it. The caller adds the schedule that it chooses, with `book`.
    """

    def __init__(
        self, network: Network, ports: Ports | None = None, booked: "Timetable | None" = None
    ) -> None:
        self.network = network
        self.ports: Ports = ports or ports_of(network)
        lanes = [network.lanes(e, self.ports) for e in range(len(network.endpoints))]
        #: How many flits each resource serves in a step.
        self.capacity = [1] * len(network.links) + lanes + lanes
        #: The resource of each link, sender and receiver. Symmetry makes several share one.
        self.link = list(range(len(network.links)))
        self.send = list(range(len(self.link), len(self.link) + len(lanes)))
        self.receive = [send + len(lanes) for send in self.send]
        self.latency = [link.latency for link in network.links]
        if booked and (booked.network.links, booked.network.endpoints) != (
            network.links,
            network.endpoints,
        ):
            raise InputError(f"the timetable is for {booked.network.name}, not {network.name}")
        busy = booked._busy if booked else None
        kind = Runs if isinstance(busy, Runs | Ends) and not (booked and booked.empty) else Bits
        self._busy: Occupancy = kind(self.capacity, busy)

    @property
    def full(self) -> list[int]:
        """The steps in which each resource is full, as bits, for a search among one-flit items."""
        if not isinstance(self._busy, Bits):
            self._busy = Bits(self._busy.capacity, self._busy)
        return self._busy.full

    def copy(self) -> "Timetable":
        """A timetable with the same bookings, on which a search can try something."""
        return self._kept_as(Runs if isinstance(self._busy, Ends) else type(self._busy))

    def in_order(self) -> "Timetable":
        """A copy that fills no gaps: each booking comes after all those before it."""
        return self._kept_as(Ends)

    def copy_for(self, steps: int, cells: int, length: int = 1) -> "Timetable":
        """A copy for trying so many `cells` over about so many `steps`, `in_order` if need be.

        It helps to know the items' usual `length`.
        """
        work = cells * min(steps, steps * _RUN_WORK // length)
        return self.copy() if work < _GAP_WORK else self.in_order()

    @cached_property
    def number(self) -> dict[Link, int]:
        """Each link's position in `Network.links`."""
        return {link: number for number, link in enumerate(self.network.links)}

    def links_of(self, hops: Iterable[Hop]) -> list[int]:
        """The numbers of the links that some hops take."""
        return [self._by_ends[hop.link_key] for hop in hops]

    def path(self, source: int, target: int, links: Iterable[int]) -> list[Cell]:
        """The cells of a path between two endpoints. The last is its arrival."""
        cells, delay = [(self.send[source], 0)], 0
        for link in links:
            cells.append((self.link[link], delay))
            delay += self.latency[link]
        cells.append((self.receive[target], delay and delay - 1))
        return cells

    def tree(self, source: int, targets: Iterable[int], links: Iterable[int]) -> list[Cell]:
        """The cells of a tree whose links come parents first. The last cells are its arrivals."""
        network = self.network
        cells, reached = [(self.send[source], 0)], {network.endpoints[source]: 0}
        for link in links:
            tail, head, _, latency = network.links[link]
            cells.append((self.link[link], reached[tail]))
            reached[head] = reached[tail] + latency
        ends = [(self.receive[t], max(0, reached[network.endpoints[t]] - 1)) for t in targets]
        return cells + sorted(ends, key=lambda cell: cell[1])

    def fit(self, cells: Iterable[Cell], length: int = 1, earliest: int = 0) -> int:
        """The first step from `earliest` in which an item of `length` flits can leave."""
        return self._busy.fit(cells, length, earliest)

    def take(self, cells: Iterable[Cell], start: int, length: int = 1) -> None:
        """Book the cells for an item that leaves in `start`."""
        if length >= _LONG and start + length > _FAR and isinstance(self._busy, Bits):
            self._busy = Runs(self._busy.capacity, self._busy)
        self._busy.take(cells, start, length)

    def take_best(
        self, routes: Sequence[Sequence[Cell]], length: int = 1, earliest: int = 0
    ) -> tuple[int, int]:
        """Book the route that ends first, allowing for detours. Gives its position and start.

        A route with a narrow link is booked for as long as its flits take to cross that.
        """
        if self.network.periods:
            lengths = [length * self._pace(cells) for cells in routes]
            starts = [self.fit(c, n, earliest) for c, n in zip(routes, lengths, strict=True)]
            costs = [s + n + _cost(c) for s, n, c in zip(starts, lengths, routes, strict=True)]
            best = costs.index(min(costs))
            start, length = starts[best], lengths[best]
        elif len(routes) == 1:
            best, start = 0, self.fit(routes[0], length, earliest)
        else:
            starts = [self.fit(cells, length, earliest) for cells in routes]
            costs = [s + _cost(c) for s, c in zip(starts, routes, strict=True)]
            start = starts[best := costs.index(min(costs))]
        self.take(routes[best], start, length)
        return best, start

    def book(self, schedule: Schedule) -> None:
        """Add a schedule that was planned round this timetable. If it clashes, nothing is added."""
        require_shareable(schedule)
        long = max(schedule.flits.values(), default=1) > 1
        if schedule.model == "wormhole" or (long and schedule.model == "all-port"):
            raise InputError(
                f"a step of {schedule.algorithm} is not a flit: plan it on a timetable"
            )
        trial = Timetable(schedule.network, self.ports, self)
        for transfer in schedule.transfers:
            cells = trial.tree(transfer.source, transfer.targets, trial.links_of(transfer.hops))
            start, length = transfer.step - 1, schedule.flits[transfer.item]
            if trial.fit(cells, length, start) != start:
                raise InputError(
                    f"item {transfer.item!r} leaves in step {transfer.step},"
                    " when a link or lane on its way is already booked"
                )
            trial.take(cells, start, length)
        self._busy = (trial.in_order() if isinstance(self._busy, Ends) else trial)._busy

    def spare(self, resource: int, step: int) -> int:
        """How many more flits a resource can serve in a step."""
        if isinstance(self._busy, Bits):
            return sum(~used >> step & 1 for used in self._busy.bits(resource))
        return sum(level.is_free(step) for level in self._busy.runs(resource))

    def end(self, resource: int) -> int:
        """The step from which nothing is booked on a resource."""
        return self._busy.ends(resource)[0]

    @property
    def empty(self) -> bool:
        return not any(map(self.end, range(len(self._busy.capacity))))

    def share(self, links: list[int], endpoints: list[int]) -> None:
        """Make each link, and each endpoint, use the resources of the one given for it."""
        self.link = links
        self.send = [self.send[endpoint] for endpoint in endpoints]
        self.receive = [self.receive[endpoint] for endpoint in endpoints]

    def separate(self, resource: int, later: int = 0) -> range:
        """Give each lane of a resource a number of its own, for a search that chooses lanes.

        Their bookings move `later` by so many steps.
        """
        first = len(self._busy.capacity)
        self._busy.separate(resource, later)
        return range(first, len(self._busy.capacity))

    def _pace(self, cells: Iterable[Cell]) -> int:
        links = self.network.links
        return self.network.pace([links[each] for each, _ in cells if each < len(links)])

    def _kept_as(self, kind: type[Occupancy]) -> "Timetable":
        twin = copy(self)
        twin._busy = kind(self._busy.capacity, self._busy)
        return twin

    @cached_property
    def _by_ends(self) -> dict[tuple[int, ...], int]:
        return {link.key: number for link, number in self.number.items()}


def _cost(route: Sequence[Cell]) -> int:
    return route[-1][1] + _DETOUR * len(route)


def require_shareable(schedule: Schedule) -> None:
    """Refuse a schedule whose steps do not tell for how long it takes its links."""
    if schedule.join_inputs or schedule.repeats > 1:
        why = "its joins hold their links while they wait" if schedule.join_inputs else "it repeats"
        what = f"{schedule.collective} by {schedule.algorithm}"
        raise InputError(f"{what} cannot share a timetable: {why}")
