"""The whole network, as one component."""

from collections.abc import Mapping
from typing import Any

from amaranth import C, Cat, ClockSignal, Instance, Module, ResetSignal, Shape, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from wormcast_hdl.crossing import Crossing, add_clock, clock_members
from wormcast_hdl.floorplan import floorplan, part, part_signature
from wormcast_hdl.params import Config, Kind, Params
from wormcast_hdl.ports import StreamPort, stream_ports
from wormcast_hdl.registers import bus_signature
from wormcast_hdl.tile import any_of


def leaves(component: wiring.Component) -> dict[str, tuple[wiring.Member, Value]]:
    """A component's ports, by their paths joined with `__`."""
    return {
        "__".join(map(str, path)): (member, Value.cast(value))
        for path, member, value in component.signature.flatten(component)
    }


class Noc(wiring.Component):
    """The tiles and their links, with each endpoint's streams `s<i>_axis` and `m<i>_axis`.

    A hosted network has the register `bus`. With sequencers it has `start`, to pulse while `done`.
    Given `modules`, each part is an instance of the Verilog module named there for its kind.
    """

    def __init__(self, params: Params, modules: Mapping[Kind | None, str] | None = None) -> None:
        self._params, self._modules, config = params, modules, params.config
        members = clock_members(params)
        members |= {p.name: (In if p.inward else Out)(p.signature) for p in stream_ports(params)}
        if config.hosted:
            members["bus"] = In(bus_signature(config))
        if config.sequencer:
            members |= {"start": In(1), "done": Out(1)}
        super().__init__(members)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        params, config, plan = self._params, self._params.config, floorplan(self._params)
        ports = {kind: _ports(config, kind) for kind in dict.fromkeys(plan.parts)}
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
        routers = range(config.routers)
        if config.hosted:
            for name in ("tile", "address", "write", "data", "read"):
                for router in routers:
                    nets[router][f"bus__{name}"] = Value.cast(getattr(self.bus, name))
            m.d.comb += self.bus.reply.eq(any_of([net(r, "bus__reply") for r in routers]))
        if config.sequencer:
            for router in routers:
                nets[router]["start"] = self.start
            m.d.comb += self.done.eq(Cat(net(router, "done") for router in routers).all())

        for name, kind, joined in zip(names, plan.parts, nets, strict=True):
            if self._modules:
                wired = [(flow, port, joined[port]) for port, (flow, w) in ports[kind].items() if w]
                clock = [("i", "clk", ClockSignal()), ("i", "rst", ResetSignal())]
                m.submodules[name] = Instance(
                    self._modules[kind],
                    *clock,
                    *((f, p.replace("__", "_"), v) for f, p, v in wired),
                )
                continue
            m.submodules[name] = circuit = part(config, kind)
            for port, (member, value) in leaves(circuit).items():
                inward = member.flow == In
                m.d.comb += value.eq(joined[port]) if inward else joined[port].eq(value)
        return m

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


def _ports(config: Config, kind: Kind | None) -> dict[str, tuple[str, int]]:
    """The direction, `i` or `o`, and the width of each port of a part."""
    return {
        "__".join(path): ("i" if member.flow == In else "o", Shape.cast(member.shape).width)
        for path, member in part_signature(config, kind).members.flatten()
        if member.is_port
    }
