"""The routers and links of a network, and what follows from them alone."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from heapq import heappop, heappush
from itertools import accumulate, chain, pairwise
from operator import attrgetter
from typing import Any, NamedTuple

from wormcast_hdl.grid import Grid

#: (source, target, parallel), which tell a link from every other in its network.
LinkKey = tuple[int, int, int]


class Link(NamedTuple):
    """A one-way link between two routers, given by their positions."""

    source: int
    target: int
    #: Tells apart the links that join the same two routers in the same direction.
    parallel: int = 0
    #: Cycles from one router to the next.
    latency: int = 1

    @property
    def key(self) -> LinkKey:
        return self[:3]


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """Routers, links and endpoints. A fault changes no name and no position."""

    #: As the user gave it: `mesh:8x8`, or a file's name.
    name: str
    #: The routers' names, in hardware order.
    nodes: tuple[str, ...]
    #: The links that work, sorted.
    links: tuple[Link, ...]
    #: The position of each endpoint's router.
    endpoints: tuple[int, ...]
    endpoint_names: tuple[str, ...]
    #: The family and its numbers, such as `("mesh", (8, 8))`; empty for a file or a graph.
    family: str = ""
    sizes: tuple[int, ...] = ()
    failed_nodes: tuple[int, ...] = ()
    #: The links that do not work, those of failed nodes included.
    failed_links: tuple[Link, ...] = ()
    #: The endpoints that were asked for on each router of a family that has one.
    concentration: int = 1
    #: The bits of data a cycle on each link that has a width of its own.
    widths: tuple[tuple[LinkKey, int], ...] = ()

    @property
    def regular(self) -> bool:
        """Whether it is a member of a family, with no fault."""
        return bool(self.family) and not self.failed_nodes and not self.failed_links

    @cached_property
    def stages(self) -> tuple[range, ...]:
        """The switches of a multistage network, stage by stage. Empty for any other."""
        count = len(self.endpoints)
        if self.family == "clos":
            widths = [self.sizes[2], self.sizes[1], self.sizes[2]]
        elif self.family in ("omega", "butterfly", "baseline", "benes"):
            widths = [count // 2] * (2 * len(self.nodes) // count - 2)
        else:
            return ()
        return tuple(range(*ends) for ends in pairwise(accumulate(widths, initial=count)))

    @property
    def spelling(self) -> str:
        """The name from which `families.family` makes this member of a family."""
        seats = f"c{self.concentration}" * (self.concentration > 1)
        return f"{self.family}:{'x'.join(map(str, self.sizes))}{seats}"

    @cached_property
    def grid(self) -> Grid | None:
        """The `named_grid`, if each router has one endpoint."""
        return self.named_grid if self.concentration == 1 else None

    @cached_property
    def named_grid(self) -> Grid | None:
        """The shape of a line, ring, mesh, torus or hypercube that was named and has no fault.

        Its routers are in order, and each link takes one cycle.
        """
        if not self.regular:
            return None
        if self.family == "hypercube":
            return Grid((2,) * self.sizes[0])
        if self.family in ("line", "mesh", "ring", "torus"):
            return Grid(self.sizes, wrap=self.family in ("ring", "torus"))
        return None

    @cached_property
    def sites(self) -> tuple[int, ...]:
        """The router of each place for a join: each endpoint's, and then every router itself."""
        return (*self.endpoints, *range(len(self.nodes)))

    @cached_property
    def site_names(self) -> tuple[str, ...]:
        return (*self.endpoint_names, *self.nodes)

    @cached_property
    def switch_sites(self) -> list[int]:
        """The sites of the routers that work and have no endpoint."""
        switches = set(range(len(self.nodes))).difference(self.endpoints, self.failed_nodes)
        return [len(self.endpoints) + router for router in sorted(switches)]

    @cached_property
    def outgoing(self) -> list[list[Link]]:
        """The links that leave each router."""
        return self._by_end(0)

    @cached_property
    def incoming(self) -> list[list[Link]]:
        """The links that enter each router."""
        return self._by_end(1)

    @cached_property
    def link_columns(self) -> Any:
        """The links as a NumPy array, with a row for each field of a `Link`. It is read-only."""
        import numpy as np

        columns = np.fromiter(chain.from_iterable(self.links), np.int64).reshape(-1, 4).T.copy()
        columns.flags.writeable = False
        return columns

    @cached_property
    def live(self) -> tuple[int, ...]:
        """The endpoints whose routers work."""
        failed = set(self.failed_nodes)
        return tuple(e for e, router in enumerate(self.endpoints) if router not in failed)

    def distances(self, router: int, *, towards: bool = False, hops: bool = False) -> list[int]:
        """The least latency (or `hops`) from a router to each, or `towards` it; -1 if no path.

        This is Dijkstra's search with a bucket for each distance, which makes it breadth-first on
        most networks. It is done here since importing SciPy takes longer than most searches.
        """
        links, far = (self.incoming, 0) if towards else (self.outgoing, 1)
        found = [-1] * len(links)
        found[router] = 0
        buckets, pending = defaultdict(list, {0: [router]}), [0]
        while pending:
            distance = heappop(pending)
            for here in buckets.pop(distance):
                if found[here] < distance:
                    continue
                for link in links[here]:
                    there, further = link[far], distance + (1 if hops else link[3])
                    if not 0 <= found[there] <= further:
                        found[there] = further
                        if further not in buckets:
                            heappush(pending, further)
                        buckets[further].append(there)
        return found

    @cached_property
    def parts(self) -> list[list[int]]:
        """The sets of working routers that can all reach each other, by their first router."""
        working = sorted(set(range(len(self.nodes))) - set(self.failed_nodes))
        if self.grid or not working:
            return [working] if working else []
        searches = (self.distances(working[0], towards=way, hops=True) for way in (False, True))
        if all(found.count(-1) == len(self.failed_nodes) for found in searches):
            return [working]
        from scipy.sparse.csgraph import connected_components

        labels = connected_components(self.matrix, connection="strong")[1].tolist()
        members = defaultdict(list)
        for router in working:
            members[labels[router]].append(router)
        return list(members.values())

    @cached_property
    def matrix(self) -> Any:
        """A SciPy CSR array of the least latency from each router to each neighbour."""
        return self.matrix_of(attrgetter("latency"))

    def matrix_of(self, cost: Callable[[Link], int]) -> Any:
        """The same for another cost of a link."""
        from scipy.sparse import csr_array

        least = {link[:2]: cost(link) for link in sorted(self.links, key=cost, reverse=True)}
        ends = [pair[0] for pair in least], [pair[1] for pair in least]
        return csr_array((list(least.values()), ends), shape=(len(self.nodes),) * 2, dtype=float)

    def _by_end(self, end: int) -> list[list[Link]]:
        links: list[list[Link]] = [[] for _ in self.nodes]
        for link in self.links:
            links[link[end]].append(link)
        return links
