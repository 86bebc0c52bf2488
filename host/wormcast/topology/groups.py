"""The groups that `each` names, and a group as a network of its own."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wormcast.errors import InputError
from wormcast.options import Options
from wormcast.topology.calls import GroupList
from wormcast.topology.families import family
from wormcast.topology.graph import Link
from wormcast.topology.network import Network


def groups_of(network: Network, each: str | GroupList) -> GroupList:
    """The members of each group, in rising order, for what `read_each` gave."""
    groups = _lines(network, each) if isinstance(each, str) else each
    uses = Counter(node for group in groups for node in group)
    for node in (node for node in uses if uses[node] > 1):
        raise InputError(f"node {network.endpoint_names[node]} is in two groups of each")
    network.require_working(uses, "each")
    return tuple(tuple(sorted(group)) for group in groups)


def _lines(network: Network, each: str) -> GroupList:
    """The working endpoints along the first dimension of a grid, or along its second."""
    along = ("rows", "columns").index(each)
    if (grid := network.axes) is None or len(grid.sides) < 2:
        raise InputError(
            f"{network.name} has no {each}: list the groups, as each = [[0, 1], [2]]"
            " or --each 0,1 --each 2"
        )
    lines = defaultdict[tuple[int, ...], list[int]](list)
    for endpoint in network.live:
        place = list(grid.coordinates(network.endpoints[endpoint]))
        del place[along]
        lines[tuple(place)].append(endpoint)
    return tuple(map(tuple, lines.values()))


class Subnetwork(NamedTuple):
    """A `network` whose only endpoints are a group's, and where its parts lie in the whole."""

    network: Network
    endpoints: Sequence[int]
    routers: Sequence[int]

    @property
    def form(self) -> object:
        """Equal for those that differ only in their names, so that one plan serves them all."""
        return self.network.links, self.network.endpoints, self.network.widths


def subnetwork(network: Network, group: Sequence[int], routers: Sequence[int]) -> Subnetwork:
    """A group, with some routers in rising order and the links between those."""
    place = {router: n for n, router in enumerate(routers)}
    links = {
        link.key: Link(place[link.source], place[link.target], *link[2:])
        for router in routers
        for link in network.outgoing[router]
        if link.target in place
    }
    names, options = tuple(network.endpoint_names[member] for member in group), network.options
    own = Network(
        name=f"the group of node {names[0]}",
        nodes=tuple(network.nodes[router] for router in routers),
        links=tuple(links.values()),
        endpoints=tuple(place[network.endpoints[member]] for member in group),
        endpoint_names=names,
        widths=tuple((links[key].key, bits) for key, bits in network.widths if key in links),
        options=Options(options.width, vcs=options.vcs, planes=options.planes, ports=options.ports),
    )
    return Subnetwork(_as_family(own), group, routers)


def _as_family(network: Network) -> Network:
    """A row of a mesh is a line, and should get the algorithms that a line gets."""
    if network.addressed and not network.widths and (grid := network.lattice):
        kind = (("line", "mesh"), ("ring", "torus"))[grid.wrap][len(grid.sides) > 1]
        named = family(f"{kind}:{'x'.join(map(str, grid.sides))}")
        if named.links == network.links:
            return replace(network, family=named.family, sizes=named.sizes)
    return network


def territory(network: Network, group: Sequence[int]) -> list[int]:
    """A group's own routers if they reach each other, or else all on its shortest paths."""
    homes = sorted({network.endpoints[member] for member in group})
    if len(subnetwork(network, group, homes).network.parts) == 1:
        return homes
    outward = np.array([network.distances(home) for home in homes])
    inward = np.array([network.distances(home, towards=True) for home in homes])
    used = np.zeros(len(network.nodes), bool)
    for far in outward:
        used |= ((far >= 0) & (inward >= 0) & (far + inward == far[homes, None])).any(axis=0)
    found: list[int] = np.flatnonzero(used).tolist()
    return found
