"""Passes over a graph: what a phase of the cycle needs, and what depends on what."""

from collections.abc import Iterable

from .graph import CONSTANTS, TRUE, ByteGraph


def ordered(graph: ByteGraph, roots: Iterable[int]) -> list[int]:
    """The roots and all that they need, depth first."""
    nodes, order = graph.nodes, []
    seen = set(range(CONSTANTS))
    stack = list(roots)[::-1]
    while stack:
        node = stack.pop()
        if node < 0:
            order.append(~node)
        elif node not in seen:
            seen.add(node)
            stack.append(~node)
            stack += nodes[node][:1:-1]
    return order


def levelled(graph: ByteGraph, roots: Iterable[int]) -> tuple[list[int], list[int]]:
    """The roots and all that they need, and for each a level above those of its operands.

    Every register is loaded at level 1 and stored later, so none is overwritten before it is read.
    """
    nodes, needed, order = graph.nodes, bytearray(len(graph.nodes)), []
    for root in roots:
        needed[root] = 1
    # A node's operands come before it in the graph.
    node = len(nodes)
    while (node := needed.rfind(1, CONSTANTS, node)) >= 0:
        order.append(node)
        for operand in nodes[node][2:]:
            needed[operand] = 1
    order.reverse()
    level = [1] * len(nodes)
    for node in order:
        highest = 0
        for operand in nodes[node][2:]:
            if level[operand] > highest:
                highest = level[operand]
        level[node] = highest + 1
    return order, list(map(level.__getitem__, order))


def specialised(graph: ByteGraph, roots: list[int], zeros: set[int]) -> tuple[ByteGraph, list[int]]:
    """The graph and its roots, simplified for when the vectors in `zeros` hold 0."""
    simpler, new = ByteGraph(), list(range(len(graph.nodes)))
    for node in sorted(ordered(graph, roots)):
        name, detail = graph.nodes[node][:2]
        operands = [new[each] for each in graph.nodes[node][2:]]
        if detail is None:
            new[node] = simpler.apply(name, *operands)
        elif name == "load" and detail in zeros:
            new[node] = 0
        elif name == "write" and simpler.nodes[operands[0]][2] == 0:
            new[node] = operands[-1]  # never enabled: only the write before it is left
        else:
            new[node] = simpler.add((name, detail, *operands), graph.is_mask[node])
    return simpler, [new[root] for root in roots]


def changing(graph: ByteGraph, roots: Iterable[int]) -> list[int]:
    """The roots, less those that store what a vector already holds."""
    nodes = graph.nodes
    return [root for root in roots if root and nodes[nodes[root][2]] != ("load", nodes[root][1])]


def live(graph: ByteGraph, edge: list[int], watched: Iterable[int], vectors: set[int]) -> list[int]:
    """The part of a clock edge that can ever reach the nodes `watched` or the given vectors."""
    nodes = graph.nodes
    stores = {nodes[root][1]: root for root in edge if nodes[root][0] == "store"}
    stack = [*watched, *(root for root in edge if nodes[root][0] == "write")]
    stack += [stores[vector] for vector in vectors if vector in stores]
    seen = set()
    while stack:
        if (node := stack.pop()) not in seen:
            seen.add(node)
            name, vector, *operands = nodes[node]
            stack += operands
            if name == "load" and vector in stores:
                stack.append(stores[vector])
    return [root for root in edge if root in seen]


def reached(graph: ByteGraph, roots: list[int], vectors: set[int]) -> dict[int, int]:
    """For each node that the roots need, its bits that depend on `vectors` within a cycle."""
    taint = dict.fromkeys(range(CONSTANTS), 0)
    for node in ordered(graph, roots):
        name, detail, *operands = graph.nodes[node]
        bits = 0
        for operand in operands:
            bits |= taint[operand]
        if name == "load" and detail in vectors:
            bits = TRUE
        elif name in ("shl", "shr"):
            bits = bits << operands[1] if name == "shl" else bits >> operands[1]
        elif name in ("add", "sub"):
            bits |= -bits  # a carry only moves up
        elif name in ("test", "merge"):
            bits &= graph.ones[operands[0]] & graph.ones[operands[1]]
            bits = bits | taint[operands[2]] if name == "merge" else bits and TRUE
        elif bits and name not in ("and", "or", "xor", "mux", "pick", "store"):
            bits = TRUE
        taint[node] = bits & graph.ones[node]
    return taint
