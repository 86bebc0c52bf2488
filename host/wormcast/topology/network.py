"""The one network type: a directed multigraph of routers, each with any number of endpoints."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from wormcast_hdl.grid import Grid


class Link(NamedTuple):
    """A one-way link between two routers, given by their positions."""

    source: int
    target: int
    #: Tells apart the links that join the same two routers in the same direction.
    parallel: int = 0
    #: Cycles from one router to the next.
    latency: int = 1


@dataclass(frozen=True)
class Options:
    """Hardware options. `None` stands for a value that is safe for the network."""

    width: int = 32
    depth: int | None = None
    vcs: int | None = None
    #: Injection and ejection lanes of an endpoint. `None` is what the algorithm needs.
    ports: int | Literal["all"] | None = None
    routing: str | None = None
    #: Multicast groups of endpoints, for the stream ports.
    groups: tuple[tuple[int, ...], ...] = ()


@dataclass(frozen=True, eq=False)
class Network:
    """Routers, links and endpoints. A fault changes no name and no position."""

    #: As the user gave it: `mesh:8x8`, or a file's name.
    name: str
    #: The routers' names, in hardware order.
    nodes: tuple[str, ...]
    #: The links that work.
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
    options: Options = field(default_factory=Options)

    @cached_property
    def grid(self) -> Grid | None:
        """The shape of a line, ring, mesh, torus or hypercube that has no fault."""
        if self.failed_nodes or self.failed_links:
            return None
        if self.family == "hypercube":
            return Grid((2,) * self.sizes[0])
        if self.family in ("line", "mesh", "ring", "torus"):
            return Grid(self.sizes, wrap=self.family in ("ring", "torus"))
        return None

    @cached_property
    def outgoing(self) -> list[list[Link]]:
        """The links that leave each router."""
        return self._by_end(0)

    @cached_property
    def incoming(self) -> list[list[Link]]:
        """The links that enter each router."""
        return self._by_end(1)

    @cached_property
    def live(self) -> tuple[int, ...]:
        """The endpoints whose routers work."""
        failed = set(self.failed_nodes)
        return tuple(e for e, router in enumerate(self.endpoints) if router not in failed)

    def lanes(self, endpoint: int, ports: int | Literal["all"]) -> int:
        """The flits that an endpoint can send, and receive, at once: at most its degree."""
        router = self.endpoints[endpoint]
        degree = max(1, len(self.outgoing[router]), len(self.incoming[router]))
        return degree if ports == "all" else min(ports, degree)

    def _by_end(self, end: int) -> list[list[Link]]:
        links: list[list[Link]] = [[] for _ in self.nodes]
        for link in self.links:
            links[link[end]].append(link)
        return links
