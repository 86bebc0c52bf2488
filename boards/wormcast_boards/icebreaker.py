"""1BitSquared's iCEBreaker, with a Lattice iCE40 UP5K."""

from typing import Any, ClassVar

from amaranth import ClockSignal, Instance, Module, Mux, Signal
from amaranth.lib import memory
from amaranth_boards.icebreaker import ICEBreakerPlatform

from wormcast_boards.board import FEWEST_LUTS, Board, Sizes
from wormcast_boards.usb import FT2232H
from wormcast_hdl.common.unbuilt import leave_unbuilt

_SPRAM_BITS, _SPRAM_ADDRESS_BITS = 16, 14


class _IceBreakerPlatform(ICEBreakerPlatform):
    """Chooses each memory's RAM, since both logic and block RAM are short here."""

    _sprams = 4

    def get_memory(self, ram: memory.Memory) -> Any:
        leave_unbuilt(ram)
        needed = -(-len(ram.read_ports[0].data) // _SPRAM_BITS)
        if "no_rw_check" in ram.attrs and needed <= self._sprams:
            self._sprams -= needed
            return _single_port(ram)
        if len(ram.read_ports) > 1:
            ram.attrs["ram_style"] = "block"
        return ram.elaborate(None)


def _single_port(ram: memory.Memory) -> Module:
    """A memory that is never read while it is written, in SPRAM."""
    m, (write,), (read,) = Module(), ram.write_ports, ram.read_ports
    address = Signal(_SPRAM_ADDRESS_BITS)
    m.d.comb += address.eq(Mux(write.en, write.addr, read.addr))
    for column, _ in enumerate(range(0, len(read.data), _SPRAM_BITS)):
        stored, found = Signal(_SPRAM_BITS), Signal(_SPRAM_BITS)
        m.d.comb += [
            stored.eq(write.data.word_select(column, _SPRAM_BITS)),
            read.data.word_select(column, _SPRAM_BITS).eq(found),
        ]
        m.submodules += Instance(
            "SB_SPRAM256KA",
            i_CLOCK=ClockSignal(),
            i_ADDRESS=address,
            i_DATAIN=stored,
            i_MASKWREN=15,
            i_WREN=write.en,
            i_CHIPSELECT=write.en | read.en,
            i_STANDBY=0,
            i_SLEEP=0,
            i_POWEROFF=1,  # active low
            o_DATAOUT=found,
        )
    return m


class IceBreaker(Board):
    platform = _IceBreakerPlatform
    loader = ("--board", "ice40_generic")
    usb_chip = FT2232H
    script = (*Board.script, FEWEST_LUTS)
    # Eight cells share an enable. With many rare ones, nextpnr finds no room in a full FPGA.
    overrides: ClassVar = {"synth_opts": "-dffe_min_ce_use 4"}

    def sizes(self, lanes: list[int]) -> Sizes:
        """With 16 words and no third lane, an instruction fits two RAMs. Every flip-flop takes a
        logic cell here, and the clock is slow, so the lanes are not pipelined."""
        return Sizes(
            width=8, words=16, instructions=32, repeats=4, labels=1, counter_bits=8, pipelined=False
        )
