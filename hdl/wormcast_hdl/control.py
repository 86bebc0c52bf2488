"""The register bus behind an AXI4-Lite port, and the meeting of all nodes before a collective."""

from hashlib import blake2b
from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from wormcast_hdl.axil import WORD, AxiLite, axil_signature, row_shift, words_in
from wormcast_hdl.codec import fields
from wormcast_hdl.params import Config, Params
from wormcast_hdl.registers import (
    READ_LATENCY,
    Region,
    address_layout,
    bus_signature,
    register_map,
)

#: The register at address 0. A write must bring the hardware's `key`, and is refused while `busy`:
#: from the first node's start until the last one is done.
CONTROL = data.StructLayout({"loading": 1, "enabled": 1, "busy": 1, "_": 1, "key": 28})
#: The regions that can be reached only while `loading`.
SCHEDULE = (Region.PROGRAM, Region.DATA, Region.LABELS, Region.JOIN, Region.ROLE)
#: Cycles from the one in which the last node's `start` is high to the collective's cycle 0.
MEETING = 3


def key_of(params: Params) -> int:
    """A hash of all that the rows of a schedule or a group depend on."""
    layouts = [rows.layout for rows in register_map(params.config).values()]
    places = [list(fields(layout)) for layout in layouts if isinstance(layout, data.Layout)]
    facts = params.config, params.kinds, params.connections, params.endpoints, params.routes, places
    digest = int.from_bytes(blake2b(repr(facts).encode()).digest())
    return digest % (1 << int(CONTROL["key"].width))


def cfg_layout(config: Config) -> data.StructLayout:
    """An address on the port. The `rows` of the register map are its upper half."""
    inside = {name: field.shape for name, field in address_layout(config)}
    places = {**inside, "tile": ceil_log2(config.routers), "rows": 1}
    return data.StructLayout({"byte": row_shift(_row_bits(config)), **places})


def cfg_signature(config: Config) -> wiring.Signature:
    return axil_signature(cfg_layout(config).size)


def _row_bits(config: Config) -> int:
    return max(WORD, *(rows.bits for rows in register_map(config).values()))


class Control(wiring.Component):
    """Gives the sequencers to the port while `loading`, and to the nodes' cores while `enabled`.

    After reset neither has them. `start` is high for one cycle when all tiles are `willing`. So no
    flit reaches a node whose core still uses its memory, and a schedule keeps its timing.
    """

    def __init__(self, params: Params) -> None:
        self._params, config = params, params.config
        members = {"axil": In(cfg_signature(config)), "bus": Out(bus_signature(config))}
        members |= {"willing": In(1), "done": In(1), "enabled": Out(1), "start": Out(1)}
        super().__init__(members)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, bus, layout = self._params.config, self.bus, cfg_layout(self._params.config)
        shift, address, state = layout["byte"].width, Signal(layout), Signal(CONTROL)
        m.submodules.port = port = AxiLite(layout.size - shift, _row_bits(config), READ_LATENCY + 1)
        wiring.connect(m, wiring.flipped(self.axil), port.axil)
        loading, busy, command = Signal(), Signal(), CONTROL(port.data[:WORD])
        m.d.comb += [
            address.eq(port.row << shift),
            bus.tile.eq(address.tile),
            *(bus.address[name].eq(address[name]) for name, _ in address_layout(config)),
            bus.data.eq(port.data),
            port.reply.eq(Mux(address.rows, bus.reply, state)),
            state.key.eq(key_of(self._params)),
            state.loading.eq(loading),
            state.enabled.eq(self.enabled),
            state.busy.eq(busy),
        ]
        m.d.sync += [
            bus.write.eq(port.write & address.rows),
            bus.read.eq(port.read & address.rows),
        ]
        for region, rows in register_map(config).items():
            there = (address.region == region) & (address.row < rows.depth)
            allowed = Mux(port.writing, "w" in rows.access, "r" in rows.access)
            allowed &= loading if region in SCHEDULE else 1
            with m.If(address.rows & (address.tile < config.routers) & there & allowed):
                m.d.comb += port.words.eq(words_in(rows.bits))
        with m.If((port.row == 0) & (~port.writing | (command.key == state.key) & ~busy)):
            m.d.comb += port.words.eq(1)

        if config.sequencer:
            m.d.sync += [
                self.start.eq(self.enabled & self.willing & ~self.start),
                busy.eq(self.start | ~self.done),
            ]
            with m.If(port.write & ~address.rows):
                m.d.sync += loading.eq(command.loading & ~command.enabled)
                m.d.sync += self.enabled.eq(command.enabled)
        return m
