"""Who stands where on an AXI4 network: the options `axi`, `managers` and `subordinates`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from fractions import Fraction
from itertools import pairwise
from typing import Any, Protocol

from wormcast import limits
from wormcast.errors import InputError, unknown
from wormcast.options import ManagerOptions, Options, PortOptions, SubordinateOptions

#: The lists of ports, and the record of an entry of each.
PORT_LISTS = {"managers": ManagerOptions, "subordinates": SubordinateOptions}
#: The widths of data that each protocol's specification allows.
PORT_WIDTHS = {
    "axi4": (8, 16, 32, 64, 128, 256, 512, 1024),
    "axi4-lite": (32, 64),
    "wishbone": (8, 16, 32, 64),
}
PROTOCOLS = tuple(PORT_WIDTHS)
ADDRESSES = 2**32
_UNITS = {"": 0, "k": 10, "m": 20, "g": 30}


class EntryError(InputError):
    """A fault in some entries of a list of ports. A file's reader can add their lines."""

    def __init__(self, message: str, key: str = "", *entries: int) -> None:
        super().__init__(message)
        self.key, self.entries = key, entries


class NamedEndpoints(Protocol):
    """What a system needs to know of a network."""

    @property
    def options(self) -> Options: ...
    @property
    def nodes(self) -> tuple[str, ...]: ...
    @property
    def endpoints(self) -> tuple[int, ...]: ...
    @property
    def endpoint_names(self) -> tuple[str, ...]: ...
    @property
    def live(self) -> tuple[int, ...]: ...
    def router(self, node: Any) -> int: ...
    def endpoint_list(self, nodes: Any) -> tuple[int, ...]: ...


@dataclass(frozen=True)
class AxiSystem:
    """The ports in the order of their nodes, each with its name."""

    managers: tuple[ManagerOptions, ...]
    subordinates: tuple[SubordinateOptions, ...]
    #: For each manager's node, the nodes of the subordinates that it may reach.
    reached: Mapping[int, tuple[int, ...]]

    @property
    def pairs(self) -> list[tuple[int, int]]:
        return [(manager, each) for manager, targets in self.reached.items() for each in targets]


def read_ports(key: str, entries: Any, network: NamedEndpoints) -> tuple[PortOptions, ...]:
    """The value of `managers` or `subordinates`."""
    if not isinstance(entries, list | tuple):
        raise InputError(f"{key} must be a list, with a table for each port, not {entries!r}")
    limits.within(f"the number of {key}", len(entries), limits.AXI_PORTS)
    ports: list[PortOptions] = []
    for entry in entries:
        ports.append(read_port(key, entry, network, ports))
    return tuple(ports)


def read_port(
    key: str, entry: Any, network: NamedEndpoints, earlier: Sequence[PortOptions]
) -> PortOptions:
    """The entry after the `earlier` ones. A node alone stands for a table with no other key."""
    record, what = PORT_LISTS[key], key.removesuffix("s")
    entry = vars(entry) if isinstance(entry, record) else entry
    entry = entry if isinstance(entry, Mapping) else {"node": entry}
    given = {name: value for name, value in entry.items() if value is not None}
    known = [each.name for each in fields(record)]
    for name in (name for name in given if name not in known):
        raise unknown(f"key of a {what}", str(name), known)
    if "node" not in given:
        raise InputError(f"a {what} needs a node")
    node = _endpoint(network, given["node"], {port.node for port in earlier})
    checked = {name: _checked(name, value) for name, value in given.items()}
    port: PortOptions = record(**checked | {"node": node})
    if port.id_bits is not None and port.protocol != "axi4":
        raise InputError(f"{port.protocol} has no IDs: leave out id_bits")
    if port.width and port.width not in (widths := PORT_WIDTHS[port.protocol]):
        allowed = " or ".join(map(str, widths))
        raise InputError(f"{port.protocol} has {allowed} bits of data, not {port.width}")
    return port


def _endpoint(network: NamedEndpoints, node: Any, taken: set[int]) -> int:
    """Where endpoints go by number, a router's name stands for its first that is not taken."""
    try:
        found = network.endpoint_list(node)
    except InputError:
        if not isinstance(node, str) or network.nodes == network.endpoint_names:
            raise
        if node.isdecimal() or node.startswith("@"):
            raise
        router = network.router(node)
        there = [each for each, at in enumerate(network.endpoints) if at == router]
        if not there:
            raise InputError(f"router {node!r} has no endpoint for a port") from None
        return next((each for each in there if each not in taken), there[-1])
    if len(found) != 1:
        raise InputError(f"a port stands at one node, not at {node!r}")
    return found[0]


def _node_name(network: NamedEndpoints, endpoint: int) -> str:
    """Its router's, if it has that to itself and the name is more than a number."""
    router = network.endpoints[endpoint]
    named = network.endpoints.count(router) == 1 and not network.nodes[router].isdecimal()
    return network.nodes[router] if named else network.endpoint_names[endpoint]


def require_bus_width(width: Any) -> int:
    if limits.within("the width of a bus", width, limits.BUS_WIDTH, 8).bit_count() > 1:
        raise InputError(f"the width of a bus must be a power of two, not {width}")
    return int(width)


def width_of(port: PortOptions, width: int) -> int:
    """A port's own width, or else the nearest to the network's that its protocol allows."""
    widths = PORT_WIDTHS[port.protocol]
    return port.width or min(max(width, widths[0]), widths[-1])


def _checked(name: str, value: Any) -> Any:
    if name == "protocol":
        if (protocol := str(value).lower().replace("_", "-")) not in PROTOCOLS:
            raise unknown("protocol", str(value), PROTOCOLS)
        return protocol
    if name == "name" and not (isinstance(value, str) and value):
        raise InputError(f"a name must be text, not {value!r}")
    if name == "clock" and not isinstance(value, bool):
        raise InputError(f"clock is true for a clock of its own, or else false, not {value!r}")
    if name == "width":
        return require_bus_width(value)
    if name == "id_bits":
        return limits.within(name, value, limits.ID_BITS)
    if name in ("base", "size"):
        return _bytes(name, value)
    if name == "reaches":
        if not (targets := tuple(value) if isinstance(value, list | tuple) else (value,)):
            raise InputError("a manager must reach at least one subordinate")
        return targets
    return value


def _bytes(name: str, value: Any) -> int:
    """A number, or text such as `0x8000_0000`, `64K` or `1.5 GiB`."""
    if isinstance(value, str):
        spelled = value.strip().lower().replace("_", "")
        if found := re.fullmatch(r"(\d{1,12}(?:\.\d{1,30})?) *([kmg]?)(?:i?b)?", spelled):
            exact = Fraction(found[1]) * 2 ** _UNITS[found[2]]
            if exact.denominator > 1:
                raise InputError(f"{name} must be a whole number of bytes, which {value!r} is not")
            value = int(exact)
        elif re.fullmatch(r"0x[0-9a-f]{1,16}", spelled):
            value = int(spelled, 16)
        else:
            raise InputError(f'{name} must be bytes, such as 0x1_0000 or "64 KiB", not {value!r}')
    least, most = (0, ADDRESSES - 1) if name == "base" else (1, ADDRESSES)
    if isinstance(value, int) and not least <= value <= most:
        raise InputError(f"{name} must be from {least} to {most:#_x}, not {value:#_x}")
    return limits.within(name, value, most, least)


def system_of(network: NamedEndpoints) -> AxiSystem | None:
    """The network's system, checked as a whole. A list that is left out has every working node."""
    parts, names = dict(network.options.parts), network.endpoint_names
    if not parts.get("axi", bool(parts.keys() & PORT_LISTS.keys())):
        return None
    lists: dict[str, list[Any]] = {}
    for key, record in PORT_LISTS.items():
        if key not in parts:
            limits.within(f"with {key} everywhere, the nodes", len(names), limits.AXI_PORTS)
        ports = parts.get(key) or map(record, network.live)
        lists[key] = [replace(p, name=p.name or _node_name(network, p.node)) for p in ports]
        _require_apart(network, key, lists[key])
    _require_windows(subordinates := lists["subordinates"])
    reached = {
        manager.node: _reached(network, index, manager, subordinates)
        for index, manager in enumerate(lists["managers"])
    }
    for manager in lists["managers"]:
        _require_whole_words(manager, network.options.width, subordinates, reached[manager.node])
    in_order = {key: tuple(sorted(each, key=lambda p: p.node)) for key, each in lists.items()}
    return AxiSystem(**in_order, reached=dict(sorted(reached.items())))


def _require_apart(network: NamedEndpoints, key: str, ports: list[PortOptions]) -> None:
    first: dict[Any, int] = {}
    live = set(network.live)
    for index, port in enumerate(ports):
        node = _node_name(network, port.node)
        if port.node not in live:
            raise EntryError(f"node {node!r} has failed, so it can have no port", key, index)
        if (earlier := first.setdefault(port.node, index)) != index:
            advice = "give its router more endpoints"
            raise EntryError(f"node {node!r} has two {key}: {advice}", key, earlier, index)
        if (earlier := first.setdefault(port.name, index)) != index:
            raise EntryError(f"two {key} are named {port.name!r}", key, earlier, index)


def _require_windows(ports: list[SubordinateOptions]) -> None:
    def window(index: int) -> str:
        port = ports[index]
        return f"{port.name!r} ({port.start:#010x} to {port.start + port.size - 1:#010x})"

    for index, port in enumerate(ports):
        if port.start + port.size > ADDRESSES:
            message = f"the window of {window(index)} does not fit in 32 address bits"
            raise EntryError(message, "subordinates", index)
    for low, high in pairwise(sorted(range(len(ports)), key=lambda index: ports[index].start)):
        if ports[low].start + ports[low].size > ports[high].start:
            low, high = sorted((low, high))
            message = f"the windows of {window(low)} and {window(high)} overlap"
            raise EntryError(message, "subordinates", low, high)


def _require_whole_words(
    manager: ManagerOptions, width: int, ports: list[SubordinateOptions], reached: tuple[int, ...]
) -> None:
    """Only AXI4 addresses a part of a word. The others would miss a window that begins in one."""
    word = 1 if manager.protocol == "axi4" else width_of(manager, width) // 8
    for index, port in enumerate(ports):
        if port.start % word and port.node in reached:
            message = (
                f"the window of {port.name!r} must begin at a multiple of {word}, not at"
                f" {port.start:#010x}: the {manager.protocol} manager {manager.name!r}"
                f" addresses whole words of {word} bytes"
            )
            raise EntryError(message, "subordinates", index)


def _reached(
    network: NamedEndpoints, index: int, manager: ManagerOptions, ports: list[SubordinateOptions]
) -> tuple[int, ...]:
    """Each entry of `reaches` is a subordinate's name, or else a list of nodes."""
    named = {str(port.name): port.node for port in ports}
    if manager.reaches is None:
        return tuple(sorted(named.values()))
    found: set[int] = set()
    for entry in manager.reaches:
        try:
            by_name = isinstance(entry, str) and entry in named
            nodes = {named[str(entry)]} if by_name else set(network.endpoint_list(entry))
        except InputError:
            nodes = set()
        if not nodes or not nodes <= set(named.values()):
            raise EntryError(str(unknown("subordinate", str(entry), named)), "managers", index)
        found |= nodes
    return tuple(sorted(found))
