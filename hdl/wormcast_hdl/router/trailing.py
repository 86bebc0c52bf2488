"""The switch of a plane whose cargo trails."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from wormcast_hdl.common.multiplexer import kept, select_later
from wormcast_hdl.common.pins import any_of


class TrailingSwitch(wiring.Component):
    """Like a `Switch` of one VC and single flits, but it picks the cargo a cycle after the rest.

    The route goes on into a label table, and that path sets the clock rate. So it does not wait for
    a choice: it is the OR of the routes of all heads that ask. A schedule never lets two ask at
    once. If they do, nothing moves in that cycle. Then `allow` gives each head a cycle of its own,
    in turn. `allowed` must be `wants & allow`.
    """

    def __init__(self, layout: data.Layout, rivals: list[int], onward: bool) -> None:
        """Only a port that leads `onward`, to another router, needs the route quickly."""
        self.inputs, self._onward, heads = rivals, onward, len(rivals)
        super().__init__(
            {
                "heads": In(layout.size).array(heads),
                "wants": In(heads),
                "allow": Out(heads, init=(1 << heads) - 1),
                "allowed": In(heads),
                "room": In(1),
                "taken": Out(heads),
                "flit": Out(layout),
                "valid": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        asking, alone, field = self.allowed, Signal(), self.flit.shape()["route"]
        route = slice(field.offset, field.offset + field.width)
        cargo = self._cargo(m, [head[: route.start] for head in self.heads])
        rest = _merged(asking, *(head[route.start :] for head in self.heads))
        m.d.comb += [
            alone.eq(~_several(asking)),
            self.valid.eq(asking.any() & alone),
            self.taken.eq(self._taken(m)),
            self.flit.eq(Cat(cargo, rest)),
        ]
        if self._onward:
            routes = (head[route] for head in self.heads)
            m.d.comb += self.flit.route.eq(kept(m, "route", _merged, asking, *routes))

        in_round = Signal()
        with m.If(~alone):
            m.d.sync += [in_round.eq(1), self.allow.eq(1)]
        with m.Elif(in_round & self.room):
            m.d.sync += self.allow.eq(self.allow << 1)
            with m.If(self.allow[-1]):
                m.d.sync += [in_round.eq(0), self.allow.eq(self.allow.init)]
        return m

    def _cargo(self, m: Module, cargoes: list[Value]) -> Value:
        """The cargo of the head that asked a cycle ago."""
        # The heads of lanes come last. They are straight from registers, so they can go furthest.
        chosen, cargoes = [*self.allowed][::-1], cargoes[::-1]
        if self._onward or len(cargoes) <= 4:
            return select_later(m, chosen, cargoes)
        # A lane's RAM lies far off. Two chains are half as deep, and their OR fits in the LUT that
        # lets the host write there too.
        middle = (len(cargoes) + 1) // 4 * 2
        first = select_later(m, chosen[:middle], cargoes[:middle], "0")
        return first | select_later(m, chosen[middle:], cargoes[middle:], "1")

    def _taken(self, m: Module) -> Value:
        """The head that asks alone, if there is room. Of eight heads, that is two LUTs deep."""
        middle = (len(self.allowed) + 1) // 2
        low, high = self.allowed[:middle], self.allowed[middle:]
        # The lanes of such a plane always have room.
        full = [~self.room] * self._onward
        any_low, several_low, any_high, several_high = kept(m, "rivals", _rivals, low, high, *full)
        return Cat(Mux(several_low | any_high, 0, low), Mux(several_high | any_low, 0, high))


def _several(asking: Value) -> Value:
    return Cat(bit & asking[:n].any() for n, bit in enumerate(asking)).any()


def _rivals(low: Value, high: Value, full: Value | int = 0) -> Value:
    """Whether any head asks in each half, and whether several do. No room counts as several."""
    return Cat(low.any(), _several(low), high.any() | full, _several(high) | full)


def _merged(asking: Value, *values: Value) -> Value:
    return any_of([Mux(asks, value, 0) for asks, value in zip(asking, values, strict=True)])
