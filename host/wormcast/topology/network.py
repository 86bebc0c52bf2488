"""The one network type: a directed multigraph of routers, each with any number of endpoints."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike, fspath
from typing import Any, Literal

from wormcast import display, limits
from wormcast.errors import InputError, unknown
from wormcast.options import DECLARED, OF_PARTS, PUBLIC, Options, checked, type_names
from wormcast.topology import reach
from wormcast.topology.calls import read_calls
from wormcast.topology.graph import Graph, LinkKey
from wormcast.topology.graph import Link as Link
from wormcast.topology.lattice import recognise
from wormcast.topology.names import Names, Node, first_few, printable
from wormcast.topology.routes import Relation, from_file, from_relation
from wormcast.topology.stream_widths import read_stream_widths
from wormcast.topology.system import PORT_LISTS, read_ports
from wormcast.usercode import called
from wormcast_hdl.grid import Grid
from wormcast_hdl.latency import narrow_cycles

#: Text such as `1,5,9-12`, or the nodes one by one.
Nodes = Node | Iterable[Node]


#: Text such as `0:1,4:5`, or pairs of routers, or the very links.
Links = str | Iterable[str | tuple[Node, Node] | Link]


@dataclass(frozen=True, eq=False, repr=False)
class Network(Graph):
    """A graph with its hardware options, whose nodes are found by name and can be made to fail."""

    options: Options = field(default_factory=Options)
    #: A second name for each router, such as its id in a file that has labels; or empty.
    aliases: tuple[str, ...] = ()
    #: The user's function that gave `options.table`, to ask again if faults or VCs change.
    relation: Relation | None = None

    def __getstate__(self) -> dict[str, Any]:
        """Another process gets the table, and so does not need the user's code."""
        return vars(self) | {"relation": None}

    def __repr__(self) -> str:
        counts = f"{len(self.nodes)} routers, {len(self.links)} links"
        return f"<Network {self.name}: {counts}, {len(self.endpoints)} endpoints>"

    def _repr_svg_(self) -> str | None:
        """The picture that a notebook shows, unless it would be slow to draw."""
        return display.svg(self) if len(self.nodes) <= 1024 and len(self.links) <= 8192 else None

    @property
    def fault_names(self) -> dict[str, list[str]]:
        """The names of the `failed_nodes`, and of the other `failed_links`."""
        names, failed = self.nodes, set(self.failed_nodes)
        ends = {tuple(sorted(x[:2])) for x in self.failed_links if failed.isdisjoint(x[:2])}
        return {
            "failed_nodes": [names[router] for router in self.failed_nodes],
            "failed_links": [f"{names[a]}:{names[b]}" for a, b in sorted(ends)],
        }

    @property
    def faults(self) -> dict[str, str]:
        """The first few of each kind of fault that there is, in words."""
        lists = self.fault_names.items()
        return {key: printable(", ".join(first_few(each))) for key, each in lists if each}

    @property
    def fault_note(self) -> str:
        """What follows the name in a heading: ` (failed links 0:1, 0:4)`, or nothing."""
        said = "; ".join(f"{key.replace('_', ' ')} {text}" for key, text in self.faults.items())
        return said and f" ({said})"

    @property
    def title(self) -> str:
        """Its name, with its faults."""
        return self.name + self.fault_note

    @cached_property
    def lattice(self) -> Grid | None:
        """The grid that the links form, in any order and with any latencies and endpoints."""
        if self.family or self.failed_nodes or self.failed_links:
            return self.named_grid
        return recognise(self)

    @property
    def axes(self) -> Grid | None:
        """What gives the routers coordinates, and so rows and columns, whatever has failed."""
        return Grid(self.sizes) if self.family == "flattened-butterfly" else self.whole().lattice

    @property
    def addressed(self) -> bool:
        """Whether coordinates name each endpoint, so that routers can do without tables."""
        return self.endpoints == tuple(range(len(self.nodes))) and self.lattice is not None

    @cached_property
    def periods(self) -> dict[LinkKey, int]:
        """The cycles from one flit to the next, on each link that is narrower than a flit."""
        flit = self.options.width
        return {key: -(-flit // width) for key, width in self.widths if width < flit}

    @property
    def narrow_links(self) -> list[Link]:
        return [link for link in self.links if link.key in self.periods] if self.periods else []

    def period(self, link: Link) -> int:
        """The cycles from one flit to the next on a link."""
        return self.periods.get(link.key, 1)

    def pace(self, route: Iterable[Link | LinkKey]) -> int:
        """The cycles from one flit to the next on a path or a tree: those of its narrowest link."""
        periods = self.periods
        return max([periods.get(link[:3], 1) for link in route], default=1) if periods else 1

    def cycles(self, link: Link) -> int:
        """A link's latency, with the time to split and join a flit if it is narrow."""
        return link.latency + narrow_cycles(self.period(link))

    def lanes(self, endpoint: int, ports: int | Literal["all"]) -> int:
        """The flits that an endpoint can send, and receive, at once: at most its degree."""
        router = self.endpoints[endpoint]
        degree = max(1, len(self.outgoing[router]), len(self.incoming[router]))
        return degree if ports == "all" else min(ports, degree)

    def router(self, node: Node) -> int:
        """The position of a router. An int is a position; text is a name, `x3y3` or `@3`."""
        return self._routers.one(node)

    def router_list(self, nodes: Nodes) -> list[int]:
        """The positions of the routers `1,5,9-12`, in the order given."""
        return self._routers.many(nodes)

    def endpoint(self, node: Node) -> int:
        """The number of an endpoint, spelled as for `router`."""
        return self._endpoints.one(node)

    def endpoint_list(self, nodes: Nodes, *, repeats: bool = False) -> tuple[int, ...]:
        """The numbers of `1,5,9-12`, in the order given; each once, unless `repeats`."""
        found = self._endpoints.many(nodes)
        return tuple(found if repeats else dict.fromkeys(found))

    def endpoint_pairs(self, pairs: str | tuple[Node, Node]) -> list[tuple[int, int]]:
        """The numbers of `0:5,3:1`, or of one pair."""
        if isinstance(pairs, str):
            return list(self._endpoints.pairs(pairs))
        if len(ends := self._endpoints.many(pairs)) != 2:
            raise InputError(f"{pairs!r} is not a pair of nodes")
        return [(ends[0], ends[1])]

    @cached_property
    def diameter(self) -> int | None:
        """The most hops between two working routers, or `None` if some have no path."""
        bounds = reach.diameter(self)
        return bounds[0] if bounds else None

    def require_working(self, endpoints: Iterable[int], named_by: str) -> None:
        """Raise an `InputError` if one of the endpoints that an option names has failed."""
        if failed := set(endpoints).difference(self.live):
            name = self.endpoint_names[min(failed)]
            raise InputError(f"node {name} has failed, but {named_by} names it")

    def require_reachable(self, sources: Iterable[int], targets: Iterable[int]) -> None:
        """Raise an `InputError` unless each source endpoint can reach each target endpoint."""
        reach.require_reachable(self, sources, targets)

    def whole(self) -> "Network":
        """The network before its faults."""
        if not self.failed_nodes and not self.failed_links:
            return self
        links = tuple(sorted(self.links + self.failed_links))
        return replace(self, links=links, failed_nodes=(), failed_links=())

    def same_as(self, other: "Network") -> bool:
        """Whether the two have the same endpoints and links. Faults and options do not count."""
        ends = self.endpoints == other.endpoints and self.widths == other.widths
        return ends and self.whole().links == other.whole().links

    def lies_in(self, other: "Network") -> bool:
        """Whether the other has the same endpoints, and every link that works here."""
        ends = self.endpoints == other.endpoints and self.widths == other.widths
        return ends and set(self.links) <= set(other.links)

    def as_against(self, other: "Network") -> str:
        """For a refusal: `mesh:2x2, not ring:4`, or `another a.dot, not a.dot`."""
        return "another " * (self.name == other.name) + f"{self.name}, not {other.name}"

    def with_endpoints(self, each: int | None) -> "Network":
        """A family that has one endpoint on each router, with so many. `None` changes nothing."""
        if each is None or limits.within("endpoints", each, limits.DEGREE) == self.concentration:
            return self
        if not self.family:
            raise InputError(
                f"--endpoints is for families: give the routers of {self.name} theirs in a TOML"
                f" file, with endpoints = {each}"
            )
        if self.endpoints != tuple(range(len(self.nodes))):
            raise InputError(
                f"--endpoints is for a family with one endpoint on each router, and {self.name}"
                f" has {len(self.endpoints)} on {len(self.nodes)}"
            )
        parts = dict(self.options.parts)
        naming = parts.keys() & {"calls", "circuits", "stream_widths", *PORT_LISTS}
        if self.options.groups or self.options.table or naming:
            raise InputError(
                f"{self.name} has groups, calls, circuits, ports or a routing table that name its"
                " endpoints, so those cannot change"
            )
        count = limits.within("the number of endpoints", each * len(self.nodes), limits.NODES)
        changed = replace(
            self,
            endpoints=tuple(endpoint // each for endpoint in range(count)),
            endpoint_names=tuple(map(str, range(count))),
            concentration=int(each),
        )
        return replace(changed, name=changed.spelling)

    def with_faults(self, nodes: Nodes | None = None, links: Links | None = None) -> "Network":
        """The network with more failed routers and links. A pair fails all links between them."""
        routers = set() if nodes is None else set(self._routers.many(nodes))
        broken = set() if links is None else self._named_links(links)
        if not routers and not broken:
            return self
        for router in routers:
            broken.update(self.outgoing[router], self.incoming[router])
        failed = replace(
            self,
            links=tuple(link for link in self.links if link not in broken),
            failed_nodes=tuple(sorted(routers.union(self.failed_nodes))),
            failed_links=tuple(sorted(broken.union(self.failed_links))),
        )
        if not failed.live:
            raise InputError(f"every node of {self.name} has failed")
        return failed._routed_by(self.relation) if self.relation else failed

    def with_options(self, **options: Any) -> "Network":
        """The network with other hardware options, checked. `None` keeps what is there."""
        options = dict(options.pop("parts", None) or ()) | options
        routing = options.get("routing")
        changes = {
            name: self._option(name, value) for name, value in options.items() if value is not None
        }
        if "routing" in changes and "table" not in changes:
            is_file = not callable(routing) and changes["routing"].lower().endswith(".csv")
            changes["table"] = from_file(changes["routing"]) if is_file else ()
        if "vcs" in changes and "planes" in changes:
            raise InputError(
                "channels share a wire or have their own: give vcs or planes, not both"
            )
        if "vcs" in changes or "planes" in changes:
            changes = {"vcs": None, "planes": None} | changes
        parts = {name: changes.pop(name) for name in OF_PARTS if name in changes}
        changes["parts"] = tuple(sorted((dict(self.options.parts) | parts).items()))
        changed = self._with(replace(self.options, **changes))
        if callable(routing):
            return changed._routed_by(routing)
        if self.relation and routing is not None:
            return replace(changed, relation=None)
        if self.relation and changed.options.channels != self.options.channels:
            return changed._routed_by(self.relation)
        return changed

    def _routed_by(self, relation: Relation) -> "Network":
        """The relation sees the network with its usual routing, which it may want to consult."""
        usual = replace(self, relation=None, options=replace(self.options, routing=None, table=()))
        options = replace(self.options, table=from_relation(usual, relation))
        return replace(self, relation=relation, options=options)

    def with_parts(self, parts: Iterable[tuple[str, Any]]) -> "Network":
        """The network with just these options, already checked, for the parts of its hardware."""
        return self._with(replace(self.options, parts=tuple(parts)))

    def _with(self, options: Options) -> "Network":
        if options == self.options:
            return self
        changed = replace(self, options=options)
        # What has been worked out about the graph still holds.
        vars(changed).update(vars(self) | vars(changed))
        vars(changed).pop("periods", None)
        return changed

    def _option(self, name: str, value: Any) -> Any:
        if name not in DECLARED:
            raise unknown(
                "option",
                name,
                (*PUBLIC, "calls", *PORT_LISTS, "endpoints", "fail_nodes", "fail_links"),
            )
        if name == "calls":
            return read_calls(value, self.endpoint_list)
        if name in PORT_LISTS:
            return read_ports(name, value, self)
        if name == "circuits":
            entries = value if isinstance(value, list | tuple) else [value]
            return tuple(pair for entry in entries for pair in self.endpoint_pairs(entry))
        if name == "stream_widths":
            return read_stream_widths(value, self.endpoint_list)
        if name == "dtypes":
            return type_names(value)
        if name == "routing":
            if callable(value):
                return called(value)
            if not isinstance(value, str | PathLike):
                raise InputError(f"routing must be a name, a path or a function, not {value!r}")
            return fspath(value)
        if name == "groups":
            given = list(value) if isinstance(value, Iterable) else [value]
            given = [value] if isinstance(value, str) else given
            limits.within("the number of groups", len(given), limits.GROUPS, 0)
            groups = tuple(self.endpoint_list(group) for group in given)
            if not all(groups):
                raise InputError("a group needs at least one node")
            return groups
        if name == "table":
            return tuple(tuple(map(str, row)) for row in value)
        return checked(name, value)

    def _named_links(self, links: Links) -> set[Link]:
        outgoing, found = self.whole().outgoing, set()
        for entry in [links] if isinstance(links, str) else links:
            if isinstance(entry, Link):
                if entry not in outgoing[self.router(entry.source)]:
                    raise InputError(f"{self.name} has no {entry}")
                found.add(entry)
                continue
            if isinstance(entry, str):
                pairs = self._routers.pairs(entry)
            elif len(ends := self._routers.many(entry)) == 2:
                pairs = [(ends[0], ends[1])]
            else:
                raise InputError(f"a link is a pair of nodes, not {entry!r}")
            for a, b in pairs:
                between = {x for x in outgoing[a] + outgoing[b] if x[:2] in ((a, b), (b, a))}
                if not between:
                    ends_named = f"{self.nodes[a]} and {self.nodes[b]}"
                    raise InputError(f"{self.name} has no link between {ends_named}")
                found |= between
        return found

    @cached_property
    def _routers(self) -> Names:
        grid = self.family in ("line", "ring", "mesh", "torus", "flattened-butterfly")
        kind = "node" if self.nodes == self.endpoint_names else "router"
        return Names(kind, self.name, self.nodes, self.sizes if grid else (), self.aliases)

    @cached_property
    def _endpoints(self) -> Names:
        if self.nodes == self.endpoint_names:
            return self._routers
        return Names(
            "node", self.name, self.endpoint_names, routers=self._routers, homes=self.endpoints
        )
