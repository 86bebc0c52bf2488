"""The RAMs of exported Verilog: a plain module for each shape, which a user can replace."""

from collections import Counter
from typing import Any, NamedTuple

from amaranth import ClockSignal, Instance, Module, Mux, Shape, Signal, Value
from amaranth.lib import memory
from amaranth.utils import ceil_log2

from wormcast_hdl.common.unbuilt import leave_unbuilt


class Ram(NamedTuple):
    """One write port and one read port. The read port of a register file has no clock."""

    rows: int
    bits: int
    clocked: bool

    @property
    def address_bits(self) -> int:
        return max(1, int(ceil_log2(self.rows)))

    def module(self, prefix: str) -> str:
        return f"{prefix}_{'ram' if self.clocked else 'regfile'}_{self.rows}x{self.bits}"

    def verilog(self, prefix: str) -> str:
        name, word = self.module(prefix), f"[{self.bits - 1}:0]"
        address = f"[{self.address_bits - 1}:0]"
        if self.clocked:
            rule = "rdata is the row at raddr at the last edge of rclk at which ren was high."
            rule += "\n// It may be anything if that row was written at the same time."
            port = f"input wire rclk, input wire ren, input wire {address} raddr, output reg"
            read = "always @(posedge rclk) if (ren) rdata <= rows[raddr];"
        else:
            rule = "rdata is the row at raddr now."
            port = f"input wire {address} raddr, output wire"
            read = "assign rdata = rows[raddr];"
        return f"""
// {rule}
// To supply your own module, define {name}_external. It may start with any contents.
`ifndef {name}_external
module {name} (
  input wire wclk, input wire wen, input wire {address} waddr, input wire {word} wdata,
  {port} {word} rdata
);
  {"(* no_rw_check *) " * self.clocked}reg {word} rows [0:{self.rows - 1}];
  always @(posedge wclk) if (wen) rows[waddr] <= wdata;
  {read}
endmodule
`endif
"""


class Rams:
    """An Amaranth platform on which each read port of a memory is an instance of a `Ram`."""

    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        self.used = Counter[Ram]()

    def get_memory(self, original: memory.Memory) -> Module:
        leave_unbuilt(original)
        m, (write,) = Module(), original.write_ports
        for number, read in enumerate(original.read_ports):
            ram = Ram(original.depth, Shape.cast(original.shape).width, read.domain != "comb")
            self.used[ram] += 1
            waddr, raddr = (Signal(ram.address_bits, name=name) for name in ("waddr", "raddr"))
            rdata = Signal(ram.bits, name=f"rdata{number}")
            m.submodules[f"port{number}"] = Instance(
                ram.module(self._prefix),
                i_wclk=ClockSignal(write.domain),
                i_wen=write.en,
                i_waddr=waddr,
                i_wdata=write.data,
                **({"i_rclk": ClockSignal(read.domain), "i_ren": read.en} if ram.clocked else {}),
                i_raddr=raddr,
                o_rdata=rdata,
            )
            m.d.comb += [
                waddr.eq(write.addr),
                raddr.eq(read.addr),
                read.data.eq(_bypass(m, write, read, rdata) if read.transparent_for else rdata),
            ]
        return m


def _bypass(m: Module, write: Any, read: Any, rdata: Value) -> Value:
    """What a read gives that sees a write in the same cycle."""
    written, fresh = Signal(len(rdata), reset_less=True), Signal(reset_less=True)
    with m.If(read.en):
        m.d[read.domain] += [written.eq(write.data), fresh.eq(write.en & (write.addr == read.addr))]
    return Mux(fresh, written, rdata)
