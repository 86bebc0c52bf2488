"""The register in front of a router, which works out a flit's request there on the way in."""

from collections.abc import Iterable
from functools import cache
from itertools import accumulate, pairwise
from typing import Any

from amaranth import C, Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from wormcast_hdl.common.multiplexer import kept
from wormcast_hdl.common.table import Table, load_signature
from wormcast_hdl.link.buffer import hold
from wormcast_hdl.link.flit import (
    address_fields,
    entry_names,
    flit_layout,
    group_layout,
    group_rows,
    label_layout,
    request_bits,
    route_entry_bits,
    route_rows,
    trailing_bits,
)
from wormcast_hdl.link.plane import Channel, Plane, RouteChoice
from wormcast_hdl.planar import PlanarRule
from wormcast_hdl.router.valiant import random_endpoint

#: The rows of one LUT RAM, which is read with no clock.
_LUT_ROWS = 16


def table_sizes(plane: Plane) -> dict[str, tuple[int, int]]:
    """The rows and bits of each table that a lookahead has."""
    sizes = {}
    if plane.grid is None:
        sizes["routes"] = route_rows(plane), route_entry_bits(plane)
    if plane.labels:
        sizes["labels"] = plane.labels, label_layout(plane).size
    if plane.groups:
        sizes["groups"] = group_rows(plane), group_layout(plane).size
    return sizes


@cache
def setup_signature(plane: Plane) -> wiring.Signature:
    """What a lookahead knows of the router ahead: its address in a grid, and its tables."""
    members = {"address": Out(sum(address_fields(plane)))} if plane.grid else {}
    for name, (rows, bits) in table_sizes(plane).items():
        members[name] = Out(load_signature(rows, bits) if name in plane.loaded else rows * bits)
    return wiring.Signature(members)


class Lookahead(wiring.Component):
    """One cycle: takes `flit` when `en` is high, and gives it with its request at the next router.

    The request is zero unless `valid` was high. A label is replaced by the one in its table row.
    It stands in front of one `wire` of a link, or of a lane, and has only the tables that flits
    there can need. `vc` says which of the routing's VCs the flit takes, if the wire has several.
    A lane that gives its request, as `given`, needs no table.
    """

    def __init__(self, plane: Plane, wire: Channel) -> None:
        self._plane, self._wire = plane, wire
        self._came = wire.port if wire.port < plane.degree else None
        super().__init__(
            {
                "flit": In(flit_layout(plane)),
                "vc": In(range(plane.routed_vcs)),
                "given": In(request_bits(plane)),
                "valid": In(1),
                "en": In(1),
                "setup": In(setup_signature(plane)),
                "out": Out(flit_layout(plane)),
                "request": Out(request_bits(plane)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        plane, route = self._plane, self.flit.route
        flit, trailing = Signal.like(self.flit, name="entering"), trailing_bits(plane)
        held, _ = hold(m, flit, self.en, 0 if self._came is None else trailing, "held")
        m.d.comb += [flit.eq(self.flit), self.out.eq(held)]
        if self._came is None and plane.role(self._wire.port).gives_request:
            m.d.comb += self.request.eq(self._registered(m, self.given, self.valid))
            return m

        labelled, grouped = self._may_be_labelled(), self._may_be_grouped()
        others = Cat(route.labelled[:labelled], route.grouped[:grouped]).any()
        shallow = labelled and plane.labels <= 2 * _LUT_ROWS
        shallow = shallow and plane.grid is not None and plane.is_routed(self._wire)
        if shallow:
            routed = Mux(route.grouped[:grouped].any(), 0, self._by_arithmetic(m))
            entry = self._by_shallow_labels(m, routed)
            m.d.comb += flit.route.to.label.eq(entry.label)
            request = self._registered(m, entry.request, self.valid)
        else:
            request = self._by_routing(m, flit, held.route, self.valid & ~others)
        if labelled and not shallow:
            found, row = self._look_up(m, "labels", route.to.label, self.valid & route.labelled)
            entry = label_layout(plane)(row)
            request = Mux(found, entry.request, request)
            with m.If(found):
                m.d.comb += self.out.route.to.label.eq(entry.label)
        if grouped:
            tree, row = held.route.to.tree, Cat(route.to.tree.group, route.to.tree.variant)
            found, row = self._look_up(m, "groups", row, self.valid & route.grouped)
            entry = group_layout(plane)(row)
            seats = (self._lanes(seat, tree.onto) for seat in entry.seats)
            request = Mux(found, Cat(entry.links, *seats), request)
            with m.If(found):
                m.d.comb += self.out.route.to.tree.variant.eq(entry.variant)
        m.d.comb += self.request.eq(request)
        return m

    @property
    def _has_all_vcs(self) -> bool:
        return self._came is not None and len(self._plane.wires) == 1

    def _may_be_labelled(self) -> bool:
        plane = self._plane
        wanted = None if plane.has_circuit_ends else 0
        return plane.labels > 0 and (self._has_all_vcs or plane.message_class(self._wire) == wanted)

    def _may_be_grouped(self) -> bool:
        plane, wire = self._plane, self._wire
        if not plane.groups or self._has_all_vcs:
            return plane.groups > 0
        reserved = plane.plain_vc(wire.vc) == plane.class_vcs - 1
        in_a_class = plane.message_class(wire) is not None
        return in_a_class and (self._came is None or reserved or not plane.group_vc)

    def _by_routing(self, m: Module, flit: Any, held: Any, routed: Value) -> Value:
        """The request of a flit that is `routed`, in the next cycle, when its route is `held`."""
        plane, route = self._plane, self.flit.route
        if not plane.is_routed(self._wire):
            return C(0)
        if plane.grid:
            return self._registered(m, self._by_arithmetic(m), routed)
        target, vc = route.to.target.address, plane.plain_vc(self._wire.vc)
        if self._has_all_vcs:
            vc = route.vc if plane.routed_vcs > plane.vcs else self.vc
        # Valiant's first leg ends where its table names no link.
        outward = plane.choice == RouteChoice.VALIANT and vc < max(1, plane.routed_vcs // 2)
        if outward is False:
            return self._by_table(m, vc, target, held, routed)
        if self._came is None:
            ends = self.en & self.valid & self.flit.last.all()
            m.d.comb += flit.via.eq(random_endpoint(m, plane.endpoints, target, ends))
        request = self._by_table(m, vc, Mux(outward, flit.via, target), held, routed)
        second = self._by_table(m, plane.routed_vcs, target, held, routed & outward, "second_leg")
        goes_on = request[: plane.channel(plane.degree)].any()
        return Mux(second.any() & ~goes_on, second, request)

    def _by_table(
        self, m: Module, vc: int | Value, row: Value, held: Any, routed: Value, name: str = ""
    ) -> Value:
        """As `_by_routing`, from a row of the routing table's part for one VC."""
        plane, route = self._plane, self.flit.route
        rows, carries_vc = route_rows(plane), plane.routed_vcs > plane.vcs
        if isinstance(vc, Value):
            row, part = Cat(row, vc), range(rows)
        else:
            first = vc << len(row)
            part = range(first, first + (1 << len(row)))
        if "routes" not in plane.loaded and not carries_vc:
            # Synthesis merges a constant table with its decoding, if no register parts them.
            entry = self._table(m, "routes", row, part, name, clocked=False).data
            return self._registered(m, self._decoded(entry, route), routed)
        found, entry = self._look_up(m, "routes", row, routed, part, name)
        for vc in range(plane.routed_vcs if carries_vc else 0):
            with m.If(found & Cat(link[vc] for link in self._links(entry)).any()):
                m.d.comb += self.out.route.vc.eq(vc)
        return Mux(found, self._decoded(entry, held), 0)

    def _registered(self, m: Module, request: Value, wanted: Value) -> Value:
        """In the next cycle: the `request` if it is `wanted`, and else zero."""
        held = Signal.like(self.request, name="routed")
        with m.If(self.en):
            m.d.sync += held.eq(request)
        # In this form the flip-flops' own reset clears it, which spares the request a LUT.
        with m.If(self.en & ~wanted):
            m.d.sync += held.eq(0)
        return held

    def _links(self, entry: Value) -> list[Value]:
        """For each link, a bit for each of the routing's VCs: whether `entry` names it."""
        plane = self._plane
        vcs = range(max(plane.vcs, plane.routed_vcs))
        ports = range(plane.degree)
        return [Cat(entry_names(plane, entry, port, vc) for vc in vcs) for port in ports]

    def _decoded(self, entry: Value, route: Any) -> Value:
        """The request that an `entry` of the routing table stands for."""
        plane, links = self._plane, self._links(entry)
        if plane.routed_vcs > plane.vcs:
            links = [link.any() for link in links]
        seats = (entry_names(plane, entry, plane.degree, seat) for seat in range(plane.seats))
        return Cat(*links, *(self._lanes(arrived, route.to.target.lane) for arrived in seats))

    def _by_shallow_labels(self, m: Module, routed: Value) -> Any:
        """The flit's row of the label table now, or else a row that has the `routed` request and
        leaves the route as it is. Reading in front of the register leaves the next router all of
        its cycle."""
        plane, route = self._plane, self.flit.route
        (rows, bits), label = table_sizes(plane)["labels"], route.to.label
        parts = (range(rows)[first : first + _LUT_ROWS] for first in range(0, rows, _LUT_ROWS))
        halves = [
            self._table(m, "labels", label, part, f"labels{part.start}", clocked=False).data
            for part in parts
        ]
        otherwise = Cat(routed, label)
        if len(halves) == 1:
            return label_layout(plane)(Mux(route.labelled, halves[0], otherwise))
        # One LUT follows the RAMs. Its third input picks a half, or else is itself the result.
        third = Mux(route.labelled, label[-1].replicate(bits), otherwise)
        row = kept(m, "row", _half_or_third, *halves, third, route.labelled)
        return label_layout(plane)(row)

    def _look_up(
        self,
        m: Module,
        name: str,
        row: Value,
        wanted: Value,
        part: range | None = None,
        copy: str = "",
    ) -> tuple[Value, Value]:
        """Read a `_table`. In the next cycle: whether the row was wanted, and the row."""
        table = self._table(m, name, row, part, copy, clocked=True)
        found = Signal(name=f"{copy or name}_found")
        m.d.comb += table.en.eq(self.en & wanted)
        with m.If(self.en):
            m.d.sync += found.eq(wanted)
        return found, table.data

    def _table(
        self, m: Module, name: str, row: Value, part: range | None, copy: str, clocked: bool
    ) -> Table:
        """A table, or a `part` of its rows, that is read at `row`. `copy` tells several apart."""
        (rows, bits), loaded = table_sizes(self._plane)[name], name in self._plane.loaded
        part = part or range(rows)
        m.submodules[copy or name] = table = Table(len(part), bits, loaded, clocked=clocked)
        table.fill_with(m, getattr(self.setup, name), rows, part.start)
        m.d.comb += table.row.eq(row)
        return table

    def _by_arithmetic(self, m: Module) -> Value:
        plane, target = self._plane, self.flit.route.to.target
        assert plane.grid
        fields = list(pairwise(accumulate(address_fields(plane), initial=0)))
        here = [self.setup.address[low:high] for low, high in fields]
        there = [target.address[low:high] for low, high in fields]
        links = [C(0, 1)] * plane.channel(plane.degree)
        onward, grid, vcs = Signal(len(links)), plane.grid, plane.routed_vcs

        def requested(moves: Iterable[tuple[int, int, Value]]) -> Value:
            for port, vc, taken in moves:
                links[plane.channel(port, vc)] = taken
            return Cat(links)

        if isinstance(grid, PlanarRule):
            on = self.vc if self._has_all_vcs else C(plane.plain_vc(self._wire.vc))
            ways = [
                requested(grid.moves(here, there, vcs, self._came, c)) for c in range(grid.classes)
            ]
            m.d.comb += onward.eq(Mux(on[:1], ways[-1], ways[0]))
        else:
            m.d.comb += onward.eq(requested(grid.moves(here, there, vcs, self._came)))
        # The first form takes a level of logic fewer, which a label's multiplexer needs.
        arrived = target.address == self.setup.address if plane.labels else ~onward.any()
        return Cat(onward, self._lanes(arrived, target.lane))

    def _lanes(self, arrived: Value, lane: Value) -> Value:
        return Cat(arrived & (lane == k) for k in range(self._plane.lanes))


def _half_or_third(low: Value, high: Value, third: Value, labelled: Value) -> Value:
    return Mux(labelled, low & ~third | high & third, third)
