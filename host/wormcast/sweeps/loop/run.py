"""`wormcast.loop`"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from wormcast import devices, limits, topology
from wormcast.errors import InputError
from wormcast.options import OF_PARTS
from wormcast.routing import Routing, routing_for
from wormcast.sweeps import grid
from wormcast.sweeps.loop import bench
from wormcast.sweeps.loop.packets import PacketList, drawn
from wormcast.sweeps.loop.results import Loop, LoopPoint
from wormcast.sweeps.loop.trace import read_trace
from wormcast.sweeps.patterns import pattern
from wormcast.sweeps.traffic import FlitRates
from wormcast.topology.network import Network, Nodes
from wormcast_sim.garbage import uncollected

_OUTSTANDING = (1, 2, 4, 8, 16)
#: The options of requests that are drawn, each with its default, its least and its most.
_DRAWN = {
    "requests": (1000, 1, limits.LOOP_PACKETS),
    "flits": (1, 1, limits.FLITS),
    "reply_flits": (4, 1, limits.FLITS),
    "think": (0, 0, limits.SWEEP_CYCLES),
    "seed": (0, 0, limits.SEED),
}


@uncollected()
def loop(
    network: Any,
    *,
    traffic: Any = None,
    memories: Nodes | None = None,
    outstanding: int | Iterable[int] | None = None,
    service: int = 1,
    hotspot_share: float = 0.1,
    device: str = "engine",
    **options: Any,
) -> Loop:
    """Run requests and their replies, or a trace, to the end: once for each of `outstanding`.

    Requests go to the `memories`, or as the `traffic` of a sweep does. `"trace:FILE"` lists every
    packet. The other `options` are `requests`, `flits`, `reply_flits`, `think` and `seed`, and
    those of `wormcast.network`.
    """
    if not isinstance(device, str) or devices.is_board(device):
        raise InputError("a closed loop runs on a simulator: engine, icarus or verilator")
    for stray in (name for name in options if name in OF_PARTS):
        raise InputError(f"a closed loop builds only routers and its traffic: leave out {stray}")
    given = {name: value for name in _DRAWN if (value := options.pop(name, None)) is not None}
    network = topology.network(network, **options)
    service = limits.within("service", service, limits.SWEEP_CYCLES)
    if traffic is not None and memories is not None:
        raise InputError("requests go to the memories or where the traffic says: give only one")
    is_trace = isinstance(traffic, str) and traffic.lower().startswith("trace:")
    caps: list[int | None] = [None] if is_trace else list(_OUTSTANDING)
    if outstanding is not None:
        listed = dict.fromkeys(grid.axis("outstanding", outstanding))
        caps = [limits.within("outstanding", each, limits.LOOP_PACKETS) for each in listed]

    if is_trace:
        for stray in given:
            raise InputError(f"a trace lists its own packets: leave out {stray}")
        packets, chosen = read_trace(network, traffic.partition(":")[2]), {"traffic": traffic}
    else:
        packets, chosen = _requests(network, traffic, memories, hotspot_share, given)
    routing = routing_for(network)
    _require_routes(network, routing, packets)
    hardware = bench.hardware_for(network, routing, packets, service)
    with devices.simulate(device, hardware) as built:
        points = [
            LoopPoint.of(cap, packets, bench.measure(built, packets, service, cap)) for cap in caps
        ]
    settings = grid.described(network, routing, hardware) | chosen
    return Loop(settings | {"service": service, "device": device}, points, network)


def _requests(
    network: Network, traffic: Any, memories: Nodes | None, share: float, given: dict[str, Any]
) -> tuple[PacketList, dict[str, Any]]:
    """The packets, and the settings that describe them."""
    numbers = {
        name: limits.within(name, given.get(name, usual), most, least)
        for name, (usual, least, most) in _DRAWN.items()
    }
    if memories is None:
        traffic = "uniform" if traffic is None else traffic
        demand = pattern(network, traffic, numbers["seed"], share)
        chosen = {"traffic": traffic if isinstance(traffic, str) else "matrix"}
    else:
        serving = network.endpoint_list(memories)
        if not serving or not (asking := sorted(set(network.live) - set(serving))):
            raise InputError("memories must name at least one node, and leave one to make requests")
        limits.within("memories times requesters", len(asking) * len(serving), limits.MATRIX)
        demand = FlitRates.of(np.array(asking)[:, None], serving)
        chosen = {"memories": ", ".join(network.endpoint_names[node] for node in serving)}
    assert isinstance(demand, FlitRates)
    return drawn(network, demand, *numbers.values()), chosen | numbers


def _require_routes(network: Network, routing: Routing, packets: PacketList) -> None:
    """Refuse a packet, or a reply, that has no route. `Routing.path` raises the error."""
    sources, targets, asks = packets.sources, packets.targets, packets.replies > 0
    network.require_working(np.union1d(sources, targets).tolist(), "the traffic")
    if lost := routing.unreachable():
        used = np.union1d(sources << 32 | targets, (targets << 32 | sources)[asks])
        for pair in np.intersect1d([source << 32 | target for source, target in lost], used)[:1]:
            routing.path(*divmod(int(pair), 1 << 32))
