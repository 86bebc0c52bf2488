"""Where a subordinate attaches."""

from typing import Any

from amaranth import C, Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from wormcast_hdl.axi.cargo import ATTRIBUTES, REQUEST_PLANES, RESPONSE_PLANES, Cargo
from wormcast_hdl.bus.axi import ADDRESS_BITS, DECERR, axi_signature


def subordinate_signature(cargo: Cargo) -> wiring.Signature:
    """A subordinate's ID has the manager's number above the manager's own."""
    return axi_signature(cargo.width, cargo.id_bits + cargo.manager_bits)


class SubordinateInterface(wiring.Component):
    """Turns flits into a subordinate's requests, and its responses into flits. It adds no cycle.

    AW is offered together with its first beat, and the subordinate may take them in either order.
    `upper` is the part of the address that its window implies. One that `answers_holes` also gives
    DECERR for the requests that are in no window, which its subordinate never sees.
    """

    def __init__(self, cargo: Cargo, answers_holes: bool) -> None:
        self._cargo, self._answers_holes = cargo, answers_holes
        super().__init__(
            {
                "axi": Out(subordinate_signature(cargo)),
                "upper": In(ADDRESS_BITS - cargo.offset_bits),
                **{plane: In(cargo.flits(plane)) for plane in REQUEST_PLANES},
                **{plane: Out(cargo.flits(plane)) for plane in RESPONSE_PLANES},
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        self._read(m)
        self._write(m)
        return m

    def _read(self, m: Module) -> None:
        axi, ar, r, request = self.axi, self.ar, self.r, self.ar.p.cargo
        hole, refused = self._hole(request), Signal(name="read_refused")
        self._offer(m, "ar", request)
        m.d.comb += [
            axi.arvalid.eq(ar.valid & ~hole),
            ar.ready.eq(Mux(hole, refused, axi.arready)),
        ]
        refusing = self._respond(m, "r", request)
        if not self._answers_holes:
            return
        beat = Signal.like(request.len, name="refused_beats")
        last = beat == request.len
        with m.If(refusing):
            m.d.comb += [r.p.cargo.data.eq(0), r.p.cargo.last.eq(last)]
        m.d.sync += refused.eq(refusing & r.ready & last)
        with m.If(r.ready):
            m.d.sync += refusing.eq(Mux(refusing, ~last, ar.valid & hole & ~refused))
            m.d.sync += beat.eq(Mux(refusing, beat + 1, 0))

    def _write(self, m: Module) -> None:
        axi, w, in_data = self.axi, self.w, Signal()
        request = Signal(self._cargo.request, name="aw_held", reset_less=True)
        # The address is still needed: by the subordinate, or for DECERR.
        hole, held = self._hole(request), Signal(name="aw_waiting")
        self._offer(m, "aw", request)
        m.d.comb += [
            axi.awvalid.eq(held & ~hole),
            Cat(axi.wdata, axi.wstrb).eq(w.p.cargo.beat),
            axi.wlast.eq(w.p.last),
            axi.wvalid.eq(w.valid & in_data & ~hole),
            w.ready.eq(Mux(in_data, axi.wready | hole, ~held)),
        ]
        with m.If(w.valid & w.ready):
            m.d.sync += in_data.eq(~w.p.last)
        refusing = self._respond(m, "b", request)
        with m.If(held):
            m.d.sync += held.eq(~Mux(hole, refusing & self.b.ready, axi.awready))
        with m.Elif(~in_data):
            m.d.sync += [request.eq(w.p.cargo.request), held.eq(w.valid)]
        if self._answers_holes:
            with m.If(self.b.ready):
                m.d.sync += refusing.eq(~refusing & held & hole & ~in_data)

    def _hole(self, request: Any) -> Value:
        return request.hole if self._answers_holes else C(0)

    def _offer(self, m: Module, channel: str, request: Any) -> None:
        signals = {name: request[name] for name in ATTRIBUTES}
        signals |= {"addr": Cat(request.offset, self.upper), "id": Cat(request.id, request.manager)}
        m.d.comb += (getattr(self.axi, channel + name).eq(value) for name, value in signals.items())

    def _respond(self, m: Module, plane: str, request: Any) -> Value:
        """Send R or B. While the signal that it gives is high, send DECERR for `request` instead.

        That signal must rise only after a cycle in which the plane was ready, so that errors cannot
        starve the subordinate.
        """
        flits, refusing = getattr(self, plane), Signal(name=f"{plane}_refusing")
        for name, _ in self._cargo.on(plane):
            m.d.comb += flits.p.cargo[name].eq(getattr(self.axi, plane + name))
        m.d.comb += [
            flits.p.to.eq(getattr(self.axi, f"{plane}id")[self._cargo.id_bits :]),
            flits.p.last.eq(1),
            flits.valid.eq(getattr(self.axi, f"{plane}valid") | refusing),
            getattr(self.axi, f"{plane}ready").eq(flits.ready & ~refusing),
        ]
        with m.If(refusing):
            m.d.comb += [
                flits.p.to.eq(request.manager),
                flits.p.cargo.id.eq(request.id),
                flits.p.cargo.resp.eq(DECERR),
            ]
        return refusing
