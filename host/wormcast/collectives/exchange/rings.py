"""The textbook allgathers, on one port: round a ring, and by recursive doubling."""

from collections.abc import Iterator, Sequence

from wormcast.planning.hamiltonian import hamiltonian_cycle
from wormcast.planning.spanning import shortest_tree
from wormcast.schedule.hops import in_round
from wormcast.schedule.model import Transfer
from wormcast.topology.network import Link, Network


def two_way(network: Network) -> bool:
    """Whether each link has one that goes back."""
    pairs = {link[:2] for link in network.links}
    return all((target, source) in pairs for source, target in pairs)


def toured(network: Network, members: Sequence[int]) -> list[Transfer]:
    """A ring in `wormhole` rounds, on a two-way network.

    It follows a Hamiltonian cycle, or walks round a spanning tree, so it takes no link twice.
    """
    homes, joining = network.endpoints, {link[:2]: link for link in network.links}
    if len(members) == len(network.nodes) and (ring := hamiltonian_cycle(network)):
        paths = [[joining[pair]] for pair in _neighbours(ring)]
    else:
        root = homes[members[0]]
        down: dict[int, tuple[Link, ...]] = {root: ()}
        for link in shortest_tree(network, root, [homes[member] for member in members]):
            down[link.target] = (*down[link.source], link)
        ring, paths = sorted(members, key=lambda member: down[homes[member]]), []
        for pair in _neighbours(ring):
            here, there = (down[homes[member]] for member in pair)
            shared = len(set(here) & set(there))
            up = [joining[link.target, link.source] for link in reversed(here[shared:])]
            paths.append([*up, *there[shared:]])
    onward = dict(zip(ring, paths, strict=True))
    return [
        Transfer(item, step, source, (target,), in_round(onward[source], step))
        for index, (item, source, target) in enumerate(round_ring(ring))
        for step in [index // len(ring) + 1]
    ]


def round_ring(ring: Sequence[int]) -> Iterator[tuple[str, int, int]]:
    """In each round, each member passes the block that it last received to the next member."""
    for turn in range(len(ring) - 1):
        for place, (source, target) in enumerate(_neighbours(ring)):
            yield str(ring[place - turn]), source, target


def recursive_doubling(members: Sequence[int]) -> Iterator[tuple[str, int, int]]:
    """In round k, members whose ranks differ in bit k swap all the blocks that they have."""
    for held in range(1, len(members)):
        bit = 1 << held.bit_length() - 1
        for rank, member in enumerate(members):
            yield str(members[rank ^ held ^ bit]), member, members[rank ^ bit]


def _neighbours(ring: Sequence[int]) -> Iterator[tuple[int, int]]:
    return zip(ring, [*ring[1:], ring[0]], strict=True)
