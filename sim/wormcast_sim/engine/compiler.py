"""Straight-line machine code for a phase: slower to make than to interpret, and faster to run."""

import numpy as np

from . import access, llvm, runtime
from .graph import CONSTANTS, ByteGraph
from .llvm import JUMP, OPERATIONS, V, loop
from .schedule import scheduled

BLOCK = 80
"""Operations in a basic block. In long ones LLVM is slow, and undoes the schedule."""


def text(graph: ByteGraph, roots: list[int], columns: int) -> str:
    """A module whose function `phase` can be a `runtime.MachineCall`."""
    nodes, ports = graph.nodes, set()
    lines = [
        "%offset = mul i64 %group, %stride",
        "%frame = getelementptr i8, ptr %base, i64 %offset",
    ]

    def at(vector: int) -> str:
        pointer = f"%p{len(lines)}"
        lines.append(f"{pointer} = getelementptr {V}, ptr %frame, i64 {vector}")
        return pointer

    def value(node: int) -> str:
        if node < CONSTANTS:
            return f"splat (i8 {node})"
        if nodes[node][0] != "load":
            return f"%n{node}"
        pointer = at(nodes[node][1])
        lines.append(f"{pointer}.v = load {V}, ptr {pointer}")
        return f"{pointer}.v"

    for position, node in enumerate(scheduled(graph, roots), 1):
        name, detail, *operands = nodes[node]
        if name == "store":
            lines.append(f"store {V} {value(operands[0])}, ptr {at(detail)}")
        elif name in ("read", "write"):
            ports.add((name, detail.size))
            arguments = ", ".join(f"i32 {number}" for number in detail)
            lines.append(f"call void @{name}{detail.size}(ptr %frame, {arguments})")
        elif name != "load":
            lines.append(OPERATIONS[name].format(*map(value, operands), r=f"%n{node}"))
        if position % BLOCK == 0:  # LLVM would remove a plain branch
            lines.append(
                f'callbr void asm sideeffect "{JUMP}", ""() to label %b{node} []\nb{node}:'
            )
    body = "\n".join(lines)
    return f"""{access.functions(ports)}
define i1 @phase({runtime.ARGUMENTS}) nounwind alignstack({columns}) {{
{loop("group", "%count", body)}
ret i1 false
}}"""


class MachineCode:
    """Computes the `roots` of a graph for a frame. `Interpreted` does so without compiling."""

    def __init__(self, graph: ByteGraph, roots: list[int], columns: int) -> None:
        self._library = llvm.Library(text(graph, roots, columns), columns)
        self.function = self._library.address("phase")
        self.table = np.empty(0)
