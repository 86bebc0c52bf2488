"""The registers of a tree: one for flits, and one for any other value."""

from typing import Any

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out


class TreeStage(wiring.Component):
    """Offers each flit, a cycle later, to the `outputs` that are `wanted`, until all have it.

    It passes a flit a cycle. All that it drives comes from registers, `input.ready` included, so it
    has a spare place for the flit that arrives as the outputs stall.
    """

    def __init__(self, layout: data.Layout, outputs: int = 1) -> None:
        flits = stream.Signature(layout)
        super().__init__(
            {
                "input": In(flits),
                "wanted": In(outputs, init=1),
                "outputs": Out(flits).array(outputs),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, arriving = Module(), self.input
        flit, spare = (
            Signal.like(arriving.payload, name=name, reset_less=True) for name in ("flit", "spare")
        )
        pending, spare_wanted = Signal.like(self.wanted, init=0), Signal.like(self.wanted)
        left, room = Signal.like(pending), Signal(init=1)
        m.d.comb += arriving.ready.eq(room)
        for index, output in enumerate(self.outputs):
            m.d.comb += [
                output.payload.eq(flit),
                output.valid.eq(pending[index]),
                left[index].eq(pending[index] & ~output.ready),
            ]
        with m.If(room):
            m.d.sync += [spare.eq(arriving.payload), spare_wanted.eq(self.wanted)]
        with m.If(left.any()):
            m.d.sync += [pending.eq(left), room.eq(room & ~arriving.valid)]
        with m.Else():
            m.d.sync += [
                flit.eq(Mux(room, arriving.payload, spare)),
                pending.eq(Mux(room, Mux(arriving.valid, self.wanted, 0), spare_wanted)),
                room.eq(1),
            ]
        return m


def later(m: Module, value: Value, name: str) -> Value:
    """The value, a cycle later. With one at each level, no wire is longer than a link."""
    register = Signal(len(value), name=name)
    m.d.sync += register.eq(value)
    return register
