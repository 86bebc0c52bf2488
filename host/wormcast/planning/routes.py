"""Candidate paths that spread a load over the links.

Paths are shortest under prices that grow exponentially with each link's load so far: the
multiplicative-weights method for multicommodity flow, which takes a detour only round a bottleneck.
On a large grid, they take the dimensions in different orders.
"""

from collections.abc import Sequence
from itertools import chain, pairwise

import numpy as np
from numpy.typing import NDArray

from wormcast.planning.ways import across_grid, searches
from wormcast.schedule.columns import Ints
from wormcast.topology.network import Network

#: Positions in `Network.links`, from source to target.
Path = tuple[int, ...]
Floats = NDArray[np.float64]

#: How steeply a price rises with load, and the price of the busiest link, in hops.
_STEEPNESS, _TOLL = 8.0, 6.0
#: Prices change after this part of the sources, at most.
_BATCHES = 16
#: If a round's searches would look at more links than this, a grid's paths are taken by rule.
_SEARCHED = 20_000_000


class Pathfinder:
    """Finds paths between pairs of routers, and remembers the load that they make."""

    def __init__(
        self, network: Network, resource: Sequence[int] | None = None, floor: float = 1
    ) -> None:
        """Links with one `resource` share their load. A load well under `floor` is no burden."""
        self._network, self._count = network, len(network.nodes)
        links = np.array(network.links, dtype=np.int64).reshape(-1, 4)
        self._tail, self._head, _, self._latency = links.T
        self._resource = np.arange(len(links)) if resource is None else np.array(resource, int)
        self._floor = floor
        self._random = np.random.default_rng(0)
        self.load = np.zeros(len(links))

    def prices(self) -> Floats:
        """What each link costs at its present load."""
        share = self.load[self._resource] / max(self._floor, self.load.max(initial=0))
        noise = 1 + 0.2 * self._random.random(len(share))
        prices: Floats = self._latency * noise + _TOLL * np.exp(_STEEPNESS * (share - 1))
        return prices

    def spread(
        self, tails: Ints, heads: Ints, rounds: int, first: Ints | None = None
    ) -> list[list[Path]]:
        """Route each pair `rounds` times. Gives each pair's distinct paths, the latest first.

        Or, given the `first` of each run of pairs with one tail, the trees that their paths make.
        """
        grid = self._network.named_grid
        roots = min(len(np.unique(heads)), len(np.unique(tails)))
        if grid and roots * len(self.load) > _SEARCHED:
            axes = list(range(len(grid.sides)))
            turned = [axes[turn:] + axes[:turn] for turn in axes]
            orders = dict.fromkeys(tuple(x[::way]) for x in turned for way in (1, -1))
            ways = (across_grid(self._network, tails, heads, x) for x in list(orders)[:rounds])
            found = list(map(list, zip(*ways, strict=True)))
        else:
            found = self._priced(tails, heads, rounds, first is None)
        if first is not None:
            found = [
                [tuple(dict.fromkeys(chain(*paths))) for paths in zip(*found[a:b], strict=True)]
                for a, b in pairwise([*first.tolist(), len(found)])
            ]
        return [list(dict.fromkeys(reversed(paths))) for paths in found]

    def _priced(self, tails: Ints, heads: Ints, rounds: int, either: bool) -> list[list[Path]]:
        """A path for each pair in each round. The searches start at `either` end, or at tails."""
        backwards = either and len(np.unique(heads)) < len(np.unique(tails))
        roots = np.unique(heads if backwards else tails, return_inverse=True)[1]
        count = int(roots.max(initial=0)) + 1
        parts = min(count, max(_BATCHES, min(count // 64, 2 * _BATCHES)))
        batches = [np.flatnonzero(roots % parts == part) for part in range(parts)]
        found: list[list[Path]] = [[] for _ in tails]
        loads = np.zeros((parts, len(self.load)))
        for turn in range(rounds):
            for part, batch in enumerate(batches):
                links, lengths = self._search(tails[batch], heads[batch], backwards)
                load = np.bincount(self._resource[links], minlength=len(self.load))
                loads[part] += (load - loads[part]) * 2 / (turn + 2)
                self.load = loads.sum(axis=0)
                for pair, path in zip(batch.tolist(), _split(links, lengths), strict=True):
                    found[pair].append(path)
        return found

    def _search(self, tails: Ints, heads: Ints, backwards: bool) -> tuple[Ints, Ints]:
        """The links of each pair's cheapest path, end to end, and the paths' lengths."""
        from scipy.sparse import csr_array

        count, prices = self._count, self.prices()
        near, far = (self._head, self._tail) if backwards else (self._tail, self._head)
        roots, ends = (heads, tails) if backwards else (tails, heads)
        # Of parallel links, only the cheapest counts.
        order = np.argsort(prices)
        keys, first = np.unique((near * count + far)[order], return_index=True)
        best = order[first]
        starts = np.searchsorted(near[best], np.arange(count + 1))
        graph = csr_array((prices[best], far[best], starts), shape=(count, count))

        owners, links = [roots[:0]], [roots[:0]]
        for pairs, row, _, before in searches(graph, roots, ends):
            here = ends[pairs]
            while (away := here != roots[pairs]).any():
                pairs, row, here = pairs[away], row[away], here[away]
                previous = before[row, here].astype(np.int64)
                owners.append(pairs)
                links.append(best[np.searchsorted(keys, previous * count + here)])
                here = previous
        way = 1 if backwards else -1
        owner = np.concatenate(owners[::way])
        ordered = np.concatenate(links[::way])[np.argsort(owner, kind="stable")]
        return ordered, np.bincount(owner, minlength=len(roots))


def _split(links: Ints, lengths: Ints) -> list[Path]:
    flat, ends = tuple(links.tolist()), np.cumsum(lengths).tolist()
    return [flat[start:end] for start, end in zip([0, *ends], ends, strict=False)]
