"""Candidate paths that spread a load over the links.

Paths are shortest under prices that grow exponentially with each link's load so far: the
multiplicative-weights method for multicommodity flow, which takes a detour only round a bottleneck.
If there are too many pairs for that, a grid's paths take its dimensions in different orders, and
any other network's are cheap, but not always the cheapest.
"""

from collections.abc import Iterator, Sequence
from itertools import islice, pairwise, takewhile

import numpy as np
from numpy.typing import NDArray

from wormcast.planning.ways import across_grid, far_flung, searches
from wormcast.schedule.columns import Ints, Paths
from wormcast.topology.network import Network

#: Positions in `Network.links`, from source to target.
Path = tuple[int, ...]
Floats = NDArray[np.float64]

#: How steeply a price rises with load, and the price of the busiest link, in hops.
_STEEPNESS, _TOLL = 8.0, 6.0
#: Prices change after this part of the sources, at most.
_BATCHES = 16
#: A guided search expects prices that this share of the links do not exceed.
_USUAL = 0.9


class Pathfinder:
    """Finds paths between pairs of routers, and remembers the load that they make."""

    def __init__(
        self, network: Network, resource: Sequence[int] | None = None, floor: float = 1
    ) -> None:
        """Links with one `resource` share their load. A load well under `floor` is no burden."""
        self._network, self._count = network, len(network.nodes)
        links = network.links
        self._tail, self._head, _, self._latency = network.link_columns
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
        if self._network.named_grid and far_flung(self._network, tails, heads):
            ways = islice(self._by_rule(tails, heads), rounds)
            found = list(map(list, zip(*ways, strict=True)))
        else:
            found = self._priced(tails, heads, rounds, first is None)
        if first is not None:
            found = [
                [self._tree(paths) for paths in zip(*found[a:b], strict=True)]
                for a, b in pairwise([*first.tolist(), len(found)])
            ]
        return [list(dict.fromkeys(reversed(paths))) for paths in found]

    def _tree(self, paths: Sequence[Path]) -> Path:
        """Each path branches off the ones before it at the last router that it shares with them."""
        links, tree = self._network.links, list(paths[0])
        if len(paths) > 1:
            entered = {links[number].target for number in tree}
            for path in paths[1:]:
                branch = list(takewhile(lambda n: links[n].target not in entered, reversed(path)))
                entered.update(links[number].target for number in branch)
                tree += reversed(branch)
        return tuple(tree)

    def _by_rule(self, tails: Ints, heads: Ints) -> Iterator[Paths]:
        """A grid's paths, for each of several orders of its dimensions."""
        assert self._network.named_grid
        axes = list(range(len(self._network.named_grid.sides)))
        turned = [axes[turn:] + axes[:turn] for turn in axes]
        for order in dict.fromkeys(tuple(x[::way]) for x in turned for way in (1, -1)):
            yield across_grid(self._network, tails, heads, order)

    def _priced(self, tails: Ints, heads: Ints, rounds: int, either: bool) -> list[list[Path]]:
        """A path for each pair in each round. The searches start at `either` end, or at tails."""
        backwards = either and len(np.unique(heads)) < len(np.unique(tails))
        roots = np.unique(heads if backwards else tails, return_inverse=True)[1]
        count = int(roots.max(initial=0)) + 1
        parts = min(count, max(_BATCHES, min(count // 64, 2 * _BATCHES)))
        batches = [np.flatnonzero(roots % parts == part) for part in range(parts)]
        found: list[list[Path]] = [[] for _ in tails]
        loads, shortest = np.zeros((parts, len(self.load))), None
        if far_flung(self._network, tails, heads):
            from wormcast.planning.guided import shortest_paths

            shortest = shortest_paths(self._network, tails, heads)
        for turn in range(rounds):
            for part, batch in enumerate(batches):
                if shortest is None:
                    paths = self._search(tails[batch], heads[batch], backwards)
                elif turn:
                    paths = self._guided(tails[batch], heads[batch])
                else:
                    paths = shortest.take(batch)
                load = np.bincount(self._resource[paths.links], minlength=len(self.load))
                loads[part] += (load - loads[part]) * 2 / (turn + 2)
                self.load = loads.sum(axis=0)
                for pair, path in zip(batch.tolist(), paths, strict=True):
                    found[pair].append(path)
        return found

    def _guided(self, tails: Ints, heads: Ints) -> Paths:
        """A cheap path for each pair, found without searching the whole network."""
        from wormcast.planning.guided import cheap_paths

        prices = self.prices()
        haste = float(np.quantile(prices / self._latency, _USUAL))
        return cheap_paths(self._network, tails, heads, prices, haste)

    def _search(self, tails: Ints, heads: Ints, backwards: bool) -> Paths:
        """Each pair's cheapest path."""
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
        return Paths(ordered, np.bincount(owner, minlength=len(roots)))
