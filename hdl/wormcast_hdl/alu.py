"""The sequencer's arithmetic."""

from typing import Any

from amaranth import Cat, Module, Mux
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from wormcast_hdl.program import Op


class Alu(wiring.Component):
    """`result` is `op` of `a` and `b`, in the same cycle; `a` if `op` combines nothing."""

    def __init__(self, width: int) -> None:
        super().__init__({"op": In(Op), "a": In(width), "b": In(width), "result": Out(width)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        a, b = self.a, self.b
        # Among the comparisons, the low bits of the code say which.
        larger, signed = self.op.as_value()[:2]
        less = Cat(a[:-1], a[-1] ^ signed) < Cat(b[:-1], b[-1] ^ signed)
        with m.Switch(self.op):
            for op, value in ((Op.SUM, a + b), (Op.AND, a & b), (Op.OR, a | b), (Op.XOR, a ^ b)):
                with m.Case(op):
                    m.d.comb += self.result.eq(value)
            with m.Case(Op.MIN, Op.MAX, Op.SMIN, Op.SMAX):
                m.d.comb += self.result.eq(Mux(less ^ larger, a, b))
            with m.Default():
                m.d.comb += self.result.eq(a)
        return m
