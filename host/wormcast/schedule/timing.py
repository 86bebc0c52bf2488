"""From a schedule's steps to the cycle in which each transfer leaves.

Each leaves in the first cycle, from its planned step on, in which what it needs has arrived and
its links and lanes are free. So no flit ever waits in the network, and the cycles that the RTL
takes follow by addition from the constants that the gateware declares.

Steps know nothing of narrow links. A transfer that crosses some is paced: its flits leave as far
apart as the narrowest takes them, and it holds its links and lanes for that long.
"""

from collections.abc import Iterator
from itertools import chain, count
from typing import NamedTuple
from weakref import WeakKeyDictionary

from wormcast.errors import CheckError
from wormcast.schedule import calendar
from wormcast.schedule.calendar import Calendar
from wormcast.schedule.model import Schedule, Transfer
from wormcast.schedule.placement import Held, operands, place
from wormcast.schedule.sends import JOIN_LANE as JOIN_LANE
from wormcast.schedule.sends import Send as Send
from wormcast.schedule.sends import Store as Store
from wormcast.schedule.sends import Timing as Timing
from wormcast.schedule.sends import as_planned, waits_for
from wormcast_hdl.latency import EJECT, FORWARD, INJECT, TRIGGER, join_cycles

_KNOWN: WeakKeyDictionary[Schedule, Timing] = WeakKeyDictionary()


def timing(schedule: Schedule) -> Timing:
    """When and by which lanes a checked schedule's transfers go, if it runs alone."""
    if schedule not in _KNOWN:
        _KNOWN[schedule] = as_planned(schedule) or _Bookings(schedule).fill()
    return _KNOWN[schedule]


def typed_cycles(schedule: Schedule) -> int:
    """The cycles that the schedule's type adds to each round of a join."""
    return schedule.combined_type.longest_latency if schedule.combined_type else 0


def lane_delay(schedule: Schedule) -> int:
    """The cycles from a lane's carrying out any send to its flit's leaving."""
    return typed_cycles(schedule) if schedule.combines_in_lanes else 0


class _Trip(NamedTuple):
    """A transfer that is yet to be booked. Its offsets count from the cycle in which it leaves."""

    number: int
    transfer: Transfer
    flits: int
    pace: int
    #: The cycles for which it holds its lanes. Links rest after the last flit as well.
    span: int
    links: list[calendar.Need]
    exits: list[tuple[int, int]]
    triggers: tuple[tuple[int, str], ...]
    readable: int
    waits: int
    #: The first cycle in which its arrivals let it leave.
    ready: int


class _Bookings:
    """The calendars of all links and lanes."""

    def __init__(self, schedule: Schedule) -> None:
        transfers = schedule.transfers
        self.schedule, self.routers = schedule, schedule.network.sites
        #: Each link's calendar, and the cycles that a flit takes to cross it.
        self.links = {
            x[:3]: (Calendar(), schedule.network.cycles(x)) for x in schedule.network.links
        }
        self.periods = schedule.network.periods
        #: The pace of each transfer that crosses a narrow link, and of each arrival by one.
        self.paces = _paces(schedule) if self.periods else {}
        self.paced = {
            (target, transfers[index].item): pace
            for index, pace in self.paces.items()
            for target in transfers[index].targets
        }
        self.delay = lane_delay(schedule)
        order = sorted(range(len(transfers)), key=lambda index: transfers[index].step)
        self.placement = place(schedule, order)
        # In a step, those that have no choice of lane go first.
        self.order = sorted(order, key=lambda i: (transfers[i].step, self._free_to_choose(i)))
        self.sending = [[Calendar() for _ in lanes] for lanes in self.placement.sending]
        self.storing = [[Calendar() for _ in lanes] for lanes in self.placement.storing]
        #: The cycle in which each arrival's first flit is stored.
        self.arrived: dict[Held, int] = {}
        #: The transfer that brings each input of a join.
        self.feeders: dict[Held, int] = {}

    def fill(self) -> Timing:
        schedule, slip = self.schedule, self._slip()
        joining, dependent, sends = schedule.join_inputs, self.placement.dependent, {}
        for index in self.order:
            transfer = schedule.transfers[index]
            if joining and (held := (transfer.targets[0], transfer.item)) in joining:
                self.feeders[held] = index
                continue
            planned = 0 if schedule.model == "wormhole" else transfer.step - 1
            first = self.delay + planned + slip * (index in dependent)
            trips, needs = self._with_feeders(index), []
            for trip, lead in trips:
                first, own = max(first, trip.ready + lead), self._needs(trip)
                needs += [(choices, at - lead, n) for choices, at, n in own] if lead else own
            start = calendar.first_start(needs, first)
            for trip, lead in trips:
                sends[trip.number] = self._book(trip, start - lead)
        ordered = [sends[index] for index in range(len(sends))]
        if schedule.wraps:
            return Timing(self._wrapped(ordered), schedule.period, schedule.repeats)
        period = self._period(ordered) if schedule.repeats > 1 else 0
        return Timing(ordered, period, schedule.repeats)

    def _free_to_choose(self, index: int) -> int:
        transfer, placement = self.schedule.transfers[index], self.placement
        stored = (transfer.targets[0], transfer.item) in placement.stores
        return (index not in placement.senders) + (not stored)

    def _slip(self) -> int:
        """The cycles by which all transfers that need an arrival fall behind their steps.

        A stop at an endpoint costs more than a hop. If the first replies were each as early as
        can be, they would collide; moved as one, they keep the plan's pattern.
        """
        dependent, most = self.placement.dependent, INJECT + EJECT + FORWARD + self.delay
        planned: dict[Held, int] = {}
        slip = 0
        for index in self.order if dependent else ():
            transfer = self.schedule.transfers[index]
            cycle = self.delay + transfer.step - 1
            if index not in dependent:
                for endpoint, offset in self._trip(index, planned).exits:
                    planned[endpoint, transfer.item] = cycle + offset
                continue
            slip = max(slip, self._ready(index, planned)[-1] - cycle)
            if slip >= most:
                return most
        return slip

    def _with_feeders(self, index: int) -> list[tuple[_Trip, int]]:
        """A transfer and, if it is a join, all that must meet in it, each with its head start."""
        trips = [(self._trip(index, self.arrived), 0)]
        for trip, lead in trips:
            for item in trip.transfer.inputs if trip.transfer.joined else ():
                feeder = self._trip(self.feeders[trip.transfer.source, item], self.arrived)
                joining = join_cycles(len(trip.transfer.inputs), typed_cycles(self.schedule))
                trips.append((feeder, lead + joining + feeder.exits[0][1]))
        return trips

    def _trip(self, index: int, arrived: dict[Held, int]) -> _Trip:
        transfer, routers = self.schedule.transfers[index], self.routers
        flits, pace = self.schedule.flits[transfer.item], self.paces.get(index, 1)
        crossing, links = {routers[transfer.source]: INJECT}, list[calendar.Need]()
        for _, tail, head, parallel, _ in transfer.hops:
            link, latency = self.links[tail, head, parallel]
            links.append(((link,), crossing[tail], flits * pace))
            crossing[head] = crossing[tail] + latency
        exits = [(target, crossing[routers[target]] + EJECT) for target in transfer.targets]
        span = (flits - 1) * pace + 1
        return _Trip(index, transfer, flits, pace, span, links, exits, *self._ready(index, arrived))

    def _ready(
        self, index: int, arrived: dict[Held, int]
    ) -> tuple[tuple[tuple[int, str], ...], int, int, int]:
        """The last fields of a `_Trip`, which follow from when its items arrive."""
        transfer, flits, paced = self.schedule.transfers[index], self.schedule.flits, self.paced
        source, readable = transfer.source, 0
        for item in operands(transfer):
            if (cycle := arrived.get((source, item))) is not None:
                if paced:
                    # It must not catch up with words that arrive more slowly than it sends them.
                    slower = paced.get((source, item), 1) - self.paces.get(index, 1)
                    cycle += max(0, slower) * (flits[item] - 1)
                readable = max(readable, cycle + FORWARD)
        if not transfer.after:
            return (), readable, 0, readable + self.delay + transfer.delay
        triggers = sorted(
            (arrived[held] + (flits[item] - 1) * paced.get(held, 1) + TRIGGER, item)
            for item in set(transfer.after)
            if (held := (source, item)) in arrived
        )
        waits = waits_for(transfer, triggers)
        ready = max(readable, waits, *(known + waits - n for n, (known, _) in enumerate(triggers)))
        return tuple(triggers), readable, waits, ready + self.delay + transfer.delay

    def _needs(self, trip: _Trip) -> list[calendar.Need]:
        """What must be free for a transfer."""
        transfer, span, placement, needs = trip.transfer, trip.span, self.placement, trip.links[:]
        for target, offset in trip.exits:
            storing = self.storing[target]
            if lanes := placement.stores.get((target, transfer.item)):
                for lane in lanes:
                    needs.append(((storing[lane],), offset, span))
            elif (target, transfer.item) not in self.feeders:
                needs.append((storing, offset, span))
        if not transfer.joined:
            sending, own = self.sending[transfer.source], placement.senders.get(trip.number)
            choices = sending if own is None else (sending[own],)
            needs.append((choices, -trip.waits, span + trip.waits))
        return needs

    def _book(self, trip: _Trip, cycle: int) -> Send:
        transfer, span, placement = trip.transfer, trip.span, self.placement
        for (link,), offset, length in trip.links:
            link.book(cycle + offset, cycle + offset + length)
        stores = []
        for target, offset in trip.exits:
            held, at = (target, transfer.item), cycle + offset
            if held in self.feeders:
                stores.append(Store(target, JOIN_LANE - self.schedule.join_inputs[held], at))
                continue
            storing, promised = self.storing[target], placement.storing[target]
            step = transfer.step + offset - INJECT - EJECT - 1
            lanes = placement.stores.get(held)
            for lane in lanes or [calendar.choose(storing, at, span, promised, step)]:
                storing[lane].book(at, at + span)
                stores.append(Store(target, lane, at))
            self.arrived[held] = at
        lane = JOIN_LANE if transfer.joined else self._book_sender(trip, cycle)
        timed = cycle, tuple(stores), trip.triggers, trip.readable
        return Send(transfer, trip.flits, lane, *timed, 0, False, trip.pace)

    def _book_sender(self, trip: _Trip, cycle: int) -> int:
        source, lane = trip.transfer.source, self.placement.senders.get(trip.number)
        start, length = cycle - trip.waits, trip.waits + trip.span
        if lane is None:
            promised = self.placement.sending[source]
            lane = calendar.choose(
                self.sending[source], start, length, promised, trip.transfer.step
            )
        self.sending[source][lane].book(start, start + length)
        return lane

    def _period(self, sends: list[Send]) -> int:
        """The shortest period at which a pass keeps out of the next one's way.

        Each lane needs a cycle to end its pass, and must read a word before it comes again.
        """
        least = max([1, self.schedule.period, *(send.cycle + send.span + 1 for send in sends)])
        long = [busy.bits() for busy in self._calendars(self.storing) if busy.end > least]
        return next(period for period in count(least) if calendar.repeatable(long, period))

    def _calendars(self, lanes: list[list[Calendar]]) -> Iterator[Calendar]:
        """Those of the links, and of these lanes."""
        return chain((link for link, _ in self.links.values()), *lanes)

    def _wrapped(self, sends: list[Send]) -> list[Send]:
        """Move each send into the pass in which it leaves."""
        period, repeats = self.schedule.period, self.schedule.repeats
        booked = map(Calendar.bits, self._calendars(self.storing + self.sending))
        if not period or not calendar.repeatable(booked, period):
            raise CheckError(f"the transfers get in each other's way at a period of {period}")
        lags: dict[Held, int] = {}
        wrapped = []
        for send in sends:
            transfer, (lag, cycle) = send.transfer, divmod(send.cycle, period)
            if transfer.after or transfer.inputs or lag >= repeats or cycle + send.span >= period:
                raise CheckError(f"item {transfer.item!r} cannot wrap from one pass to the next")
            lags |= {(target, transfer.item): lag for target in transfer.targets}
            carried, back = lags.get((transfer.source, transfer.item), lag) < lag, lag * period
            stores = tuple(store._replace(cycle=store.cycle - back) for store in send.stores)
            readable = 0 if carried else max(0, send.readable - back)
            wrapped.append(Send(*send[:3], cycle, stores, (), readable, lag, carried, send.pace))
        return wrapped


def _paces(schedule: Schedule) -> dict[int, int]:
    """The pace of each transfer, where it is not 1. All that meet in joins have the same."""
    network, transfers = schedule.network, schedule.transfers
    paces = [network.pace(hop.link_key for hop in t.hops) for t in transfers]
    joins = {(t.source, item): n for n, t in enumerate(transfers) if t.joined for item in t.inputs}
    feeds = [(n, joins.get((t.targets[0], t.item), n)) for n, t in enumerate(transfers) if joins]
    # A join comes after its inputs. So the slowest pace goes up each tree, and then down again.
    for feeder, join in feeds:
        paces[join] = max(paces[join], paces[feeder])
    for feeder, join in reversed(feeds):
        paces[feeder] = paces[join]
    return {index: pace for index, pace in enumerate(paces) if pace > 1}
