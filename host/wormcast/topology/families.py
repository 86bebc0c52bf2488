"""The named families. Each is a function from its sizes to its wiring.

The order of the routers is that of the hardware's ports, so it must not change. Grids count their
first dimension fastest. Trees go level by level from the root, and fat trees from the leaves.
Multistage networks have a terminal for each endpoint, and then the stages.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import permutations as _permutations
from itertools import repeat
from math import factorial, prod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wormcast import limits
from wormcast.errors import InputError, unknown
from wormcast.topology.network import Link, Network

Numbers = NDArray[np.int64]


class Wiring(NamedTuple):
    """A family's routers, and its links as pairs of arrays of their ends."""

    routers: int
    ends: Iterable[tuple[Numbers, Numbers]]
    two_way: bool = True
    #: The router of each endpoint, if not one on each.
    endpoints: Sequence[int] | None = None


def _routers(count: int, degree: int = 1) -> Numbers:
    """The routers' numbers, once it is certain that they and their links are within the limits."""
    limits.within("the number of routers", count, limits.NODES)
    limits.within("a router's degree", degree, limits.DEGREE, 0)
    return np.arange(count)


def _grid(*sides: int, wrap: bool = False) -> Wiring:
    node = _routers(prod(sides))
    ends, stride = [], 1
    for side in sides:
        last = node // stride % side == side - 1
        ends.append((node[~last], node[~last] + stride))
        if wrap:
            ends.append((node[last], node[last] - (side - 1) * stride))
        stride *= side
    return Wiring(len(node), ends)


def _hypercube(dimensions: int) -> Wiring:
    _routers(2**dimensions)
    return _grid(*[2] * dimensions)


def _multipartite(*parts: int) -> Wiring:
    count = sum(parts)
    node = _routers(count, count - min(parts))
    limits.within("the number of links", sum(p * (count - p) for p in parts), limits.LINKS, 0)
    part = np.repeat(np.arange(len(parts)), parts)
    source, target = np.nonzero(part[:, None] < part) if len(parts) > 1 else (node, node)
    return Wiring(count, [(source, target)])


def _complete(count: int) -> Wiring:
    return _multipartite(*[1] * count)


def _tree(arity: int, depth: int) -> Wiring:
    count = depth + 1 if arity == 1 else (arity ** (depth + 1) - 1) // (arity - 1)
    child = _routers(count, arity + (depth > 1))[1:]
    return Wiring(count, [(child, (child - 1) // arity)])


def _chordal_ring(count: int, chord: int) -> Wiring:
    """Arden and Lee's ring of degree 3: a chord leads forward from each odd node."""
    if count % 2 or chord % 2 == 0 or not 3 <= chord <= count - 3:
        raise InputError(
            "a chordal ring has an even number of nodes N, and an odd chord from 3 to N-3; "
            f"for a chord from every node, use circulant:{count}x1x{chord}"
        )
    node = _routers(count)
    return Wiring(count, [(node, (node + 1) % count), (node[1::2], (node[1::2] + chord) % count)])


def _circulant(count: int, *jumps: int) -> Wiring:
    if not jumps or max(jumps) >= count:
        raise InputError("a circulant is its nodes, then jumps below that number: circulant:12x1x3")
    node = _routers(count, 2 * len(jumps))
    limits.within("the number of links", 2 * count * len(jumps), limits.LINKS)
    return Wiring(count, [(node, (node + jump) % count) for jump in jumps])


def _cube_connected_cycles(order: int) -> Wiring:
    node = _routers(order * 2**order)
    corner, place = divmod(node, order)
    around = corner * order + (place + 1) % order
    return Wiring(len(node), [(node, around), (node, (corner ^ 1 << place) * order + place)])


def _shuffle_exchange(bits: int) -> Wiring:
    node = _routers(2**bits)
    return Wiring(len(node), [(node, node ^ 1), (node, _rotate(node, bits, 1))])


def _rotate(line: Numbers, bits: int, left: int) -> Numbers:
    """Rotate the low `bits` bits of each number."""
    mask = (1 << bits) - 1
    low = line & mask
    return line & ~mask | (low << left | low >> bits - left) & mask


def permutations(symbols: int) -> list[tuple[int, ...]]:
    """The nodes of a star or pancake graph, in order: the permutations of 0..symbols-1."""
    return list(_permutations(range(symbols)))


def _cayley(generator: Callable[[int], list[int]], symbols: int) -> Wiring:
    """`generator(k)` rearranges the first k + 1 symbols."""
    node = _routers(factorial(min(symbols, 25)))
    words, weights = np.array(permutations(symbols)), symbols ** np.arange(symbols)[::-1]
    moved = (words[:, [*generator(k), *range(k + 1, symbols)]] for k in range(1, symbols))
    return Wiring(len(node), [(node, np.searchsorted(words @ weights, m @ weights)) for m in moved])


def _crossbar(count: int) -> Wiring:
    limits.within("the number of a router's endpoints", count, limits.DEGREE)
    return Wiring(1, [], endpoints=[0] * count)


def _multistage(kind: str, count: int) -> Wiring:
    """Stages of 2x2 switches. Lines 2k and 2k+1 enter and leave a stage's switch k."""
    bits = count.bit_length() - 1
    if count < 2 or count != 1 << bits:
        raise InputError("the number of endpoints must be a power of two: 2, 4, 8, ...")
    stages = 2 * bits - 1 if kind == "benes" else bits
    routers = _routers(count + stages * count // 2)
    line = routers[:count]

    def entered(stage: int) -> Numbers:
        """The line on which each line of the stage before enters this one."""
        if kind == "omega":
            return _rotate(line, bits, 1)
        if stage == 0:
            return line
        if kind == "butterfly":
            differs = (line ^ line >> bits - stage) & 1
            return line ^ differs ^ differs << bits - stage
        if stage < bits:
            return _rotate(line, bits - stage + 1, bits - stage)
        return _rotate(line, stage - bits + 2, 1)

    switches = [count + stage * count // 2 + line // 2 for stage in range(stages)]
    targets = [switches[stage][entered(stage)] for stage in range(stages)]
    ends = zip([line, *switches], [*targets, line], strict=True)
    return Wiring(len(routers), ends, two_way=False, endpoints=range(count))


def _clos(inputs: int, middle: int, edge: int) -> Wiring:
    count = inputs * edge
    routers = _routers(count + 2 * edge + middle, max(inputs, middle, edge))
    limits.within("the number of links", 2 * (count + edge * middle), limits.LINKS)
    line, first, second, third = np.split(routers, np.cumsum([count, edge, middle]))
    spokes = np.tile(second, edge)
    ends = [
        (line, first.repeat(inputs)),
        (first.repeat(middle), spokes),
        (spokes, third.repeat(middle)),
        (third.repeat(inputs), line),
    ]
    return Wiring(len(routers), ends, two_way=False, endpoints=range(count))


def _fat_tree(arity: int, levels: int) -> Wiring:
    """The k-ary n-tree, leaves first. Going up from level l changes digit l of a switch's place."""
    width = arity ** min(levels - 1, 64)
    routers = _routers(levels * width, arity * min(levels, 2))
    limits.within("the number of endpoints", arity * width, limits.NODES)
    limits.within("the number of links", 2 * arity * width * (levels - 1), limits.LINKS, 0)
    below = routers[:-width].repeat(arity)
    stride = arity ** (below // width)
    change = np.arange(len(below)) % arity - below % width // stride % arity
    leaves = routers[:width].repeat(arity).tolist()
    return Wiring(len(routers), [(below, below + width + change * stride)], endpoints=leaves)


def _flattened_butterfly(*sides: int) -> Wiring:
    """A grid in which each router is joined to all others along each dimension."""
    degree = sum(sides) - len(sides)
    node = _routers(prod(sides), degree)
    limits.within("the number of links", len(node) * degree, limits.LINKS, 0)
    ends, stride = [], 1
    for side in sides:
        for jump in range(1, side):
            source = node[node // stride % side + jump < side]
            ends.append((source, source + jump * stride))
        stride *= side
    return Wiring(len(node), ends)


def _dragonfly(seats: int, size: int, reach: int) -> Wiring:
    """Complete groups of `size` routers, each router with links to `reach` other groups.

    A group deals out the other groups in order: its first router gets the first `reach` of them.
    """
    groups, degree = size * reach + 1, size - 1 + reach
    node = _routers(groups * size, degree)
    limits.within("the number of a router's endpoints", seats, limits.DEGREE)
    limits.within("the number of endpoints", len(node) * seats, limits.NODES)
    limits.within("the number of links", len(node) * degree, limits.LINKS)
    ends = [(node, node - node % size + (node + jump) % size) for jump in range(1, size)]
    low, high = np.nonzero(np.arange(groups)[:, None] < np.arange(groups))
    ends.append((low * size + (high - 1) // reach, high * size + low // reach))
    return Wiring(len(node), ends, endpoints=node.repeat(seats).tolist())


class Family(NamedTuple):
    wire: Callable[..., Wiring]
    #: Sizes that show how it is written. `...` at the end stands for any number of them.
    example: str


FAMILIES = {
    "line": Family(_grid, "8"),
    "ring": Family(partial(_grid, wrap=True), "8"),
    "mesh": Family(_grid, "8x8..."),
    "torus": Family(partial(_grid, wrap=True), "4x4x4..."),
    "hypercube": Family(_hypercube, "6"),
    "complete": Family(_complete, "5"),
    "multipartite": Family(_multipartite, "2x2x3..."),
    "tree": Family(_tree, "2x3"),
    "chordal-ring": Family(_chordal_ring, "12x3"),
    "circulant": Family(_circulant, "12x1x3..."),
    "ccc": Family(_cube_connected_cycles, "3"),
    "shuffle-exchange": Family(_shuffle_exchange, "3"),
    "star-graph": Family(partial(_cayley, lambda k: [k, *range(1, k), 0]), "4"),
    "pancake": Family(partial(_cayley, lambda k: [*range(k, -1, -1)]), "4"),
    "crossbar": Family(_crossbar, "8"),
    "omega": Family(partial(_multistage, "omega"), "8"),
    "butterfly": Family(partial(_multistage, "butterfly"), "8"),
    "baseline": Family(partial(_multistage, "baseline"), "8"),
    "benes": Family(partial(_multistage, "benes"), "8"),
    "clos": Family(_clos, "2x3x4"),
    "fat-tree": Family(_fat_tree, "4x3"),
    "dragonfly": Family(_dragonfly, "2x4x2"),
    "flattened-butterfly": Family(_flattened_butterfly, "4x4..."),
}


def family(spec: str) -> Network:
    """The network that a name such as `mesh:8x8` or `mesh:4x4c4` stands for."""
    name, _, text = spec.strip().lower().partition(":")
    name = name.strip().replace("_", "-")
    if name not in FAMILIES:
        if (joined := re.fullmatch(r"([a-z-]*[a-z])[ -]?(\d\w*)", name)) and joined[1] in FAMILIES:
            raise InputError(f"unknown network {spec!r}: did you mean '{joined[1]}:{joined[2]}'?")
        raise unknown("network family", name, FAMILIES)
    wire, example = FAMILIES[name]
    text, *seats = re.split("c(?=[0-9]{1,100}$)", text)
    words = [word.strip() for word in re.split("[x\N{MULTIPLICATION SIGN}]", text)]
    counted = example.endswith("...") or len(words) == example.count("x") + 1
    if not counted or not all(re.fullmatch("[0-9]{1,100}", word) for word in words):
        raise InputError(f"cannot read {spec!r}: write it like {name}:{example.rstrip('.')}")
    try:
        limits.within("the number of sizes", len(words), limits.DEGREE)
        sizes = tuple(limits.within("a size", int(word), limits.NODES) for word in words)
        wiring = wire(*sizes)
    except InputError as error:
        raise InputError(f"{spec}: {error}") from None
    nodes = tuple(map(str, range(wiring.routers)))
    endpoints = tuple(wiring.endpoints or range(wiring.routers))
    network = Network(
        name=f"{name}:{'x'.join(map(str, sizes))}",
        nodes=nodes,
        links=_links(wiring),
        endpoints=endpoints,
        endpoint_names=tuple(map(str, range(len(endpoints)))),
        family=name,
        sizes=sizes,
    )
    return network.with_endpoints(int(seats[0])) if seats else network


def _links(wiring: Wiring) -> tuple[Link, ...]:
    """The links in order, without loops and repeats."""
    count, keys = wiring.routers, [np.empty(0, np.int64)]
    for source, target in wiring.ends:
        keys.append((source * count + target)[source != target])
        if wiring.two_way:
            keys.append((target * count + source)[source != target])
    ordered = np.sort(np.concatenate(keys))
    # Indexing an array of objects shares one int among all the links of a router.
    numbers = np.array(range(count), dtype=object)
    sources, targets = divmod(ordered[np.diff(ordered, prepend=-1) > 0], count)
    rows = zip(numbers[sources].tolist(), numbers[targets].tolist(), repeat(0), repeat(1))
    return tuple(map(tuple.__new__, repeat(Link), rows))
