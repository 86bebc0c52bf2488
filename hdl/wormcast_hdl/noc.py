"""The whole network, as one component."""

from collections.abc import Mapping
from typing import Any

from amaranth import C, Cat, ClockSignal, Instance, Module, ResetSignal, Shape, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from wormcast_hdl.control import Control, cfg_signature
from wormcast_hdl.core import core_members
from wormcast_hdl.crossing import Crossing, add_clock, clock_members
from wormcast_hdl.floorplan import floorplan, part, part_signature
from wormcast_hdl.params import Kind, Params
from wormcast_hdl.ports import StreamPort, stream_ports
from wormcast_hdl.registers import bus_signature
from wormcast_hdl.tile import any_of

#: The direction, `i` or `o`, and the value of each port that has bits, by its name in Verilog.
Joined = dict[str, tuple[str, Value]]


def joined_ports(component: wiring.Component) -> Joined:
    """A component's own ports."""
    ports = component.signature.flatten(component)
    return {
        "_".join(map(str, path)): ("i" if member.flow == In else "o", Value.cast(value))
        for path, member, value in ports
        if len(Value.cast(value))
    }


def noc_signature(params: Params) -> wiring.Signature:
    config = params.config
    members = clock_members(params)
    members |= {p.name: (In if p.inward else Out)(p.signature) for p in stream_ports(params)}
    if config.hosted and config.axi:
        members["cfg_axil"] = In(cfg_signature(config))
        for name, member in core_members(config).items() if config.sequencer else ():
            members |= {name.format(endpoint): member for endpoint in range(config.endpoints)}
    elif config.hosted:
        members["bus"] = In(bus_signature(config))
        members |= {"start": In(1), "done": Out(1)} if config.sequencer else {}
    return wiring.Signature(members)


class Noc(wiring.Component):
    """The tiles and their links, with each endpoint's streams `s<i>_axis` and `m<i>_axis`.

    A hosted network has the register `bus`. With sequencers it has `start`, to pulse while `done`.
    With `Config.axi`, `cfg_axil` and each endpoint's `core_members` take their place.
    Given `modules`, each part is an instance of the Verilog module named there for its kind.
    """

    def __init__(self, params: Params, modules: Mapping[Kind | None, str] | None = None) -> None:
        self._params, self._modules = params, modules
        super().__init__(noc_signature(params))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        for name, kind, joined in self.parts(m):
            if self._modules:
                clock = [("i", "clk", ClockSignal()), ("i", "rst", ResetSignal())]
                wired = ((flow, port, value) for port, (flow, value) in joined.items())
                m.submodules[name] = Instance(self._modules[kind], *clock, *wired)
                continue
            m.submodules[name] = circuit = part(self._params.config, kind)
            for port, (flow, inner) in joined_ports(circuit).items():
                outer = joined[port][1]
                m.d.comb += inner.eq(outer) if flow == "i" else outer.eq(inner)
        return m

    def parts(self, m: Module) -> list[tuple[str, Kind | None, Joined]]:
        """The name, the kind and the wiring of each part. All other logic is added to `m`."""
        params, config, plan = self._params, self._params.config, floorplan(self._params)
        ports = {
            kind: flat_ports(part_signature(config, kind)) for kind in dict.fromkeys(plan.parts)
        }
        names = [f"{'node' if kind else 'stage'}{i}" for i, kind in enumerate(plan.parts)]
        #: What each port of each part is joined to.
        nets: list[dict[str, Value]] = [{} for _ in plan.parts]

        def net(index: int, port: str) -> Value:
            width = ports[plan.parts[index]][port][1]
            nets[index][port] = Signal(width, name=f"{names[index]}_{port.replace('__', '_')}")
            return nets[index][port]

        for source, output, target, port in plan.wires:
            nets[target][port] = net(source, output)
        for port, values in plan.constants.items():
            for index, value in values.items():
                nets[index][port] = C(value, ports[plan.parts[index]][port][1])
        for endpoint in range(config.endpoints if config.clocks else 0):
            add_clock(m, endpoint, getattr(self, f"clk{endpoint}"), getattr(self, f"rst{endpoint}"))
        for stream in stream_ports(params):
            (router, seat), axis = params.endpoints[stream.endpoint], self._inside(m, stream)
            prefix = f"{stream.name[0]}{config.port(seat, stream.lane)}__"
            nets[router] |= {prefix + name: getattr(axis, name) for name in axis.signature.members}
        # A circuit's lane that leads nowhere is idle.
        for router, seat in params.endpoints:
            for lane in range(config.packet_lanes, config.streams):
                prefixes = tuple(f"{side}{config.port(seat, lane)}__" for side in "sm")
                for port, (flow, width) in ports[plan.parts[router]].items():
                    if port.startswith(prefixes) and port not in nets[router]:
                        nets[router][port] = C(0, width) if flow == "i" else net(router, port)
        routers, host = range(config.routers), self
        if config.hosted and config.axi:
            m.submodules.control = host = Control(params)
            wiring.connect(m, wiring.flipped(self.cfg_axil), host.axil)
        if config.hosted:
            for name in ("tile", "address", "write", "data", "read"):
                for router in routers:
                    nets[router][f"bus__{name}"] = Value.cast(getattr(host.bus, name))
            m.d.comb += host.bus.reply.eq(any_of([net(r, "bus__reply") for r in routers]))
        if config.sequencer:
            for router in routers:
                nets[router]["start"] = host.start
            m.d.comb += host.done.eq(Cat(net(router, "done") for router in routers).all())
        if config.sequencer and config.axi:
            for router in routers:
                nets[router]["enabled"] = host.enabled
            m.d.comb += host.willing.eq(Cat(net(router, "willing") for router in routers).all())
            for endpoint, (router, seat) in enumerate(params.endpoints):
                nets[router] |= self._core(endpoint, seat)

        return [
            (
                name,
                kind,
                {p.replace("__", "_"): (f, at[p]) for p, (f, w) in ports[kind].items() if w},
            )
            for name, kind, at in zip(names, plan.parts, nets, strict=True)
        ]

    def _core(self, endpoint: int, seat: int) -> dict[str, Value]:
        """An endpoint's `core_members`, by the names that its tile gives them."""
        ports = {}
        for name, member in core_members(self._params.config).items():
            own, there = getattr(self, name.format(endpoint)), name.format(seat)
            if member.is_port:
                ports[there] = own
            else:
                ports |= {f"{there}__{n}": getattr(own, n) for n in member.signature.members}
        return ports

    def _inside(self, m: Module, stream: StreamPort) -> Any:
        """A stream as the tiles have it, on the network's clock."""
        axis = getattr(self, stream.name)
        if not self._params.config.clocks:
            return axis
        crossing = Crossing(stream.signature, stream.endpoint, stream.inward)
        m.submodules[f"{stream.name}_crossing"] = crossing
        outer, inner = (crossing.s, crossing.m) if stream.inward else (crossing.m, crossing.s)
        wiring.connect(m, wiring.flipped(axis), outer)
        return inner


def flat_ports(signature: wiring.Signature) -> dict[str, tuple[str, int]]:
    """The direction, `i` or `o`, and the width of each port, by its path."""
    return {
        "__".join(path): ("i" if member.flow == In else "o", Shape.cast(member.shape).width)
        for path, member in signature.members.flatten()
        if member.is_port
    }
