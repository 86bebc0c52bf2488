"""The register in front of a router, which works out a flit's request there on the way in."""

from functools import cache
from itertools import accumulate, pairwise
from typing import Any

from amaranth import C, Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from wormcast_hdl.flit import (
    address_fields,
    flit_layout,
    group_layout,
    group_rows,
    label_layout,
    request_bits,
    route_entry_bits,
    route_rows,
)
from wormcast_hdl.params import Config
from wormcast_hdl.table import Table, load_signature


def table_sizes(config: Config) -> dict[str, tuple[int, int]]:
    """The rows and bits of each table that a lookahead has."""
    sizes = {}
    if config.grid is None:
        sizes["routes"] = route_rows(config), route_entry_bits(config)
    if config.labels:
        sizes["labels"] = config.labels, label_layout(config).size
    if config.groups:
        sizes["groups"] = group_rows(config), group_layout(config).size
    return sizes


@cache
def setup_signature(config: Config) -> wiring.Signature:
    """What a lookahead knows of the router ahead: its address in a grid, and its tables."""
    members = {"address": Out(sum(address_fields(config)))} if config.grid else {}
    for name, (rows, bits) in table_sizes(config).items():
        members[name] = Out(load_signature(rows, bits) if config.loadable(name) else rows * bits)
    return wiring.Signature(members)


class Lookahead(wiring.Component):
    """One cycle: takes `flit` when `en` is high, and gives it with its request at the next router.

    The request is zero unless `valid` was high. A label is replaced by the one in its table row.
    `slot` is that of the link which it drives, or None in front of a lane.
    """

    def __init__(self, config: Config, slot: int | None) -> None:
        self._config, self._slot = config, slot
        super().__init__(
            {
                "flit": In(flit_layout(config)),
                "vc": In(range(config.routed_vcs)),
                "valid": In(1),
                "en": In(1),
                "setup": In(setup_signature(config)),
                "out": Out(flit_layout(config)),
                "request": Out(request_bits(config)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, route = self._config, self.flit.route
        held = Signal.like(self.flit, reset_less=True)
        with m.If(self.en):
            m.d.sync += held.eq(self.flit)
        m.d.comb += self.out.eq(held)

        routed = self.valid & ~route.labelled.any() & ~route.grouped.any()
        if config.grid:
            request = Signal.like(self.request, name="routed")
            with m.If(self.en):
                m.d.sync += request.eq(Mux(routed, self._by_arithmetic(m), 0))
        else:
            row = Cat(route.to.target.address, self.vc)
            found, entry = self._look_up(m, "routes", row, routed)
            request = Mux(found, self._decode(entry, held.route.to.target.lane), 0)
        if config.labels:
            found, row = self._look_up(m, "labels", route.to.label, self.valid & route.labelled)
            entry = label_layout(config)(row)
            request = Mux(found, entry.request, request)
            with m.If(found):
                m.d.comb += self.out.route.to.label.eq(entry.label)
        if config.groups:
            tree, row = held.route.to.tree, Cat(route.to.tree.group, route.to.tree.variant)
            found, row = self._look_up(m, "groups", row, self.valid & route.grouped)
            entry = group_layout(config)(row)
            seats = (self._lanes(seat, tree.onto) for seat in entry.seats)
            request = Mux(found, Cat(entry.links, *seats), request)
            with m.If(found):
                m.d.comb += self.out.route.to.tree.variant.eq(entry.variant)
        m.d.comb += self.request.eq(request)
        return m

    def _look_up(self, m: Module, name: str, row: Value, wanted: Value) -> tuple[Value, Value]:
        """Read a table. In the next cycle: whether the row was wanted, and the row."""
        config = self._config
        m.submodules[name] = table = Table(*table_sizes(config)[name], config.loadable(name))
        fill, found = getattr(self.setup, name), Signal(name=f"{name}_found")
        if config.loadable(name):
            wiring.connect(m, wiring.flipped(fill), table.fill)
        else:
            m.d.comb += table.fill.eq(fill)
        m.d.comb += [table.row.eq(row), table.en.eq(self.en & wanted)]
        with m.If(self.en):
            m.d.sync += found.eq(wanted)
        return found, table.data

    def _by_arithmetic(self, m: Module) -> Value:
        config, target = self._config, self.flit.route.to.target
        assert config.grid
        fields = list(pairwise(accumulate(address_fields(config), initial=0)))
        here = [self.setup.address[low:high] for low, high in fields]
        there = [target.address[low:high] for low, high in fields]
        links = [C(0, 1)] * config.channel(config.slots)
        for slot, vc, taken in config.grid.moves(here, there, config.routed_vcs, self._slot):
            links[config.channel(slot, vc)] = taken
        onward = Signal(len(links))
        m.d.comb += onward.eq(Cat(links))
        return Cat(onward, self._lanes(~onward.any(), target.lane))

    def _decode(self, entry: Value, lane: Value) -> Value:
        config = self._config
        links = config.channel(config.slots)
        seats = (self._lanes(entry == 1 + links + seat, lane) for seat in range(config.seats))
        return Cat(*(entry == 1 + channel for channel in range(links)), *seats)

    def _lanes(self, arrived: Value, lane: Value) -> Value:
        return Cat(arrived & (lane == k) for k in range(self._config.lanes))
