"""Straight-line machine code for a phase: slower to make than to interpret, and faster to run."""

import numpy as np

from . import llvm, program, runtime
from .graph import CONSTANTS, Graph
from .llvm import OPERATIONS, V

BLOCK = 200
"""Operations in a basic block. LLVM's time grows faster than a block's length."""


def text(graph: Graph, roots: list[int]) -> str:
    """A function `phase` whose table holds the addresses of the runtime's `read` and `write`."""
    nodes = graph.nodes
    order = program.ordered(graph, roots)
    unread = {nodes[node][1]: node for node in order if nodes[node][0] == "load"}
    lines = []

    def value(node: int) -> str:
        return f"splat (i8 {node})" if node < CONSTANTS else f"%n{node}"

    def load(slot: int) -> None:
        if node := unread.pop(slot, None):
            lines.append(f"%p{node} = getelementptr {V}, ptr %frame, i64 {slot}")
            lines.append(f"%n{node} = load {V}, ptr %p{node}")

    for position, node in enumerate(order):
        name, detail, *operands = nodes[node]
        if name == "load":
            load(detail)
        elif name == "store":
            load(detail)  # while the old value is still there
            lines.append(f"%p{node} = getelementptr {V}, ptr %frame, i64 {detail}")
            lines.append(f"store {V} {value(operands[0])}, ptr %p{node}")
        elif name in ("read", "write"):
            lines.append(f"call void %{name}(ptr %frame, {', '.join(f'i32 {x}' for x in detail)})")
        else:
            lines.append(OPERATIONS[name].format(*map(value, operands), r=f"%n{node}"))
        if position % BLOCK == BLOCK - 1:
            lines.append(f"br label %b{node}\nb{node}:")
    body = "%offset = mul i64 %group, %stride\n%frame = getelementptr i8, ptr %base, i64 %offset\n"
    body += "\n".join(lines)
    return f"""
define i1 @phase({runtime.ARGUMENTS}) nounwind {{
%read = load ptr, ptr %table
%second = getelementptr ptr, ptr %table, i64 1
%write = load ptr, ptr %second
{runtime.loop("group", "%count", body)}
ret i1 false
}}"""


class Compiled:
    def __init__(self, graph: Graph, roots: list[int]) -> None:
        self._library = llvm.Library(text(graph, roots))
        self.function = self._library.address("phase")
        self.table = np.array([runtime.address("read"), runtime.address("write")], np.uint64)
