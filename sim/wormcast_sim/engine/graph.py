"""A graph of operations on bytes, simplified and shared as it is built.

A node is one byte in every tile. Nodes 0 to 255 are those constants. A *mask* is a node that is
always 0 or 255, which is how single bits are held: it selects, and it fits any bit position.
"""

import operator
from collections.abc import Callable
from itertools import permutations, product
from typing import Any

Operation = tuple[Any, ...]
"""(operation, detail, *operands). The detail is a vector, or a memory port's `Access`."""

TRUE = 255
CONSTANTS = 256

_FOLD: dict[str, Callable[[int, int], int]] = {
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "mulhigh": lambda a, b: a * b >> 8,
    "shl": operator.lshift,
    "shr": operator.rshift,
    "eq": lambda a, b: -(a == b),
    "test": lambda a, b: -(a & b != 0),
    "below": lambda a, b: -(a < b),
    "less": lambda a, b: -(a < b),
}
_COMMUTATIVE = {"and", "or", "xor", "add", "mul", "mulhigh", "eq", "test"}


class ByteGraph:
    def __init__(self) -> None:
        self.nodes: list[Operation] = [("constant", value) for value in range(CONSTANTS)]
        self.is_mask = [value in (0, TRUE) for value in range(CONSTANTS)]
        self.ones = list(range(CONSTANTS))  # the bits of each node that can ever be set
        self._inverse: dict[int, int] = {}
        self._known: dict[Operation, int] = {}

    def __getstate__(self) -> dict[str, Any]:
        """A graph that is put away is finished, so it need not recognise its nodes again."""
        return vars(self) | {"_inverse": {}, "_known": {}}

    def add(self, node: Operation, is_mask: bool = False, ones: int = TRUE) -> int:
        index = self._known.setdefault(node, len(self.nodes))
        if index == len(self.nodes):
            self.nodes.append(node)
            self.is_mask.append(is_mask)
            self.ones.append(ones)
        return index

    def fuse(self) -> None:
        """Leave fewer nodes to copy and interpret, in a graph that is finished.

        `a & b | c` becomes one "merge", and `s & a | ~s & b` one "pick".
        """
        nodes = self.nodes
        for node, (name, _, *operands) in enumerate(nodes):
            ands = [x for x in operands if nodes[x][0] == "and"] if name == "or" else []
            if ands:
                other = operands[operands[0] == ands[0]]
                nodes[node] = ("merge", None, *nodes[ands[0]][2:], other)
            if len(ands) == 2:
                for (s, a), (t, b) in product(*(permutations(nodes[x][2:]) for x in ands)):
                    if self._inverse.get(s) == t:
                        nodes[node] = ("pick", None, *((s, a, b) if s < t else (t, b, a)))

    def apply(self, name: str, *operands: int) -> int:
        """Any operation that has no detail. A "merge" or a "pick" is taken apart."""
        match name, operands:
            case "mux", _:
                return self.mux(*operands)
            case "merge", (a, b, c):
                return self.op("or", self.op("and", a, b), c)
            case "pick", (s, a, b):
                return self.apply("merge", s, a, self.op("and", self.invert(s), b))
        return self.op(name, *operands)

    def invert(self, a: int) -> int:
        if a < CONSTANTS:
            return a ^ TRUE
        if a not in self._inverse:
            inverse = self.add(("xor", None, a, TRUE), self.is_mask[a])
            self._inverse[a], self._inverse[inverse] = inverse, a
        return self._inverse[a]

    def mux(self, select: int, a: int, b: int) -> int:
        """`a` where the mask `select` is set, else `b`."""
        if select == TRUE or a == b:
            return a
        if select == 0:
            return b
        if self._inverse.get(select, select) < select:
            select, a, b = self._inverse[select], b, a
        if b in (0, select):
            return self.op("and", select, a)
        if a in (TRUE, select):
            return self.op("or", select, b)
        if a == 0:
            return self.op("and", self.invert(select), b)
        is_mask = self.is_mask[a] and self.is_mask[b]
        return self.add(("mux", None, select, a, b), is_mask, self.ones[a] | self.ones[b])

    def merge(self, a: int, bits: int, b: int) -> int:
        """`a & bits | b`, as one node if that is no loss. `bits` is a constant."""
        if min(a, b) < CONSTANTS:
            return self.apply("merge", a, bits, b)
        return self.add(("merge", None, a, bits, b), False, self.ones[a] & bits | self.ones[b])

    def op(self, name: str, a: int, b: int) -> int:
        """One of the operations in `_FOLD`. Shifts are by constants."""
        if a < b and name in _COMMUTATIVE:
            a, b = b, a
        if a < CONSTANTS and b < CONSTANTS:
            return _FOLD[name](a, b) & TRUE
        x, y = self.ones[a], self.ones[b]
        is_mask, ones = self.is_mask[a] and self.is_mask[b], TRUE
        if name == "and":
            if a == b or (b < CONSTANTS and not x & ~b):
                return a
            ones = 0 if self._inverse.get(a) == b else x & y
        elif name == "or":
            if a == b or b == 0:
                return a
            if b == TRUE or self._inverse.get(a) == b:
                return TRUE
            ones = x | y
        elif name == "xor":
            if b in (0, TRUE):
                return self.invert(a) if b else a
            ones = 0 if a == b else x | y
        elif name == "eq":
            if a == b or (b < CONSTANTS and b & ~x):
                return TRUE if a == b else 0
            is_mask = True
        elif name == "test":
            if not x & y:
                return 0
            if self.is_mask[a] and b < CONSTANTS:
                return a
            is_mask = True
        elif name in ("below", "less"):
            if a == b or b == 0 or x < b < CONSTANTS:
                return 0 if a == b or b == 0 else TRUE
            # The signed comparison is one instruction on x86.
            name = "less" if (x | y) < 128 else "below"
            is_mask = True
        elif b == 0:
            return 0 if name in ("mul", "mulhigh") else a
        else:
            is_mask = False
            if name in ("shl", "shr"):
                ones = _FOLD[name](x, b) & TRUE
            elif name == "add":
                ones = (1 << (x + y).bit_length()) - 1 & TRUE
        return self.add((name, None, a, b), is_mask, ones) if ones else 0
