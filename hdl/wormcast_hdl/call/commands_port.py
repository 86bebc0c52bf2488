"""The registers through which a core makes calls, and the AXI4-Lite port that reaches them."""

from enum import IntEnum
from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from wormcast_hdl.bus.axi import SLVERR
from wormcast_hdl.bus.axil import WORD, axil_signature

#: The bits of an address on a core's port.
REGISTER_ADDRESS_BITS = 12


class CallRegister(IntEnum):
    """Addresses in bytes."""

    #: Read `STATUS` at once, or write `COMMAND`.
    STATUS = 0x000
    #: The pointers of the next call.
    SEND = 0x004
    RECV = 0x008
    #: An array of words, indexed by `CALL`. Writing a count starts that call. Reading any of them
    #: waits a while for the end, and gives the result, or `PENDING`.
    CALL = 0x400
    #: An array of words with a bit for each node that the call waits for.
    WAITING = 0x800


CALL = data.StructLayout({"irq": 1, "call": 7})
STATUS = data.StructLayout({"result": 3, "busy": 1, "irq": 1})
COMMAND = data.StructLayout({"cancel": 1, "acknowledge": 1})
MOST_CALLS = 1 << CALL["call"].width
MOST_NODES = 8 * ((1 << REGISTER_ADDRESS_BITS) - CallRegister.WAITING)
#: A result beside those of `Outcome`: a write came during a call, or meant nothing.
REFUSED = 6
#: No result yet. C sees a negative number.
PENDING = 1 << 31


class CommandPort(wiring.Component):
    """AXI4-Lite, on which a write never waits for a read. Every output comes from registers.

    A write is answered in the next cycle, in which `write` pulses. It gets SLVERR unless it is
    `whole` and its owner finds it `known`. A read shows `reading` until its owner says `answer`.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "axil": In(axil_signature(REGISTER_ADDRESS_BITS)),
                "write": Out(1),
                "write_address": Out(REGISTER_ADDRESS_BITS),
                "word": Out(WORD),
                "whole": Out(1),
                "known": In(1),
                "reading": Out(1),
                "read_address": Out(REGISTER_ADDRESS_BITS),
                "answer": In(1),
                "reply": In(WORD),
                "readable": In(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        axil, has_address, has_word = self.axil, Signal(), Signal()
        complete = (has_address | axil.awvalid) & (has_word | axil.wvalid) & ~axil.bvalid
        m.d.comb += [
            axil.awready.eq(~has_address),
            axil.wready.eq(~has_word),
            axil.bvalid.eq(has_address & has_word),
            axil.bresp.eq(Mux(self.whole & self.known, 0, SLVERR)),
            axil.arready.eq(~self.reading & ~axil.rvalid),
        ]
        m.d.sync += self.write.eq(complete)
        with m.If(axil.awvalid & axil.awready):
            m.d.sync += [has_address.eq(1), self.write_address[2:].eq(axil.awaddr[2:])]
        with m.If(axil.wvalid & axil.wready):
            m.d.sync += [has_word.eq(1), self.word.eq(axil.wdata), self.whole.eq(axil.wstrb.all())]
        with m.If(axil.bvalid & axil.bready):
            m.d.sync += Cat(has_address, has_word).eq(0)

        with m.If(axil.arvalid & axil.arready):
            m.d.sync += [self.reading.eq(1), self.read_address[2:].eq(axil.araddr[2:])]
        with m.If(axil.rready):
            m.d.sync += axil.rvalid.eq(0)
        with m.If(self.reading):
            m.d.sync += [
                self.reading.eq(~self.answer),
                axil.rvalid.eq(self.answer),
                axil.rdata.eq(self.reply),
                axil.rresp.eq(Mux(self.readable, 0, SLVERR)),
            ]
        return m
