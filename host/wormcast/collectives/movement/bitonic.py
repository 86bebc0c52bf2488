"""Batcher's bitonic sorting network, and where its wires lie on a grid."""

from collections.abc import Iterator

from wormcast.topology.network import Network

#: The wire that gets the smaller word, and the one that gets the larger.
Comparator = tuple[int, int]


def stages(wires: int) -> list[list[Comparator]]:
    """Comparators that can work at once. For a power of two, a stage spans one bit."""
    depth = [0] * wires
    found: dict[int, list[Comparator]] = {}
    for low, high in _sort(0, wires, True):
        stage = depth[low] = depth[high] = max(depth[low], depth[high]) + 1
        found.setdefault(stage, []).append((low, high))
    return [found[stage] for stage in sorted(found)]


def _sort(first: int, count: int, rising: bool) -> Iterator[Comparator]:
    if count > 1:
        yield from _sort(first, count // 2, not rising)
        yield from _sort(first + count // 2, count - count // 2, rising)
        yield from _merge(first, count, rising)


def _merge(first: int, count: int, rising: bool) -> Iterator[Comparator]:
    if count > 1:
        span = 1 << (count - 1).bit_length() - 1
        for wire in range(first, first + count - span):
            yield (wire, wire + span) if rising else (wire + span, wire)
        yield from _merge(first, span, rising)
        yield from _merge(first + span, count - span, rising)


def spans(network: Network) -> list[int]:
    """On a grid whose sides are powers of two, the links that each bit of a node's number spans."""
    sides = network.grid.sides if network.grid else ()
    if any(side.bit_count() > 1 for side in sides):
        return []
    return [1 << bit for side in sides for bit in range(side.bit_length() - 1)]


def bit_order(network: Network) -> list[int]:
    """The bit of a node's number for each bit of a wire's: the most used go the shortest way.

    On a mesh this is Thompson and Kung's shuffled row-major order. It is empty without `spans`.
    """
    lengths = spans(network)
    return sorted(range(len(lengths)), key=lengths.__getitem__)


def homes(network: Network) -> list[int]:
    """The endpoint at which each wire lies."""
    order = bit_order(network)
    if not order:
        return list(network.live)
    return [sum((wire >> k & 1) << bit for k, bit in enumerate(order)) for wire in network.live]
