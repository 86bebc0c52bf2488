"""The network as one Verilog file, the same byte for byte on every run."""

from collections import Counter
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

from amaranth import ClockDomain, Fragment, Instance
from amaranth.back import rtlil
from amaranth.hdl._ir import PortDirection

from wormcast_hdl.common.pins import Joined, joined_ports
from wormcast_hdl.common.repeated import Repeated
from wormcast_hdl.emit.layout import ModuleList
from wormcast_hdl.emit.one_router import OneRouter, wiring_notes
from wormcast_hdl.emit.outer import Presentation, outer_module
from wormcast_hdl.emit.ram import Ram, Rams
from wormcast_hdl.emit.top import top_module
from wormcast_hdl.emit.variables import named_after_variables
from wormcast_hdl.emit.writer import Written, written
from wormcast_hdl.link.plane import Kind
from wormcast_hdl.network.buses import bus_ports
from wormcast_hdl.network.floorplan import floorplan, part
from wormcast_hdl.network.params import Params
from wormcast_hdl.network.pruning import pruned

#: A varying part of a word is a shift that is cut short, and a parameter can make a comparison
#: constant.
_WAIVERS = ("WIDTH", "UNSIGNED", "CMPCONST")
_PLAIN = Presentation()
_GLUE = "All that stands between the network's ports and its tiles."


class Verilog(NamedTuple):
    text: str
    #: The instances of each RAM module.
    rams: Counter[Ram]


def network_verilog(params: Params, name: str) -> str:
    return network_modules(params, name).text


@named_after_variables()
def network_modules(params: Params, name: str, shown: Presentation = _PLAIN) -> Verilog:
    """The top module `name`, and one module for each kind of tile. All begin with `name`."""
    params = pruned(params)
    kinds = Counter(floorplan(params).parts)
    names = {
        kind: f"{name}_{'tile' if isinstance(kind, Kind) else 'stage'}{number}"
        for number, kind in enumerate(kinds)
    }
    top, glue, ports = top_module(params, name, names, shown)
    modules = _Modules(name, names.values())
    for kind, instances in kinds.items():
        modules.add(names[kind], part(params.config, kind), instances)
    if ports:
        modules.library.add_named(f"{name}_glue", *modules.write(glue, ports)._replace(about=_GLUE))
    return modules.file(shown.header, top)


@named_after_variables()
def router_verilog(params: Params, router: int, name: str, shown: Presentation = _PLAIN) -> str:
    """The top module `name`, which holds one router's tile, under a list of its wiring."""
    params, tile = pruned(params, at_any_cost=True), f"{name}_tile"
    modules = _Modules(name, [tile])
    modules.add(tile, part(params.config, params.kinds[router]))
    ports, body, _ = modules.write(OneRouter(params, router, tile))
    buses = (bus._replace(clock=None) for bus in bus_ports(params))
    top = outer_module(name, ports, body, buses, shown.reset_low)
    return modules.file([*shown.header, *wiring_notes(params, router)], top).text


@named_after_variables()
def component_verilog(component: Any, name: str) -> str:
    """Any component by itself, as the module `name` with `clk` and `rst`."""
    modules = _Modules(name, [])
    ports, body, _ = modules.write(component)
    return modules.file((), outer_module(name, ports, body, (), reset_low=False)).text


class _Modules(Rams):
    """A platform on which each repeated circuit is an instance of a module, written only once."""

    def __init__(self, top: str, reserved: Iterable[str]) -> None:
        super().__init__(top)
        self.library = ModuleList(top, reserved)
        #: The name of each repeated circuit's module, and the RAMs in it.
        self._known: dict[Hashable, tuple[str, Counter[Ram]]] = {}

    def write(self, logic: Any, ports: Joined | None = None) -> Written:
        return written(*_with_ports(logic, self, ports), self.library)

    def _write_apart(self, component: Any) -> tuple[Written, Counter[Ram]]:
        """Also gives the RAMs in one instance, which are not yet counted as used."""
        outer, self.used = self.used, Counter[Ram]()
        module = self.write(component)
        own, self.used = self.used, outer
        return module, own

    def add(self, name: str, component: Any, instances: int = 1) -> None:
        module, rams = self._write_apart(component)
        self.library.add_named(name, *module)
        self.used.update({ram: n * instances for ram, n in rams.items()})

    def get_repeated(self, repeated: Repeated) -> Instance:
        component = repeated.component
        if repeated.key not in self._known:
            module, rams = self._write_apart(component)
            kind = type(component).__name__.lower()
            self._known[repeated.key] = self.library.add(kind, *module), rams
        name, rams = self._known[repeated.key]
        self.used += rams
        return repeated.instance_of(name)

    def file(self, header: Iterable[str], top: str) -> Verilog:
        comment = "".join(f"// {line}".rstrip() + "\n" for line in header)
        off, on = ("".join(f"// verilator lint_{s} {w}\n" for w in _WAIVERS) for s in ("off", "on"))
        rams = "".join(ram.verilog(self._prefix) for ram in sorted(self.used))
        return Verilog(f"{comment}\n{off}{top}{self.library.text()}{on}{rams}", self.used)


def _with_ports(logic: Any, platform: Any, joined: Joined | None) -> tuple[Any, dict[str, Any]]:
    """The fragment, and its ports with `clk` and `rst`. By default they are a component's own."""
    fragment, sync = Fragment.get(logic, platform), ClockDomain("sync")
    fragment.add_domains(sync)
    ports = {"clk": (sync.clk, PortDirection.Input), "rst": (sync.rst, PortDirection.Input)}
    for port, (flow, value) in (joined or joined_ports(logic)).items():
        ports[port] = value, PortDirection.Input if flow == "i" else PortDirection.Output
    return fragment, ports


def to_rtlil(logic: Any, name: str, platform: Any = None, joined: Joined | None = None) -> str:
    fragment, ports = _with_ports(logic, platform, joined)
    return str(rtlil.convert(fragment, name, ports=ports, emit_src=False))
