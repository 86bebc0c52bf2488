"""Definition 1 of Rescigno: the Polling Tree, on which POLLING(T) meets Theorem 1."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from wormcast.topology.network import Link, Network


class Definition(NamedTuple):
    """What Definition 1 asks of each subtree of the root, for these figures of the root."""

    others: int
    degree: int
    eccentricity: int

    def defects(self, levels: Sequence[int]) -> int:
        """How far a subtree with so many nodes on each level is from the definition; 0 if none."""
        if not levels:
            return 1
        small, large = self.others // self.degree, -(-self.others // self.degree)
        if 2 * self.eccentricity > large + 2:
            crowded = sum(max(0, nodes - 2) for nodes in levels[:-1])
            return sum(levels[self.eccentricity :]) + crowded + levels[-1] - 1
        size = sum(levels)
        thin = levels[1 : -1 if size >= large else -2].count(1)
        return max(0, small - size, size - large) + thin


def is_polling_tree(network: Network, root: int, tree: Iterable[Link]) -> bool:
    """Whether links that lead away from a router, parents first, are a Polling Tree."""
    tree = list(tree)
    place = {root: (root, -1)}
    levels: dict[int, Counter[int]] = defaultdict(Counter)
    for link in tree:
        parent, child = link[:2]
        if parent not in place or child in place or link not in network.outgoing[parent]:
            return False
        top, depth = place[parent]
        place[child] = top, depth = child if parent == root else top, depth + 1
        levels[top][depth] += 1
    working = len(network.nodes) - len(network.failed_nodes)
    definition = Definition(
        working - 1, len(network.outgoing[root]), max(network.distances(root, hops=True))
    )
    return (len(place), len(levels)) == (working, definition.degree) and not any(
        definition.defects([counts[depth] for depth in range(len(counts))])
        for counts in levels.values()
    )
