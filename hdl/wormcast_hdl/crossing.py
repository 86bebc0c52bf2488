"""A clock for each endpoint."""

from typing import Any

from amaranth import Cat, ClockDomain, Module, ResetSignal, Value
from amaranth.lib import cdc, fifo, wiring
from amaranth.lib.wiring import In, Out

from wormcast_hdl.endpoint import payload
from wormcast_hdl.params import Params

#: Cycles of the slowest clock for which `rst` must be high. The queues need them to empty.
RESET_CYCLES = 8
#: Enough for a beat in each cycle of the slower clock.
_DEPTH = 8


def clock_members(params: Params) -> dict[str, wiring.Member]:
    """Each endpoint's `clk<i>`, and `rst<i>`, which rises with `rst` and falls with that clock."""
    endpoints = range(params.config.endpoints if params.config.clocks else 0)
    return {name: flow(1) for e in endpoints for name, flow in ((f"clk{e}", In), (f"rst{e}", Out))}


def add_clock(m: Module, endpoint: int, clk: Value, rst: Value) -> None:
    domain = ClockDomain(f"endpoint{endpoint}", local=True)
    m.domains += domain
    m.submodules[f"reset{endpoint}"] = cdc.ResetSynchronizer(ResetSignal(), domain=domain.name)
    m.d.comb += [domain.clk.eq(clk), rst.eq(domain.rst)]


class Crossing(wiring.Component):
    """Takes a stream from an endpoint's clock to the network's, if `inward`, or else back.

    A beat comes out after an edge of the clock of `s` and two of the clock of `m`.
    """

    def __init__(self, axis: wiring.Signature, endpoint: int, inward: bool) -> None:
        self._domains = (f"endpoint{endpoint}", "sync")[:: 1 if inward else -1]
        super().__init__({"s": In(axis), "m": Out(axis)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        beat, (writer, reader) = Cat(payload(self.s)), self._domains
        m.submodules.queue = queue = fifo.AsyncFIFO(
            width=len(beat), depth=_DEPTH, w_domain=writer, r_domain=reader
        )
        m.d.comb += [
            queue.w_data.eq(beat),
            queue.w_en.eq(self.s.tvalid),
            self.s.tready.eq(queue.w_rdy),
            Cat(payload(self.m)).eq(queue.r_data),
            self.m.tvalid.eq(queue.r_rdy),
            queue.r_en.eq(self.m.tready),
        ]
        return m


_WHY = """\
# Each path between two clocks is a bit of a Gray code, a word that has settled, or a reset.
# None may take longer than a cycle of the faster clock. Read this once the clocks are defined,
# and do not put them in asynchronous groups: that would override these limits.
"""


def constraints(params: Params, name: str) -> str:
    """The timing constraints of the crossings in the module `name`, for Vivado."""
    text = f"""\
# The clock crossings of {name}: read_xdc -unmanaged -ref {name} {name}.xdc
{_WHY}proc {name}_crossing {{a b}} {{
  set a [get_clocks -of_objects [get_ports $a]]
  set b [get_clocks -of_objects [get_ports $b]]
  if {{$a eq $b}} return
  set limit [expr {{min([get_property PERIOD $a], [get_property PERIOD $b])}}]
  set_max_delay -datapath_only -from $a -to $b $limit
  set_max_delay -datapath_only -from $b -to $a $limit
}}
set_property ASYNC_REG true [get_cells -hierarchical -regexp {{.*_cdc/stage[01]_reg.*}}]
"""
    return text + _calls(params, name)


def sdc_constraints(params: Params, name: str) -> str:
    """The same as SDC, for clocks that are named like the ports."""
    text = f"""\
# The clock crossings of {name}. If your clocks have other names, change the last lines.
{_WHY}proc {name}_crossing {{a b}} {{
  set a [get_clocks $a]
  set b [get_clocks $b]
  set limit [expr {{min([get_property $a period], [get_property $b period])}}]
  foreach from [list $a $b] to [list $b $a] {{
    set_max_delay -ignore_clock_latency -from $from -to $to $limit
    set_false_path -hold -from $from -to $to
  }}
}}
"""
    return text + _calls(params, name)


def _calls(params: Params, name: str) -> str:
    return "".join(f"{name}_crossing clk clk{e}\n" for e in range(params.config.endpoints))
