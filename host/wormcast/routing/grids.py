"""Routing by arithmetic. Paths, tables and dependencies all come from `Grid.moves`.

On a small grid, the proof tries the rule on every router and destination. On a large one, it tries
every pair of one ring of each dimension, and a grid of up to 6x6 for each two dimensions, whose
turns must not lead back to a port. A very long ring is stood in for by a shorter one of the same
size modulo 4.
"""

from dataclasses import replace
from functools import cache, cached_property
from itertools import combinations, product
from math import prod

import numpy as np

from wormcast import limits
from wormcast.routing.acyclic import find_cycle
from wormcast.routing.relation import EJECT, NOWHERE, LinkChannel, Routing, Stretch
from wormcast.routing.tables import TableRouting, TableRows
from wormcast.routing.wiring import Array, NumberedWiring
from wormcast.topology.network import Link, Network
from wormcast_hdl.grid import ACROSS, DOWN, UP, Grid
from wormcast_hdl.link.plane import RouteChoice
from wormcast_hdl.planar import O1Turn

#: A port and a VC.
GridMove = tuple[int, int]

#: The proof tries every router with every destination, up to this size of grid and of one ring.
_WHOLE_GRID, _WHOLE_RING = 256, 4096


class GridRouting(Routing):
    """Dimension order, with or without datelines, or the negative-first turn model."""

    grid: Grid

    def __init__(self, network: Network, name: str, vcs: int, grid: Grid) -> None:
        super().__init__(network, name, vcs)
        self.grid = grid
        if grid.adaptive:
            self.choice = RouteChoice.COIN if isinstance(grid, O1Turn) else RouteChoice.ADAPTIVE
        self._routers: list[int] = np.argsort(grid.cell(np.arange(len(network.nodes)))).tolist()
        self._strides = [prod(grid.sides[:dimension]) for dimension in range(len(grid.sides))]
        self._order = sorted(range(len(grid.sides)), reverse=grid.descending)
        self._ports: dict[int, dict[int, Link]] = {}
        self._legs: dict[tuple[int, int], list[tuple[int, int]]] = {}

    def path(self, source: int, target: int) -> list[LinkChannel]:
        grid = self.grid
        here, there = grid.coordinates(source), grid.coordinates(target)
        spread = grid.spread(self.vcs)
        offset = sum(there) % spread
        order = [d for d in self._order if here[d] != there[d]]
        if self.adaptive:
            order.sort(key=lambda d: (grid.sides[d] > 2, grid.sides[d] > 2 and here[d] < there[d]))
        path, cell = [], grid.cell(source)
        for d in order:
            at, end, stride = here[d], there[d], self._strides[d]
            leg = self._leg(grid.sides[d], end)
            while at != end:
                step, late = leg[at]
                before, cell, at = cell, cell + step * stride, at + step
                path.append((self._link(before, cell), late * spread + offset))
        return path

    def table(self, router: int, incoming: LinkChannel | None) -> Array:
        table = np.full(len(self.network.nodes), NOWHERE, np.int16)
        outgoing = {self.grid_port(link): k for k, link in enumerate(self.network.outgoing[router])}
        for (port, vc), taken in reversed(self._moves(router, incoming).items()):
            if port in outgoing:
                table[taken] = outgoing[port] * self.vcs + vc
        table[router] = EJECT
        if incoming:
            link, vc = incoming
            occurs = self._moves(link.source).get((self.grid_port(link), vc), False)
            table[np.logical_not(occurs)] = NOWHERE
        return table

    def as_tables(self, wiring: NumberedWiring) -> TableRouting:
        """The same routes, to any number of endpoints on each router."""
        entries = np.array([self.table(r, None)[wiring.home] for r in range(wiring.routers)])
        return TableRouting(self.name, TableRows.plain(wiring, self.vcs), entries)

    def grid_port(self, link: Link) -> int:
        here, there = self.grid.coordinates(link.source), self.grid.coordinates(link.target)
        return next(
            port
            for port, (d, direction) in enumerate(self.grid.ports)
            if there[d] == (here[d] + (direction or 1)) % self.grid.sides[d]
        )

    def dependencies(self) -> list[tuple[int, int]]:
        wiring = self.wiring
        links = np.zeros((len(self.grid.ports), wiring.routers), int)
        for port in range(len(links)):
            found = np.flatnonzero(neighbours(self.grid, port)[wiring.source] == wiring.target)
            links[port, wiring.source[found]] = found
        edges: list[tuple[int, int]] = []
        for ((a, a_vc), (b, b_vc)), routers in self._turns().items():
            first = links[a, routers] * self.vcs + a_vc
            second = links[b, neighbours(self.grid, a)[routers]] * self.vcs + b_vc
            edges += zip(first.tolist(), second.tolist(), strict=True)
        return edges

    def unreachable(self) -> list[tuple[int, int]]:
        return []

    def latencies(self) -> Array:
        if self.adaptive or evenly_spaced(self.network, self.grid):
            return super().latencies()
        return self.as_tables(self.wiring).latencies()

    def stretch(self) -> Stretch | None:
        network = self.network
        if evenly_spaced(network, self.grid):
            return Stretch(1.0, 1.0)
        what = f"the links of {network.name} differ in latency, so the pairs to compare for stretch"
        limits.within(what, len(network.nodes) ** 2, limits.TABLE_ENTRIES)
        return self.as_tables(self.wiring).stretch()

    def busiest(self) -> tuple[Link, int] | None:
        if self.adaptive or not self.grid.ports:
            return None
        loads = []
        for d, direction in self.grid.ports:
            side, stride = self.grid.sides[d], self._strides[d]
            load = _line_load(self._line(side), direction)
            at = int(load.argmax())
            ends = at * stride, (at + (direction or 1)) % side * stride
            loads.append((self._link(*ends), int(load[at]) * len(self.network.nodes) // side))
        return max(loads, key=lambda entry: entry[1])

    def loads(self) -> Array:
        grid, wiring = self.grid, self.wiring
        loads = np.zeros(len(wiring.links))
        for port, (d, direction) in enumerate(grid.ports):
            side, on = grid.sides[d], neighbours(grid, port)[wiring.source] == wiring.target
            line = _line_load(self._line(side), direction) * (wiring.routers // side)
            loads[on] = line[self._everywhere[d][wiring.source[on]]]
        return loads

    def _turns(self) -> dict[tuple[GridMove, GridMove], Array]:
        return taken_turns(self.grid, self.vcs)

    def _find_cycle(self) -> list[LinkChannel] | None:
        """On a large grid, a cycle would lie in one ring, or would turn in a circle of ports."""
        if len(self.network.nodes) <= _WHOLE_GRID or self._turns_in_circles():
            return super()._find_cycle()
        for side, stride in zip(self.grid.sides, self._strides, strict=True):
            alike = self._line(min(side, _WHOLE_RING - -side % 4))
            if _ring_cycle(alike) and (cycle := _ring_cycle(self._line(side))):
                spread = self.grid.spread(self.vcs)
                return [(self._link(a * stride, b * stride), vc * spread) for a, b, vc in cycle]
        return None

    def _turns_in_circles(self) -> bool:
        """Whether the turns that `moves` takes on small 2D grids can lead back to a port.

        On a mesh, moves that all go up, or all go down, never come back, so they count as one port.
        """
        grid, turns = self.grid, set()
        for dimensions in combinations(range(len(grid.sides)), 2):
            small = replace(grid, sides=tuple(min(grid.sides[d], 6) for d in dimensions), cells=())
            ports = [
                (-1 if grid.adaptive and not grid.wrap and direction else dimensions[d], direction)
                for d, direction in small.ports
            ]
            taken = taken_turns(small, 1 + grid.dateline)
            turns |= {(ports[a], ports[b]) for (a, _), (b, _) in taken if ports[a] != ports[b]}
        return find_cycle(turns) is not None

    @cached_property
    def _everywhere(self) -> list[Array]:
        return self.grid.coordinates(np.arange(len(self.network.nodes)))

    def _moves(self, router: int, incoming: LinkChannel | None = None) -> dict[GridMove, Array]:
        """The destinations for which a router offers each move, however a flit came."""
        moves = self.grid.moves(self.grid.coordinates(router), self._everywhere, self.vcs)
        return {(port, vc): taken for port, vc, taken in moves}

    def _line(self, side: int) -> Grid:
        return Grid((side,), self.grid.wrap, dateline=self.grid.dateline)

    def _leg(self, side: int, end: int) -> list[tuple[int, int]]:
        """From each coordinate of a dimension towards `end`: the change, and the class of VC."""
        if (side, end) not in self._legs:
            line, at = self._line(side), np.arange(side)
            step, late = np.zeros((2, side), int)
            for port, vc, taken in line.moves([at], [end], 1 + line.dateline):
                step[taken], late[taken] = (neighbours(line, port) - at)[taken], vc
            if len(self._legs) * side > 1 << 20:
                self._legs.clear()
            self._legs[side, end] = list(zip(step.tolist(), late.tolist(), strict=True))
        return self._legs[side, end]

    def _link(self, source: int, target: int) -> Link:
        """The link from one cell to another."""
        if source not in self._ports:
            links = self.network.outgoing[self._routers[source]]
            self._ports[source] = {self.grid.cell(link.target): link for link in links}
        return self._ports[source][target]


def evenly_spaced(network: Network, grid: Grid) -> bool:
    """Whether the links of each dimension have one latency, so that fewest hops are quickest."""
    if network.named_grid:
        return True
    source, target, _, latency = network.link_columns
    if network.periods:
        latency = np.array([network.cycles(link) for link in network.links])
    along = (a != b for a, b in zip(*map(grid.coordinates, (source, target)), strict=True))
    return all(np.ptp(latency[links]) == 0 for links in along)


@cache
def taken_turns(grid: Grid, vcs: int) -> dict[tuple[GridMove, GridMove], Array]:
    """For each two moves that some flit makes in a row, the routers where it makes the first."""
    nodes = np.arange(prod(grid.sides), dtype=np.int32)
    beyond = [neighbours(grid, port) for port in range(len(grid.ports))]
    here = grid.coordinates(nodes[:, None])
    found: dict[tuple[GridMove, GridMove], Array] = {}
    for targets in np.array_split(nodes, 1 + (len(nodes) ** 2 >> 20)):
        moves = grid.moves(here, grid.coordinates(targets), vcs)
        offered = {(port, vc): np.packbits(taken, axis=1) for port, vc, taken in moves}
        for first, second in product(offered, repeat=2):
            both = offered[first] & offered[second][beyond[first[0]]]
            if both.any():
                found[first, second] = np.asarray(both.any(axis=1)) | found.get(
                    (first, second), False
                )
    return {turn: np.flatnonzero(where) for turn, where in found.items()}


def neighbours(grid: Grid, port: int) -> Array:
    """The router beyond a port of each router, as if every dimension wrapped."""
    dimension, direction = grid.ports[port]
    cells = grid.cell(np.arange(prod(grid.sides)))
    routers = np.argsort(cells).reshape(grid.sides[::-1])
    return np.asarray(np.roll(routers, -(direction or 1), axis=-1 - dimension).ravel()[cells])


@cache
def _ring_cycle(line: Grid) -> list[tuple[int, int, int]] | None:
    """A cycle of (from, to, class of VC) in a grid of one dimension."""
    beyond = [neighbours(line, port).tolist() for port in range(len(line.ports))]
    return find_cycle(
        ((at, beyond[a][at], a_vc), (beyond[a][at], beyond[b][beyond[a][at]], b_vc))
        for ((a, a_vc), (b, b_vc)), routers in taken_turns(line, 1 + line.dateline).items()
        for at in routers.tolist()
    )


def _line_load(line: Grid, direction: int) -> Array:
    """The pairs that leave each router of one dimension in a direction."""
    (side,) = line.sides
    at, port = np.arange(side), line.ports.index((0, direction))
    # A router with `reach` targets that way adds reach, reach - 1, ... 1 to the next links.
    reach = np.zeros(side, int)
    for targets in np.array_split(at, 1 + (side**2 >> 20)):
        moves = line.moves([at[:, None]], [targets], 1 + line.dateline)
        reach += sum(taken.sum(axis=1) for by, _, taken in moves if by == port)
    way = {UP: 1, ACROSS: 1, DOWN: -1}[direction]
    reach, bends = reach[::way], np.zeros(3 * side, int)
    bends[at] += reach
    bends[at + 1] -= reach + 1
    np.add.at(bends, at + reach + 1, 1)
    load: Array = bends.cumsum().cumsum().reshape(3, side).sum(axis=0)
    return load[::way]
