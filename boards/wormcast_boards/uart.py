"""The two halves of a UART, eight bits and no parity. Each works out a CRC-32 as the bits pass."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.crc.catalog import CRC32_ISO_HDLC
from amaranth.lib.wiring import In, Out

#: The fewest cycles a bit.
FASTEST = 4


class Receiver(wiring.Component):
    """`valid` pulses in the middle of each stop bit. A bit lasts `divisor` cycles.

    `intact` says that the bytes since `restart` end in their own CRC. A restart takes effect only
    between bytes.
    """

    def __init__(self, divisor: int) -> None:
        self._divisor = divisor
        super().__init__(
            {
                "line": In(1, init=1),
                "byte": Out(8),
                "valid": Out(1),
                "restart": In(1),
                "intact": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.crc = crc = CRC32_ISO_HDLC(data_width=1).create()
        timer, bit, busy = Signal(range(self._divisor)), Signal(range(10)), Signal()
        m.d.comb += [
            crc.data.eq(self.line),
            crc.start.eq(self.restart & ~busy & ~self.valid),
            self.intact.eq(crc.match_detected),
        ]
        m.d.sync += [timer.eq(timer - 1), self.valid.eq(0)]
        with m.If(~busy):
            m.d.sync += [busy.eq(~self.line), bit.eq(0), timer.eq((self._divisor - 3) // 2)]
        with m.Elif(timer == 0):
            m.d.sync += [timer.eq(self._divisor - 1), bit.eq(bit + 1)]
            with m.If(bit == 0):
                m.d.sync += busy.eq(~self.line)
            with m.Elif(bit == 9):
                m.d.sync += [busy.eq(0), self.valid.eq(1)]
            with m.Else():
                m.d.comb += crc.valid.eq(1)
                m.d.sync += self.byte.eq(Cat(self.byte[1:], self.line))
        return m


class Transmitter(wiring.Component):
    """Sends each `byte`, or with `check` the next byte of the CRC of those since the `first`.

    It is ready when the line is idle.
    """

    def __init__(self, divisor: int) -> None:
        self._divisor = divisor
        super().__init__(
            {
                "bytes": In(
                    stream.Signature(data.StructLayout({"byte": 8, "first": 1, "check": 1}))
                ),
                "line": Out(1, init=1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.crc = crc = CRC32_ISO_HDLC(data_width=1).create()
        timer, bit, busy = Signal(range(self._divisor)), Signal(range(10)), Signal()
        byte, check, given = Signal(8, reset_less=True), Signal(), self.bytes.payload
        # A CRC that is fed the complement of its own low bit only shifts.
        m.d.comb += [crc.data.eq(Mux(check, ~crc.crc[0], byte[0])), self.bytes.ready.eq(~busy)]
        m.d.sync += timer.eq(timer - 1)
        with m.If(~busy):
            m.d.comb += crc.start.eq(self.bytes.valid & given.first)
            m.d.sync += [
                busy.eq(self.bytes.valid),
                self.line.eq(~self.bytes.valid),
                byte.eq(given.byte),
                check.eq(given.check),
                bit.eq(0),
                timer.eq(self._divisor - 1),
            ]
        with m.Elif(timer == 0):
            m.d.sync += [timer.eq(self._divisor - 1), bit.eq(bit + 1)]
            with m.If(bit[3]):
                m.d.sync += [self.line.eq(1), busy.eq(~bit[0])]
            with m.Else():
                m.d.comb += crc.valid.eq(1)
                m.d.sync += [self.line.eq(crc.data ^ check), byte.eq(byte[1:])]
        return m
