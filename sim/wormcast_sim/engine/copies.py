"""Parts of which a tile has many: each kind is lowered once, and its bytes are copied.

A copy is far quicker to make than the part's own netlist. It runs a little more slowly, since
single bits are packed into bytes at its ports.
"""

from collections.abc import Callable, Iterable
from functools import cache

from . import program
from .circuit import Access, LoweredTile
from .graph import CONSTANTS
from .words import Word, WordLogic


class Template:
    """A lowered part, and what each of its outputs needs within a cycle."""

    def __init__(self, part: LoweredTile) -> None:
        self.part, graph = part, part.graph
        graph.fuse()
        #: The input, and the byte of it, that each of these nodes loads.
        self.loads = {
            graph.add(("load", vector)): (name, byte)
            for name, port in part.inputs.items()
            for byte, vector in enumerate(port.vectors)
        }
        #: The node of each byte of each output, and all that these need, in order.
        self.bytes: dict[str, list[int]] = {}
        self.cones: dict[str, list[int]] = {}
        for name, port in part.outputs.items():
            stored = {graph.nodes[store][1]: graph.nodes[store][2] for store in port.stores}
            self.bytes[name] = [
                stored[vector] if vector in stored else graph.add(("load", vector))
                for vector in port.vectors
            ]
            self.cones[name] = sorted(program.ordered(graph, self.bytes[name]))
        self.edge = sorted(program.ordered(graph, part.edge))
        #: The inputs that each output follows within a cycle.
        self.follows = {name: self._inputs(cone) for name, cone in self.cones.items()}

    def _inputs(self, nodes: Iterable[int]) -> list[str]:
        return list(dict.fromkeys(self.loads[node][0] for node in nodes if node in self.loads))


class Stamp:
    """One copy of a template in `circuit`. `given` packs an input, once all of its bits exist."""

    def __init__(
        self, template: Template, circuit: LoweredTile, name: str, given: Callable[[str], list[int]]
    ) -> None:
        part = template.part
        self._template, self._circuit, self._given = template, circuit, cache(given)
        self._base = base = circuit.allocate(part.vectors)
        self._deep = deep = circuit.allocate_deep(part.deep) + part.deep
        self._new = [*range(CONSTANTS), *[-1] * (len(part.graph.nodes) - CONSTANTS)]
        circuit.init |= {at + (deep if at < 0 else base): byte for at, byte in part.init.items()}
        for path, rows in part.memories.items():
            moved = rows._replace(port=base + rows.port, first=deep + rows.first)
            circuit.memories[f"{name}.{path}"] = moved

    def output(self, name: str, words: WordLogic) -> Word:
        template = self._template
        self._copy(template.cones[name])
        nodes = [self._new[node] for node in template.bytes[name]]
        return words.join(nodes, template.part.outputs[name].width)

    def finish(self) -> None:
        """Add its clock edge."""
        self._copy(self._template.edge)
        self._circuit.edge += [self._new[root] for root in self._template.part.edge]

    def _copy(self, order: list[int]) -> None:
        """The template is simplified already, so its nodes are only given new numbers."""
        old, graph, new = self._template.part.graph, self._circuit.graph, self._new
        loads, fresh = self._template.loads, [node for node in order if new[node] < 0]
        for node in filter(loads.__contains__, fresh):
            port, byte = loads[node]
            new[node] = self._given(port)[byte]
        fresh = [node for node in fresh if node not in loads]
        for number, node in enumerate(fresh, len(graph.nodes)):
            new[node] = number
        graph.nodes += [
            (op[0], None, new[op[2]], new[op[3]])
            if len(op) == 4 and op[1] is None
            else (op[0], None, new[op[2]], new[op[3]], new[op[4]])
            if op[1] is None
            else (op[0], self._moved(op[1]), *map(new.__getitem__, op[2:]))
            for op in map(old.nodes.__getitem__, fresh)
        ]
        graph.is_mask += map(old.is_mask.__getitem__, fresh)
        graph.ones += map(old.ones.__getitem__, fresh)

    def _moved(self, detail: int | Access) -> int | Access:
        if isinstance(detail, Access):
            return detail._replace(port=self._base + detail.port, first=self._deep + detail.first)
        return self._base + detail
