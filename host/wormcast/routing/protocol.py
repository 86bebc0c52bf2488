"""The deadlock proof of AXI4: its planes' channels, and what its ports may wait for, in one graph.

Packets wait for channels as the routing says. The ports add what the specification allows:

- A subordinate may finish any transaction before it takes the next. So a request that has arrived
  may wait for a read's data, or for a write's response, to get into the network.
- A manager takes its responses whatever else it waits for.

It also allows what the specification does not, but a DMA does: a write that is under way may wait
for data that its manager has yet to read.
"""

from collections.abc import Iterable, Iterator, Mapping
from itertools import product

from wormcast.errors import CheckError, InputError
from wormcast.routing.acyclic import find_cycle
from wormcast.routing.proof import link_name
from wormcast.routing.relation import Routing
from wormcast.topology.names import printable
from wormcast.topology.network import Link
from wormcast.topology.system import AxiSystem, require_bus_width

#: The plane that carries each channel of AXI4, as the hardware has it.
APART = {"AR": "AR", "W": "W", "R": "R", "B": "B"}
#: A plane; what is waited for there; and the number of that channel or endpoint.
_Resource = tuple[str, str, int]
_LINK, _ENTRY, _EXIT, _READS = "link", "the way in at", "the way out at", "reads"


def require_carried(routing: Routing, system: AxiSystem, planes: Mapping[str, str] = APART) -> None:
    """Refuse a routing that lacks a path or keeps no order. A deadlock raises `CheckError`."""
    network = routing.network
    require_bus_width(network.options.width)
    if routing.adaptive:
        raise InputError(
            f"AXI4 needs its flits in order, and {routing.name} routing lets them overtake each"
            " other: leave --routing out"
        )
    for manager, targets in system.reached.items():
        network.require_reachable([manager], targets)
    managers, subordinates = list(system.reached), [port.node for port in system.subordinates]
    if cycle := find_cycle(_waits(routing, managers, subordinates, planes)):
        raise CheckError(
            f"AXI4 can deadlock on {network.name}: each of these can wait for the next, and the"
            f" last for the first: {'; '.join(_in_words(routing, *each) for each in cycle)}"
        )


def _waits(
    routing: Routing, managers: list[int], subordinates: list[int], planes: Mapping[str, str]
) -> Iterator[tuple[_Resource, _Resource]]:
    ends = dict.fromkeys(("AR", "W"), (managers, subordinates))
    ends |= dict.fromkeys(("R", "B"), (subordinates, managers))
    turns = routing.dependencies()
    for channel, (senders, receivers) in ends.items():
        plane = planes[channel]
        yield from (((plane, _LINK, a), (plane, _LINK, b)) for a, b in turns)
        yield from _at_routers(routing, plane, senders, receivers)
    reads = ("", _READS, 0)
    for node in subordinates:
        for request in ("AR", "W"):
            for response in ("R", "B"):
                yield (planes[request], _EXIT, node), (planes[response], _ENTRY, node)
        yield (planes["W"], _EXIT, node), reads
    yield from ((reads, (planes["AR"], _ENTRY, node)) for node in managers)


def _at_routers(
    routing: Routing, plane: str, senders: list[int], receivers: list[int]
) -> Iterator[tuple[_Resource, _Resource]]:
    """A sender may want any channel out of its router, and any channel in may want a receiver."""
    network, vcs = routing.network, routing.vcs

    def channels(links: Iterable[Link]) -> Iterator[_Resource]:
        return ((plane, _LINK, routing.number_of(each)) for each in product(links, range(vcs)))

    for node in senders:
        router, entry = network.endpoints[node], (plane, _ENTRY, node)
        yield from ((entry, channel) for channel in channels(network.outgoing[router]))
        beside = (other for other in receivers if network.endpoints[other] == router)
        yield from ((entry, (plane, _EXIT, other)) for other in beside)
    for node in receivers:
        arriving = channels(network.incoming[network.endpoints[node]])
        yield from ((channel, (plane, _EXIT, node)) for channel in arriving)


def _in_words(routing: Routing, plane: str, kind: str, number: int) -> str:
    if kind == _READS:
        return "write data that a manager has yet to read"
    if kind == _LINK:
        link, vc = routing.channel(number)
        name = link_name(routing.network, link) + f" on VC {vc}" * (routing.vcs > 1)
    else:
        name = f"{kind} node {printable(routing.network.endpoint_names[number])}"
    return f"{name}, on the plane of {plane}"
