"""From a schedule's steps to the cycle in which each transfer leaves.

Each leaves in the first cycle, from its planned step on, in which what it needs has arrived and
its links and lanes are free. So no flit ever waits in the network, and the cycles that the RTL
takes follow by addition from the constants that the gateware declares.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

from wormcast.schedule.model import Schedule, Transfer
from wormcast.schedule.placement import Held, operands, place
from wormcast_hdl.latency import EJECT, FORWARD, INJECT, TRIGGER


class Store(NamedTuple):
    """A lane stores a transfer's first flit in `cycle`, and the others in the cycles after it."""

    endpoint: int
    lane: int
    cycle: int


class Send(NamedTuple):
    """A lane sends a transfer's first flit in `cycle`, and the others in the cycles after it."""

    transfer: Transfer
    flits: int
    lane: int
    cycle: int
    stores: tuple[Store, ...]
    #: The arrivals that it waits for whole, each with the first cycle that can know of it. The
    #: last takes no cycle of its own, unless the transfer combines.
    triggers: tuple[tuple[int, str], ...]
    #: The first cycle in which the words that it reads are there.
    readable: int

    @property
    def waits(self) -> int:
        """The cycles before it that its lane spends on triggers."""
        return max(0, len(self.triggers) - (self.transfer.op is None))


@dataclass(frozen=True, eq=False)
class Timing:
    """A `Send` for each transfer, in the schedule's order."""

    sends: list[Send]
    #: The cycles from one pass to the next, and the passes.
    period: int
    repeats: int

    @cached_property
    def cycles(self) -> int:
        """The cycle in which the last flit is stored."""
        ends = [store.cycle + send.flits - 1 for send in self.sends for store in send.stores]
        return max(ends) + self.period * (self.repeats - 1) if ends else 0


_KNOWN: WeakKeyDictionary[Schedule, Timing] = WeakKeyDictionary()


def timing(schedule: Schedule) -> Timing:
    """When and by which lanes a checked schedule's transfers go, if it runs alone."""
    if schedule not in _KNOWN:
        _KNOWN[schedule] = _Calendar(schedule).fill()
    return _KNOWN[schedule]


def depths(
    transfer: Transfer, origin: int, latencies: dict[tuple[int, ...], int]
) -> dict[int, int]:
    """The cycles from a transfer's first router to each that it reaches."""
    depth = {origin: 0}
    for hop in transfer.hops:
        depth[hop.target] = depth[hop.source] + latencies[hop[1:4]]
    return depth


class _Calendar:
    """The cycles for which each link and lane is booked, as the bits of an integer."""

    def __init__(self, schedule: Schedule) -> None:
        transfers = schedule.transfers
        self.schedule, self.routers = schedule, schedule.network.endpoints
        self.latencies = {link[:3]: link.latency for link in schedule.network.links}
        order = sorted(range(len(transfers)), key=lambda index: transfers[index].step)
        self.placement = place(schedule, order)
        # In a step, those that have no choice of lane go first.
        self.order = sorted(order, key=lambda i: (transfers[i].step, self._free_to_choose(i)))
        self.links: dict[tuple[int, ...], int] = defaultdict(int)
        self.sending = [[0] * len(lanes) for lanes in self.placement.sending]
        self.storing = [[0] * len(lanes) for lanes in self.placement.storing]
        #: The cycle in which each arrival's first flit is stored.
        self.arrived: dict[Held, int] = {}

    def fill(self) -> Timing:
        schedule, slip = self.schedule, self._slip()
        sends = {}
        for index in self.order:
            planned = 0 if schedule.model == "wormhole" else schedule.transfers[index].step - 1
            sends[index] = self._book(index, planned + slip * (index in self.placement.senders))
        ordered = [sends[index] for index in range(len(sends))]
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
        schedule, senders = self.schedule, self.placement.senders
        planned: dict[Held, int] = {}
        slip = 0
        for index in self.order if senders else ():
            transfer = schedule.transfers[index]
            if index in senders:
                triggers, readable = self._needs(transfer, planned)
                slip = max(slip, max(readable, *(c for c, _ in triggers), 0) - transfer.step + 1)
                continue
            depth = depths(transfer, self.routers[transfer.source], self.latencies)
            for target in transfer.targets:
                crossing = INJECT + depth[self.routers[target]] + EJECT
                planned[target, transfer.item] = transfer.step - 1 + crossing
        return min(slip, INJECT + EJECT + FORWARD)

    def _needs(
        self, transfer: Transfer, arrived: dict[Held, int]
    ) -> tuple[list[tuple[int, str]], int]:
        source, flits = transfer.source, self.schedule.flits
        triggers = sorted(
            (arrived[source, item] + flits[item] - 1 + TRIGGER, item)
            for item in set(transfer.after)
            if (source, item) in arrived
        )
        reads = [arrived.get((source, item), -FORWARD) + FORWARD for item in operands(transfer)]
        return triggers, max(reads)

    def _book(self, index: int, planned: int) -> Send:
        transfer, placement = self.schedule.transfers[index], self.placement
        source, flits = transfer.source, self.schedule.flits[transfer.item]
        triggers, readable = self._needs(transfer, self.arrived)
        waits = max(0, len(triggers) - (transfer.op is None))
        first = max(planned, readable, waits, *(c + waits - n for n, (c, _) in enumerate(triggers)))
        depth = depths(transfer, self.routers[source], self.latencies)
        links = [(hop[1:4], INJECT + depth[hop.source]) for hop in transfer.hops]
        exits = [(t, INJECT + depth[self.routers[t]] + EJECT) for t in transfer.targets]

        # Bit n of each mask stands for leaving in cycle `first + n`.
        forced, choices = 0, 0
        for link, offset in links:
            forced |= self.links[link] >> first + offset
        for target, offset in exits:
            storing = self.storing[target]
            if lanes := placement.stores.get((target, transfer.item)):
                for lane in lanes:
                    forced |= storing[lane] >> first + offset
            else:
                choices |= _all_busy(storing, first + offset, flits)
        sending = self.sending[source]
        own = placement.senders.get(index)
        choices |= _all_busy(
            sending if own is None else [sending[own]], first - waits, flits + waits
        )
        blocked = _spread(forced, flits) | choices
        cycle = first + (blocked ^ blocked + 1).bit_length() - 1

        ones, stores = (1 << flits) - 1, []
        for link, offset in links:
            self.links[link] |= ones << cycle + offset
        for target, offset in exits:
            storing, window = self.storing[target], ones << cycle + offset
            hops = offset - INJECT - EJECT
            lanes = placement.stores.get((target, transfer.item)) or [
                _choose(storing, window, placement.storing[target], transfer.step + hops - 1)
            ]
            for lane in lanes:
                storing[lane] |= window
                stores.append(Store(target, lane, cycle + offset))
            self.arrived[target, transfer.item] = cycle + offset
        window = (1 << flits + waits) - 1 << cycle - waits
        if own is None:
            own = _choose(sending, window, placement.sending[source], transfer.step)
        sending[own] |= window
        return Send(transfer, flits, own, cycle, tuple(stores), tuple(triggers), readable)

    def _period(self, sends: list[Send]) -> int:
        """The shortest period at which a pass keeps out of the next one's way.

        Each lane needs a cycle to end its pass, and must read a word before it comes again.
        """
        period = max([1, self.schedule.period, *(send.cycle + send.flits + 1 for send in sends)])
        lanes = [mask for masks in self.storing for mask in masks]
        booked = [mask for mask in (*self.links.values(), *lanes) if mask >> period]
        while any(
            mask & mask >> shift
            for mask in booked
            for shift in range(period, mask.bit_length(), period)
        ):
            period += 1
        return period


def _spread(busy: int, length: int) -> int:
    """The cycles from which a run of `length` meets a busy one."""
    covered = 1
    while busy and covered < length:
        busy |= busy >> min(covered, length - covered)
        covered *= 2
    return busy


def _all_busy(lanes: Sequence[int], start: int, length: int) -> int:
    blocked = -1
    for busy in lanes:
        blocked &= _spread(busy >> start, length)
        if not blocked:
            break
    return blocked


def _choose(lanes: Sequence[int], window: int, promised: Sequence[int], step: int) -> int:
    """A lane that is free in `window`: if there is one, one that is not promised for `step`."""
    free = [lane for lane, busy in enumerate(lanes) if not busy & window]
    return next((lane for lane in free if not promised[lane] >> max(step, 0) & 1), free[0])
