"""Where a manager attaches."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from wormcast_hdl.axi.cargo import ATTRIBUTES, REQUEST_PLANES, RESPONSE_PLANES, Cargo
from wormcast_hdl.axi.order import Turnstile
from wormcast_hdl.axi.windows import AddressMap
from wormcast_hdl.bus.axi import axi_signature


class ManagerInterface(wiring.Component):
    """Turns a manager's requests into flits, and flits into its responses.

    An address takes a cycle, and all else none. It takes a read in every cycle, and a write in one
    more than its beats. No output of `axi` follows from an input of it within a cycle.
    """

    def __init__(self, cargo: Cargo, addresses: AddressMap, id_bits: int) -> None:
        self._cargo, self._addresses = cargo, addresses
        super().__init__(
            {
                "axi": In(axi_signature(cargo.width, id_bits)),
                "number": In(cargo.manager_bits),
                **{plane: Out(cargo.flits(plane)) for plane in REQUEST_PLANES},
                **{plane: In(cargo.flits(plane)) for plane in RESPONSE_PLANES},
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        self._read(m)
        self._write(m)
        for plane in RESPONSE_PLANES:
            flits = getattr(self, plane)
            for name, _ in self._cargo.on(plane):
                m.d.comb += getattr(self.axi, plane + name).eq(flits.p.cargo[name])
            m.d.comb += [
                getattr(self.axi, f"{plane}valid").eq(flits.valid),
                flits.ready.eq(getattr(self.axi, f"{plane}ready")),
            ]
        return m

    def _read(self, m: Module) -> None:
        axi, ar, waiting = self.axi, self.ar, Signal(name="ar_waiting")
        m.submodules.read_order = order = Turnstile()
        request, to = self._registered(m, "ar", order.same)
        m.d.comb += [
            ar.p.cargo.eq(request),
            ar.p.to.eq(to),
            ar.p.last.eq(1),
            ar.valid.eq(waiting & order.go),
            axi.arready.eq(~waiting | order.go & ar.ready),
            order.sent.eq(ar.valid & ar.ready),
            order.ending.eq(axi.rvalid & axi.rlast),
            order.accepted.eq(axi.rready),
        ]
        m.d.sync += waiting.eq(axi.arvalid | ~axi.arready)

    def _write(self, m: Module) -> None:
        """An address waits for its first beat, so a write whose data is late holds no link."""
        axi, w, waiting, in_data = self.axi, self.w, Signal(name="aw_waiting"), Signal()
        m.submodules.write_order = order = Turnstile()
        request, to = self._registered(m, "aw", order.same)
        # The next address comes in while this one's data goes out.
        data_to = Signal.like(to, name="data_to", reset_less=True)
        m.d.comb += [
            w.p.cargo.request.eq(request),
            w.p.to.eq(Mux(in_data, data_to, to)),
            w.p.last.eq(in_data & axi.wlast),
            w.valid.eq(axi.wvalid & (in_data | waiting & order.go)),
            axi.awready.eq(~waiting | order.just_sent),
            axi.wready.eq(in_data & w.ready),
            order.sent.eq(w.valid & w.ready & ~in_data),
            order.ending.eq(axi.bvalid),
            order.accepted.eq(axi.bready),
        ]
        with m.If(in_data):
            m.d.comb += w.p.cargo.beat.eq(Cat(axi.wdata, axi.wstrb))
        m.d.sync += [data_to.eq(w.p.to), waiting.eq(axi.awvalid | ~axi.awready)]
        with m.If(w.valid & w.ready):
            m.d.sync += in_data.eq(~w.p.last)

    def _registered(self, m: Module, channel: str, same: Value) -> tuple[Any, Value]:
        """The last request that AR or AW took, and its endpoint. It also drives `same`."""

        def given(name: str) -> Value:
            return getattr(self.axi, channel + name)

        cargo = self._cargo
        held = Signal(cargo.request, name=f"{channel}_held", reset_less=True)
        with m.If(given("ready")):
            m.d.sync += held.offset.eq(given("addr"))
            m.d.sync += (held[name].eq(given(name)) for name in (*ATTRIBUTES, "id"))

        to, hole = Signal(cargo.endpoint_bits, name=f"{channel}_to"), Signal(name=f"{channel}_hole")
        as_before, place = Signal(name=f"{channel}_same"), Signal(len(to) + 1, name="place")
        next_to, next_hole = self._addresses.decode(given("addr"), len(to))
        m.d.comb += place.eq(Cat(next_to[: len(to)], next_hole))
        # READY comes late in the cycle, so VALID is kept out of the registers' enable.
        changes = (Cat(to, hole) ^ place) & given("valid").replicate(len(place))
        with m.If(given("ready")):
            m.d.sync += [Cat(to, hole).eq(Cat(to, hole) ^ changes), as_before.eq(~changes.any())]

        request = Signal(cargo.request, name=f"{channel}_request")
        m.d.comb += [
            request.eq(held),
            request.hole.eq(hole),
            request.manager.eq(self.number),
            same.eq(as_before),
        ]
        return request, to
