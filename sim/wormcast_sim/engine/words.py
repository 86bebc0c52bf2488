"""Logic and arithmetic on words of any width, as operations on bytes.

A word is a list of bits. A bit is `8 * node + position`, and a mask's position is 0. So slicing
and joining are free, and bits move only when an operation needs them side by side. The other
bits of a byte may hold anything.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from .graph import TRUE, ByteGraph

Word = Sequence[int]
ONE = 8 * TRUE


def constant(value: int, width: int) -> list[int]:
    return [ONE * (value >> bit & 1) for bit in range(width)]


class WordLogic:
    def __init__(self, graph: ByteGraph) -> None:
        self.graph = graph
        self.op = graph.op
        #: For some bits of bytes, a mask that is cheaper than a test of the byte.
        self._masks: dict[int, int] = {}

    # Between bits and bytes.

    def bits(self, node: int, positions: Iterable[int]) -> list[int]:
        graph = self.graph
        if graph.is_mask[node]:
            return [8 * node for _ in positions]
        if node <= TRUE:
            return [ONE * (node >> position & 1) for position in positions]
        ones = graph.ones[node]
        return [8 * node + position if ones >> position & 1 else 0 for position in positions]

    def mask(self, bit: int) -> int:
        node = bit >> 3
        if self.graph.is_mask[node]:
            return node
        return self._masks.get(bit) or self.op("test", node, 1 << (bit & 7))

    def pack(self, bits: Word, positions: Iterable[int] = range(8), clean: bool = False) -> int:
        """A byte with each bit at its position. If `clean`, the others are 0."""
        is_mask, op = self.graph.is_mask, self.op
        terms: dict[tuple[int, int], int] = {}
        cared = TRUE if clean else 0
        for bit, position in zip(bits, positions, strict=False):
            node = bit >> 3
            key = node, 0 if is_mask[node] else position - (bit & 7)
            terms[key] = terms.get(key, 0) | 1 << position
            cared |= 1 << position
        byte = 0
        for (node, shift), wanted in terms.items():
            if shift:
                node = op("shl", node, shift) if shift > 0 else op("shr", node, -shift)
            if self.graph.ones[node] & cared & ~wanted:
                byte = self.graph.merge(node, wanted, byte)
            else:
                byte = op("or", byte, node) if byte else node
        return byte

    def bytes(self, word: Word, clean: bool = False) -> list[int]:
        return [self.pack(word[low : low + 8], clean=clean) for low in range(0, len(word), 8)]

    def vectors(self, word: Word) -> list[int]:
        """A word as a frame holds it: in bytes, of which the last is a mask if it has one bit."""
        pieces = [word[low : low + 8] for low in range(0, len(word), 8)]
        return [self.mask(piece[0]) if len(piece) == 1 else self.pack(piece) for piece in pieces]

    def join(self, nodes: Iterable[int], width: int) -> list[int]:
        return [bit for node in nodes for bit in self.bits(node, range(8))][:width]

    # Logic.

    def bitwise(self, name: str, xs: Word, ys: Word) -> list[int]:
        """`name` is and, or or xor."""
        if len(xs) == 1:
            return [8 * self.op(name, self.mask(xs[0]), self.mask(ys[0]))]
        same, fixed = {"and": (ONE, 0), "or": (0, ONE), "xor": (0, None)}[name]
        out = [
            y if x == same else x if y == same else fixed if fixed in (x, y) else None
            for x, y in zip(xs, ys, strict=True)
        ]
        return self._side_by_side(partial(self.op, name), xs, ys, out)

    def invert(self, xs: Word) -> list[int]:
        return self.bitwise("xor", xs, [ONE] * len(xs))

    def mux(self, select: int, xs: Word, ys: Word) -> list[int]:
        """`xs` if the bit `select` is set, else `ys`."""
        if select in (0, ONE):
            return list(xs if select else ys)
        out = [x if x == y else None for x, y in zip(xs, ys, strict=True)]
        return self._side_by_side(partial(self.graph.mux, self.mask(select)), xs, ys, out)

    def _side_by_side(
        self, op: Callable[[int, int], int], xs: Word, ys: Word, known: list[int | None]
    ) -> list[int]:
        """Fill the gaps in `known`, in the bytes of whichever operand is packed more tightly."""
        is_mask = self.graph.is_mask
        out = [bit or 0 for bit in known]
        todo = [index for index, bit in enumerate(known) if bit is None]
        xs, ys = self._spread(xs), self._spread(ys)
        first, second = (xs, ys) if self._density(xs) >= self._density(ys) else (ys, xs)
        groups: dict[int, tuple[list[int], list[int]]] = {}
        for index in todo:
            bit = first[index]
            key = bit >> 3
            if is_mask[key]:
                bit = second[index]
                key = ~(bit >> 3)
                if is_mask[~key]:
                    out[index] = 8 * op(xs[index] >> 3, ys[index] >> 3)
                    continue
            if key not in groups:
                groups[key] = [], []
            groups[key][0].append(index)
            groups[key][1].append(bit & 7)
        for indices, positions in groups.values():
            if len(indices) == 1:
                (index,) = indices
                out[index] = 8 * op(self.mask(xs[index]), self.mask(ys[index]))
                continue
            x = self.pack([xs[index] for index in indices], positions)
            y = self.pack([ys[index] for index in indices], positions)
            for index, bit in zip(indices, self.bits(op(x, y), positions), strict=True):
                out[index] = bit
        return out

    def _spread(self, word: Word) -> Word:
        """The same word, with each repeated bit as a mask."""
        if len(set(word)) == len(word):
            return word
        masks = {bit: 8 * self.mask(bit) for bit, times in Counter(word).items() if times > 1}
        return [masks.get(bit, bit) for bit in word]

    def _density(self, word: Word) -> float:
        is_mask = self.graph.is_mask
        nodes = [bit >> 3 for bit in word if not is_mask[bit >> 3]]
        return len(nodes) / len(set(nodes)) + 0.01 * (not word[0] & 7) if nodes else 0

    def match(self, word: Word, pattern: str) -> int:
        """Whether each bit is as in `pattern`, which is made of "0", "1" and "-"."""
        tests: dict[int, dict[int, bool]] = {}
        for bit, wanted in zip(word, pattern, strict=True):
            if wanted != "-":
                high = wanted == "1"
                if tests.setdefault(bit >> 3, {}).setdefault(bit & 7, high) != high:
                    return 0
        op, result, stray = self.op, TRUE, 0
        for node, test in tests.items():
            if len(test) == 1:
                ((position, high),) = test.items()
                mask = self.mask(8 * node + position)
                result = op("and", result, mask if high else self.graph.invert(mask))
                continue
            byte = op("and", node, sum(1 << position for position in test))
            if value := sum(high << position for position, high in test.items()):
                result = op("and", result, op("eq", byte, value))
            else:
                stray = op("or", stray, byte)
        return 8 * op("and", result, op("eq", stray, 0))

    def any(self, word: Word) -> int:
        """Whether any bit is set.

        An arbiter asks this of every prefix of its requests, and packs the answers into a word.
        Those for a byte lie side by side in `y | -y`, where `y` is the byte shifted up by one. So
        for a prefix the answer is a bit of that, and a mask is kept for those who want it alone.
        """
        op, mask = self.op, self._any_mask(word)
        byte, length = divmod(word[-1] + 1, 8) if word else (0, 0)
        is_prefix = length and [*word[-length:]] == [*range(8 * byte, 8 * byte + length)]
        if not is_prefix or self.graph.is_mask[byte]:
            return 8 * mask
        shifted = op("shl", byte, 1)
        prefixes = op("or", shifted, op("sub", 0, shifted))
        (bit,) = self.bits(op("or", prefixes, self._any_mask(word[:-length])), [length])
        self._masks[bit] = mask
        return bit

    def _any_mask(self, word: Word) -> int:
        wanted: dict[int, int] = {}
        for bit in word:
            wanted[bit >> 3] = wanted.get(bit >> 3, 0) | 1 << (bit & 7)
        op, masks, strays = self.op, 0, 0
        for node, bits in wanted.items():
            if self.graph.is_mask[node]:
                masks = op("or", masks, node)
            elif bits.bit_count() == 1:
                masks = op("or", masks, self.mask(8 * node + bits.bit_length() - 1))
            else:
                strays = op("or", strays, op("and", node, bits))
        return op("or", masks, op("test", strays, TRUE))

    def parity(self, word: Word) -> int:
        while len(word) > 1:
            half = len(word) // 2
            word = [*self.bitwise("xor", word[:half], word[half : 2 * half]), *word[2 * half :]]
        return word[0] if word else 0

    def equal(self, xs: Word, ys: Word) -> int:
        if set(xs) <= {0, ONE}:
            xs, ys = ys, xs
        varying = [0 if y == ONE else y for y in ys]
        pattern = "".join("1" if y == ONE else "0" for y in ys)
        return self.match(self.bitwise("xor", xs, varying), pattern)

    def window(self, word: Word, offset: Word, stride: int, width: int, fill: int) -> list[int]:
        """`width` bits from bit `offset * stride` on, with `fill` past the end."""

        def cut(start: int, length: int) -> list[int]:
            part = word[start : start + length]
            return [*part, *[fill] * (length - len(part))]

        for level in reversed(range(len(offset))):
            length = min(len(word), width + (stride << level) - stride)
            word = self.mux(offset[level], cut(stride << level, length), cut(0, length))
        return cut(0, width)

    def shift_left(self, word: Word, amount: Word) -> list[int]:
        return self.window(word[::-1], amount, 1, len(word), 0)[::-1]

    # Arithmetic. Operands and result have one width.

    def add(self, xs: Word, ys: Word) -> list[int]:
        op, ones, carry, out = self.op, self.graph.ones, 0, []
        for x, y in zip(self.bytes(xs), self.bytes(ys), strict=True):
            total = op("add", x, y)
            out.append(op("sub", total, carry))
            carry = op("and", carry, op("eq", total, TRUE))
            if ones[x] + ones[y] > TRUE:
                carry = op("or", carry, op("below", total, min(x, y)))
        return self.join(out, len(xs))

    def subtract(self, xs: Word, ys: Word) -> list[int]:
        op, borrow, out = self.op, 0, []
        for x, y in zip(self.bytes(xs), self.bytes(ys), strict=True):
            out.append(op("add", op("sub", x, y), borrow))
            borrow = op("or", op("below", x, y), op("and", borrow, op("eq", x, y)))
        return self.join(out, len(xs))

    def negate(self, xs: Word) -> list[int]:
        return self.subtract([0] * len(xs), xs)

    def less(self, xs: Word, ys: Word, signed: bool = False) -> int:
        if signed:
            xs, ys = [*xs[:-1], *ys[-1:]], [*ys[:-1], *xs[-1:]]
        op, result = self.op, 0
        for x, y in zip(self.bytes(xs, clean=True), self.bytes(ys, clean=True), strict=True):
            result = op("or", op("below", x, y), op("and", result, op("eq", x, y)))
        return 8 * result

    def multiply(self, xs: Word, ys: Word) -> list[int]:
        width, total, factors = len(xs), [0] * len(xs), self.bytes(xs)
        for place, y in enumerate(self.bytes(ys)):
            for name, skip in ("mul", place), ("mulhigh", place + 1):
                row = [0] * skip + [self.op(name, x, y) for x in factors]
                total = self.add(total, self.join(row, width))
        return total

    def divide(self, xs: Word, ys: Word, signed: bool) -> tuple[list[int], list[int]]:
        """Quotient and remainder, rounded down as in Python. Both are 0 if `ys` is."""
        zero = [0] * len(xs)
        if signed and xs:
            sizes = [self.mux(word[-1], self.negate(word), word) for word in (xs, ys)]
            quotient, rest = self.divide(sizes[0], sizes[1], signed=False)
            (unlike,) = self.bitwise("xor", xs[-1:], ys[-1:])
            inexact = self.any(rest)
            negative = self.mux(inexact, self.invert(quotient), self.negate(quotient))
            rest = self.mux(xs[-1], self.negate(rest), rest)
            wrapped = self.mux(inexact, self.add(rest, ys), rest)
            return self.mux(unlike, negative, quotient), self.mux(unlike, wrapped, rest)
        quotient, rest = [], zero
        for bit in reversed(xs):
            rest = [bit, *rest]
            *smaller, short = self.subtract([*rest, 0], [*ys, 0, 0])
            rest = self.mux(short, rest[:-1], smaller[:-1])
            quotient[:0] = self.invert([short])
        valid = self.any(ys)
        return self.mux(valid, quotient, zero), self.mux(valid, rest, zero)
