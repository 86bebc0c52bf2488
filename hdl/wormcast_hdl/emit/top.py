"""The top module, as text. It is nearly all wires, which Amaranth would take bit by bit."""

from collections.abc import Mapping, Sequence

from amaranth import Const, Module, Value

from wormcast_hdl.common.pins import Joined, joined_ports
from wormcast_hdl.common.unbuilt import leave_unbuilt
from wormcast_hdl.emit.identifiers import legal, quoted
from wormcast_hdl.emit.layout import Declared, instance, module_body
from wormcast_hdl.emit.outer import Presentation, outer_module
from wormcast_hdl.network.buses import bus_ports
from wormcast_hdl.network.floorplan import PartKind
from wormcast_hdl.network.noc import Noc
from wormcast_hdl.network.params import Params

#: The most characters of a user's name that an instance takes.
_LONGEST = 40


def instance_name(router: int, given: Sequence[str]) -> str:
    """Such as `node3`, or `node3__cpu` if the user named it. No wire has two `_` in a row."""
    own = legal(given[0][:_LONGEST]) if given else ""
    return f"node{router}" + f"__{own}" * bool(own)


def top_module(
    params: Params, name: str, modules: Mapping[PartKind, str], shown: Presentation | None = None
) -> tuple[str, Module, Joined]:
    """The `Noc` as instances of `modules`. Its own logic is a module with ports, if it has any,
    which must be named `name_glue`."""
    noc, glue = Noc(params), Module()
    leave_unbuilt(noc, glue)
    outer, parts = joined_ports(noc), noc.parts(glue)

    # Each signal is named after a port of the top module, or else after its driver.
    names, loose = {id(value): port for port, (_, value) in outer.items()}, []
    driven = {id(value) for flow, value in outer.values() if flow == "i"}
    read = {id(value) for flow, value in outer.values() if flow == "o"}
    for wanted, seen in (("o", driven), ("i", read)):
        for part, _, ports in parts:
            for port, (flow, value) in ports.items():
                if flow == wanted and not isinstance(value, Const):
                    seen.add(id(value))
                    if id(value) not in names:
                        names[id(value)] = f"{part}_{port}"
                        loose.append(value)
    # The logic stands wherever a signal has no driver or no reader.
    glued: Joined = {
        names[id(value)]: ("i" if id(value) in driven else "o", value)
        for value in (*(value for _, value in outer.values()), *loose)
        if id(value) not in driven or id(value) not in read
    }
    if all(flow == "i" for flow, _ in glued.values()):
        glued = {}

    def spelled(value: Value) -> str:
        return f"{len(value)}'h{value.value:x}" if isinstance(value, Const) else names[id(value)]

    def placed(module: str, called: str, ports: Joined) -> str:
        joined = {port: spelled(value) for port, (_, value) in ports.items()}
        return instance(module, called, {"clk": "clk", "rst": "rst"} | joined)

    shown, instances = shown or Presentation(), []
    for index, (part, kind, ports) in enumerate(parts):
        given = shown.node_names[index] if index < len(shown.node_names) else ()
        called = instance_name(index, given) if given else part
        comment = f"  // Node {', '.join(map(quoted, given))}\n" if given else ""
        instances.append(comment + placed(modules[kind], called, ports))
    instances += [placed(f"{name}_glue", "glue", glued)] if glued else []
    pins = [Declared(port, 1, direction="input") for port in ("clk", "rst")]
    for port, (flow, value) in outer.items():
        pins.append(Declared(port, len(value), direction="input" if flow == "i" else "output"))
    wires = [Declared(names[id(value)], len(value)) for value in loose]
    body = module_body(wires, [], [], instances)
    return outer_module(name, pins, body, bus_ports(params), shown.reset_low), glue, glued
