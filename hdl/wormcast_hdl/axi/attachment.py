"""The AXI4 ports of a network: their interfaces in the tiles, and their names outside."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from amaranth import Cat, Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from wormcast_hdl.adapters.port import ConverterChain, PortShape
from wormcast_hdl.axi.cargo import REQUEST_PLANES, RESPONSE_PLANES, Cargo
from wormcast_hdl.axi.manager import ManagerInterface
from wormcast_hdl.axi.subordinate import SubordinateInterface, subordinate_signature
from wormcast_hdl.axi.windows import AddressMap, AddressWindow
from wormcast_hdl.bus.axi import ADDRESS_BITS, axi_signature
from wormcast_hdl.common.pins import Pin, Pins
from wormcast_hdl.common.repeated import Repeated
from wormcast_hdl.link.flit import address_of
from wormcast_hdl.link.plane import Kind, Plane
from wormcast_hdl.tile.attachment import Attachment, Seats, Site, TopPort


class ManagerPort(NamedTuple):
    endpoint: int
    id_bits: int
    addresses: AddressMap
    shape: PortShape


class SubordinatePort(NamedTuple):
    endpoint: int
    window: AddressWindow
    shape: PortShape


class AxiSeat(NamedTuple):
    """What stands at one seat of a tile, as far as that shapes its circuit."""

    #: The arguments of the seat's `ManagerInterface`, if it has one.
    manager: tuple[AddressMap, int] | None
    subordinate: bool
    answers_holes: bool


@dataclass(frozen=True, kw_only=True)
class AxiPorts(Attachment):
    """Managers and subordinates on four planes of their own. Its `plane` only gives the sizes."""

    cargo: Cargo
    #: One for each of `REQUEST_PLANES` and `RESPONSE_PLANES`.
    own_planes: tuple[Plane, ...]
    managers: tuple[ManagerPort, ...]
    subordinates: tuple[SubordinatePort, ...]

    @property
    def ports(self) -> tuple[ManagerPort | SubordinatePort, ...]:
        """In the order of `top_ports`."""
        return *self.managers, *self.subordinates

    def routed_planes(self) -> tuple[Plane, ...]:
        return self.own_planes

    def seated(self) -> list[AxiSeat]:
        """What stands at each endpoint. A tile's `Kind.fittings` are these."""
        managers = {port.endpoint: (port.addresses, port.id_bits) for port in self.managers}
        subordinates = {port.endpoint for port in self.subordinates}
        fallbacks = {each.fallback for each, _ in managers.values() if each.has_holes}
        return [
            AxiSeat(managers.get(endpoint), endpoint in subordinates, endpoint in fallbacks)
            for endpoint in range(self.plane.endpoints)
        ]

    def pins(self, kind: Kind) -> Pins:
        """The ports of each seat, and the bits of an address that a subordinate's window fixes."""
        seats, upper = dict(enumerate(kind.fittings)), In(ADDRESS_BITS - self.cargo.offset_bits)
        below = [seat for seat, there in seats.items() if there.subordinate]
        member = Out(subordinate_signature(self.cargo))
        return {
            "managers": {
                seat: Pin(f"s{seat}_axi", In(axi_signature(self.cargo.width, there.manager[1])))
                for seat, there in seats.items()
                if there.manager
            },
            "subordinates": {seat: Pin(f"m{seat}_axi", member) for seat in below},
            "uppers": {seat: Pin(f"upper{seat}", upper) for seat in below},
        }

    def constants(self, seats: Seats) -> Iterator[tuple[str, int, int]]:
        for port in self.subordinates:
            router, seat = seats[port.endpoint]
            yield f"upper{seat}", router, port.window.base >> self.cargo.offset_bits

    def top_ports(self, seats: Seats) -> Iterator[TopPort]:
        """`s<i>_axi` for each manager and `m<i>_axi` for each subordinate. Wishbone is `_wb`."""
        for side, users, flow, ports in (
            ("s", "MANAGERS", In, self.managers),
            ("m", "SUBORDINATES", Out, self.subordinates),
        ):
            everywhere = len(ports) == len(seats) and len({port.shape for port in ports}) == 1
            for endpoint, shape in ((port.endpoint, port.shape) for port in ports):
                name = f"{side}{'{}' if everywhere else endpoint}_{shape.suffix}"
                member, pin = flow(shape.signature()), f"{side}{seats[endpoint][1]}_axi"
                yield TopPort(name, endpoint, member, pin, (users,), everywhere, shape.own_clock)

    def adapt(self, m: Module, outer: Mapping[str, Any], seats: Seats) -> Mapping[str, Any]:
        """Convert each port that is not already what its tile has."""
        cargo, inside = self.cargo, {}
        for top, port in zip(self.top_ports(seats), self.ports, strict=True):
            manager = isinstance(port, ManagerPort)
            id_bits = port.shape.id_bits if manager else cargo.id_bits + cargo.manager_bits
            chain = ConverterChain(m, top.name, outer[top.name], port.endpoint, manager)
            inside[top.name] = chain.convert(port.shape, PortShape(cargo.width, id_bits))
        return inside

    def attach(self, m: Module, tile: Site) -> None:
        for seat, there in enumerate(tile.kind.fittings):
            if there.manager:
                manager = ManagerInterface(self.cargo, *there.manager)
                m.submodules[f"manager{seat}"] = Repeated(manager, there.manager)
                wiring.connect(m, wiring.flipped(tile.managers[seat]), manager.axi)
                m.d.comb += manager.number.eq(tile.numbers[seat])
                self._join(m, tile, seat, manager, sent=REQUEST_PLANES)
            if there.subordinate:
                subordinate = SubordinateInterface(self.cargo, there.answers_holes)
                m.submodules[f"subordinate{seat}"] = Repeated(subordinate, there.answers_holes)
                wiring.connect(m, subordinate.axi, wiring.flipped(tile.subordinates[seat]))
                m.d.comb += subordinate.upper.eq(tile.uppers[seat])
                self._join(m, tile, seat, subordinate, sent=RESPONSE_PLANES)

    def _join(
        self, m: Module, tile: Site, seat: int, interface: Any, sent: tuple[str, ...]
    ) -> None:
        """Put an interface on its lane of each plane. It receives from those not `sent` to."""
        for name, plane in zip(REQUEST_PLANES + RESPONSE_PLANES, self.own_planes, strict=True):
            lane = tile.routers[plane.number].lanes[plane.port(seat, 0)]
            flits = getattr(interface, name)
            if name in sent:
                flit = lane.inject.p
                m.d.comb += [
                    Cat(flit.data, flit.last).eq(Cat(flits.p.cargo, flits.p.last)),
                    flit.route.to.target.address.eq(address_of(plane, flits.p.to)),
                    lane.inject.valid.eq(flits.valid),
                    flits.ready.eq(lane.inject.ready),
                ]
                m.d.comb += [flit.closes.eq(1)] if plane.rounds else []
            else:
                flit = lane.eject.p
                m.d.comb += [
                    Cat(flits.p.cargo, flits.p.last).eq(Cat(flit.data, flit.last)),
                    flits.valid.eq(lane.eject.valid),
                    lane.eject.ready.eq(flits.ready),
                ]
