"""Wormcast's own format: a network with its hardware options, groups and faults."""

import re
import warnings
from collections import Counter
from collections.abc import Callable
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from wormcast import limits
from wormcast.errors import InputError, unknown
from wormcast.files import is_path
from wormcast.files.rows import is_number
from wormcast.files.toml import TomlFile, plain_keys
from wormcast.options import PUBLIC, PortOptions
from wormcast.topology.calls import read_call
from wormcast.topology.draft import Draft, latency_of
from wormcast.topology.families import family
from wormcast.topology.names import first_few
from wormcast.topology.network import Network
from wormcast.topology.reach import unlinked
from wormcast.topology.system import PORT_LISTS, EntryError, read_port, system_of

_SHAPE = ("names", "nodes", "links", "endpoints", "latency")
_KEYS = ("network", *_SHAPE, *PUBLIC, "calls", *PORT_LISTS, "fail_nodes", "fail_links")


def read_toml(path: Path, read_other: Callable[[Path], Network]) -> Network:
    """The file may build on one in another format, which `read_other` reads."""
    return _NetworkFile(path, (), read_other).network()


class _NetworkFile(TomlFile):
    """`named_by` has the files that build on this one, so that a loop among them is found."""

    def __init__(
        self, path: Path, named_by: tuple[Path, ...], read_other: Callable[[Path], Network]
    ) -> None:
        super().__init__(path)
        self.read_other, self.chain = read_other, (*named_by, path.resolve())

    def network(self) -> Network:
        if "steps" in self.values:
            raise InputError(
                f"{self.path} is a workload, not a network: name the network first, as in"
                f" `wormcast run mesh:4x4 {self.path}`"
            )
        for key in self.values:
            with self.at(key):
                _known(key, _KEYS)
        result = self.base()
        if result is None or any(key in self.values for key in _SHAPE):
            result = self.reshaped(result)
        if "vcs" in self.values:
            with self.at("planes") as planes:
                result.with_options(vcs=planes, planes=planes)
        for key in PUBLIC:
            with self.at(key) as value:
                if key in ("groups", "circuits") and value is not None:
                    value = [_nodes(group) for group in _list(value)]
                if key == "routing" and isinstance(value, str) and Path(value).suffix:
                    value = self.beside(value)
                result = result.with_options(**{key: value})
        self.note_stray_width(result)
        if "calls" in self.values:
            result = self.with_calls(result)
        with self.at("fail_nodes") as nodes:
            result = result.with_faults(nodes=None if nodes is None else _nodes(nodes))
        with self.at("fail_links") as links:
            links = [links] if isinstance(links, str) else _list(links)
            result = result.with_faults(links=map(_nodes, links))
        return self.with_ports(result)

    def with_ports(self, network: Network) -> Network:
        """With the managers and subordinates, which are then checked against each other."""
        keys = [key for key in PORT_LISTS if key in self.values]
        for key in keys:
            with self.at(key) as entries:
                entries = _list(entries)
                limits.within(f"the number of {key}", len(entries), limits.AXI_PORTS)
            ports: list[PortOptions] = []
            for index, entry in enumerate(entries):
                with self.at(key, index):
                    table = entry if isinstance(entry, dict) else {"node": entry}
                    known = (each.name for each in fields(PORT_LISTS[key]))
                    table = self.entry(key.removesuffix("s"), table, *known)
                    table |= {k: _nodes(table[k]) for k in ("node", "reaches") if k in table}
                    ports.append(read_port(key, table, network, ports))
            network = network.with_options(**{key: ports})
        try:
            if keys:
                system_of(network)
        except EntryError as error:
            faulty = error.entries if error.key in keys else ()
            places = dict.fromkeys(self.place(error.key, index) for index in faulty)
            raise InputError(
                f"{self.path}{', ' * bool(places)}{' and '.join(places)}: {error}"
            ) from None
        return network

    def with_calls(self, network: Network) -> Network:
        with self.at("calls") as entries:
            entries = _list(entries)
        calls = []
        for index, entry in enumerate(entries):
            with self.at("calls", index):
                entry = plain_keys(entry) if isinstance(entry, dict) else entry
                calls.append(read_call(entry, lambda nodes: network.endpoint_list(_nodes(nodes))))
        with self.at("calls"):
            return network.with_options(calls=calls)

    def note_stray_width(self, network: Network) -> None:
        """TOML gives a key at the end of a file to the last table, which may be a link."""
        last = _list(self.values.get("links"))[-1:]
        width = plain_keys(last[0]).get("width") if last and isinstance(last[0], dict) else None
        if isinstance(width, int) and width > network.options.width and "[[links]]" in self.text:
            warnings.warn(
                f"{self.path.name}: width = {width} belongs to the last link, and is more than a"
                " flit has; for the whole network, put it above the first [[table]]",
                stacklevel=2,
            )

    def base(self) -> Network | None:
        """The family or the file that this one builds on."""
        with self.at("network") as spec:
            if spec is None:
                return None
            if not isinstance(spec, str):
                raise InputError('expected a family or a file, such as network = "mesh:4x4"')
            if not is_path(spec, self.path.parent):
                return family(spec)
            path = self.beside(spec)
            if path.suffix.lower() != ".toml":
                return self.read_other(path)
            named = _NetworkFile(path, self.chain, self.read_other)
            if named.chain[-1] in self.chain or len(self.chain) > 16:
                raise InputError("the files name each other in a loop, or more than 16 deep")
            return named.network()

    def reshaped(self, base: Network | None) -> Network:
        """The file's own routers and links, added to those of `base`."""
        draft = Draft(self.path.name)
        with self.at("latency") as latency:
            latency = None if latency is None else latency_of(latency)
        with self.at("endpoints") as each:
            each = None if each is None else limits.within("endpoints", each, limits.DEGREE, 0)
        with self.at("names") as names:
            base = base if names is None else _renamed(base, _list(names))
        if base is not None:
            with self.at("network"):
                if base.failed_nodes or base.failed_links or base.options.groups:
                    raise InputError(f"{base.name} has faults or groups, so it cannot be reshaped")
                for key in ("calls", *PORT_LISTS) if each is not None else ():
                    if dict(base.options.parts).get(key):
                        raise InputError(f"{base.name} has {key}, so its endpoints cannot change")
                draft.add(base, latency)
        if each is not None:
            draft.default_endpoints = each
            draft.routers = dict.fromkeys(draft.routers, each)
        self.add_nodes(draft)
        self.add_links(draft, base, latency or 1)
        result = draft.finish()
        if base is None:
            return result
        inherited = set(base.nodes)
        if added := [name for name in unlinked(result) if name not in inherited]:
            warnings.warn(
                f"{self.path.name}: `nodes` adds {', '.join(first_few(added))} to {base.name},"
                " with no link; to name the nodes that it has already, use the key `names`",
                stacklevel=2,
            )
        return replace(result, options=base.options)

    def add_nodes(self, draft: Draft) -> None:
        with self.at("nodes") as nodes:
            if isinstance(nodes, int):
                nodes = list(range(limits.within("nodes", nodes, limits.NODES)))
            nodes = _list(nodes)
        seen = set()
        for index, node in enumerate(nodes):
            with self.at("nodes", index):
                entry = node if isinstance(node, dict) else {"name": node}
                entry = self.entry("node", entry, "name", "endpoints")
                if (name := _name(entry.get("name"), "name")) in seen:
                    raise InputError(f"two nodes are named {name!r}")
                seen.add(name)
                draft.router(name, entry.get("endpoints"))

    def add_links(self, draft: Draft, base: Network | None, latency: int) -> None:
        def router(name: str) -> str:
            """Once nodes have been declared, a new name in a link is a mistake."""
            if name in draft.routers or (base is None and "nodes" not in self.values):
                return name
            if base is not None:
                return base.nodes[base.router(name)]
            raise unknown("node", name, list(draft.routers)[:50])

        with self.at("links") as links:
            links = _list(links)
        count, inherited = len(draft.links), {link[:2] for link in draft.links}
        replaced: set[tuple[str, str]] = set()
        doubled = []
        for index, link in enumerate(links):
            with self.at("links", index):
                if isinstance(link, list) and len(link) in (2, 3):
                    link = dict(zip(("from", "to", "latency"), link, strict=False))
                if not isinstance(link, dict):
                    raise InputError(f"a link is [from, to] or a table, not {link!r}")
                link = self.entry(
                    "link", link, "from", "to", "latency", "width", "one_way", "count", "replace"
                )
                source, target = (router(_name(link.get(end), end)) for end in ("from", "to"))
                one_way, replaces = (_flag(link, key) for key in ("one_way", "replace"))
                pairs = {(source, target)} if one_way else {(source, target), (target, source)}
                if replaces and pairs.isdisjoint(inherited):
                    raise InputError(f"there is no link from {source} to {target} to replace")
                if replaces:
                    replaced |= pairs
                elif "count" not in link and not pairs.isdisjoint(inherited):
                    doubled.append(f"{source}:{target}")
                for _ in range(limits.within("count", link.get("count", 1), limits.DEGREE)):
                    sizes = link.get("latency", latency), link.get("width")
                    draft.link(source, target, *sizes, two_way=not one_way)
        draft.links[:count] = [link for link in draft.links[:count] if link[:2] not in replaced]
        if doubled:
            warnings.warn(
                f"{self.path.name}: {self.values['network']} has a link at "
                f"{', '.join(first_few(doubled))} already, so there are now two; "
                "say replace = true to change it, or count = 1 to add one",
                stacklevel=2,
            )

    def entry(self, kind: str, table: dict[str, Any], *keys: str) -> dict[str, Any]:
        """The table of one node or link, which may have these keys."""
        table = plain_keys(table)
        for key in table:
            if key in _KEYS and key not in keys:
                # TOML gives a key at the end of a file to the last table.
                tables = re.search(r"(?m)^[ \t]*\[\[\w+\]\]", self.text)
                place = "above the first [[table]]" if tables else "on a line of its own"
                raise InputError(
                    f"a {kind} has no {key} of its own, only {', '.join(keys)}; "
                    f"for the whole network, put {key} {place}"
                )
            _known(key, keys)
        return table


def _renamed(base: Network | None, names: list[Any]) -> Network:
    """`base` with other names for its routers. Their former names still find them."""
    if base is None:
        raise InputError("`names` is for the routers of a `network`: list your own as `nodes`")
    if len(names) != len(base.nodes):
        raise InputError(f"{base.name} needs {len(base.nodes)} names, not {len(names)}")
    for name, count in Counter(map(_name, names)).items():
        if is_number(name):
            raise InputError(f"{name} would be taken for a position: give a name with a letter")
        if count > 1:
            raise InputError(f"two nodes are named {name!r}")
    return replace(base, nodes=tuple(names), aliases=base.nodes)


def _known(key: str, keys: tuple[str, ...]) -> None:
    if key not in keys:
        raise unknown("key", key, keys)


def _flag(table: dict[str, Any], key: str) -> bool:
    if not isinstance(value := table.get(key, False), bool):
        raise InputError(f"{key} must be true or false, not {value!r}")
    return value


def _list(value: Any) -> list[Any]:
    if not isinstance(value, list | None):
        raise InputError(f"expected a list in [brackets], not {value!r}")
    return value or []


def _name(value: Any, what: str = "node") -> str:
    """In a file, a number is a name like any other."""
    if value is None:
        raise InputError(f"{what!r} is missing")
    if isinstance(value, bool) or not isinstance(value, int | str):
        raise InputError(f"a node is a name or a number, not {value!r}")
    return str(value)


def _nodes(value: Any) -> Any:
    return [_name(node) for node in value] if isinstance(value, list) else _name(value)
