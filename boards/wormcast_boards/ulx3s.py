"""Radiona's ULX3S, with a Lattice ECP5 85F."""

from typing import ClassVar

from amaranth import Instance, Module, Signal, Value
from amaranth_boards.ulx3s import ULX3S_85F_Platform

from wormcast_boards.board import Board, CellSite, Sizes
from wormcast_boards.usb import FT231X

_OSCILLATOR_MHZ = 25
#: The rates of the PLL's own oscillator, from the middle of its range outwards.
_VCO_MHZ = sorted(range(400, 801, _OSCILLATOR_MHZ), key=lambda mhz: abs(mhz - 600))
#: The most lanes that leave room for traffic sources and joins.
_SMALL = 14
#: The 85F's block RAMs lie in fours, two columns each: the rows, and each four's first column.
_RAM_ROWS = (22, 46, 70, 82)
_RAM_COLUMNS = (*range(4, 59, 9), *range(69, 115, 9))


def _ram_row(y: int) -> list[CellSite]:
    places = ((first + 2 * k, k) for first in _RAM_COLUMNS for k in range(4))
    return [CellSite(f"X{x}/Y{y}/EBR{k}", x, y) for x, k in places]


class Ulx3s(Board):
    platform = ULX3S_85F_Platform
    loader = ("--board", "ulx3s")
    usb_chip = FT231X
    by_kind = True
    ram_cell, ram_sites = "DP16KD", tuple(map(_ram_row, _RAM_ROWS))
    overrides: ClassVar = {"synth_opts": "-nowidelut", "nextpnr_opts": "--placer static"}

    def sizes(self, lanes: list[int]) -> Sizes:
        small = sum(lanes) <= _SMALL
        join = small * (max(lanes) + 1)
        return Sizes(words=512, instructions=512, counters=True, traffic=small, join=join)

    def rates(self, lanes: list[int]) -> tuple[float, ...]:
        return 80, 25, 50, 60, 70, 75

    def clock(self, m: Module, oscillator: Value, mhz: float) -> tuple[Value, Value]:
        """CLKOP runs at the oscillator's rate and closes the loop. CLKOS is the clock."""
        clock, locked, feedback = Signal(), Signal(), Signal()
        vco = next(vco for vco in _VCO_MHZ if vco % mhz == 0)
        loop_divisor, divisor = vco // _OSCILLATOR_MHZ, int(vco // mhz)
        m.submodules.pll = Instance(
            "EHXPLLL",
            a_FREQUENCY_PIN_CLKI=str(_OSCILLATOR_MHZ),
            a_FREQUENCY_PIN_CLKOP=str(_OSCILLATOR_MHZ),
            a_FREQUENCY_PIN_CLKOS=f"{mhz:g}",
            a_ICP_CURRENT="12",
            a_LPF_RESISTOR="8",
            a_MFG_ENABLE_FILTEROPAMP="1",
            a_MFG_GMCREF_SEL="2",
            p_CLKI_DIV=1,
            p_CLKFB_DIV=1,
            p_CLKOP_DIV=loop_divisor,
            p_CLKOP_CPHASE=loop_divisor - 1,
            p_CLKOP_ENABLE="ENABLED",
            p_CLKOS_DIV=divisor,
            p_CLKOS_CPHASE=divisor - 1,
            p_CLKOS_ENABLE="ENABLED",
            p_FEEDBK_PATH="CLKOP",
            i_RST=0,
            i_STDBY=0,
            i_CLKI=oscillator,
            i_CLKFB=feedback,
            o_CLKOP=feedback,
            o_CLKOS=clock,
            o_LOCK=locked,
        )
        return clock, locked
