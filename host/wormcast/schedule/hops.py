"""Turning a path, or a tree of links, into hops. Each link comes after the one that leads to it."""

from collections.abc import Iterable, Sequence
from itertools import repeat

from wormcast.schedule.columns import WORTH_PACKING, PackedHops, as_array, path_array
from wormcast.schedule.model import Hop
from wormcast.topology.network import Link


def along(links: Iterable[Link], step: int, vcs: Iterable[int] = repeat(0)) -> tuple[Hop, ...]:
    """The hops of an item that leaves in `step` and never waits: `all-port` and `streaming`."""
    leaves: dict[int, int] = {}
    hops = []
    for (source, target, parallel, latency), vc in zip(links, vcs, strict=False):
        now = leaves.get(source, step)
        leaves[target] = now + latency
        hops.append(Hop(now, source, target, parallel, vc))
    return tuple(hops)


def packed_along(path: Sequence[Link], step: int) -> Sequence[Hop]:
    """The same for a path, in an array if it is long."""
    if len(path) < WORTH_PACKING:
        return along(path, step)
    return PackedHops(path_array(as_array(path, 4), step))


def in_round(links: Iterable[Link], step: int, vcs: Iterable[int] = repeat(0)) -> tuple[Hop, ...]:
    """The hops of a packet in round `step` of the `wormhole` model."""
    return tuple(Hop(step, *link.key, vc) for link, vc in zip(links, vcs, strict=False))
