"""An order for straight-line code that keeps few values in registers at once."""

from collections import defaultdict

from . import program
from .graph import CONSTANTS, ByteGraph

_EARLY = 5
"""The most operations that are done out of their turn, to end one value's life."""


def scheduled(graph: ByteGraph, roots: list[int]) -> list[int]:
    """The graph's own order, which keeps each part of the circuit together. But an operation goes
    early, with a few that it needs, if it ends a value's life or is stored at once.

    Loads are left out: each user loads for itself. So a store follows the users of its vector.
    """
    nodes = graph.nodes
    order = sorted(program.ordered(graph, [_unchained(graph, root) for root in roots]))
    users: dict[int, list[int]] = defaultdict(list)
    for node in order:
        for operand in set(nodes[node][2:]):
            users[operand].append(node)
    loads = {nodes[node][1]: node for node in order if nodes[node][0] == "load"}
    unserved = {node: len(each) for node, each in users.items()}
    stores = {nodes[node][1]: node for node in order if nodes[node][0] == "store"}
    done = set(range(CONSTANTS)) | {node for node in loads.values() if len(nodes[node]) == 2}
    result: list[int] = []

    def ready(node: int) -> bool:
        name, vector, *operands = nodes[node]
        if node in done or not done.issuperset(operands):
            return False
        return name != "store" or not unserved.get(loads.get(vector, -1))

    def with_operands(node: int) -> list[int]:
        """The node and all that it still waits for, the last first. Nothing if they are many."""
        wanted = [node]
        for each in wanted:
            wanted += {*nodes[each][2:]}.difference(wanted) - done
            if len(wanted) > _EARLY:
                return []
        return sorted(wanted, reverse=True)

    def frees(node: int) -> bool:
        name, _, *operands = nodes[node]
        if name in ("store", "load"):
            return True
        if any(unserved[x] == 1 and nodes[x][0] not in ("constant", "load") for x in operands):
            return True
        after = users[node]
        if len(after) != 1 or nodes[after[0]][0] != "store":
            return False
        old = loads.get(nodes[after[0]][1], -1)
        return unserved.get(old, 0) == (old in operands)

    for first in order:
        stack = [first]
        while stack:
            node = stack.pop()
            if not ready(node):
                continue
            done.add(node)
            result.append(node)
            candidates = []
            for operand in set(nodes[node][2:]):
                unserved[operand] -= 1
                if operand < CONSTANTS:
                    continue
                if unserved[operand] == 1:
                    candidates += users[operand]
                elif not unserved[operand] and nodes[operand][0] == "load":
                    candidates.append(stores.get(nodes[operand][1], 0))
            for each in candidates + users[node][::-1]:
                if each not in done and frees(each):
                    stack += with_operands(each)
    return result


def _unchained(graph: ByteGraph, root: int) -> int:
    """Storing another vector's value takes a copy first, or two that swap would never be ready."""
    name, vector, source, *_ = graph.nodes[root]
    if name == "store" and graph.nodes[source][0] == "load":
        return graph.add(("store", vector, graph.add(("or", None, source, 0))))
    return root
