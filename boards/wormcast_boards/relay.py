"""A part of the network for a large FPGA, across which a signal takes half a cycle."""

from collections.abc import Hashable
from typing import Any

from amaranth import (
    ClockDomain,
    ClockSignal,
    DomainRenamer,
    Instance,
    Module,
    ResetSignal,
    Signal,
    Value,
)
from amaranth.lib import wiring

from wormcast_hdl.common.pins import joined_ports
from wormcast_hdl.common.repeated import Repeated
from wormcast_hdl.emit.verilog import to_rtlil
from wormcast_hdl.link.plane import Kind
from wormcast_hdl.network.floorplan import PartKind, part, part_signature
from wormcast_hdl.tile.config import Config
from wormcast_hdl.tile.tile import Tile


def late(m: Module, value: Any) -> Signal:
    """A value as it was a cycle ago."""
    held = Signal(len(Value.cast(value)), name="relayed", reset_less=True)
    m.d.sync += held.eq(value)
    return held


class Relayed(wiring.Component):
    """A part with registers of its own for its reset, `start`, `done` and the bus that comes in."""

    def __init__(self, config: Config, kind: PartKind) -> None:
        if isinstance(kind, Kind):
            self._part = Tile(config, kind, address_ahead=True)
        else:
            self._part = part(config, kind)
        super().__init__(part_signature(config, kind))

    def elaborate(self, platform: Any) -> Module:
        m = Module()

        m.domains.late = domain = ClockDomain(local=True)
        m.d.comb += [domain.clk.eq(ClockSignal()), domain.rst.eq(late(m, ResetSignal()))]
        m.submodules.part = DomainRenamer("late")(self._part)
        inside = joined_ports(self._part)
        for name, (flow, outer) in joined_ports(self).items():
            inner = inside[name][1]
            if flow == "o":
                m.d.comb += outer.eq(late(m, inner) if name == "done" else inner)
            else:
                from_host = name.startswith(("bus_", "start"))
                m.d.comb += inner.eq(late(m, outer) if from_host else outer)
        return m


class SharedModules:
    """Adds modules to a board's `platform`. Circuits that repeat in them are written only once.

    Yosys' time to map a design grows with its size times the number of its kept multiplexers.
    """

    def __init__(self, platform: Any) -> None:
        self._platform, self._names = platform, dict[Hashable, str]()

    def add(self, name: str, component: wiring.Component, kept: bool) -> None:
        """One that is `kept` is synthesised once, for all its instances."""
        text = to_rtlil(component, name, self).replace("\\top 1", f"\\keep_hierarchy {kept:d}")
        self._platform.add_file(f"{name}.il", text)

    def get_repeated(self, repeated: Repeated) -> Instance:
        if repeated.key not in self._names:
            self._names[repeated.key] = name = f"shared{len(self._names)}"
            self.add(name, repeated.component, kept=False)
        return repeated.instance_of(self._names[repeated.key])
