"""Multicast groups as the rows of the hardware's tables."""

from collections.abc import Iterator, Sequence

from amaranth.utils import ceil_log2

from wormcast.hardware import Hardware
from wormcast.streams.steering import mask
from wormcast.streams.trees import Branch, Trees
from wormcast_hdl.codec import Codec
from wormcast_hdl.flit import group_layout, group_rows
from wormcast_hdl.token import MEMBERSHIP

Groups = Sequence[Sequence[int]]


def tables(
    hardware: Hardware, trees: Trees, groups: Groups
) -> Iterator[tuple[tuple[int, int], list[int]]]:
    """The group table at each (router, port): the trees, cut down to each group's members."""
    config, codec = hardware.config, Codec(group_layout(hardware.config))
    (by_link, numbers), masks = trees.variants, [mask(group) for group in groups]
    seated: list[list[int]] = [[] for _ in range(config.routers)]
    for endpoint, (router, _) in enumerate(hardware.seats):
        seated[router].append(endpoint)

    def rows(branches: dict[int, Branch]) -> list[int]:
        table = [0] * group_rows(config)
        for variant, branch in branches.items():
            ways = [
                (1 << config.channel(hardware.slots[b.channel[0][:3]][0], b.channel[1]), b.targets)
                for b in branch.onward
                if b.channel
            ]
            for group, members in enumerate(masks):
                here = members & branch.targets
                table[variant << ceil_log2(config.groups) | group] = codec.pack(
                    links=sum(bit for bit, targets in ways if targets & members),
                    seats=sum((here >> e & 1) << n for n, e in enumerate(seated[branch.router])),
                    variant=numbers[branch],
                )
        return table

    for link, branches in by_link.items():
        yield (link.source, hardware.slots[link[:3]][0]), rows(branches)
    for router, root in trees.roots.items():
        entering = rows({0: root})
        for seat in range(len(seated[router])):
            for lane in range(config.packet_lanes):
                yield (router, config.port(seat, lane)), entering


def memberships(hardware: Hardware, trees: Trees, groups: Groups) -> dict[int, list[int]]:
    """Each endpoint's part in each group. One that cannot reach all members may not send."""
    codec, masks = Codec(MEMBERSHIP), [mask(group) for group in groups]
    masks += [0] * (hardware.config.groups - len(masks))
    rows = {}
    for endpoint, (router, _) in enumerate(hardware.seats):
        reached = trees.roots[router].targets if router in trees.roots else 0
        rows[endpoint] = [
            codec.pack(receives=members >> endpoint & 1, sends=0 != members == members & reached)
            for members in masks
        ]
    return rows
