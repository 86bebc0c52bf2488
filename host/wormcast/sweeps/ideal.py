"""What follows from the routes alone: a lone packet's latency, and the most load that fits."""

from random import Random
from statistics import fmean

import numpy as np

from wormcast.routing import Routing, routing_for
from wormcast.routing.valiant import ValiantRouting
from wormcast.routing.wiring import Array
from wormcast.sweeps.adaptive import least_load, sent_by
from wormcast.sweeps.traffic import ANYWHERE, FlitRates, OfferedTraffic
from wormcast.topology.network import Network
from wormcast_hdl.latency import EJECT, INJECT
from wormcast_hdl.link.plane import RouteChoice

#: Uniform traffic on narrow links is averaged over at most so many pairs of nodes.
_SAMPLED_PAIRS = 2**14


def limits_of(network: Network, routing: Routing, traffic: OfferedTraffic) -> tuple[float, float]:
    """The zero-load latency, and the load at which the busiest wire or port is always in use."""
    demand, packets, live = traffic.demand, traffic.packets, list(network.live)
    links = link_loads(network, routing, demand)
    by_packets = links if packets is demand else link_loads(network, routing, packets)
    route = by_packets.sum(axis=1) @ routing.wiring.latency / packets.flits.sum()
    pace = _mean_pace(network, routing, packets) if network.periods else 1
    zero_load = INJECT + route + EJECT + (traffic.mean_flits - 1) * pace

    busiest = (links * routing.wiring.period[:, None]).max(initial=0)
    if routing.choice == RouteChoice.ADAPTIVE:
        busiest = least_load(routing, demand, links)
    spread, *received = np.bincount(demand.targets + 1, demand.flits, 1 + len(network.endpoints))
    ports = np.bincount(demand.sources, demand.flits).max(), max(received) + spread / len(live)
    return round(float(zero_load), 9), round(float(1 / max(busiest, *ports)), 9)


def _mean_pace(network: Network, routing: Routing, packets: FlitRates) -> float:
    """The cycles between a packet's flits, which the narrowest link of its route sets."""

    def pace(source: int, target: int) -> float:
        return network.pace(link for link, _ in routing.path(source, target))

    anywhere, live = packets.targets == ANYWHERE, network.live
    paces = np.ones(len(anywhere))
    paces[~anywhere] = list(map(pace, *(ends[~anywhere].tolist() for ends in packets[:2])))
    if anywhere.any():
        pairs = range(len(live) ** 2)
        sample = Random(0).sample(pairs, min(len(pairs), _SAMPLED_PAIRS))
        paces[anywhere] = fmean(pace(live[n // len(live)], live[n % len(live)]) for n in sample)
    return float(np.average(paces, weights=packets.flits))


def link_loads(network: Network, routing: Routing, demand: FlitRates) -> Array:
    """The flits a cycle on each plane of each link, at a load of 1.

    Uniform traffic is taken to share a link's planes evenly, which it can only do worse than.
    Raises `InputError` if a route is missing.
    """
    planes = network.options.built_as(routing.vcs)["planes"]
    anywhere, number = demand.targets == ANYWHERE, routing.wiring.number
    loads = np.zeros((len(routing.wiring.links), planes))
    pairs = [column[~anywhere].tolist() for column in demand]
    network.require_working([*pairs[0], *pairs[1]], "the traffic")
    if isinstance(routing, ValiantRouting):
        by_vc = routing.carried(sent_by(routing, demand))
        return by_vc if planes > 1 else by_vc.sum(axis=1, keepdims=True)
    if routing.choice == RouteChoice.COIN:
        # Half of the packets go each way, on the even planes and on the odd ones.
        for vc_class, name in enumerate(("xy", "yx")):
            half = link_loads(network, routing_for(network.with_options(routing=name)), demand) / 2
            own = loads[:, vc_class % planes :: 2]
            own += half.sum(axis=1, keepdims=True) / own.shape[1]
        return loads
    if anywhere.any():
        for pair in routing.unreachable()[:1]:
            routing.path(*pair)
        each = demand.flits[anywhere].sum() / len(network.live) ** 2
        loads += routing.loads()[:, None] * each / planes
    for source, target, flits in zip(*pairs, strict=True):
        path = routing.path(source, target)
        loads[[number[link.key] for link, _ in path], [vc % planes for _, vc in path]] += flits
    return loads
