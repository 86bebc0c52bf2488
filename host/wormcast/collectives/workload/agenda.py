"""Booking the transfers of a workload in cycles, on the links and on each lane.

It follows the rules of `wormcast.schedule.timing`, which so finds each transfer's place free.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from wormcast.schedule.calendar import Calendar, Need, first_start
from wormcast.schedule.hops import along
from wormcast.schedule.model import Ports, Transfer
from wormcast.schedule.sends import waits_for
from wormcast.topology.network import Link, Network
from wormcast_hdl.latency import EJECT, FORWARD, INJECT, TRIGGER

#: The item of which every signal is a copy.
ZERO = "zero"


def shortest_compute(lane_delay: int) -> int:
    """The cycles from a compute step's beginning to its end, if the end has no delay."""
    return 2 * (lane_delay + INJECT + EJECT) + TRIGGER


class Agenda:
    """A cycle here is the one in which a lane carries out a send: `lane_delay` before it leaves."""

    def __init__(self, network: Network, ports: Ports, lane_delay: int) -> None:
        self.network, self.lane_delay = network, lane_delay
        #: The lanes that must store each item at an endpoint, as they are to read it.
        self.wanted: dict[tuple[int, str], set[int]] = defaultdict(set)
        self.links = {link.key: (link, Calendar()) for link in network.links}
        lanes = [network.lanes(e, ports) for e in range(len(network.endpoints))]
        self.sending, self.storing = ([[Calendar() for _ in range(n)] for n in lanes] for _ in "ab")
        self.transfers: list[Transfer] = []
        #: The cycles in which each arrival's first and last flits are stored, and its lanes.
        self.arrived: dict[tuple[int, str], tuple[int, int, list[int]]] = {}
        #: The cycle in which the last flit of all is stored.
        self.end = 0
        self._told: dict[tuple[int, int, tuple[str, ...]], str] = {}

    def book(self, transfer: Transfer, flits: int, earliest: int = 0) -> None:
        """Send it in the first cycle that has room. Its `lanes` are wishes, where it has a choice.

        It has none for the lane that sends it, if it reads or waits for something that arrived.
        """
        source, (lane, *wishes) = transfer.source, transfer.lanes
        links = [self.links[hop.link_key][0] for hop in transfer.hops]
        pace = self.network.pace(links)
        span = (flits - 1) * pace + 1
        ready, waits, bound = self._ready(transfer, span)
        sender = [self.sending[source][lane]] if bound else self.sending[source]
        needs: list[Need] = [(sender, -waits, waits + span)]
        soonest, latest = self._depths(source, links)
        for link in links:
            held = flits * pace + latest[link.source] - soonest[link.source]
            needs.append(([self.links[link.key][1]], soonest[link.source], held))
        exits = []
        for target in transfer.targets:
            router, storing = self.network.endpoints[target], self.storing[target]
            # In steps, a transfer with no hop arrives as late as one with a single hop.
            stay = soonest[router], span + max(1, latest[router]) - soonest[router]
            forced = sorted(self.wanted.get((target, transfer.item), ()))
            needs += [([storing[each]], *stay) for each in forced] or [(storing, *stay)]
            exits.append((target, forced, stay, latest[router]))

        cycle = first_start(needs, max(ready, earliest))
        for (calendar,), offset, length in needs[1 : 1 + len(links)]:
            calendar.book(cycle + offset, cycle + offset + length)
        lanes = [_take(self.sending[source], lane, cycle - waits, waits + span)]
        for (target, forced, (offset, length), depth), wish in zip(exits, wishes, strict=True):
            own = [_take(self.storing[target], k, cycle + offset, length) for k in forced or [wish]]
            first = cycle + self.lane_delay + INJECT + depth + EJECT
            self.arrived[target, transfer.item] = first, first + span - 1, own
            self.end = max(self.end, first + span - 1)
            lanes.append(own[0])
        hops = along(links, cycle + 1, [hop.vc for hop in transfer.hops])
        self.transfers.append(transfer._replace(step=cycle + 1, hops=hops, lanes=tuple(lanes)))

    def signal(
        self,
        item: str,
        endpoint: int,
        after: Iterable[str],
        lanes: tuple[int, int],
        earliest: int = 0,
        delay: int = 0,
    ) -> str:
        """Have one lane of an endpoint send a flit to one of its lanes, once it has some items."""
        self.wanted[endpoint, item].add(lanes[1])
        signal = Transfer(item, 0, endpoint, (endpoint,), (), tuple(after), (ZERO,))
        self.book(signal._replace(lanes=lanes, delay=delay), 1, earliest)
        return item

    def known_in(self, lane: int, endpoint: int, items: Iterable[str], label: str) -> list[str]:
        """Items in one lane that show these to be whole. Only a lane that stores one can tell."""
        held = defaultdict(list)
        for item in dict.fromkeys(items):
            if arrival := self.arrived.get((endpoint, item)):
                held[lane if lane in arrival[2] else arrival[2][0]].append(item)
        known = held.pop(lane, [])
        return known + [self.told(k, lane, endpoint, own, label) for k, own in held.items()]

    def told(self, holder: int, lane: int, endpoint: int, items: Sequence[str], label: str) -> str:
        """The one signal by which a lane learns that the items in the lane `holder` are whole."""
        key = endpoint, lane, tuple(items)
        if key not in self._told:
            name = f"{label}:whole{len(self._told)}@{endpoint}"
            self._told[key] = self.signal(name, endpoint, items, (holder, lane))
        return self._told[key]

    def _ready(self, transfer: Transfer, span: int) -> tuple[int, int, bool]:
        """Its first cycle, the cycles that its lane spends on waits, and if it needs an arrival."""
        triggers, operands = (
            [
                self.arrived[held]
                for item in items
                if (held := (transfer.source, item)) in self.arrived
            ]
            for items in (set(transfer.after), transfer.inputs or (transfer.item,))
        )
        waits = waits_for(transfer, triggers)
        known = sorted(last + TRIGGER for _, last, _ in triggers)
        cycles = [waits, *(cycle + waits - n for n, cycle in enumerate(known))]
        cycles += [max(first, last - span + 1) + FORWARD for first, last, _ in operands]
        return max(cycles) + transfer.delay, waits, bool(triggers or operands)

    def _depths(self, source: int, links: Sequence[Link]) -> tuple[dict[int, int], dict[int, int]]:
        """When a flit reaches each router in steps, and in cycles, which narrow links make more."""
        start = self.network.endpoints[source]
        steps, cycles = {start: 0}, {start: 0}
        for link in links:
            steps[link.target] = steps[link.source] + link.latency
            cycles[link.target] = cycles[link.source] + self.network.cycles(link)
        return steps, cycles


def _take(lanes: Sequence[Calendar], wish: int, start: int, length: int) -> int:
    """Book the lane that is wished for if it is free, or else the first that is."""
    lane = next(k for k in (wish, *range(len(lanes))) if lanes[k].is_free(start, length))
    lanes[lane].book(start, start + length)
    return lane
