"""The buffer of one input channel."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, memory, wiring
from amaranth.lib.wiring import In, Out

from wormcast_hdl.common.multiplexer import kept


class Buffer(wiring.Component):
    """Offers the oldest flit to the outputs that it requests. An empty buffer adds no cycle.

    A flit enters in a cycle in which `valid` and `ready` are high. Each bit of `wants` stays high
    until it is `taken`, and the flit `leaves` with the last: that is a fork. `ready` is a register.

    In a buffer of size 1, the lowest `trailing` bits of `head` can be a cycle behind the others.
    They come in as late as that, unless the buffer itself `delays` them.
    """

    def __init__(
        self,
        layout: data.Layout | int,
        outputs: int,
        size: int,
        forks: bool,
        trailing: int = 0,
        delays: bool = False,
    ) -> None:
        self.size, self._forks, self._trailing, self._delays = size, forks, trailing, delays
        super().__init__(
            {
                "flit": In(layout),
                "request": In(outputs),
                "valid": In(1),
                "ready": Out(1, init=1),
                "head": Out(layout),
                "wants": Out(outputs),
                "taken": In(outputs),
                "leaves": Out(1),
                # With trailing bits: `wants & allow`, one LUT from registers.
                "allow": In(outputs if trailing else 0),
                "allowed": Out(outputs if trailing else 0),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        return {0: self._wires, 1: self._register, 2: self._pair}.get(self.size, self._queue)()

    def _wires(self) -> Module:
        """No storage, so no forks, and `ready` is not a register."""
        m = Module()
        m.d.comb += [
            self.head.eq(self.flit),
            self.wants.eq(self.request),
            self.ready.eq(~(self.wants & ~self.taken).any()),
            self.leaves.eq(self.valid & self.ready),
        ]
        return m

    def _register(self) -> Module:
        m = Module()
        late = 0 if self._delays else self._trailing
        skid, was_ready = hold(m, self.flit, self.ready, late, "skid")
        pending = Signal.like(self.wants)
        left = self.wants & ~self.taken
        m.d.comb += [
            self.head.eq(Mux(self.ready, self.flit, skid)),
            self.leaves.eq((self.valid | ~self.ready) & ~left.any()),
        ]
        m.d.sync += self.ready.eq(~left.any())
        if self._forks or self._trailing:
            m.d.comb += self.wants.eq(_wanted(pending, self.ready, self.request))
            m.d.sync += pending.eq(left)
        else:
            # A request is served whole, so it can wait in a register that has no logic before it.
            waiting, _ = hold(m, self.request, self.ready, 0, "waiting")
            m.d.comb += self.wants.eq(Mux(self.ready, self.request, waiting))
        if self._delays and self._trailing:
            # `ready` also holds a whole lane still. The route needs a quicker copy of it.
            # The copy has no reset, so that synthesis cannot merge the two.
            empty = Signal(reset_less=True)
            m.d.sync += empty.eq(~left.any())
            m.d.comb += self.head.eq(Mux(empty, self.flit, skid))
        if self._trailing:
            parts = pending, self.ready, self.request, self.allow
            m.d.comb += self.allowed.eq(kept(m, "allowed", _allowed, *parts))
            head, flit, held = (
                Value.cast(v)[: self._trailing] for v in (self.head, self.flit, skid)
            )
            # The register holds what was offered a cycle ago, so delaying needs no multiplexer.
            m.d.comb += head.eq(held if self._delays else Mux(was_ready, flit, held))
        return m

    def _pair(self) -> Module:
        """Two flits in a shift register, which takes fewer LUTs than a RAM, and less time."""
        m = Module()
        newer, older = (Signal.like(self.flit, name=n, reset_less=True) for n in ("newer", "older"))
        # What the oldest stored flit still wants, and what the one behind it will.
        pending, behind = (
            Signal.like(self.wants, name=name, reset_less=True) for name in ("pending", "behind")
        )
        left, stored = self.wants & ~self.taken, Signal()
        arriving, stays = Mux(self.valid, self.request, 0), left.any()
        second = ~self.ready | stored & self.valid
        m.d.comb += [
            self.head.eq(Mux(stored, Mux(self.ready, newer, older), self.flit)),
            self.wants.eq(Mux(stored, pending, arriving)),
            self.leaves.eq((stored | self.valid) & ~stays),
        ]
        m.d.sync += [
            pending.eq(Mux(stays, left, Mux(self.ready, arriving, behind))),
            stored.eq(stays | second),
            self.ready.eq(~(stays & second)),
        ]
        with m.If(self.valid & self.ready):
            m.d.sync += [newer.eq(self.flit), older.eq(newer), behind.eq(self.request)]
        return m

    def _queue(self) -> Module:
        m = Module()
        size, arriving = self.size, Cat(self.flit, self.request)
        m.submodules.queue = queue = memory.Memory(shape=len(arriving), depth=size, init=[])
        write, read = queue.write_port(), queue.read_port(domain="comb")
        level, next_level = Signal(range(size + 1)), Signal(range(size + 1))
        stored, request = Signal(), Signal.like(self.request)
        # The branches of a fork that have the head already.
        served = Signal.like(self.wants)
        there = stored | self.valid
        m.d.comb += [
            write.data.eq(arriving),
            write.en.eq(self.valid & self.ready),
            Cat(self.head, request).eq(Mux(stored, read.data, arriving)),
            self.wants.eq(Mux(there, request & ~served, 0)),
            self.leaves.eq(there & ~(self.wants & ~self.taken).any()),
            next_level.eq(level + write.en - self.leaves),
        ]
        m.d.sync += [
            level.eq(next_level),
            stored.eq(next_level != 0),
            self.ready.eq(next_level != size),
        ]
        if self._forks:
            m.d.sync += served.eq(Mux(self.leaves, 0, served | self.taken))
        for pointer, moves in ((write.addr, write.en), (read.addr, self.leaves)):
            with m.If(moves):
                m.d.sync += pointer.eq(_after(pointer, size))
        return m


def hold(m: Module, flit: Any, en: Value, trailing: int, name: str) -> tuple[Any, Value]:
    """A register that takes `flit` when `en` is high, but its `trailing` bits a cycle later.

    Also gives the enable of those.
    """
    held = Signal.like(flit, reset_less=True, name=name)
    bits, given = Value.cast(held), Value.cast(flit)
    with m.If(en):
        m.d.sync += bits[trailing:].eq(given[trailing:])
    if not trailing:
        return held, en
    late = Signal(reset_less=True, name=f"{name}_late")
    m.d.sync += late.eq(en)
    with m.If(late):
        m.d.sync += bits[:trailing].eq(given[:trailing])
    return held, late


def _wanted(pending: Value, ready: Value, request: Value) -> Value:
    return pending | Mux(ready, request, 0)


def _allowed(pending: Value, ready: Value, request: Value, allow: Value) -> Value:
    return _wanted(pending, ready, request) & allow


def _after(pointer: Value, size: int) -> Value:
    return pointer + 1 if size.bit_count() == 1 else Mux(pointer == size - 1, 0, pointer + 1)
