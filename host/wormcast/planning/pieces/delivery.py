"""Sending a result to its targets, by packets that fork in the routers wherever there is room."""

from collections import defaultdict
from collections.abc import Sequence
from heapq import heappop, heappush
from itertools import count

from wormcast.planning.pieces.booking import Booking, Partial
from wormcast.planning.pieces.problem import Piece
from wormcast.planning.spanning import latency_of, pruned
from wormcast.topology.network import Link

Way = tuple[Link, ...]


class Delivery:
    """Whichever holder can first reach a waiting target does, and its packet floods on from there.

    Between routers that have targets it takes any link. It crosses others only along `tree`.
    Starting data leaves its holder by one link at a time, so that other parts can take the rest.
    """

    def __init__(self, booking: Booking, piece: Piece, tree: Sequence[Link]) -> None:
        self.booking, self.piece, self.routers = booking, piece, booking.routers
        self.outgoing = booking.problem.network.outgoing
        self.waiting: dict[int, list[int]] = defaultdict(list)
        for target in piece.targets:
            self.waiting[self.routers[target]].append(target)
        self.homes = set(self.waiting)
        self.tree: dict[int, list[Link]] = defaultdict(list)
        for link in tree:
            self.tree[link.source].append(link)
        self.holders: dict[int, Partial] = {}
        #: Ways to a target, by the first cycle in which each may get there. Bookings delay them.
        self.offers: list[tuple[int, int, Partial, Way]] = []
        self.serial = count()

    def send(self, result: Partial) -> None:
        booking, waiting, offers = self.booking, self.waiting, self.offers
        self.homes.add(self.routers[result.endpoint])
        self._hold([result])
        while offers:
            due, serial, partial, path = heappop(offers)
            if here := waiting[path[-1].target]:
                cycle, lane, targets = booking.fit(partial, {here[0]: None}, path)
                if cycle + latency_of(path) > due:
                    heappush(offers, (cycle + latency_of(path), serial, partial, path))
                else:
                    self._flood(partial, cycle, lane, targets, path)
        for router, partial in self.holders.items():
            while here := waiting[router]:
                self._flood(partial, *booking.fit(partial, {here[0]: None}, ()), ())

    def _hold(self, partials: list[Partial]) -> None:
        """Note who has the result, and where they can send it."""
        for partial in partials:
            here = self.waiting[self.routers[partial.endpoint]]
            if partial.endpoint in here and not self.booking.pending(partial):
                here.remove(partial.endpoint)
                self.booking.keep(partial, self.piece)
        for partial in partials:
            router = self.routers[partial.endpoint]
            if self.holders.setdefault(router, partial) is not partial:
                continue
            paths: list[Way] = [(link,) for link in self._onward(router)]
            for path in paths:
                if path[-1].target not in self.homes:
                    paths += [(*path, link) for link in self.tree[path[-1].target]]
                elif self.waiting[path[-1].target]:
                    due = partial.ready + latency_of(path)
                    heappush(self.offers, (due, next(self.serial), partial, path))

    def _onward(self, router: int) -> list[Link]:
        crossing = [link for link in self.tree[router] if link.target not in self.homes]
        return crossing + [link for link in self.outgoing[router] if self.waiting[link.target]]

    def _flood(
        self, partial: Partial, cycle: int, lane: int, targets: dict[int, int], path: Way
    ) -> None:
        """Send along `path`, and on to all that can be reached by links and lanes that are free."""
        booking, flits = self.booking, partial.flits
        entering: dict[int, Link | None] = {}
        forced = {link.target: link for link in path}
        heap: list[tuple[int, int, int, Link | None]] = [
            (0, 0, self.routers[partial.endpoint], None)
        ]
        while heap:
            depth, _, router, link = heappop(heap)
            if router in entering or forced.get(router, link) != link:
                continue
            if link and not booking.link_is_free(link, cycle + depth - link.latency, flits):
                continue
            lanes = {t: booking.free_lane(t, cycle, depth, flits) for t in self.waiting[router]}
            free = {target: lane for target, lane in lanes.items() if lane is not None}
            if link and router in self.homes and not free:
                continue
            entering[router] = link
            targets |= free
            narrow = not link and partial.lane is None and booking.problem.op
            for x in path[:1] if narrow else self._onward(router):
                if x.target not in entering:
                    heappush(heap, (depth + x.latency, next(self.serial), x.target, x))
        tree = [link for link in entering.values() if link]
        links = pruned(tree, (self.routers[target] for target in targets))
        self._hold(booking.book(partial, cycle, lane, targets, links))
