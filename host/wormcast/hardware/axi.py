"""From an AXI4 system to its planes, its interfaces, and the turns that its routers need."""

from collections import Counter
from dataclasses import replace

from amaranth.utils import ceil_log2

from wormcast.options import PortOptions
from wormcast.routing import Routing
from wormcast.routing.protocol import require_carried
from wormcast.topology.system import AxiSystem, width_of
from wormcast_hdl.adapters.port import PortShape
from wormcast_hdl.axi.attachment import AxiPorts, ManagerPort, SubordinatePort
from wormcast_hdl.axi.cargo import REQUEST_PLANES, RESPONSE_PLANES, Cargo
from wormcast_hdl.axi.windows import AddressMap, AddressWindow
from wormcast_hdl.link.plane import Plane, Role

#: The bits of a manager's ID, unless it says otherwise.
USUAL_ID_BITS = 4


def _shape(port: PortOptions, width: int, id_bits: int) -> PortShape:
    """What a port leaves open is as near to the network's own as its protocol allows."""
    given = id_bits if port.id_bits is None else port.id_bits
    return PortShape(width_of(port, width), given, port.protocol, port.clock)


def axi_ports(system: AxiSystem, routing: Routing, bare: Plane, first: int) -> AxiPorts:
    """The attachment, proven free of deadlock. Its planes are numbered from `first`."""
    require_carried(routing, system)
    windows = {p.node: AddressWindow(p.node, p.start, p.size) for p in system.subordinates}
    fallbacks = _fallbacks(system)
    shapes = [
        _shape(port, bare.width, USUAL_ID_BITS if port.protocol == "axi4" else 1)
        for port in system.managers
    ]
    managers = tuple(
        ManagerPort(
            port.node,
            shape.id_bits,
            AddressMap(tuple(map(windows.__getitem__, system.reached[port.node])), fallback),
            shape,
        )
        for port, shape, fallback in zip(system.managers, shapes, fallbacks, strict=True)
    )
    cargo = Cargo(
        width=bare.width,
        offset_bits=max(window.offset_bits for window in windows.values()),
        id_bits=max(port.id_bits for port in managers),
        manager_bits=managers[-1].endpoint.bit_length(),
        endpoint_bits=ceil_log2(bare.endpoints),
    )
    bare_with_lane = replace(bare, vcs=routing.vcs, roles=(Role("axi"),))
    planes = tuple(
        replace(
            bare_with_lane,
            number=first + place * len(bare_with_lane.wires),
            width=cargo.on(name).size,
            one_sender=name in RESPONSE_PLANES,
            # AR's `ready` also enables the manager's address register, so it must come early.
            lean_lanes=name != "ar",
            rounds=name in REQUEST_PLANES and bare.routers > 1,
        )
        for place, name in enumerate(REQUEST_PLANES + RESPONSE_PLANES)
    )
    id_bits = cargo.id_bits + cargo.manager_bits
    subordinates = tuple(
        SubordinatePort(port.node, windows[port.node], _shape(port, bare.width, id_bits))
        for port in system.subordinates
    )
    return AxiPorts(
        plane=bare, cargo=cargo, own_planes=planes, managers=managers, subordinates=subordinates
    )


def _fallbacks(system: AxiSystem) -> list[int]:
    """For each manager, a subordinate that it reaches, whose interface will answer for its holes.

    As few as may be are chosen, and no path is built for errors alone.
    """
    left, chosen = dict(system.reached), dict[int, int]()
    while left:
        ((best, _),) = Counter(each for targets in left.values() for each in targets).most_common(1)
        chosen |= {manager: best for manager, targets in left.items() if best in targets}
        left = {manager: targets for manager, targets in left.items() if manager not in chosen}
    return [chosen[port.node] for port in system.managers]
