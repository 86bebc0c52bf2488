"""The three ways to poll."""

from wormcast.collectives.poll.station import Station
from wormcast.schedule.model import Schedule
from wormcast.topology.network import Link


def _shortest(station: Station, algorithm: str, start: int) -> Schedule:
    network, back = station.network, station.back
    paths: dict[int, tuple[Link, ...]] = {station.router: ()}
    for router in sorted((r for r, d in enumerate(back) if d > 0), key=back.__getitem__):
        link = next(
            x for x in network.outgoing[router] if 0 <= back[x.target] == back[router] - x.latency
        )
        paths[router] = (link, *paths[link.target])
    order = sorted(station.polled, key=lambda e: back[network.endpoints[e]])
    responses = station.queue(
        station.query, [(e, paths[network.endpoints[e]]) for e in order], start
    )
    return station.schedule(algorithm, station.query, responses, station.bound)


def tree(station: Station, effort: int) -> Schedule:
    return _shortest(station, "tree", 2)


def naive(station: Station) -> Schedule:
    return _shortest(station, "naive", max([1, *(station.out[r] for r in station.routers)]) + 1)
