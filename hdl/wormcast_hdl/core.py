"""What the user's core at an endpoint has of its sequencer: memory, start and done."""

from typing import Any

from amaranth import Array, Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from wormcast_hdl.axil import AxiLite, axil_signature, row_shift, words_in
from wormcast_hdl.params import Config

#: What a schedule tells each node: a number by which to know it, and whether the node takes part.
ROLE = data.StructLayout({"tag": 16, "member": 1})
#: A node's one register. A write with `go` set starts, and `go` reads as `done`.
STATUS = data.StructLayout({"go": 1, "member": 1, "_": 14, "tag": ROLE["tag"].shape})


def memory_layout(config: Config) -> data.StructLayout:
    """An address of a node's memory."""
    size = config.sequencer
    assert size
    return data.StructLayout({"word": ceil_log2(size.words), "lane": ceil_log2(size.lanes)})


def memory_base(config: Config) -> int:
    """On a node's AXI4-Lite port, `STATUS` is at 0, and the memory is the upper half."""
    return 1 << int(memory_layout(config).size) + row_shift(config.width)


def core_members(config: Config) -> dict[str, wiring.Member]:
    """A core's ports, as the network has them. `{}` stands for the endpoint's number."""
    memory = {"en": Out(1), "we": Out(1), "addr": Out(memory_layout(config).size)}
    memory |= {"wdata": Out(config.width), "rdata": In(config.width)}
    return {
        "start{}": In(1),
        "done{}": Out(1),
        "mem{}": In(wiring.Signature(memory)),
        "s{}_axil": In(axil_signature(memory_base(config).bit_length())),
    }


class Core(wiring.Component):
    """While `done` is high the memory is the core's, and `start` hands it to the sequencer.

    The node has then `asked`, until `go` starts all lanes of the network. `done` is low from the
    cycle after `start` until the node's own lanes are `idle` again, and while no schedule is
    `enabled`. `mem` is a synchronous RAM with a read latency of one, and goes before `s_axil`.
    A node that is no member is always done, and has no memory.
    """

    def __init__(self, config: Config, lanes: int) -> None:
        self._config = config
        outside = {name.format(""): member for name, member in core_members(config).items()}
        super().__init__(
            outside
            | {
                "role": In(ROLE),
                "enabled": In(1),
                "go": In(1),
                "idle": In(1),
                "asked": Out(1),
                "address": Out(memory_layout(config)),
                "poke": Out(1),
                "data": Out(config.width),
                "peek": Out(1),
                "peeked": In(config.width).array(lanes),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, mem, layout = self._config, self.mem, memory_layout(self._config)
        m.submodules.port = port = AxiLite(layout.size + 1, config.width, latency=1)
        wiring.connect(m, wiring.flipped(self.s_axil), port.axil)
        row, in_memory = layout(port.row[:-1]), port.row[-1]
        status, command = Signal(STATUS), STATUS(port.data[: STATUS.size])
        mine, running = self.done & self.role.member, Signal()
        lane = Signal.like(self.address.lane)
        m.d.comb += [
            self.done.eq(self.enabled & ~self.asked & ~running),
            self.address.eq(Mux(mem.en, mem.addr, row)),
            self.data.eq(Mux(mem.en, mem.wdata, port.data)),
            self.poke.eq(mine & Mux(mem.en, mem.we, port.write & in_memory)),
            self.peek.eq(mine & Mux(mem.en, ~mem.we, port.read & in_memory)),
            mem.rdata.eq(Array(self.peeked)[lane]),
            Cat(status.go, status.member).eq(Cat(self.done, self.role.member)),
            status.tag.eq(self.role.tag),
            port.stall.eq(mem.en & in_memory),
            port.reply.eq(Mux(in_memory, mem.rdata, status)),
        ]
        with m.If(in_memory & mine & (row.lane < len(self.peeked))):
            m.d.comb += port.words.eq(words_in(config.width))
        with m.If((port.row == 0) & (self.done | ~port.writing)):
            m.d.comb += port.words.eq(1)

        starts = self.start | port.write & ~in_memory & command.go
        m.d.sync += [
            lane.eq(self.address.lane),
            self.asked.eq(self.asked & ~self.go | starts & mine),
            running.eq(Mux(self.go, self.asked, running & ~self.idle)),
        ]
        return m
