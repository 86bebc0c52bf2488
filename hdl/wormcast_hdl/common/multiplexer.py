"""Multiplexers. Each gives the first value whose bit of `asking` is high, or else the last."""

from collections.abc import Callable, Sequence
from operator import or_
from typing import Any

from amaranth import C, Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

#: Synthesis should not flatten the modules whose names end in this and a word.
KEPT = ".kept_"
#: The most values of a chain that registers steer. Each pair adds a level of logic.
_LONGEST = 9
#: The most values of a chain that is steered in the same cycle, and of each part of a wider one.
_LONGEST_AT_ONCE, _PART = 7, 4


def select(asking: Value, values: Sequence[Value]) -> Value:
    """A tree of two-way multiplexers, which synthesis can merge with the logic around it."""
    if len(values) == 1:
        return values[0]
    half = len(values) // 2
    low, high = select(asking[:half], values[:half]), select(asking[half:], values[half:])
    return Mux(asking[:half].any(), low, high)


def select_wide(m: Module, asking: Value, values: Sequence[Value], name: str = "") -> Value:
    """About one four-input LUT a bit for every two values, even if the bit is constant."""
    if len(values) < 4:
        return select(asking, values)
    if len(values) > _LONGEST_AT_ONCE:
        parts = [slice(k, k + _PART) for k in range(0, len(values), _PART)]
        winners = [select_wide(m, asking[p], values[p], f"{name}_{p.start}") for p in parts]
        return select_wide(m, Cat(asking[p].any() for p in parts), winners, f"{name}_all")
    m.submodules[f"{KEPT[1:]}steering{name}"] = steering = Steering(len(values))
    m.submodules[f"{KEPT[1:]}chain{name}"] = chain = Chain(len(values[0]), len(values) // 2)
    if len(values) % 2:
        values = [select(asking[:2], values[:2]), *values[2:]]
    m.d.comb += [
        steering.asking.eq(asking),
        chain.controls.eq(steering.controls),
        *(port.eq(value) for port, value in zip(chain.values, values, strict=True)),
    ]
    return chain.out


def select_later(
    m: Module, chosen: Sequence[Value], values: Sequence[Value], name: str = ""
) -> Value:
    """The value whose bit of `chosen`, the only one, was high a cycle ago.

    If none was, it is zero, unless there is only one value. It is as small as `select_wide`, and
    registers steer it. The first values have the longest way.
    """
    if len(values) > _LONGEST:
        parts = [slice(k, k + _LONGEST - 1) for k in range(0, len(values), _LONGEST - 1)]
        winners = [select_later(m, chosen[p], values[p], f"{name}_{p.start}") for p in parts]
        return select_later(m, [Cat(chosen[p]).any() for p in parts], winners, f"{name}_all")
    if len(values) == 1:
        return values[0]
    if len(values) % 2:
        chosen, values = [C(0, 1), *chosen], [values[0], *values]
    m.submodules[f"{KEPT[1:]}chain{name}"] = chain = Chain(len(values[0]), len(values) // 2)
    controls = Signal.like(chain.controls, name=f"controls{name}", reset_less=True)
    odd, pairs = Cat(chosen[1::2]).any(), map(or_, chosen[::2], chosen[1::2])
    m.d.sync += controls.eq(Cat(odd, ~next(pairs), *pairs))
    m.d.comb += chain.controls.eq(controls)
    m.d.comb += [port.eq(value) for port, value in zip(chain.values, values, strict=True)]
    return chain.out


def kept(m: Module, name: str, logic: Callable[..., Value], *values: Value) -> Value:
    """`logic(*values)` as a kept module, which gives it the fewest levels of LUTs.

    Among other logic, synthesis would let it be as slow as the slowest path that it knows of.
    """
    m.submodules[f"{KEPT[1:]}{name}"] = inner = Module()
    given = [Signal(len(value), name=f"given{n}") for n, value in enumerate(values)]
    result = logic(*given)
    out = Signal(len(result), name=name)
    m.d.comb += [port.eq(value) for port, value in zip(given, values, strict=True)]
    inner.d.comb += out.eq(result)
    return out


def _code(position: int) -> int:
    """The controls that make a chain give one of its values."""
    return position % 2 | (2 | 2 << position // 2 if position > 1 else 0)


class Chain(wiring.Component):
    """Gives one of its `values` in the same cycle, with one LUT a bit for each pair of them.

    The `controls` say that the odd one of a pair is wanted, that the first pair is not, and which
    other is. The first pair gives its value or else the odd-or-even choice itself. Each other pair
    passes on what it is given or, if it is wanted, chooses by it. Synthesis undoes this if it sees
    how the controls are related.
    """

    def __init__(self, width: int, pairs: int) -> None:
        values = In(width).array(2 * pairs)
        super().__init__({"values": values, "controls": In(1 + pairs), "out": Out(width)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        (a, b, *rest), (odd, later, *wanted) = self.values, self.controls
        link = Mux(later, Mux(odd, (1 << len(a)) - 1, 0), Mux(odd, b, a))
        for mine, a, b in zip(wanted, rest[::2], rest[1::2], strict=True):
            given = Signal.like(a, name="given")
            m.d.comb += given.eq(link)
            # In this form, a value that is not wanted may be X.
            link = Mux(mine, a & ~given | b & given, given)
        m.d.comb += self.out.eq(link)
        return m


class Steering(wiring.Component):
    """A chain's `controls`, in the same cycle. Of an odd number of values, the first two are one.

    Synthesis cannot see that a chain follows, so it would share this logic and make it slow.
    """

    def __init__(self, values: int) -> None:
        super().__init__({"asking": In(values - 1), "controls": Out(1 + values // 2)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        merged = 2 - len(self.asking) % 2
        asking = [self.asking[:merged].any(), *self.asking[merged:]]
        codes = list(map(_code, range(len(asking) + 1)))
        controls = codes.pop()
        for asks, code in zip(reversed(asking), reversed(codes), strict=True):
            controls = Mux(asks, code, controls)
        m.d.comb += self.controls.eq(controls)
        return m
