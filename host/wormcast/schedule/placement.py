"""Which lanes of an endpoint store each item.

A lane sends only from its own bank, so all that a transfer needs must be stored in the lane that
sends it. Starting data can be loaded into any lane, and an arrival can fork into several.
"""

from collections import defaultdict
from dataclasses import dataclass

from wormcast.schedule.model import Schedule, Transfer

#: An item at an endpoint.
Held = tuple[int, str]


@dataclass(frozen=True)
class Placement:
    """The lanes that are forced. The timing is free to choose the others."""

    #: The transfers that need an arrival, by their index in the schedule.
    dependent: set[int]
    #: The lane that sends each of those, and each transfer that names its own.
    senders: dict[int, int]
    #: The lanes that must store each arrival that is needed again.
    stores: dict[Held, list[int]]
    #: The steps, as bits, for which each endpoint's lanes are promised.
    sending: list[list[int]]
    storing: list[list[int]]


def operands(transfer: Transfer) -> tuple[str, ...]:
    """The items whose words a transfer reads from a lane's bank."""
    return () if transfer.joined else transfer.inputs or (transfer.item,)


def place(schedule: Schedule, order: list[int]) -> Placement:
    """Give each transfer in turn the lane where it clashes least in the planned steps."""
    network, transfers = schedule.network, schedule.transfers
    lanes = [network.lanes(e, schedule.ports) for e in range(len(network.endpoints))]
    placement = Placement(
        set(), {}, defaultdict(list), [[0] * n for n in lanes], [[0] * n for n in lanes]
    )
    needed = {(t.source, item) for t in transfers for item in operands(t) + t.after}
    streaming = schedule.model == "streaming"
    windows: dict[Held, int] = {}
    for index in order:
        transfer = transfers[index]
        source, length = transfer.source, schedule.flits[transfer.item] if streaming else 1
        steps = (1 << length) - 1
        needs = {(source, item) for item in operands(transfer) + transfer.after} & windows.keys()
        if needs:
            placement.dependent.add(index)
        if needs or transfer.lanes:
            sending, storing = placement.sending[source], placement.storing[source]
            window, costs = steps << transfer.step, []
            for lane in transfer.lanes[:1] or range(lanes[source]):
                new = [windows[held] for held in needs if lane not in placement.stores[held]]
                clashes = (sending[lane] & window).bit_count()
                clashes += sum((storing[lane] & other).bit_count() for other in new)
                costs.append((clashes, len(new), lane))
            lane = placement.senders[index] = min(costs)[-1]
            sending[lane] |= window
            for held in needs:
                if lane not in placement.stores[held]:
                    placement.stores[held].append(lane)
                    storing[lane] |= windows[held]
        if (transfer.targets[0], transfer.item) in schedule.join_inputs:
            continue
        if transfer.lanes or any((target, transfer.item) in needed for target in transfer.targets):
            for target, end in zip(transfer.targets, schedule.arrivals(transfer), strict=True):
                windows[target, transfer.item] = steps << end - length + 1
            for target, lane in zip(transfer.targets, transfer.lanes[1:], strict=False):
                placement.stores[target, transfer.item].append(lane)
                placement.storing[target][lane] |= windows[target, transfer.item]
    return placement
